"""What a cell holds: a missing value, a number or a word."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError

MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "*", "."])
NO_ELEMENT = MISSING | {"-", "–", "—", "none"}
"""What people write where a graph has no label. In data, a dash and `None` are states."""

_NUMBER = re.compile(
    r"[+\u2212-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[+-]?[0-9]{1,4})?", re.IGNORECASE
)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_DECIMAL_COMMA = re.compile(r"(?m)^[+-]?[0-9]*,([0-9]{1,2}|[0-9]{4,})$")


def is_missing(cell: Any) -> bool:
    return cell.strip().lower() in MISSING if isinstance(cell, str) else is_null(cell)


def is_null(cell: Any) -> bool:
    """Tells whether the cell is None, NaN, or what a data frame has in their place."""
    return cell is None or (
        not isinstance(cell, str) and str(cell) in ("nan", "NaN", "NaT", "<NA>")
    )


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_summary(cell: str) -> bool:
    return re.fullmatch(r"(?i)(grand )?(totals?|sum|mean|average):?", cell) is not None


def text_of(cell: Any) -> str:
    """Returns a value as a file would hold it. A gap turns a frame's integers into floats."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if is_null(cell) else str(cell)


def distinct(column: NDArray) -> tuple[NDArray, NDArray[np.intp]]:
    """Returns the values that occur, and each cell's index among them."""
    if column.dtype != object:
        return np.unique(column, return_inverse=True)
    cells = column.tolist()
    try:
        indices = {value: index for index, value in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise InputError("a cell must hold one number, word or truth value") from None
    codes = np.fromiter(map(indices.__getitem__, cells), np.intp, len(cells))
    return np.fromiter(indices, object, len(indices)), codes


def gaps_in(column: NDArray) -> NDArray[np.bool_]:
    """Tells whether each cell is a missing value."""
    if column.dtype.kind in "biufmM":
        return column != column
    values, codes = distinct(column)
    return np.array(list(map(is_missing, values.tolist())), bool)[codes]


def as_numbers(column: NDArray) -> NDArray[np.float64]:
    """Gives NaN for a cell that is no number."""
    if column.dtype.kind in "biuf":
        return column.astype(float)
    cells = column.tolist()
    with suppress(TypeError, ValueError):
        if "_" not in "".join(cells):
            return np.fromiter(map(float, cells), float, len(cells))
    return np.fromiter(map(_number, cells), float, len(cells))


def _number(cell: Any) -> float:
    try:
        if isinstance(cell, str):  # `float` reads 1_0, but not a typeset minus sign
            return math.nan if "_" in cell else float(cell.replace("\u2212", "-"))
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def has_decimal_commas(cells: Sequence[str]) -> bool:
    joined = "\n".join(cells)
    return "," in joined and _DECIMAL_COMMA.search(joined) is not None


def with_points(name: object, cells: list[str], may_group_by_points: bool | None) -> list[str]:
    """Returns a column with decimal points in place of decimal commas.

    `may_group_by_points` says whether 1.234 can mean 1234 in this file, if that is known.
    """
    joined = "".join(cells)
    for mark, word in (",", "comma"), (".", "point"):
        marked = (cell for cell in cells if mark in cell and is_number(cell))
        if mark in joined and all(map(_MAYBE_THOUSANDS.fullmatch, marked)):
            _refuse_thousands(name, cells, mark, word, may_group_by_points)
    if "," not in joined:
        return cells
    return [cell.replace(",", ".") if "," in cell and is_number(cell) else cell for cell in cells]


def _refuse_thousands(
    name: object, cells: list[str], mark: str, word: str, may_group_by_points: bool | None
) -> None:
    numbers = list(filter(is_number, dict.fromkeys(cells)))
    marked = [cell for cell in numbers if mark in cell]
    plain = [cell.lstrip("+-") for cell in numbers if mark not in cell]
    # No program pads 1.2 to 1.200 and leaves 950 bare, and 950 is far from 1.234.
    is_odd = any(cell.endswith("0") for cell in marked) and any(cell != "0" for cell in plain)
    is_far = may_group_by_points is None and all(
        len(cell) >= 3 and cell.isdigit() for cell in plain
    )
    if marked and plain and (mark == "," or may_group_by_points or is_odd or is_far):
        raise InputError(
            f"column {name!r}: has {marked[0]} a decimal {word}, or a thousands separator? "
            "Leave those separators out, or give all numbers as many decimals"
        )
