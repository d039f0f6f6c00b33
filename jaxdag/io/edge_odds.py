"""Reads a prior weight for each edge, from a table `from,to,weight` or from a matrix."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from jaxdag._errors import InputError
from jaxdag._graphs.labels import Edge
from jaxdag.io import headers
from jaxdag.io.named_edges import LabelIndex
from jaxdag.io.tables.cells import is_missing, is_number
from jaxdag.io.tables.frames import Frame
from jaxdag.io.tables.sheet import Row
from jaxdag.io.tables.sources import rows_of

_WEIGHT = r"(?i)weight|odds|factor|prior"

_Cells = Iterator[tuple[Row, str, str, str]]
"""Yields the tail, the head and the weight of each edge as text, after the row that holds it."""


def is_edge_table(frame: Any) -> bool:
    """Tells a data frame of edges from one that holds a matrix."""
    names = [str(column.name) for column in Frame.of(frame).columns]
    return headers.named_columns(names) is not None and len(names) == 3


def parse_edge_odds(content: Any, labels: Sequence[Hashable]) -> dict[Edge, float]:
    """A matrix has a row for each parent. A gap in it, and its diagonal, are passed over."""
    names, rows = LabelIndex([str(label) for label in labels]), rows_of(content)
    top = next((i for i, row in enumerate(rows) if headers.named_columns(row.cells)), None)
    is_square = len(rows) == len(names) and all(len(row.cells) == len(names) for row in rows)
    if not rows:
        raise InputError("the file of weights is empty")
    if is_square and all(is_number(cell) for row in rows for cell in row.cells):
        cells = _of_matrix(list(names), rows)
    elif rows[0].cells[-1] in names and not is_number(rows[0].cells[-1]):
        cells = _of_matrix(rows[0].cells[rows[0].cells[0] not in names :], rows[1:])
    elif not rows[0].cells[0] and top is None:
        cells = _of_matrix(rows[0].cells[1:], rows[1:])
    else:
        cells = _of_table(rows, top)
    found: dict[Edge, float] = {}
    for row, tail, head, cell in cells:
        try:
            edge = labels[names[tail]], labels[names[head]]
        except InputError as error:
            raise row.error(str(error)) from None
        weight = float(cell.replace(",", ".").replace("\u2212", "-")) if is_number(cell) else -1
        if not 0 <= weight < math.inf:
            raise row.error(f"a weight must be a number from 0 up, got {cell!r:.40}")
        if found.setdefault(edge, weight) != weight:
            raise row.error(f"{tail} -> {head} has two weights")
    return found


def _of_matrix(names: list[str], rows: list[Row]) -> _Cells:
    has_row_names = any(
        len(row.cells) > len(names) or not is_number(row.cells[0] or "0") for row in rows
    )
    if not has_row_names and len(rows) != len(names):
        raise InputError(f"a matrix without row names needs {len(names)} rows, got {len(rows)}")
    for index, row in enumerate(rows):
        tail, *cells = row.cells if has_row_names else [names[index], *row.cells]
        if len(cells) > len(names):
            raise row.error(f"expected {len(names)} weights, got {len(cells)}")
        for head, cell in zip(names, cells, strict=False):
            if head != tail and not is_missing(cell):
                yield row, tail, head, cell


def _of_table(rows: list[Row], top: int | None) -> _Cells:
    header = ["from", "to", "weight"] if top is None else rows[top].cells
    tail, head = headers.named_columns(header) or (0, 1)
    others = [i for i, name in enumerate(header) if name and i not in (tail, head)]
    others = [i for i in others if re.search(_WEIGHT, header[i])] or others
    for row in rows if top is None else rows[top + 1 :]:
        if len(others) != 1 or not max(tail, head, others[0]) < len(row.cells) <= len(header):
            raise row.error("expected a table with the columns from, to and weight, or a matrix")
        yield row, row.cells[tail], row.cells[head], row.cells[others[0]]
