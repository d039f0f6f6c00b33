"""Tables of data in delimited text, and GOBNILP's variant with a row of arities."""

import contextlib
import csv
import os
import re
from collections import Counter
from collections.abc import Hashable
from typing import Literal

import numpy as np

from jaxdag._core.checks import require_choice
from jaxdag._core.errors import InputError
from jaxdag._graphs.rows import (
    Row,
    Rows,
    is_number,
    numbered_lines,
    split,
    with_points,
    without_comments,
)
from jaxdag._runtime.files import read_file
from jaxdag.dags.priors import require_few_nodes
from jaxdag.dags.scoring.table import MISSING, Table

Format = Literal["table", "dat"]

_SEPARATORS = ("\t", ";", ",", "|", " ")
_SAMPLE = 200
_SETTLE = "Say which with --header or --no-header (header=True or False)"


def read_table(
    path: str | os.PathLike[str],
    *,
    format: Format | None = None,
    header: bool | None = None,
    separator: str | None = None,
) -> Table:
    """Reads data for `dags.score`. What is not given is found from the content."""
    return parse_table(read_file(path), format=format, header=header, separator=separator)


def parse_table(
    content: str | bytes,
    *,
    format: Format | None = None,
    header: bool | None = None,
    separator: str | None = None,
) -> Table:
    """Like `read_table`, for the content of a file."""
    if format is not None:
        require_choice("format", format, Format)
    lines = numbered_lines(content)
    is_named = separator or (lines and lines[0][1].startswith("sep="))
    split_lines = Rows.of_lines(lines, separator if is_named else _separator(lines))
    separator = split_lines.separator
    width = _usual_width([len(row.cells) for row in split_lines.head()])
    require_few_nodes(width - 1)
    _refuse_doubtful_comments(lines, separator, width)
    rows = _past_the_title(list(split_lines), width)
    if not rows:
        raise InputError("the table is empty")

    labels: list[Hashable] = list(range(width))
    if header or (header is None and _is_header(rows)):
        labels, rows = list(rows[0].cells), rows[1:]
        if header is None and _is_second_header(rows):
            raise rows[0].error("a second header, or units? Start all but the names with '# '")
    has_arities = format == "dat" or (format is None and _starts_with_arities(rows, separator))
    if has_arities:
        arities, rows = rows[0] if rows else Row(1, []), rows[1:]
    for row in rows:
        if len(row.cells) != len(labels):
            if len(row.cells) > len(labels):
                raise row.error(f"{len(row.cells)} cells, but the table has {len(labels)} columns")
            row.cells.extend([""] * (len(labels) - len(row.cells)))
    if not rows:
        raise InputError("the table has no rows of data")

    columns = list(zip(*(row.cells for row in rows), strict=True))
    if len(labels) > 1 and _names_rows(labels[0], columns[0]):
        labels, columns = labels[1:], columns[1:]
    if "" in labels:
        raise InputError(f"column {labels.index('') + 1} has no name")
    if has_arities:
        _check_arities(arities, labels, columns)
    arrays = (
        np.array(with_points(label, column, separator), object)
        for label, column in zip(labels, columns, strict=True)
    )
    declared = frozenset(range(len(labels)) if has_arities else ())
    return Table(tuple(labels), tuple(arrays), [row.line for row in rows], declared)


def _separator(lines: list[tuple[int, str]]) -> str:
    """The first under which the most lines have the same two or more cells."""
    sample = [line for _, line in without_comments(lines[:_SAMPLE])]

    def agreeing(separator: str) -> float:
        widths = []
        for line in sample:
            with contextlib.suppress(csv.Error):
                widths.append(len(split(line, separator)) if separator in line else 1)
        usual = _usual_width(widths)
        return (usual > 1) * (widths.count(usual) + 0.1 * sum(w > 1 for w in widths))

    return max(_SEPARATORS, key=agreeing)


def _usual_width(widths: list[int]) -> int:
    uses = Counter(widths)
    return max(uses, key=lambda width: (uses[width], width), default=0)


def _refuse_doubtful_comments(lines: list[tuple[int, str]], separator: str, width: int) -> None:
    for number, line in lines:
        if re.match(r"\s*#[^#\s]", line) and len(split(line.replace('"', ""), separator)) == width:
            raise InputError(
                f"line {number}: a comment, or a row? Put a space after the #, or quote the cell"
            )


