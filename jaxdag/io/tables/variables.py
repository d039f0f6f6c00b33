"""Tells the variables of a table of data from its row names and its frequencies."""

import math
import re
from collections.abc import Container, Hashable
from dataclasses import replace

import numpy as np

from jaxdag._errors import InputError
from jaxdag._notes import note
from jaxdag.io.tables import row_names
from jaxdag.io.tables.cells import distinct
from jaxdag.io.tables.frames import Column, Frame

_FREQUENCY = r"(?i)freq(uency)?|counts?|n"
_LEAST_NUMBERED_ROWS = 8  # fewer can count up by chance


def without_row_names(frame: Frame, has_row_names: bool | None, kept: Container[Hashable]) -> Frame:
    """Leaves out the columns that name or annotate the rows, unless their names are `kept`."""
    if has_row_names is not False:
        frame = row_names.without_remarks(frame, kept)
    naming = _naming_columns(frame, has_row_names, kept)
    for index, column in enumerate(frame.columns):
        if index in naming:
            note(f"left out {row_names.described(column)}, which names the rows")
        elif column.name == "":
            raise InputError(f"column {index + 1} has no name")
    columns = [column for index, column in enumerate(frame.columns) if index not in naming]
    return replace(frame, columns=columns, index=None)


def frequencies(frame: Frame, kept: Container[Hashable]) -> Column | None:
    """Returns the column that says how often each row was observed, if there is one."""
    for column in reversed(frame.columns):
        if column.name not in kept and _counts_observations(column, frame.columns):
            total = f"{column.cells.astype(float).sum():,.0f} in all"
            note(f"took the column {column.name!r} for how often each row was observed, {total}")
            return column
    return None


def _naming_columns(
    frame: Frame, has_row_names: bool | None, kept: Container[Hashable]
) -> set[int]:
    first, *others = frame.columns
    if has_row_names is False or not others:
        return set()
    naming = {
        index
        for index, column in enumerate(frame.columns)
        if column.name not in kept
        and row_names.names_rows(column)
        and _holds_identifiers(column, index)
    }
    if has_row_names:
        return naming | {0}
    may_number = (
        first.name not in kept
        and isinstance(first.name, str)
        and len(frame) >= _LEAST_NUMBERED_ROWS
    )
    counts = may_number and first.arity is None and row_names.counts_rows(first)
    if counts and 0 not in naming and not any(map(row_names.counts_rows, others)):
        raise row_names.doubt(first, "a variable")
    return naming


def _holds_identifiers(column: Column, index: int) -> bool:
    """A measurement has distinct values too, and a short column has them by chance."""
    if index and len(column.cells) < 3:
        return False
    is_fractional = any(re.fullmatch(r"-?[0-9]*\.[0-9]*[1-9][0-9]*", t) for t in column.texts())
    return row_names.is_distinct(column) and (column.name == "" or not is_fractional)


def _counts_observations(column: Column, columns: list[Column]) -> bool:
    """A table of frequencies lists each combination of states once, with a whole number."""
    others = [other for other in columns if other is not column]
    if (
        not (others and len(column.cells))
        or column.arity
        or not re.fullmatch(_FREQUENCY, str(column.name))
    ):
        return False
    if not all(re.fullmatch(r"[0-9]{1,15}(\.0)?", text) for text in column.texts()):
        return False
    codes = np.array([distinct(other.cells)[1] for other in others])
    arities, rows = codes.max(axis=1) + 1, len(column.cells)
    has_states = len(others) == 1 or arities.max() < rows
    if column.name == "Freq" and has_states and column is columns[-1]:  # as R names it
        return True
    if len(others) == 1 or not has_states or np.unique(codes, axis=1).shape[1] < rows:
        return False
    if 2 * rows >= math.prod(arities.tolist()):
        return True
    if 2 * arities.max() > rows or column.name in ("n", "N"):
        return False
    raise InputError(
        f"does the column {column.name!r} count how often each row was observed? If so, use "
        "--counts (counts=); if it is a variable, use --states or --measured"
    )
