"""Tables of strengths: a label and a positive number in each row, with or without a header."""

import math
from collections.abc import Hashable
from typing import Any

from jaxdag._errors import InputError
from jaxdag._notes import note
from jaxdag.io.tables import header_row, row_names
from jaxdag.io.tables.cells import is_missing, is_number, text_of
from jaxdag.io.tables.frames import Column, Frame
from jaxdag.io.tables.sheet import Row, Sheet

_NOT_FINITE = ("inf", "infinity", "nan")


def read(source: str | Sheet | Frame, separator: str | None) -> dict[Hashable, float]:
    frame = (
        source if isinstance(source, Frame) else _frame_of(header_row.as_sheet(source, separator))
    )
    columns = _labels_and_strengths(frame)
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


def _labels_and_strengths(frame: Frame) -> list[Column]:
    """The labels stand first, unless only the other column has words. Other text is left out."""
    columns = list(frame.columns)
    if len(columns) == 1 and frame.index is not None:
        columns.insert(0, frame.index)
    if len(columns) > 2 and row_names.counts_rows(columns[0]):
        note("left out the first column of the strengths, which numbers the rows")
        del columns[0]
    numeric = [i for i, own in enumerate(columns) if any(map(is_number, own.texts()))]
    if len(columns) > 2 and len(strengths := [i for i in numeric if i]) == 1:
        columns = [columns[0], columns[strengths[0]]]
        note(f"took the labels from {columns[0].name!r}, and strengths from {columns[1].name!r}")
        return columns
    if len(columns) != 2:
        raise InputError(f"expected a label and a strength in each row, got {len(columns)} columns")
    return columns[::-1] if numeric == [0] and all(map(is_number, columns[0].texts())) else columns


def _is_header(rows: list[Row]) -> bool:
    """A header has only words, or else no first cell."""

    def is_value(cell: str) -> bool:
        return (
            is_number(cell)
            or (cell != "" and is_missing(cell))
            or cell.lower().lstrip("+-") in _NOT_FINITE
        )

    cells = rows[0].cells
    return len(cells) > 1 and not (cells[0] and any(map(is_value, cells)))


def _number(cell: Any, subject: str) -> float:
    text = text_of(cell).replace("\u2212", "-")
    if is_missing(cell):
        raise InputError(f"{subject} is missing")
    if not (is_number(text) and "," not in text and 0 < float(text) < math.inf):
        raise InputError(f"{subject} must be a finite number above 0, got {text!r:.40}")
    return float(text)
