"""Tables of strengths: a label and a positive number in each row, with or without a header."""

import math
from collections.abc import Hashable
from typing import Any

from jaxdag._errors import InputError
from jaxdag._notes import note
from jaxdag.io.tables import header_row, row_names
from jaxdag.io.tables.cells import is_missing, is_number, text_of
from jaxdag.io.tables.frames import Frame
from jaxdag.io.tables.sheet import Row, Sheet

_NOT_FINITE = ("inf", "infinity", "nan")


def read(source: str | Sheet | Frame, separator: str | None) -> dict[Hashable, float]:
    frame = (
        source if isinstance(source, Frame) else _frame_of(header_row.as_sheet(source, separator))
    )
    columns = list(frame.columns)
    if len(columns) == 1 and frame.index is not None:
        columns.insert(0, frame.index)
    if len(columns) == 3 and len(frame) > 1 and row_names.counts_rows(columns[0]):
        note("left out the first column of the strengths, which numbers the rows")
        del columns[0]
    if len(columns) != 2:
        raise InputError(f"expected a label and a strength in each row, got {len(columns)} columns")
    found: dict[Hashable, float] = {}
    for row, (label, cell) in enumerate(zip(*(own.cells.tolist() for own in columns), strict=True)):
        where = f"row {row + 1}" if frame.lines is None else f"line {frame.lines[row]}"
        if text_of(label) == "":
            raise InputError(f"{where}: the label is missing")
        if label in found:
            raise InputError(f"{where}: two strengths are given for {label!r}")
        found[label] = _number(cell, f"{where}: the strength of {label!r}")
    return found


def _frame_of(sheet: Sheet) -> Frame:
    sheet, lacks_corner = header_row.past_the_title(sheet, _is_header)
    if len(sheet) and (lacks_corner or _is_header(sheet.head(header_row.SAMPLE))):
        names = [""] * lacks_corner + sheet.row(0).cells
        return header_row.named_frame(sheet.below_header(), names)
    return header_row.named_frame(sheet, ["label", "strength"])


def _is_header(rows: list[Row]) -> bool:
    """A header has a word where the other rows have their strengths, or no first cell."""
    first, last = rows[0].cells[0], rows[0].cells[-1]
    is_value = is_number(last) or is_missing(last) or last.lower().lstrip("+-") in _NOT_FINITE
    return len(rows[0].cells) > 1 and (not is_value or not first)


def _number(cell: Any, subject: str) -> float:
    text = text_of(cell).replace("\u2212", "-")
    if is_missing(cell):
        raise InputError(f"{subject} is missing")
    if not (is_number(text) and "," not in text and 0 < float(text) < math.inf):
        raise InputError(f"{subject} must be a finite number above 0, got {text!r:.40}")
    return float(text)
