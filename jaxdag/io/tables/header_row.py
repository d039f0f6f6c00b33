"""Finds the header of a table of data or indicators, and names the columns by it."""

import re
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from jaxdag._errors import InputError
from jaxdag.io.other_formats import refuse_other_text
from jaxdag.io.tables import delimited
from jaxdag.io.tables.cells import has_decimal_commas, is_missing, is_number, with_points
from jaxdag.io.tables.frames import Column, Frame
from jaxdag.io.tables.sheet import Row, Sheet

SAMPLE = 200
"""The rows that decide what a header is."""


def as_sheet(source: str | Sheet, separator: str | None) -> Sheet:
    if isinstance(source, Sheet):
        return source
    refuse_other_text(source)
    if re.match(r'\s*(\{\s*"|\[\s*[\[{])', source):
        raise InputError("this is JSON, which jaxdag does not read as a table; save it as CSV")
    return delimited.split(source, separator)


def past_the_title(sheet: Sheet, is_header: Callable[[list[Row]], bool]) -> tuple[Sheet, bool]:
    """Returns the table, and whether its header has no cell above the row names, as R leaves it."""
    rows = sheet.head(SAMPLE)
    width = delimited.usual_width(len(row.cells) for row in rows[len(rows) > 1 :])
    top = next((i for i, row in enumerate(rows) if len(row.cells) == width), 0)
    if not top:
        return sheet, False
    above, body = rows[top - 1], rows[top:]
    widest = int(sheet.widths.argmax())
    if widest < top and sheet.width > width and is_text_header(rows[widest:]):  # noqa: SIM102
        # The last columns are often empty, as one of interventions is.
        if sheet[widest + 1 :].width > width or not is_text_header(body):
            return sheet.below_title(widest), False
    if len(above.cells) == width - 1 and len({row.cells[0] for row in body}) == len(body):
        is_title = width == 2 and is_text_header(body) and is_unique(body)
        if not is_title and not has_words_above_numbers(body):
            _refuse_split_numbers(sheet[top:], above)
            return sheet.below_title(top - 1), True
    if not is_header(body):  # then that was no title, but a header or a row with gaps
        top = next(i for i, row in enumerate(rows) if len(row.cells) > 1 or i == top - 1)
    return sheet.below_title(top), False


def named_frame(body: Sheet, names: Sequence[Hashable]) -> Frame:
    """Returns the columns that hold anything, with decimal points in their numbers."""
    if body.width > len(names):
        row = body.row((body.widths > len(names)).argmax())
        hint = "; a decimal comma or a thousands separator splits a number unless it is quoted"
        raise row.error(
            f"{len(row.cells)} cells, but the header has {len(names)}"
            + hint * (body.separator == ",")
        )
    may_group_by_points = None if body.text else False  # a spreadsheet stores numbers as such
    if body.separator == ";" or has_decimal_commas(body.words):
        may_group_by_points = True
    columns = []
    for index, name in enumerate(names):
        if name != "" or body.column(index).any():
            cells = with_points(name, body.texts(index), may_group_by_points)
            columns.append(Column(name, np.array(cells, object)))
    return Frame(columns, None, body.lines)


def below(rows: list[Row], column: int) -> set[str]:
    """Returns the cells under the first row."""
    return {row.cells[column] for row in rows[1:] if column < len(row.cells)}


def is_unique(rows: list[Row]) -> bool:
    return all(cell not in below(rows, column) for column, cell in enumerate(rows[0].cells))


def has_words_above_numbers(rows: list[Row]) -> bool:
    for column in _words(rows[0]):
        others = [cell for cell in below(rows, column) if not is_missing(cell)]
        if others and all(map(is_number, others)):
            return True
    return False


def is_text_header(rows: list[Row]) -> bool:
    """Tells whether the first row has words above numbers, or words that its columns do not."""
    cells = rows[0].cells
    fresh = sum(
        word.casefold() not in map(str.casefold, below(rows, column))
        for column, word in _words(rows[0]).items()
    )
    is_fresh = len(set(cells)) == len(cells) and 2 * fresh > len(cells)
    return is_fresh or has_words_above_numbers(rows)


def _words(row: Row) -> dict[int, str]:
    return {
        i: cell for i, cell in enumerate(row.cells) if not (is_number(cell) or is_missing(cell))
    }


def _refuse_split_numbers(body: Sheet, header: Row) -> None:
    """Rows that are one cell longer than the header may have a comma within a number."""
    is_numbered = body.texts(0) == list(map(str, range(1, len(body) + 1)))
    if body.separator != "," or is_numbered or all(map(body.is_quoted, header.cells)):
        return
    for column in range(body.width - 1):
        pairs = map(",".join, zip(body.texts(column), body.texts(column + 1), strict=True))
        if all(re.fullmatch(r"-?[0-9]+,([0-9]+|[0-9]{3}\.[0-9]+)", pair) for pair in pairs):
            raise body.row(0).error(
                f"{body.width} cells, but the header has {body.width - 1}. If a number has a "
                "decimal comma or a thousands separator, write it with a decimal point alone; "
                "if the first cell names the row, start the header with a comma"
            )
