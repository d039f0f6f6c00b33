"""`dominance`: the poset of a table in which one row can beat another in every column."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxdag._errors import TooLargeError
from jaxdag._graphs import graphs
from jaxdag.io.tables import indicators
from jaxdag.io.tables.frames import Frame
from jaxdag.orders.poset import Poset

_MOST_ROWS = 5000


@dataclass(frozen=True)
class Dominance:
    poset: Poset
    """A row comes before the rows that it dominates, so rank 1 is the best."""
    merged: dict[Hashable, tuple[Hashable, ...]]
    """For the first of some equal rows, the labels of the others. `poset` has them all."""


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
    ((('a', 'b'), ('a', 'c'), ('a', 'd')), {'b': ('c',)})

    Args:
        table: Rows of numbers, or a data frame. Its rows are named by a column of names or
            identifiers, as in a file, or else by its index.
        labels: Of the rows; by default 0, 1, ...
        columns: Their names; by default 0, 1, ...
        minimize: The columns in which less is better. In the others more is.
    """
    return dominance_of(Frame.of(table).renamed(columns), minimize, None, labels)


def dominance_of(
    frame: Frame,
    minimize: Iterable[Hashable],
    row_names: bool | None,
    given_labels: Sequence[Hashable] | None = None,
) -> Dominance:
    if len(frame) > _MOST_ROWS:
        raise TooLargeError(f"a table may have at most {_MOST_ROWS} rows")
    labels, columns, is_minimized = indicators.read(frame, minimize, row_names, given_labels)
    # Ranks within each column, so that large integers and decimals compare exactly.
    ranks = np.array([np.unique(column, return_inverse=True)[1] for column in columns]).T
    ranks *= np.where(is_minimized, -1, 1)
    totals = ranks.sum(axis=1)
    beaten = [
        np.flatnonzero((row >= ranks).all(axis=1) & (total > totals)).tolist()
        for row, total in zip(ranks, totals, strict=True)
    ]
    groups = graphs.group(range(len(ranks)), map(tuple, ranks.tolist()))
    merged = {labels[first]: tuple(labels[i] for i in rest) for first, *rest in groups if rest}
    return Dominance(Poset.from_indices(beaten, labels), merged)
