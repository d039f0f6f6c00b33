"""Square matrices of 0 and 1, of weights or of causal-learn's marks, bare or with names."""

import functools
import itertools
import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError
from jaxdag._graphs.arcs import Arcs
from jaxdag.io.tables.sheet import Row, Sheet

HEAD = 50
"""The rows that decide whether a table is a matrix."""


@functools.lru_cache(maxsize=1024)
def _entry(cell: str) -> float:
    """Returns NaN for what is no number."""
    try:
        number = float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return {"false": 0, "true": 1}.get(cell.lower(), math.nan)
    return number if math.isfinite(number) and "_" not in cell else math.nan


def _is_bit(cell: str) -> bool:
    return _entry(cell) in (0, 1, -1)


def _is_number(cell: str) -> bool:
    return not math.isnan(_entry(cell))


def is_row(cells: list[str]) -> bool:
    """Whether the row is too long for an edge and, past a possible name, could be a matrix's."""
    entries = set(cells[1:])
    return len(cells) > 2 and all(map(_is_number, entries)) and any(map(_is_bit, entries))


def has_zero_diagonal(sheet: Sheet) -> bool:
    """Whether the last rows are a square of numbers with zeros on its diagonal, as weights are."""
    width = int(sheet.widths[-1]) if len(sheet) else 0
    for size in width, width - 1:
        if size < 2 or len(sheet) < size or (sheet.widths[-size:] != width).any():
            continue
        above, square = sheet[:-size], sheet[-size:]
        diagonal = square.cells[square.starts + np.arange(width - size, width)]
        if len(above) > 3 or any(_entry(sheet.words[code]) for code in set(diagonal.tolist())):
            continue
        cells = [cell for row in square.head(3) for cell in row.cells[-size:]]
        # Two rows of two whole numbers are an edge list.
        if all(map(_is_number, cells)) and (size > 2 or any(_entry(cell) % 1 for cell in cells)):
            return True
    return False


def is_all_bits(head: list[Row]) -> bool:
    """Whether, past any text at the top, there are only 0 and 1, and not only in pairs."""
    body = list(itertools.dropwhile(lambda row: not _is_bit(row.cells[0]), head))
    has_only_bits = all(_is_bit(cell) for row in body for cell in set(row.cells))
    return has_only_bits and any(len(row.cells) > 2 for row in body)


def looks_like_one(head: list[Row]) -> bool:
    """Whether a file that starts with these rows is a matrix, though perhaps a faulty one."""
    if len(head) > 1 and head[0].cells == ["", *(row.cells[0] for row in head[1:])]:
        return (
            len(head) > 3
            or not head[0].cells[-1].isdigit()
            or all(_is_number(cell) for row in head[1:] for cell in row.cells[1:])
        )
    long_rows = [row.cells for row in head if len(row.cells) > 2]
    bits = sum(_is_bit(cell) for cells in long_rows for cell in cells[1:])
    if 2 * len(long_rows) > len(head) and 2 * bits >= sum(len(cells) - 1 for cells in long_rows):
        # Three columns are also an edge list between numbers, with row names or weights.
        return max(map(len, long_rows)) > 3 or (len(long_rows) <= 3 and bool(head[0].cells[0]))
    last_two = [row.cells for row in head[-2:]]
    is_square = [[_is_bit(cell) for cell in row] for row in last_two] == [[True] * 2] * 2
    if is_square and "-1" in last_two[0][:1] + last_two[1][1:]:
        return False
    return is_square and all(not _is_bit(cell) for row in head[:-2] for cell in row.cells)


