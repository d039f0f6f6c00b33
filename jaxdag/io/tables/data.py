"""Finds the columns of a file of data, which may have GOBNILP's row of arities."""

import re
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Literal

from jaxdag._checks import require_choice
from jaxdag._errors import InputError
from jaxdag.io.tables import header_row
from jaxdag.io.tables.cells import is_missing, is_number
from jaxdag.io.tables.delimited import usual_width
from jaxdag.io.tables.frames import Frame
from jaxdag.io.tables.header_row import SAMPLE, below, is_text_header
from jaxdag.io.tables.sheet import Row, Sheet

Format = Literal["table", "dat"]

_SETTLE = "Say which with --header or --no-header (header=True or False)"
_ARITY = re.compile(r"[0-9]{1,9}")


def find_frame(
    source: str | Sheet | Frame,
    format: Format | None,
    header: bool | None,
    separator: str | None,
    require_few_columns: Callable[[int], None],
) -> Frame:
    """An option that is None is found from the rows, with an error in case of doubt."""
    if format is not None:
        require_choice("format", format, Format)
    if isinstance(source, Frame):
        return source
    sheet = header_row.as_sheet(source, separator)
    require_few_columns(usual_width(sheet.widths[:SAMPLE].tolist()) - 3)  # some may name the rows
    sheet, lacks_corner = header_row.past_the_title(
        sheet, _is_header if header is None else is_text_header
    )
    if not len(sheet):
        raise InputError("the table is empty")

    names: list[Hashable] = list(range(usual_width(sheet.widths[:SAMPLE].tolist())))
    if header or lacks_corner or (header is None and _is_header(sheet.head(SAMPLE))):
        names, sheet = [*[""] * lacks_corner, *sheet.row(0).cells], sheet.below_header()
        if header is None and _is_second_header(sheet.head(SAMPLE)):
            raise sheet.row(0).error("a second header, or units? Start all but the names with '# '")
    has_arities = format == "dat" or (format is None and _starts_with_arities(sheet))
    if len(sheet) <= has_arities:
        raise InputError("the table has no rows of data")
    sheet.refuse_summary()
    frame = header_row.named_frame(sheet[int(has_arities) :], names)
    return _with_arities(frame, sheet.row(0)) if has_arities else frame


def _is_second_header(rows: list[Row]) -> bool:
    if len(rows) < 10 or 2 * sum(map(is_number, rows[0].cells)) >= len(rows[0].cells):
        return False
    return is_text_header(rows) and header_row.is_unique(rows)


def _is_header(rows: list[Row]) -> bool:
    first = rows[0]
    if not first.cells[0] and len({row.cells[0] for row in rows}) == len(rows):
        return True
    unlike = [first, *(row for row in rows if row.cells != first.cells)]
    if is_text_header(rows) or header_row.has_words_above_numbers(unlike):
        return True
    is_rare = len(rows) > len(unlike) >= max(0.9 * len(rows), 10)  # joined files repeat a header
    if is_rare and is_text_header(unlike) and header_row.is_unique(unlike):
        raise first.error(f"a header that is repeated further down, or a row of data? {_SETTLE}")
    if len(set(first.cells)) < len(first.cells) or len(rows) < 2:
        return False
    fresh = sum(cell not in below(rows, i) for i, cell in enumerate(first.cells))
    size = len(first.cells)
    if size > 1 and any(first.cells == [str(k + i) for i in range(size)] for k in (0, 1)):
        if _are_clearly_arities(rows[1:]) or (size > 2 and fresh):
            return True
    elif not fresh or _may_be_arities(rows):
        return False
    elif all(map(is_number, first.cells)):
        repeats = 2 * len(below(rows, 0)) < len(rows)
        if not (repeats and fresh == size):
            return False
    raise first.error(f"a header, or a row of data? {_SETTLE}")


def _may_be_arities(rows: list[Row]) -> bool:
    """Tells whether the first row exceeds the others, which number states from 0."""
    if len(rows) < 2 or not all(map(_ARITY.fullmatch, rows[0].cells)):
        return False
    plausible = 0
    for column, top in enumerate(map(int, rows[0].cells)):
        values = {cell for cell in below(rows, column) if not is_missing(cell)}
        if not all(_ARITY.fullmatch(cell) and int(cell) < top for cell in values):
            return False
        plausible += "0" in values and 1 < top <= 4 * len(values) + 4
    return 2 * plausible > len(rows[0].cells)


def _are_clearly_arities(rows: list[Row]) -> bool:
    if not _may_be_arities(rows):
        return False
    return len(rows) > 2 * max(len(below(rows, i)) for i in range(len(rows[0].cells))) + 1


def _starts_with_arities(sheet: Sheet) -> bool:
    rows = sheet.head(SAMPLE)
    if not _may_be_arities(rows):
        return False
    if any(top in sheet[1:].vocabulary(column) for column, top in enumerate(rows[0].cells)):
        return False
    if not _are_clearly_arities(rows) and sheet.separator in (" ", "\t"):
        raise rows[0].error(
            "the numbers of states, or a row of data? Say which with --format dat or --format table"
        )
    return _are_clearly_arities(rows)


def _with_arities(frame: Frame, arities: Row) -> Frame:
    if len(arities.cells) != len(frame.columns):
        raise arities.error("expected the number of states of each column")
    columns = []
    for column, cell in zip(frame.columns, arities.cells, strict=True):
        if not _ARITY.fullmatch(cell):
            raise arities.error("expected the number of states of each column")
        found = sum(not is_missing(value) for value in set(column.cells.tolist()))
        if found > int(cell):
            raise arities.error(
                f"column {column.name!r} should have {cell} states, but has {found}"
            )
        columns.append(column._replace(arity=int(cell)))
    return replace(frame, columns=columns)
