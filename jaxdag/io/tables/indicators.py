"""Tables of indicators: a header, and a row of numbers for each thing to rank."""

import re
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError
from jaxdag._notes import note
from jaxdag.io.tables import header_row, row_names
from jaxdag.io.tables.cells import is_missing, is_number, is_summary, text_of
from jaxdag.io.tables.frames import Column, Frame
from jaxdag.io.tables.sheet import Row, Sheet

_QUANTITY = r"[^\w#]*[0-9][0-9.,'\s]*(\W*|\s[^\W\d]{1,3}\.?|[kKM]|[kmc]?[gm]|[GMT]B|h)"


class Indicators(NamedTuple):
    labels: list[Hashable]
    columns: list[NDArray]
    """Exact numbers."""
    is_minimized: list[bool]


def find_frame(source: str | Sheet | Frame, separator: str | None) -> Frame:
    if isinstance(source, Frame):
        return source
    sheet, lacks_corner = header_row.past_the_title(
        header_row.as_sheet(source, separator), _is_header
    )
    if len(sheet) < 2 or not (lacks_corner or _is_header(sheet.head(1))):
        raise InputError("expected a header that names the columns, and then rows of numbers")
    return header_row.named_frame(sheet.below_header(), [""] * lacks_corner + sheet.row(0).cells)


def read(
    frame: Frame,
    minimize: Iterable[Hashable],
    has_row_names: bool | None,
    labels: Sequence[Hashable] | None = None,
) -> Indicators:
    """Without `labels`, a column or the index names the rows, or else they are numbered."""
    frame = row_names.without_remarks(frame)
    minimized = _minimized(frame, [minimize] if isinstance(minimize, str) else list(minimize))
    naming = _naming_columns(frame, minimized, has_row_names)
    left_out = naming
    if labels is None and naming:
        labels, left_out = frame.columns[naming[0]].cells.tolist(), naming[1:]
    elif labels is None:
        labels = _default_labels(frame)
    for index in left_out:
        note(f"left out {row_names.described(frame.columns[index])}, which names the rows")
    labels = _checked("row", labels, len(frame))
    if len(labels) > 1 and is_summary(str(labels[-1])):
        where = f"row {len(frame)}" if frame.lines is None else f"line {frame.lines[-1]}"
        raise InputError(f"{where}: a summary row cannot be ranked: delete it")

    kept = [index for index in range(len(frame.columns)) if index not in naming]
    if not kept:
        raise InputError("a table needs rows of equal length, with at least one indicator")
    _checked("column", [frame.columns[index].name for index in kept], len(kept))
    columns = [_numbers(frame.columns[index], labels) for index in kept]
    return Indicators(labels, columns, [index in minimized for index in kept])


def _is_header(rows: list[Row]) -> bool:
    cells = rows[0].cells
    values = [cell for cell in cells[len(cells) > 1 :] if not is_missing(cell)]
    if 2 * sum(map(is_number, values)) <= len(values) or not cells[0]:
        return len(rows) == 1 or header_row.has_words_above_numbers(rows) or not cells[0]
    years = [int(cell) for cell in values if re.fullmatch(r"(19|20)\d\d", cell)]
    is_dated = len(years) == len(set(years)) == sum(map(is_number, values))
    return is_dated and years == sorted(years) and len(values) > 1


def _minimized(frame: Frame, asked: list[Hashable]) -> set[int]:
    names = [column.name for column in frame.columns]
    loose = [text_of(name).lower() for name in names]
    found = set()
    for name in asked:
        if name not in names and text_of(name).lower() not in loose:
            raise InputError(f"no column {name!r} to minimize; there are {names}")
        found.add(names.index(name) if name in names else loose.index(text_of(name).lower()))
    return found


def _naming_columns(frame: Frame, minimized: set[int], has_row_names: bool | None) -> list[int]:
    """Returns the columns that are no indicators, with the one that labels the rows first."""
    columns = frame.columns
    free = [
        i for i in range(len(columns)) if i not in minimized and (i or has_row_names is not False)
    ]
    naming = [i for i in free if row_names.names_rows(columns[i]) or (has_row_names and i == 0)]
    texts = [i for i in free if _holds_names(columns[i], i)]
    # Any further column of text may be an indicator in words, such as `high`, and is refused.
    for i in [i for i in texts if i not in naming][:1]:
        if set(range(i)) <= set(naming) or row_names.is_distinct(columns[i]):
            naming.append(i)
    if 0 in free and 0 not in naming and _may_name_rows(frame, bool(naming)):
        raise row_names.doubt(columns[0], "an indicator")

    def unfitness(i: int) -> tuple[bool, ...]:
        name = str(columns[i].name).lower()
        return not row_names.is_distinct(columns[i]), i not in texts, name != "name", name == ""

    return sorted(naming, key=unfitness)


def _holds_names(column: Column, index: int) -> bool:
    """Numbers with a unit are no names, but `3 Series` in the first column is one."""
    if column.cells.dtype.kind in "biuf" or not isinstance(column.name, str):
        return False
    quantity = _QUANTITY + (r"|[0-9][0-9.,]* ?[^\W\d]+" if index else "")
    cells = [cell for cell in column.cells.tolist() if not is_missing(cell)]
    values = sum(_is_value(cell) or bool(re.fullmatch(quantity, str(cell))) for cell in cells)
    return 2 * values < len(cells)


def _may_name_rows(frame: Frame, has_names: bool) -> bool:
    first = frame.columns[0]
    if frame.lines is None:  # the rows of an array or a data frame have labels already
        return has_names and len(frame) > 2 and row_names.counts_rows(first)
    return len(frame) > 1 and row_names.is_distinct(first) and all(map(str.isdigit, first.texts()))


def _default_labels(frame: Frame) -> Sequence[Hashable]:
    if frame.index is not None:
        return frame.index.cells.tolist()
    return range(len(frame)) if frame.lines is None else list(map(str, range(1, len(frame) + 1)))


def _checked(kind: str, names: Iterable[Hashable], count: int) -> list[Hashable]:
    names, seen = list(names), set()
    if len(names) != count:
        raise InputError(f"expected {count} {kind} names, got {len(names)}")
    for name in names:
        if name in seen:
            raise InputError(f"two {kind}s are named {name!r}")
        seen.add(name)
    return names


def _is_value(cell: Any) -> bool:
    if isinstance(cell, str):
        return is_number(cell.strip()) or cell.strip().lower() in ("true", "false")
    return isinstance(cell, Real | Decimal | np.bool_) and cell == cell


def _numbers(column: Column, labels: list[Hashable]) -> NDArray:
    numbers = column.cells.tolist()
    for row, cell in enumerate(numbers):
        if not _is_value(cell) or (isinstance(cell, str) and "," in cell):
            problem = "the cell is missing" if is_missing(cell) else f"{cell!r} is not a number"
            raise InputError(f"row {labels[row]!r}, column {column.name!r}: {problem}")
        if isinstance(cell, str):
            text = cell.strip().lower().replace("\u2212", "-")
            numbers[row] = Decimal({"true": "1", "false": "0"}.get(text, text))
    return np.array(numbers, object)
