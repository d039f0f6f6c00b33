"""Square matrices of 0 and 1, or of causal-learn's marks, bare or with R's names."""

import functools
import itertools
import re
from collections.abc import Hashable, Sequence

import numpy as np

from jaxdag._core.errors import InputError
from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.rows import Row, Rows


@functools.lru_cache(maxsize=1024)
def _bit(cell: str) -> int | None:
    try:
        return {0.0: 0, 1.0: 1, -1.0: -1}.get(float(cell.replace(",", ".")))
    except ValueError:
        return {"false": 0, "true": 1}.get(cell.lower())


def _is_number(cell: str) -> bool:
    return _bit(cell) is not None or cell.replace(".", "", 1).isdigit()


def is_bit_row(cells: list[str]) -> bool:
    """Whether the row is too long for an edge and, past a possible name, holds only 0 and 1."""
    return len(cells) > 2 and all(_bit(cell) is not None for cell in set(cells[1:]))


def is_all_bits(head: list[Row]) -> bool:
    """Whether, past any text at the top, there are only 0 and 1, and not only in pairs."""
    body = list(itertools.dropwhile(lambda row: _bit(row.cells[0]) is None, head))
    has_only_bits = all(_bit(cell) is not None for row in body for cell in set(row.cells))
    return has_only_bits and any(len(row.cells) > 2 for row in body)


def looks_like_one(head: list[Row]) -> bool:
    """Whether a file that starts with these rows is a matrix, though perhaps a faulty one."""
    if head and head[0].cells == ["", *(row.cells[0] for row in head[1:])]:
        return len(head) > 3 or all(_is_number(cell) for row in head[1:] for cell in row.cells[1:])
    long_rows = [row.cells for row in head if len(row.cells) > 2]
    bits = sum(_bit(cell) is not None for cells in long_rows for cell in cells[1:])
    if 2 * len(long_rows) > len(head) and 2 * bits >= sum(len(cells) - 1 for cells in long_rows):
        # Three columns are also an edge list between numbers, with row names or weights.
        return max(map(len, long_rows)) > 3 or (len(long_rows) <= 3 and bool(head[0].cells[0]))
    last_two = [row.cells for row in head[-2:]]
    is_square = [[_bit(cell) is not None for cell in row] for row in last_two] == [[True] * 2] * 2
    if is_square and "-1" in last_two[0][:1] + last_two[1][1:]:
        return False
    return is_square and all(_bit(cell) is None for row in head[:-2] for cell in row.cells)


def read(rows: Rows, header: bool | None) -> tuple[Arcs, bool]:
    """Also whether it holds marks. `header=None` takes names above the numbers for one."""
    head = rows.head()
    if not head:
        return Arcs.from_edges([]), False
    total = len(rows.lines) - sum(not line.strip(rows.separator + " ") for _, line in rows.lines)
    start = _first_data_row(head, total, header)
    size = total - start
    widths = [len(row.cells) for row in head[start:]]
    first_cells = [row.cells[0] for row in head[start:]]
    has_row_names = any(_bit(cell) is None for cell in first_cells[:3]) and (
        len(set(first_cells)) > min(2, len(first_cells) - 1)
    )
    width = size + has_row_names
    if width not in widths:
        width = max(widths, key=widths.count, default=0)
    has_row_names |= start > 0 and width == size + 1 and len(set(first_cells)) == len(first_cells)

    names: list[str] = []
    places, values = [], []
    for row in itertools.islice(rows, start, None):
        if len(row.cells) != width:
            raise row.error(f"a ragged matrix: {len(row.cells)} cells here, {width} in other rows")
        cells = row.cells[has_row_names:]
        bits = {cell: _bit(cell) for cell in dict.fromkeys(cells)}
        if wrong := [cell for cell, bit in bits.items() if bit is None]:
            raise row.error(
                f"a matrix holds only 0 and 1, got {wrong[0]!r}; causal-learn's may hold -1, but "
                "not the 2 of a PAG"
            )
        names.append(row.cells[0])
        places.append(list(itertools.compress(itertools.count(), map(bits.get, cells))))
        values += [bits[cells[place]] for place in places[-1]]
    if width - has_row_names != size:
        columns_found = width - has_row_names
        raise head[0].error(f"the matrix is not square: {size} rows, {columns_found} columns")

    above = head[start - 1].cells if start and header is not False else []
    columns = above[-size:] if len(above) - size in (0, 1) else None
    labels, column_nodes = _labels(names if has_row_names else None, columns)
    tails = np.arange(size).repeat(list(map(len, places)))
    heads = np.fromiter(itertools.chain.from_iterable(places), np.intp)
    heads = heads if column_nodes is None else np.take(column_nodes, heads)
    return Arcs.from_cells(size, tails, heads, np.array(values), labels), -1 in values


def _first_data_row(head: list[Row], total: int, header: bool | None) -> int:
    def has_data(cells: list[str]) -> bool:
        values = cells[len(cells) > 1 :]
        has_bit = any(_bit(cell) is not None for cell in cells)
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
) -> tuple[Sequence[Hashable] | None, list[int] | None]:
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
