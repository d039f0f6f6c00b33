"""Counts the configurations of all sets up to some size, by matrix products.

A set is split into a pivot column, a fixed number of members to its left, and the others to its
right. A feature of one side tells whether a row's states are at most given ones, in a few columns.
Among the rows in one state of the pivot, one matrix product counts those that have each left
feature together with each right one. Inclusion and exclusion turn these cumulative counts into the
counts of the cells. A column's last state needs no feature, which saves most of the work.
"""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime import progress
from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.scoring.cell_terms import CellTerms
from jaxdag.dags.scoring.chain_counts import Sums, Task
from jaxdag.dags.scoring.rows import EXACT_IN_FLOAT32, Rows

_CELLS_PER_CHUNK, _LEAST_CELLS_PER_CHUNK = 2**16, 32
_FEATURES_PER_CHUNK, _LEAST_ROWS_PER_CHUNK = 2**19, 1024
_PACKED_BITS = 12
_MOST_COUNTS, _MOST_COUNTS_PER_SET = 2**23, 8

# These costs are relative to that of one row of one set in `ChainCounter`.
_COST_OF_A_CELL, _COST_OF_A_FEATURE, _COST_OF_A_PRODUCT, _COST_OF_A_PIVOT = 0.35, 0.1, 0.004, 1e5


def members_on_the_left(most: int) -> int:
    """The sets that have no more members than this are not counted here."""
    return (most - 1) // 2


def is_faster(rows: Rows, most: int, largest_sets: int) -> bool:
    """Compares with a pass over the rows for each of the sets that have `most` members."""
    arities, length, left = rows.arities, rows.states.shape[1], members_on_the_left(most)
    if not 2 <= most <= 12 or rows.total >= EXACT_IN_FLOAT32:
        return False
    sides = (left, arities), (most - 1 - left, arities[::-1])
    cells, features = (
        np.array([_cells_before(own - less, size) for size, own in sides]) for less in (0, 1)
    )
    cells[1], features[1] = cells[1, ::-1], features[1, ::-1]
    if (
        features[0] * arities * cells[1]
    ).max() > _MOST_COUNTS + _MOST_COUNTS_PER_SET * largest_sets:
        return False
    of_a_row = _COST_OF_A_FEATURE * features.sum(axis=0) + _COST_OF_A_PRODUCT * features.prod(
        axis=0
    )
    costs = _COST_OF_A_PIVOT + length * of_a_row + _COST_OF_A_CELL * arities * cells.prod(axis=0)
    return bool(costs.sum() < largest_sets * length)


def additions(arities: NDArray, most: int) -> int:
    """Bounds the additions that the term of one cell goes through."""
    largest, left = sorted(arities.tolist(), reverse=True), members_on_the_left(most)
    return math.prod(largest[:left]) + largest[0] + math.prod(largest[: most - 1 - left])


