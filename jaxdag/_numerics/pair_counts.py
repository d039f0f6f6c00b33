"""Counts how often each element precedes each other, without an array per sample and pair."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxdag._runtime import placement
from jaxdag._runtime.compiling import compiled
from jaxdag._runtime.shapes import rounded_up

_LANES, _DEPTH = 128, 8


def positions_of(orders: NDArray) -> NDArray[np.int16]:
    """`[samples, positions]` of elements to `[elements, samples]` of positions."""
    positions = np.empty(orders.shape[::-1], np.int16)
    positions[orders, np.arange(len(orders))[:, None]] = np.arange(orders.shape[1], dtype=np.int16)
    return positions


@compiled()
def inverted(permutations: Array) -> Array:
    """The inverse of each column, computed on the device."""
    rows, lanes = (lax.broadcasted_iota(np.int32, permutations.shape, axis) for axis in (0, 1))
    empty = jnp.zeros_like(permutations).at[permutations.astype(np.int32), lanes]
    return empty.set(
        rows.astype(permutations.dtype),
        unique_indices=True,
        mode="promise_in_bounds",
        wrap_negative_indices=False,
    )


def precedence_counts(positions: Any) -> NDArray[np.int64]:
    """`[a, b]`: the samples in which a is earlier than b, from int16 `[elements, samples]`."""
    if placement.current().is_accelerator:
        return np.asarray(_counts_at_once(positions), np.int64)
    size, batch, positions = len(positions), _DEPTH * _LANES, np.asarray(positions)
    counts = np.zeros((size, size), np.int64)
    for first in range(0, positions.shape[1], batch):
        some = positions[:, first : first + batch]
        block = np.zeros((rounded_up(size, 16), batch), np.int16)  # padding ties, and counts 0
        block[:size, : some.shape[1]] = some
        counts += np.asarray(_counts_by_row(block.reshape(-1, _DEPTH, _LANES)))[:size, :size]
    return counts


@compiled()
def _counts_by_row(positions: Array) -> Array:
    def row(own: Array) -> Array:
        # Small sums, lane by lane, keep the comparisons in vector registers.
        lanes = sum((own[k] < positions[:, k]).astype(np.int8) for k in range(_DEPTH))
        return lanes.sum(axis=-1, dtype=np.int32)  # type: ignore[union-attr]

    return lax.map(row, positions)


@compiled()
def _counts_at_once(positions: Array) -> Array:
    return lax.map(
        lambda own: (own < positions).sum(axis=-1, dtype=np.int32), positions, batch_size=64
    )
