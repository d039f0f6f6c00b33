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


def places_of(orders: NDArray) -> NDArray[np.int16]:
    """`[samples, places]` of elements to `[elements, samples]` of places."""
    places = np.empty(orders.shape[::-1], np.int16)
    places[orders, np.arange(len(orders))[:, None]] = np.arange(orders.shape[1], dtype=np.int16)
    return places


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


def precedence_counts(places: Any) -> NDArray[np.int64]:
    """`[a, b]`: the samples in which a has the earlier place, from int16 `[elements, samples]`."""
    if placement.current().is_accelerator:
        return np.asarray(_counts_at_once(places), np.int64)
    size, batch, places = len(places), _DEPTH * _LANES, np.asarray(places)
    counts = np.zeros((size, size), np.int64)
    for first in range(0, places.shape[1], batch):
        some = places[:, first : first + batch]
        block = np.zeros((rounded_up(size, 16), batch), np.int16)  # padding ties, and counts 0
        block[:size, : some.shape[1]] = some
        counts += np.asarray(_counts_by_row(block.reshape(-1, _DEPTH, _LANES)))[:size, :size]
    return counts


@compiled()
def _counts_by_row(places: Array) -> Array:
    def row(own: Array) -> Array:
        # Small sums, lane by lane, keep the comparisons in vector registers.
        lanes = sum((own[k] < places[:, k]).astype(np.int8) for k in range(_DEPTH))
        return lanes.sum(axis=-1, dtype=np.int32)  # type: ignore[union-attr]

    return lax.map(row, places)


@compiled()
def _counts_at_once(places: Array) -> Array:
    return lax.map(lambda own: (own < places).sum(axis=-1, dtype=np.int32), places, batch_size=64)