class ProductCounter:
    def __init__(self, rows: Rows, terms: CellTerms, most: int) -> None:
        self._rows, self._terms, arities = rows, terms, rows.arities
        size, left = len(arities), members_on_the_left(most)
        # The indicators say that a column's state is at most 0, 1, and so on. The last is always 1.
        columns = np.arange(size).repeat(arities - 1)
        first = np.cumsum(arities - 1) - (arities - 1)
        indicators = np.ones((len(columns) + 1, rows.states.shape[1]), bool)
        thresholds = (np.arange(len(columns)) - first[columns]).astype(rows.states.dtype)
        np.less_equal(rows.states[columns], thresholds[:, None], out=indicators[:-1])
        self._indicators = np.ascontiguousarray(indicators.T)
        self._left = _Side.of(range(size), arities, first, left)
        self._right = _Side.of(range(size)[::-1], arities, first, most - 1 - left)

    def tasks(self, sets: Bitmasks) -> Iterator[Task]:
        """Covers those of the sets that have more members than go on the left."""
        left = self._left.indicators.shape[1]
        return (partial(self._sums, sets, pivot) for pivot in range(left, len(self._rows.arities)))

    def _sums(self, sets: Bitmasks, pivot: int) -> Sums:
        arity, after = self._rows.arities[pivot], len(self._rows.arities) - 1 - pivot
        left, right = self._left.before(pivot), self._right.before(after)
        by_feature = _right_cell_counts(self._cumulative_counts(pivot, left, right), right.corners)
        left_starts, right_starts = (own.cells.cumsum() - own.cells for own in (left, right))
        full = np.flatnonzero(left.sizes == left.indicators.shape[1])
        found, sums = [], []
        for cells in np.unique(left.cells[full]).tolist():
            alike = full[left.cells[full] == cells]
            corners = left.corners[:, left_starts[alike, None] + np.arange(cells)]
            offsets = self._terms.offsets(right.cells * (cells * arity)).repeat(right.cells)
            length = max(_CELLS_PER_CHUNK // (cells * arity * len(offsets)), 1)
            for first in range(0, len(alike), length):
                counts = _cell_counts(by_feature, corners[:, first : first + length])
                # The terms are `[sum, left set, left cell, state of the pivot, right cell]`.
                terms = self._terms.of(counts, offsets).sum(axis=2).sum(axis=2)
                sums.append(np.add.reduceat(terms, right_starts, axis=2))
            found.append(left.sets[alike] | 1 << pivot)
            progress.advance()
        # The right members are the high bits, so in this order the searches stay close together.
        counted = (right.sets[:, None] | np.concatenate(found)).ravel()
        values = np.concatenate(sums, axis=1).transpose(0, 2, 1).reshape(self._terms.sums, -1)
        indices = sets[:-1].searchsorted(counted)
        is_wanted = sets[indices] == counted
        return indices[is_wanted], values.compress(is_wanted, axis=1)

    def _cumulative_counts(self, pivot: int, left: "_Side", right: "_Side") -> NDArray[np.integer]:
        """Returns `[right feature, state of the pivot, left feature]`.

        Each side has one more feature at its end, which no row has.
        """
        states, repeats = self._rows.states[pivot], self._rows.repeats
        shape = len(right.indicators) + 1, self._rows.arities[pivot], len(left.indicators) + 1
        counts: NDArray = np.zeros(shape, np.int16 if self._rows.total < 2**15 else np.int32)
        order = np.argsort(states, kind="stable")
        bounds = states[order].searchsorted(np.arange(shape[1] + 1))
        length = max(_FEATURES_PER_CHUNK // (shape[0] + shape[2]), _LEAST_ROWS_PER_CHUNK)
        length = min(length, 2**_PACKED_BITS - 1)
        # A float32 has room for two counts of a chunk, unless its rows have weights.
        packed = len(right.indicators) // 2 if repeats is None else 0
        kept = len(right.indicators) - packed
        for first in range(0, len(order), length):
            some = order[first : first + length]
            indicators = np.ascontiguousarray(self._indicators.take(some, axis=0).T)
            of_left = left.features(indicators).astype(np.float32)
            of_right = right.features(indicators).astype(np.uint16)
            of_right[:packed] |= of_right[kept:] << _PACKED_BITS
            of_right = of_right[:kept].astype(np.float32)
            if repeats is not None:
                of_right *= repeats[some].astype(np.float32)
            for state, (start, end) in enumerate(itertools.pairwise((bounds - first).tolist())):
                if (start := max(start, 0)) < min(end, len(some)):
                    found = (of_right[:, start:end] @ of_left[:, start:end].T).astype(np.int32)
                    counts[kept:-1, state, :-1] += found[:packed] >> _PACKED_BITS
                    found[:packed] &= 2**_PACKED_BITS - 1
                    counts[:kept, state, :-1] += found
            progress.advance()
        return counts


class _Side(NamedTuple):
    """The small sets and the features of the columns on one side of a pivot."""

    sets: Bitmasks
    sizes: NDArray[np.intp]
    cells: NDArray[np.intp]
    """The number of cells of each set."""
    corners: NDArray[np.intp]
    """`[corner, cell]`: the features from whose counts that of each cell follows."""
    indicators: NDArray[np.intp]
    """`[feature, factor]`: the indicators whose product each feature is."""
    lengths: NDArray[np.intp]
    """The numbers of sets, cells and features that lie within the first 0, 1, ... columns."""

    @classmethod
    def of(cls, columns: range, arities: NDArray, first: NDArray, most: int) -> "_Side":
        """Adds one column at a time to every set and feature that has room for it."""
        sets: Bitmasks = np.zeros(1, bitmasks.dtype_for(len(arities)))
        sizes, cells, indicators = np.zeros(1, np.intp), np.ones(1, np.intp), np.full((1, most), -1)
        corners, lengths = np.full((1 << most, 1), -1), [(1, 1, 1)]
        corners[0] = 0
        for column in columns[:-1]:
            arity, has_room = int(arities[column]), sizes < most
            # `extended[t + 1, f]` is the feature f with the condition "this state is at most t".
            stems = np.flatnonzero((indicators < 0).any(axis=1))
            extended = np.full((arity + 1, len(indicators) + 1), -1)
            added = np.arange((arity - 1) * len(stems)).reshape(arity - 1, len(stems))
            extended[1:-1, stems], extended[-1, stems] = len(indicators) + added, stems
            factors = np.empty((*added.shape, most), np.intp)
            factors[..., 1:] = indicators[stems, :-1]
            factors[..., :1] = first[column] + np.arange(arity - 1)[:, None, None]
            indicators = np.vstack([indicators, factors.reshape(added.size, most)])
            if most:
                old = extended[:, corners[: len(corners) // 2, has_room.repeat(cells)]]
                new = np.stack([old[1:], old[:-1]]).transpose(2, 0, 3, 1)
                corners = np.hstack([corners, new.reshape(len(corners), -1)])
            sets = np.concatenate([sets, sets[has_room] | 1 << column])
            sizes = np.concatenate([sizes, sizes[has_room] + 1])
            cells = np.concatenate([cells, cells[has_room] * arity])
            lengths.append((len(sets), corners.shape[1], len(indicators)))
        return cls(sets, sizes, cells, corners, indicators, np.array(lengths))

    def before(self, position: int) -> "_Side":
        """Keeps what lies within so many columns."""
        sets, cells, features = self.lengths[position]
        of_sets = self.sets[:sets], self.sizes[:sets], self.cells[:sets]
        return _Side(*of_sets, self.corners[:, :cells], self.indicators[:features], self.lengths)

    def features(self, indicators: NDArray[np.bool_]) -> NDArray[np.uint8]:
        """Takes `[indicator, row]`, and returns `[feature, row]`."""
        return np.logical_and.reduce(indicators.take(self.indicators.T, axis=0)).view(np.uint8)


def _cell_counts(cumulative: NDArray, corners: NDArray) -> NDArray:
    """Replaces the first axis, of features, by cells. It takes a difference for each member."""
    counts = cumulative.take(corners, axis=0)
    while (half := len(counts) // 2) > 0:
        counts = np.subtract(counts[:half], counts[half:], out=counts[:half])
    return counts[0]


def _right_cell_counts(cumulative: NDArray, corners: NDArray) -> NDArray:
    """Returns `[left feature, state of the pivot, right cell]`, built in pieces to save memory."""
    counts = np.empty((*cumulative.shape[:0:-1], corners.shape[1]), cumulative.dtype)
    length = max(_CELLS_PER_CHUNK // cumulative[0].size, _LEAST_CELLS_PER_CHUNK)
    for first in range(0, corners.shape[1], length):
        some = slice(first, first + length)
        counts[..., some] = _cell_counts(cumulative, corners[:, some]).T
    return counts


def _cells_before(arities: NDArray, most: int) -> NDArray[np.float64]:
    """Counts the cells of all sets of at most `most` members among the columns before each."""
    cells = np.ones(len(arities))
    for _ in range(most):
        cells = 1 + np.cumsum(cells * arities) - cells * arities
    return cells
