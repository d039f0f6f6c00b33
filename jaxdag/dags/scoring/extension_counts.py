"""Counts a family together with every other column, in one pass over the rows.

Each row becomes a vector of indicators of its states. Adding up the vectors of the rows that share
a configuration is a product with a sparse matrix. A column's last state needs no indicator, since
its count follows from the others.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag.dags.bitmasks import Members
from jaxdag.dags.scoring.rows import Rows, ranks

_KEYS_PER_BATCH, _COUNTS_PER_BATCH = 2**19, 2**19  # so that a batch stays in the cache
_MOST_DIRECT_KEYS = 2**22


class ExtensionCounts(NamedTuple):
    """The counts of some stems with some added columns, all of which have the same arity."""

    stems: NDArray[np.intp]
    columns: NDArray[np.intp]
    possible: float
    """The number of configurations that each stem has together with an added column."""
    starts: NDArray[np.intp]
    """The index of each stem's first configuration."""
    counts: NDArray[np.integer]
    """`[state of the node, configuration of a stem, state of the added column, column]`."""


def memory(rows: int, arities: NDArray) -> float:
    """Returns the bytes of the indicators, with the copies for the strips of pairs."""
    return rows * (4.0 * len(arities) + (6 if rows < 2**15 else 12) * float((arities - 1).sum()))


class ExtensionCounter:
    def __init__(self, states: NDArray, arities: NDArray) -> None:
        """Takes the states as `[columns, rows]`. Equal rows are merged."""
        self._arities = arities
        self._count_type = np.int16 if states.shape[1] < 2**15 else np.int32
        rows = Rows.of(states, arities, most_distinct=1)
        self._states = rows.states.astype(np.int32)
        self._repeats = np.asarray(rows.repeats, self._count_type)
        self._indicators = functools.cache(self._indicators_from)

    def counts(self, node: int, stems: Members, first: int) -> Iterator[ExtensionCounts]:
        """Yields the counts of all stems with all columns from `first` on, piece by piece."""
        indicators, groups = self._indicators(first)
        possible = self._arities[stems].prod(axis=1, dtype=float)
        for value in np.unique(possible).tolist():
            alike = np.flatnonzero(possible == value)
            each = min(value, len(indicators)) * self._arities[node] * indicators.shape[1]
            length = max(int(min(_KEYS_PER_BATCH / len(indicators), _COUNTS_PER_BATCH / each)), 1)
            for batch in np.split(alike, range(length, len(alike), length)):
                sums, starts = self._sums(node, stems[batch], indicators)
                for arity, columns, span in groups:
                    counts = np.empty((*sums.shape[:2], arity, len(columns)), sums.dtype)
                    counts[:, :, :-1] = sums[..., span].reshape(counts[:, :, :-1].shape)
                    counts[:, :, -1] = sums[..., :1] - counts[:, :, :-1].sum(2, sums.dtype)
                    yield ExtensionCounts(batch, columns, value * arity, starts, counts)

    def _indicators_from(self, first: int) -> tuple[NDArray, list[tuple[int, NDArray, slice]]]:
        """Returns `[rows, indicators]`, which start with a 1, and each arity's part of them."""
        parts, groups, start = [np.ones((1, len(self._repeats)), bool)], [], 1
        for arity in np.unique(self._arities[first:]).tolist():
            columns = first + np.flatnonzero(self._arities[first:] == arity)
            parts += [self._states[columns] == state for state in range(arity - 1)]
            groups.append((arity, columns, slice(start, start + (arity - 1) * len(columns))))
            start += (arity - 1) * len(columns)
        parts.append(np.zeros((-start % 8, len(self._repeats)), bool))  # fills whole vectors
        return np.ascontiguousarray(np.vstack(parts).T, self._count_type), groups

    def _sums(self, node: int, stems: Members, indicators: NDArray) -> tuple[NDArray, NDArray]:
        """Returns `[state of the node, configuration, indicator]`, and where each stem starts."""
        from scipy import sparse

        keys, bound = self._configurations(stems)
        starts = keys.min(axis=1)
        keys += self._states[node] * np.int32(bound)
        pointers = np.arange(0, keys.size + 1, len(stems), dtype=np.int32)
        entries = (self._repeats.repeat(len(stems)), keys.T.ravel(), pointers)
        matrix = sparse.csc_array(entries, (self._arities[node] * bound, len(indicators)))
        return (matrix @ indicators).reshape(-1, bound, indicators.shape[1]), starts

    def _configurations(self, stems: Members) -> tuple[NDArray[np.int32], int]:
        """Numbers the configurations stem after stem. Returns `[stems, rows]` and their number."""
        keys = np.zeros((len(stems), len(self._repeats)), np.int32)
        bounds = np.ones(len(stems), np.int32)
        for columns in stems.T:
            arities = self._arities[columns].astype(np.int32)
            if (bounds * arities.astype(float)).sum() > _MOST_DIRECT_KEYS:
                pairs = keys.astype(np.int64) * arities[:, None] + self._states[columns]
                keys[:] = ranks(pairs)
                bounds = keys.max(axis=1) + 1
            else:
                keys *= arities[:, None]
                keys += self._states[columns]
                bounds *= arities
        keys += (bounds.cumsum(dtype=np.int32) - bounds)[:, None]
        if bounds.max() <= 16:
            return keys, int(bounds.sum())
        numbers = (np.bincount(keys.ravel()) > 0).cumsum(dtype=np.int32) - np.int32(1)
        return numbers.take(keys), int(numbers[-1]) + 1
