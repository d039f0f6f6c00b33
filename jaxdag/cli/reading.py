"""The options that say how to read a file, and the reading itself."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from jaxdag import InputError
from jaxdag._runtime.files import read_file


def add_reading(parser: argparse.ArgumentParser, formats: Sequence[str]) -> Any:
    group = parser.add_argument_group("reading files (default: by content)")
    group.add_argument("--format", choices=formats)
    group.add_argument("--header", action=argparse.BooleanOptionalAction)
    group.add_argument("--ignore-case", action=argparse.BooleanOptionalAction)
    group.add_argument("--separator", metavar="CHARACTER")
    return group


def read_bytes(name: str) -> bytes:
    try:
        return read_file(sys.stdin.buffer if name == "-" else name)
    except OSError as error:
        raise InputError(error.strerror) from None
