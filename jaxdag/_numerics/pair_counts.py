"""Counts how often each element precedes each other, without an array per sample and pair."""

import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxdag._runtime.compiling import compiled, wide_types
from jaxdag._runtime.shapes import rounded_up

_LANES, _DEPTH = 128, 8


@compiled
def _counts(places: Array) -> Array:
    def row(own: Array) -> Array:
        # Small sums, lane by lane, keep the comparisons in vector registers.
        lanes = sum((own[k] < places[:, k]).astype(np.int8) for k in range(_DEPTH))
        return lanes.sum(axis=-1, dtype=np.int32)  # type: ignore[union-attr]

    return lax.map(row, places)


def places_of(orders: NDArray) -> NDArray[np.int16]:
    """`[samples, places]` of elements to `[elements, samples]` of places."""
    places = np.empty(orders.shape[::-1], np.int16)
    places[orders, np.arange(len(orders))[:, None]] = np.arange(orders.shape[1], dtype=np.int16)
    return places


def precedence_counts(places: NDArray[np.int16]) -> NDArray[np.int64]:
    """`[a, b]`: the samples in which a has the earlier place."""
    size, batch = len(places), _DEPTH * _LANES
    counts = np.zeros((size, size), np.int64)
    for first in range(0, places.shape[1], batch):
        some = places[:, first : first + batch]
        block = np.zeros((rounded_up(size + 1, 16), batch), np.int16)  # padding ties, and counts 0
        block[:size, : some.shape[1]] = some
        with wide_types():
            counts += np.asarray(_counts(block.reshape(-1, _DEPTH, _LANES)))[:size, :size]
    return counts
