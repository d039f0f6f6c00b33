"""`dominance`: the poset of a table in which one row can beat another in every column."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from jaxdag._core.errors import InputError, TooLargeError
from jaxdag._graphs import graphs
from jaxdag.orders.poset import Poset

_MOST_ROWS = 5000


@dataclass(frozen=True)
class Dominance:
    poset: Poset
    """A row comes before the rows that it dominates, so rank 1 is the best."""
    merged: dict[Hashable, tuple[Hashable, ...]]
    """For a row that stands for equal rows in `poset`, the labels of those others."""


def dominance(
    table: Any,
    *,
    labels: Sequence[Hashable] | None = None,
    columns: Sequence[Hashable] | None = None,
    minimize: Iterable[Hashable] = (),
) -> Dominance:
    """A row dominates another if it is at least as good in every column, and better in one.

    >>> found = dominance([[9, 1], [5, 2], [5, 2], [9, 3]], labels="abcd", minimize=[1])
    >>> found.poset.covers, found.merged
    ((('a', 'b'), ('a', 'd')), {'b': ('c',)})

    Args:
        table: Rows of numbers, or a data frame, whose index and columns give the names.
        labels: Of the rows; by default 0, 1, ...
        columns: Their names; by default 0, 1, ...
        minimize: The columns in which less is better. In the others more is.
    """
    cells = np.asarray(table, object)
    if cells.ndim != 2 or not cells.shape[1]:
        raise InputError("a table needs rows of equal length, with at least one indicator")
    if len(cells) > _MOST_ROWS:
        raise TooLargeError(f"a table may have at most {_MOST_ROWS} rows")
    is_frame = hasattr(table, "columns")
    labels = _names("row", labels, table.index if is_frame else None, len(cells))
    columns = _names("column", columns, table.columns if is_frame else None, cells.shape[1])
    minimize = [minimize] if isinstance(minimize, str) else list(minimize)
    if unknown := [name for name in minimize if name not in columns]:
        raise InputError(f"no column {unknown[0]!r} to minimize; there are {columns}")
    for (row, column), cell in np.ndenumerate(cells):
        if not _is_number(cell):
            problem = "the cell is missing" if _is_missing(cell) else f"{cell!r} is not a number"
            raise InputError(f"row {labels[row]!r}, column {columns[column]!r}: {problem}")

    # Ranks within each column, so that large integers and decimals compare exactly.
    places = np.array([np.unique(column, return_inverse=True)[1] for column in cells.T]).T
    places *= [-1 if name in minimize else 1 for name in columns]
    groups = graphs.group(range(len(places)), map(tuple, places.tolist()))
    distinct = places[[rows[0] for rows in groups]]
    beaten = [np.flatnonzero((row >= distinct).all(axis=1)) for row in distinct]
    poset = Poset.from_indices(
        [rows.tolist() for rows in beaten], [labels[rows[0]] for rows in groups]
    )
    merged = {labels[first]: tuple(labels[i] for i in rest) for first, *rest in groups if rest}
    return Dominance(poset, merged)


def _names(kind: str, given: Iterable | None, own: Iterable | None, count: int) -> list[Hashable]:
    names = list(next(source for source in (given, own, range(count)) if source is not None))
    if len(names) != count:
        raise InputError(f"expected {count} {kind} names, got {len(names)}")
    if twice := [rows for rows in graphs.group(range(count), names) if len(rows) > 1]:
        raise InputError(f"two {kind}s are named {names[twice[0][0]]!r}")
    return names


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real | Decimal | np.bool_) and cell == cell


def _is_missing(cell: Any) -> bool:
    return str(cell).strip().lower() in ("", "none", "nan", "na", "n/a", "<na>", "null", "-", "?")
