"""Counts the configurations of any list of sets, with one pass over the rows for each chain.

In a chain each set has one column less than the set before it. If the first set has few
configurations, its table is counted, and summed over one column after the other. Otherwise the rows
are sorted by a key whose last digits are those columns, so that each cell of each set is a run.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime import progress
from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.scoring.cell_terms import CellTerms
from jaxdag.dags.scoring.rows import (
    EXACT_IN_FLOAT32,
    EXACT_IN_FLOAT64,
    Rows,
    configuration_keys,
    ranks,
    strides,
)
from jaxdag.dags.scoring.run_lengths import sums_over_runs

Sums = tuple[NDArray[np.intp], NDArray[np.float64]]
"""The indices of some sets, and the sums over their cells as `[sums, sets]`."""
Task = Callable[[], Sums]

_KEYS_PER_CHUNK, _MEMBERS_PER_CHUNK = 2**18, 2**16
_MOST_DROPPED_BITS = 16


class _Chunk(NamedTuple):
    """Some chains of the same length."""

    last: Bitmasks
    """The smallest set of each chain."""
    dropped: NDArray[np.intp]
    """`[position, chain]`: the column that each set has and the next one lacks."""
    shape: list[int]
    """The most states of those columns, and then the most configurations of a last set."""
    offsets: NDArray[np.intp]
    """`[position, chain]`: where the terms of each set start."""


class ChainCounter:
    def __init__(self, rows: Rows, terms: CellTerms) -> None:
        self._rows, self._terms, self._arities = rows, terms, rows.arities
        self._length = rows.states.shape[1]
        # While the keys are sorted, their lowest bits hold the repeats.
        self._shift = 0 if rows.repeats is None else int(rows.repeats.max()).bit_length()
        self._wide = rows.states.astype(float)
        self._narrow = self._wide.astype(np.float32)

    def tasks(self, sets: Bitmasks, possible: NDArray, indices: NDArray) -> Iterator[Task]:
        """Covers the sets at some indices. `possible` has the number of configurations of each."""
        sets, possible, size = sets[indices], possible[indices], len(self._arities)
        most = max(min(_KEYS_PER_CHUNK // self._length, _MEMBERS_PER_CHUNK // size), 1)
        offsets = self._terms.offsets(possible)
        following, dropped = self._links(sets, possible)
        most_bins = min(self._length, possible.max(), EXACT_IN_FLOAT32 // most)
        for chains in _chains(following):
            chains = chains[:, np.argsort(possible[chains[0]], kind="stable")]
            for own in np.array_split(chains, -(-chains.shape[1] // most), axis=1):
                columns = dropped[own[:-1]]
                shape = [*self._arities[columns].max(axis=1).tolist(), possible[own[-1]].max()]
                count = self._by_tables if math.prod(shape) <= most_bins else self._by_sorting
                chunk = _Chunk(sets[own[-1]], columns, list(map(int, shape)), offsets[own])
                yield partial(count, indices[own].ravel(), chunk)

    def _links(self, sets: Bitmasks, possible: NDArray) -> tuple[NDArray, NDArray]:
        """Returns the index of the set that follows each set, or -1, and the column that it lacks.

        These are the symmetric chains of Greene and Kleitman, which are the fewest that cover all
        subsets. A walk along the columns goes up at a member and down elsewhere, and the column
        to drop is the first at which it is highest.
        """
        size = len(self._arities)
        dropped, heights = np.empty((2, len(sets)), np.intp)
        for some in np.array_split(np.arange(len(sets)), len(sets) * size // 2**20 + 1):
            steps = 2 * bitmasks.as_matrix(sets[some], size).view(np.int8) - 1
            walks = steps.cumsum(axis=1, dtype=np.int16)
            dropped[some] = walks.argmax(axis=1)
            heights[some] = walks[np.arange(len(some)), dropped[some]]
            progress.advance()
        smaller = sets ^ bitmasks.of_nodes(range(size), size)[dropped]
        following = sets[:-1].searchsorted(smaller)
        # Long chains are cut, so that their keys stay exact.
        longest = _MOST_DROPPED_BITS // int(self._arities.max()).bit_length() + 1
        is_linked = (heights > 0) & (heights % longest != 0) & (sets[following] == smaller)
        is_linked &= possible < EXACT_IN_FLOAT64 >> _MOST_DROPPED_BITS + self._shift + 1
        return np.where(is_linked, following, -1), dropped

    def _by_tables(self, indices: NDArray, chunk: _Chunk) -> Sums:
        places = np.cumprod([1, *chunk.shape[::-1]])[::-1]
        factors = strides(self._arities, bitmasks.as_matrix(chunk.last, len(self._arities)))
        chains, repeats = np.arange(len(factors)), self._rows.repeats
        factors[chains, chunk.dropped] = places[1:-1, None]
        keys = factors.astype(np.float32) @ self._narrow
        keys += (chains * places[0]).astype(np.float32)[:, None]
        weights = None if repeats is None else np.tile(repeats.astype(float), len(chains))
        counts = np.bincount(keys.astype(np.intp).ravel(), weights, len(chains) * places[0])
        counts, sums = counts.astype(np.intp, copy=False), []
        for offsets, cells in zip(chunk.offsets, places[:-1], strict=True):
            counts = counts.reshape(len(chains), -1, cells).sum(axis=1)
            sums.append(self._terms.of(counts, offsets[:, None]).sum(axis=2))
        return indices, np.hstack(sums)

    def _by_sorting(self, indices: NDArray, chunk: _Chunk) -> Sums:
        offsets = chunk.offsets
        places = 1 << np.cumsum([0, *((own - 1).bit_length() for own in chunk.shape[:-1])])
        keys = self._sorted_keys(chunk.last, chunk.dropped, places)
        # Neighbours agree on a set if their keys differ only in the digits that it has dropped.
        changes = keys[:, 1:] ^ keys[:, :-1]
        bounds = (places << self._shift).astype(keys.dtype)[:, None, None]
        continues = (changes < bounds).reshape(offsets.size, -1)
        if self._rows.repeats is None:
            return indices, sums_over_runs(continues, self._terms, offsets.ravel())

        totals = (keys & (1 << self._shift) - 1).astype(np.intp).ravel().cumsum()
        is_last, sums = np.ones(keys.shape, bool), []
        for own, of_sets in zip(np.split(continues, len(offsets)), offsets, strict=True):
            np.logical_not(own, out=is_last[:, :-1])
            lasts = np.flatnonzero(is_last)
            starts = lasts.searchsorted(np.arange(len(keys) + 1) * self._length)
            counts = totals.take(lasts)
            counts[1:] = counts[1:] - counts[:-1]
            terms = self._terms.of(counts, of_sets.repeat(np.diff(starts)))
            sums.append(np.add.reduceat(terms, starts[:-1], axis=1))
        return indices, np.hstack(sums)

    def _sorted_keys(self, last: Bitmasks, dropped: NDArray, places: NDArray) -> NDArray:
        """Numbers the rows for the first set of each chain, as `[chains, rows]`."""
        size, repeats = len(self._arities), self._rows.repeats
        is_member = bitmasks.as_matrix(last, size)
        factors = strides(self._arities, is_member) * places[-1]
        factors[np.arange(len(last)), dropped] = places[:-1, None]
        bound = max((factors @ (self._arities - 1)).max() + 1, places[-1]) * 2**self._shift
        if bound < EXACT_IN_FLOAT64:
            states = self._narrow if bound <= EXACT_IN_FLOAT32 else self._wide
            keys = (factors * 2**self._shift).astype(states.dtype) @ states
            keys = keys.astype(np.int32 if bound < 2**31 else np.int64)
        else:  # these chains have one set each
            keys = ranks(configuration_keys(self._wide, self._arities, is_member)) << self._shift
        if repeats is not None:
            keys |= repeats.astype(keys.dtype)
        keys.sort()
        return keys


def _chains(following: NDArray) -> Iterator[NDArray[np.intp]]:
    """Yields the chains of each length, as indices `[position, chains]`."""
    is_first = np.ones(len(following), bool)
    is_first[following[following >= 0]] = False
    chains = np.flatnonzero(is_first)[None]
    while chains.size:
        chains = np.vstack([chains, following[chains[-1]]])
        if (has_ended := chains[-1] < 0).any():
            yield chains[:-1, has_ended]
        chains = chains[:, ~has_ended]
