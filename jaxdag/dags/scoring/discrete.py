"""BDeu, K2 and BIC, from the counts of the configurations that occur."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from jaxdag._core.progress import Meter
from jaxdag._core.workers import in_order
from jaxdag.dags import subsets
from jaxdag.dags.subsets import Sets

Cell = Callable[[NDArray, float], NDArray]
"""Terms, from configurations' counts and the number of possible configurations."""

_CELLS_PER_CHUNK = 2**18
_MEMBERS_PER_CHUNK = 2**16
_EXACT = 2.0**53
_STIRLING_FROM = 16  # from here, the series below is right to the last place


def bdeu_cell(ess: float, counts: NDArray, possible: float) -> NDArray:
    return rising_cell(ess / possible, counts, possible)


def rising_cell(start: float, counts: NDArray, _possible: float) -> NDArray:
    """ln Gamma(start + count) - ln Gamma(start). Importing SciPy's takes longer than most jobs."""
    first = np.log(np.concatenate([[1], start + np.arange(_STIRLING_FROM)])).cumsum()
    base = start + _STIRLING_FROM
    steps = np.maximum(counts, _STIRLING_FROM) - float(_STIRLING_FROM)
    end = base + steps
    growth = (base - 0.5) * np.log1p(steps / base) + steps * (np.log(end) - 1)
    return first.take(counts, mode="clip") + growth + (_stirling(end) - _stirling(base))


def _stirling(x: NDArray | float) -> NDArray | float:
    square = (1 / x) ** 2
    return (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))) / x


def entropy_cell(counts: NDArray, _possible: float) -> NDArray:
    return counts * np.log(np.maximum(counts, 1))


def configurations(arities: NDArray, sets: Sets) -> NDArray[np.float64]:
    """How many each set could have. As floats, since they overflow int64."""
    product = np.ones(len(sets))
    for first in range(0, len(arities), 11):
        factors = arities[first : first + 11].astype(float)
        product *= subsets.products(np, factors)[sets >> first & (1 << len(factors)) - 1]
    return product


def cell_sums(states: NDArray, sets: Sets, cells: list[Cell], meter: Meter) -> NDArray[np.float64]:
    """`[cells, sets]`: each term, summed over the configurations of each set that occur."""
    counter = _Counter(states)
    possible = configurations(counter.arities, sets)
    order = np.argsort(possible, kind="stable")
    length = max(min(_CELLS_PER_CHUNK // counter.rows, _MEMBERS_PER_CHUNK // len(states)), 1)
    chunks = [
        group[first : first + length]
        for group in np.split(order, np.flatnonzero(np.diff(possible[order])) + 1)
        for first in range(0, len(group), length)
    ]
    sums = np.empty((len(cells), len(sets)))
    meter.expect(len(sets))
    task = partial(_chunk_sums, counter, cells, sets, possible)
    for chunk, values in zip(chunks, in_order(task, chunks, small=len(chunks) < 50), strict=True):
        sums[:, chunk] = values
        meter.advance(len(chunk))
    return sums


def _chunk_sums(
    counter: "_Counter", cells: list[Cell], sets: Sets, possible: NDArray, chunk: NDArray
) -> list[NDArray]:
    shared = float(possible[chunk[0]])
    counts, starts = counter.counts(sets[chunk], shared)
    if (largest := counts.max()) < len(counts):
        terms = [cell(np.arange(largest + 1), shared).take(counts) for cell in cells]
    else:
        terms = [cell(counts, shared) for cell in cells]
    return [np.add.reduceat(own, starts) for own in terms]


class _Counter:
    """Numbers each row's configuration by a matrix product, and counts equal numbers."""

    def __init__(self, states: NDArray) -> None:
        self.arities = states.max(axis=1) + 1
        self._repeats = None
        whole = _keys(states.astype(float), self.arities, np.ones((1, len(states)), bool))[0]
        _, first, repeats = np.unique(whole, return_index=True, return_counts=True)
        if 4 * len(first) < 3 * len(whole):
            states, self._repeats = states[:, first], repeats
        self.rows = states.shape[1]
        self._wide = states.astype(float)
        self._narrow = np.vstack([states, np.ones(self.rows)], dtype=np.float32)

    def counts(self, sets: Sets, possible: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The counts of all the sets in a row, some perhaps 0, and where each set's start."""
        is_member = subsets.as_matrix(sets, len(self.arities))
        if possible <= min(self.rows, 2**23):
            starts = np.arange(len(sets)) * int(possible)
            strides = np.column_stack([_strides(self.arities, is_member), starts])
            places = (strides.astype(np.float32) @ self._narrow).astype(np.intp).ravel()
            repeats = None if self._repeats is None else np.tile(self._repeats * 1.0, len(sets))
            return np.bincount(places, repeats).astype(np.intp, copy=False), starts

        states = self._narrow[:-1] if possible < 2**24 else self._wide
        keys = _keys(states, self.arities, is_member, possible)
        shift = 0 if self._repeats is None else int(self._repeats.max()).bit_length()
        if possible * 2**shift >= 2**63:
            keys, possible = _ranks(keys), self.rows
        packed: NDArray = keys.astype(np.uint32 if possible * 2**shift < 2**32 else np.uint64)
        if self._repeats is not None:
            packed <<= shift
            packed |= self._repeats.astype(packed.dtype)
        packed.sort()
        is_last = np.ones(packed.shape, bool)
        flat = packed.ravel()
        np.greater_equal(flat[1:] ^ flat[:-1], 1 << shift, out=is_last.ravel()[:-1])
        is_last[:, -1] = True
        ends = np.flatnonzero(is_last)
        starts = np.searchsorted(ends, np.arange(len(sets)) * self.rows)
        if self._repeats is None:
            return np.diff(ends, prepend=-1), starts
        totals = (flat & (1 << shift) - 1).cumsum(dtype=packed.dtype).take(ends)
        return np.diff(totals, prepend=totals.dtype.type(0)).astype(np.intp), starts


def _keys(
    states: NDArray, arities: NDArray, is_member: NDArray, possible: float = math.inf
) -> NDArray:
    """`[sets, rows]`: whole numbers, equal for the rows that agree on a set."""
    if possible <= _EXACT or np.where(is_member, arities, 1.0).prod(axis=1).max() <= _EXACT:
        return _strides(arities, is_member).astype(states.dtype) @ states
    half = len(states) // 2
    low, high = (
        _ranks(_keys(states[part], arities[part], is_member[:, part]))
        for part in (slice(half), slice(half, None))
    )
    return low * states.shape[1] + high


def _strides(arities: NDArray, is_member: NDArray) -> NDArray[np.float64]:
    radix = np.where(is_member, arities, 1.0)
    return radix.cumprod(axis=1) / radix * is_member


def _ranks(keys: NDArray) -> NDArray[np.intp]:
    return np.array([np.unique(row, return_inverse=True)[1] for row in keys])