def _past_the_title(rows: list[Row], width: int) -> list[Row]:
    top = next((i for i, row in enumerate(rows) if len(row.cells) == width), 0)
    above, body = rows[top - 1] if top else None, rows[top:]
    if above and len(above.cells) == width - 1 and len({r.cells[0] for r in body}) == len(body):
        is_title = width == 2 and _is_text_header(body) and _is_unique(body[0], body)
        if not is_title and not _is_text_header(body, numbers_only=True):
            return [Row(above.line, ["", *above.cells]), *body]  # as R's write.table leaves it
    if above and not _is_header(body):  # then that was no title, but a header or a row with gaps
        return rows[next(i for i, row in enumerate(rows) if len(row.cells) > 1 or i == top - 1) :]
    return body


def _below(rows: list[Row], column: int) -> set[str]:
    return {row.cells[column] for row in rows[1:_SAMPLE] if column < len(row.cells)}


def _is_unique(row: Row, rows: list[Row]) -> bool:
    return all(cell not in _below(rows, column) for column, cell in enumerate(row.cells))


def _is_text_header(rows: list[Row], numbers_only: bool = False) -> bool:
    """Whether the first row has words above numbers, or words that its columns do not."""
    cells = rows[0].cells
    words = {i: c for i, c in enumerate(cells) if not is_number(c) and c.lower() not in MISSING}
    below = {i: _below(rows, i) for i in words}
    if any(others and all(map(is_number, others - MISSING)) for others in below.values()):
        return True
    fresh = sum(word.casefold() not in map(str.casefold, below[i]) for i, word in words.items())
    return not numbers_only and len(set(cells)) == len(cells) and 2 * fresh > len(cells)


def _is_second_header(rows: list[Row]) -> bool:
    if len(rows) < 10 or 2 * sum(map(is_number, rows[0].cells)) >= len(rows[0].cells):
        return False
    return _is_text_header(rows) and _is_unique(rows[0], rows)


def _is_header(rows: list[Row]) -> bool:
    first = rows[0]
    if not first.cells[0] and len({row.cells[0] for row in rows}) == len(rows):
        return True
    if _is_text_header(rows):
        return True
    if len(set(first.cells)) < len(first.cells) or len(rows) < 2:
        return False
    fresh = sum(cell not in _below(rows, i) for i, cell in enumerate(first.cells))
    size = len(first.cells)
    if size > 1 and any(first.cells == [str(k + i) for i in range(size)] for k in (0, 1)):
        if _starts_with_arities(rows[1:]) or (size > 2 and fresh):
            return True
    elif not fresh or _starts_with_arities(rows):
        return False
    elif all(map(is_number, first.cells)):
        repeats = 2 * len(_below(rows, 0)) < min(len(rows), _SAMPLE)
        if not (repeats and fresh == size):
            return False
    raise first.error(f"a header, or a row of data? {_SETTLE}")


def _exceeds_its_columns(rows: list[Row]) -> bool:
    if len(rows) < 2 or not all(re.fullmatch(r"[0-9]{1,9}", cell) for cell in rows[0].cells):
        return False
    return all(
        re.fullmatch(r"[0-9]{1,9}", cell) and int(cell) < int(top) or cell.lower() in MISSING
        for column, top in enumerate(rows[0].cells)
        for cell in _below(rows, column)
    )


def _starts_with_arities(rows: list[Row], separator: str = " ") -> bool:
    """Whether the first row exceeds the others, which number states from 0."""
    if not _exceeds_its_columns(rows):
        return False
    tops = rows[0].cells
    below = [_below(rows, column) for column in range(len(tops))]
    plausible = sum(
        "0" in values and 1 < int(top) <= 4 * len(values) + 4
        for values, top in zip(below, tops, strict=True)
    )
    recurs = any(cell == top for r in rows[1:] for cell, top in zip(r.cells, tops, strict=False))
    if recurs or 2 * plausible <= len(tops):
        return False
    if len(rows) > 2 * max(map(len, below)) + 1:
        return True
    if separator in " \t":
        raise rows[0].error(
            "the numbers of states, or a row of data? Say which with --format dat or --format table"
        )
    return False


def _names_rows(label: Hashable, column: tuple[str, ...]) -> bool:
    is_usual_name = re.fullmatch(r"|id|name|rownames?|unnamed: 0", str(label), re.IGNORECASE)
    return is_usual_name is not None and len(set(column)) == len(column)


def _check_arities(arities: Row, labels: list[Hashable], columns: list[tuple[str, ...]]) -> None:
    cells = arities.cells[len(arities.cells) - len(labels) :]
    if len(cells) != len(labels) or not all(re.fullmatch(r"[0-9]{1,9}", cell) for cell in cells):
        raise arities.error("expected the number of states of each column")
    for label, cell, column in zip(labels, cells, columns, strict=True):
        if (found := sum(value.lower() not in MISSING for value in set(column))) > int(cell):
            raise arities.error(f"column {label!r} should have {cell} states, but has {found}")
