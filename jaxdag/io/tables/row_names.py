"""Tells the columns that name, number or annotate the rows from those that hold values."""

import re
from collections.abc import Container, Hashable
from dataclasses import replace

from jaxdag._errors import InputError
from jaxdag._notes import note
from jaxdag.io.tables.cells import is_number
from jaxdag.io.tables.frames import Column, Frame

_IDENTIFIER = (
    r"(?i:|id|.*[\W_]id|id[\W_].*|(row|case|user|patient|subject|sample|record|item|product)id"
    r"|uuid|sku|idx|#|name|label|row[\W_]?(names?|nr|no|num|number)|unnamed: 0(\.\d+)?|\.\.\.1)"
    r"|.*[a-z]I[Dd]"
)
_COUNTER = (
    r"(?i:(.*[\W_])?(index|row|no\.?|nr\.?|num|number|#)|obs(ervation)?|case|patient|subject|sample"
    r"|participant|respondent|record|serial|level_0)|X(\.1)?"
)
_REMARKS = r"(?i)remarks?|notes?|comments?|description|url"


def without_remarks(frame: Frame, wanted: Container[Hashable] = ()) -> Frame:
    """Leaves out the columns of text that are headed as remarks, but for the first column."""
    kept = frame.columns[:1]
    for column in frame.columns[1:]:
        is_remark = re.fullmatch(_REMARKS, str(column.name)) and column.arity is None
        if is_remark and column.name not in wanted and not any(map(is_number, column.texts())):
            note(f"left out {described(column)}, which holds remarks")
        else:
            kept.append(column)
    return replace(frame, columns=kept)


def names_rows(column: Column) -> bool:
    """Tells whether the column is headed as an identifier, or as a counter and does count."""
    if not isinstance(column.name, str):
        return False
    if re.fullmatch(_IDENTIFIER, column.name):
        return True
    return re.fullmatch(_COUNTER, column.name) is not None and counts_rows(column)


def counts_rows(column: Column) -> bool:
    """Tells whether the column holds 0, 1, 2, ... or 1, 2, 3, ..."""
    if len(column.cells) < 2 or str(column.cells[0]) not in ("0", "1", "0.0", "1.0"):
        return False
    first = int(float(column.cells[0]))
    if str(column.cells[-1]).removesuffix(".0") != str(first + len(column.cells) - 1):
        return False
    return [text.removesuffix(".0") for text in column.texts()] == list(
        map(str, range(first, first + len(column.cells)))
    )


def is_distinct(column: Column) -> bool:
    return len(set(column.cells.tolist())) == len(column.cells)


def described(column: Column) -> str:
    return f"the column {column.name!r}" if column.name != "" else "the column without a name"


def doubt(column: Column, other_reading: str) -> InputError:
    return InputError(
        f"does {described(column)} name the rows, or is it {other_reading}? Say which with "
        "--row-names or --no-row-names (row_names=True or False in jaxdag.io)"
    )
