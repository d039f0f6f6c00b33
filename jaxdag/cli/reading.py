"""The options that say how to read a file, and the reading itself."""

import argparse
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from jaxdag import InputError
from jaxdag._runtime.files import read_file


def add_reading(parser: argparse.ArgumentParser, formats: Sequence[str]) -> Any:
    group = parser.add_argument_group("reading files (default: by content)")
    group.add_argument("--format", choices=formats)
    group.add_argument("--header", action=argparse.BooleanOptionalAction)
    group.add_argument("--ignore-case", action=argparse.BooleanOptionalAction)
    group.add_argument("--separator", metavar="CHARACTER")
    if "table" in formats:
        summary = "in a table's first column"
        group.add_argument("--row-names", action=argparse.BooleanOptionalAction, help=summary)
    return group


@contextmanager
def notes_unless_refused() -> Iterator[None]:
    """Holds the reader's notes back, so that a file that is refused gets one line."""
    with warnings.catch_warnings(record=True) as notes:
        yield
    for note in notes:
        warnings.warn(note.message, stacklevel=1)


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """Says that an error lies in this file, and not in the command's main input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"in {name}: {error}") from None


def read_bytes(name: str) -> bytes:
    try:
        return read_file(sys.stdin.buffer if name == "-" else name)
    except OSError as error:
        raise InputError(error.strerror) from None
