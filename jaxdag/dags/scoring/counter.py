"""Counts how often each configuration of a set of columns occurs."""

import math

import numpy as np
from numpy.typing import NDArray

from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks

_EXACT = 2.0**53
_ROWS_PER_JOINT_STATE, _MOST_JOINT_STATES = 400, 100


class Counter:
    """Numbers each row's configuration by a matrix product, and counts equal numbers."""

    def __init__(self, states: NDArray, arities: NDArray) -> None:
        self.arities = arities
        self._repeats = None
        whole = _keys(states.astype(float), self.arities, np.ones((1, len(states)), bool))[0]
        _, first, repeats = np.unique(whole, return_index=True, return_counts=True)
        if 4 * len(first) < 3 * len(whole):
            states, self._repeats = states[:, first], repeats
        self.rows = states.shape[1]
        self.most_bins = min(self.rows, 2**22)  # float32 must number those of a whole chunk
        self._wide = states.astype(float)
        self._narrow = np.vstack([states, np.ones(self.rows)], dtype=np.float32)

    def counts(self, sets: Bitmasks, possible: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Returns the counts of all sets in a row, some perhaps 0, and where each set starts."""
        is_member = bitmasks.as_matrix(sets, len(self.arities))
        if possible <= self.most_bins:
            strides = _strides(self.arities, is_member)
            return self._binned(strides, int(possible)), np.arange(len(sets)) * int(possible)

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

    def blocks(self) -> list[range]:
        """Returns runs of columns with so few joint states that it pays to count them at once."""
        most = min(self.rows / _ROWS_PER_JOINT_STATE, _MOST_JOINT_STATES)
        found, stop = [], len(self.arities)
        if stop > bitmasks.NODES_IN_A_WORD:
            return []
        for start in reversed(range(-1, stop)):
            if start < 0 or self.arities[start:stop].prod(dtype=float) > most:
                found.append(range(start + 1, stop))
                stop = start + 1
        return [block for block in found if len(block) > 1]

    def extended_counts(
        self, sets: Bitmasks, possible: int, block: range
    ) -> list[NDArray[np.intp]]:
        """Counts the sets with each column of the block in one pass, as `[sets, counts]`."""
        arities, size = self.arities[block], len(self.arities)
        strides = _strides(self.arities, bitmasks.as_matrix(sets, size)) * arities.prod()
        strides += _strides(self.arities, np.isin(range(size), block)[None])
        joint = self._binned(strides, possible * arities.prod()).reshape(-1, arities.prod())
        digits = np.indices(arities[::-1].tolist()).reshape(len(block), -1)[::-1]
        joint = joint.astype(float)
        return [
            (joint @ np.eye(arity)[own]).astype(np.intp).reshape(len(sets), -1)
            for arity, own in zip(arities, digits, strict=True)
        ]

    def _binned(self, strides: NDArray, bins: int) -> NDArray[np.intp]:
        factors = np.column_stack([strides, np.arange(len(strides)) * bins]).astype(np.float32)
        places = (factors @ self._narrow).astype(np.intp).ravel()
        repeats = None if self._repeats is None else np.tile(self._repeats * 1.0, len(strides))
        return np.bincount(places, repeats, bins * len(strides)).astype(np.intp, copy=False)


def _keys(
    states: NDArray, arities: NDArray, is_member: NDArray, possible: float = math.inf
) -> NDArray:
    """Numbers the rows for each set, as `[sets, rows]`. Rows that agree on it get one number."""
    if possible <= _EXACT or (is_member @ np.log2(arities)).max() < 52.9:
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
