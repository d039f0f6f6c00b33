"""Turns named records into bytes: a line of JSON with their types and shapes, then their data."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

Record = tuple[Any, ...]
"""A record is a tuple of arrays and numbers."""


def encode(records: Mapping[str, Record]) -> bytes:
    arrays = {name: list(map(np.asarray, record)) for name, record in records.items()}
    header = {name: [[a.dtype.name, a.shape] for a in own] for name, own in arrays.items()}
    data = (array.tobytes() for own in arrays.values() for array in own)
    return b"".join([json.dumps(header).encode(), b"\n", *data])


def decode(content: bytes) -> dict[str, Record]:
    """Reads the records back, with scalars as Python's numbers. No bytes can make it run code."""
    place = content.index(b"\n") + 1
    records = {}
    for name, fields in json.loads(content[:place]).items():
        values = []
        for kind, shape in fields:
            array = np.frombuffer(content, kind, math.prod(shape), place).reshape(shape).copy()
            values.append(array if shape else array.item())
            place += array.nbytes
        records[name] = tuple(values)
    return records