def read(sheet: Sheet, header: bool | None) -> tuple[Arcs, bool]:
    """Also whether it holds only 0 and 1. `header=None` takes names above the numbers for one."""
    head = sheet.head(HEAD)
    if not head:
        return Arcs.from_edges([]), True
    start = _first_data_row(head, len(sheet), header)
    body, size = sheet[start:], len(sheet) - start
    widths = [len(row.cells) for row in head[start:]]
    first_cells = [row.cells[0] for row in head[start:]]
    has_row_names = not all(map(_is_number, first_cells[:3])) and (
        len(set(first_cells)) > min(2, len(first_cells) - 1)
    )
    width = size + has_row_names
    if width not in widths:
        width = max(widths, key=widths.count, default=0)
    if width == size + 1 and len(set(first_cells)) == len(first_cells):
        has_row_names |= start > 0 or not all(map(_is_bit, first_cells))
    for index in np.flatnonzero(body.widths != width)[:1]:
        row = body.row(index)
        raise row.error(f"a ragged matrix: {len(row.cells)} cells here, {width} in other rows")
    if width - has_row_names != size:
        raise head[0].error(
            f"the matrix is not square: {size} rows, {width - has_row_names} columns. An edge "
            "list with further columns needs a header, and a table of indicators --format table"
        )

    above = head[start - 1].cells if start and header is not False else []
    columns = above[-size:] if len(above) - size in (0, 1) and above else None
    sheet.below_title(start - (columns is not None))
    labels, column_nodes = _labels(body.texts(0) if has_row_names else None, columns)
    tails, heads, values = _cells(body, has_row_names)
    heads = heads if column_nodes is None else np.take(column_nodes, heads)
    arcs = Arcs.from_cells(size, tails, heads, values, labels and sheet.as_labels(labels))
    return arcs, bool((values == 1).all())


def _cells(body: Sheet, has_row_names: bool) -> tuple[NDArray, NDArray, NDArray]:
    """Returns the rows, the columns and the values of the cells that are not 0."""
    entries = np.array(list(map(_entry, body.words)))
    rows = [np.flatnonzero(entries[body.codes(row)[has_row_names:]]) for row in range(len(body))]
    tails = np.arange(len(body)).repeat(list(map(len, rows)))
    heads = np.concatenate([np.zeros(0, np.intp), *rows])
    codes = body.cells[body.starts[tails] + heads + has_row_names]
    for cell in np.flatnonzero(np.isnan(entries[codes]))[:1]:
        word = body.words[codes[cell]]
        raise body.row(tails[cell]).error(f"a matrix holds only numbers, got {word!r}")
    return tails, heads, entries[codes]


def _first_data_row(head: list[Row], total: int, header: bool | None) -> int:
    def has_data(cells: list[str]) -> bool:
        values = cells[len(cells) > 1 :]
        has_bit = any(_is_bit(cell) for cell in cells)
        return bool(cells[0]) and has_bit and 2 * sum(map(_is_number, values)) > len(values) - 1

    start = next((i for i, row in enumerate(head) if has_data(row.cells)), len(head))
    if start == len(head):
        raise head[0].error("expected a matrix of 0 and 1")
    # Columns named 0, 1 or 1, 2 look like data, but leave one row too many.
    cells = head[start].cells
    is_numbering = any(cells == [str(k + i) for i in range(len(cells))] for k in (0, 1))
    below = [row.cells for row in head[start + 1 :]]
    is_extra = total - start == len(cells) + 1 and all(
        len(row) <= len(cells) or row[0] == name for row, name in zip(below, cells, strict=False)
    )
    return start + ((is_numbering and is_extra) or (header is True and start == 0))


def _labels(
    rows: Sequence[str] | None, columns: Sequence[str] | None
) -> tuple[Sequence[str] | None, list[int] | None]:
    """And each column's node, if the columns come in another order than the rows."""
    labels, column_nodes = rows or columns, None
    if rows and columns and rows != columns:
        if sorted(rows) == sorted(columns):
            place = {name: index for index, name in enumerate(rows)}
            column_nodes = [place[name] for name in columns]
        elif all(name.isdigit() for name in rows):  # R numbers the rows of a data frame
            labels = columns
        elif not all(re.fullmatch(r"[VX]?\d+", name) for name in columns):
            for row, column in zip(rows, columns, strict=True):
                if _as_r_name(row) != _as_r_name(column):
                    raise InputError(
                        f"the rows and the columns must name the same elements, but row {row!r} "
                        f"has the place of column {column!r}"
                    )
    if labels and len(set(labels)) < len(labels):
        twice = next(label for i, label in enumerate(labels) if label in labels[:i])
        raise InputError(f"the matrix has two elements named {twice!r}")
    return labels, column_nodes


def _as_r_name(name: str) -> str:
    """Without what R changes in a column's name."""
    return re.sub(r"[\W_]", "", name).lower().lstrip("x")
