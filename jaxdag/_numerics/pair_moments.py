"""Counts in how many of its readings each replica has one element before another."""

import functools
import itertools
import operator

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxdag._runtime import progress
from jaxdag._runtime.compiling import compiled
from jaxdag._runtime.shapes import rounded_up

_TILE = 64  # two tiles of positions stay in a CPU's second-level cache


def precedence_moments(positions: NDArray) -> NDArray[np.int32]:
    """Returns `[2, a, b]` for a < b: the sums of the replicas' counts and of their squares.

    `positions[elements, readings, replicas]` are below 2**15, and there are under 128 readings.
    """
    size = len(positions)
    padded = np.zeros((rounded_up(size, _TILE), *positions.shape[1:]), np.int16)
    padded[:size] = positions
    tiles = [jnp.asarray(tile) for tile in np.split(padded, len(padded) // _TILE)]
    moments = np.zeros((2, len(padded), len(padded)), np.int32)
    for first, tile in zip(itertools.count(0, _TILE), tiles):
        row = [_tile_moments(tile, other) for other in tiles[first // _TILE :]]
        moments[:, first : first + _TILE, first:] = np.concatenate(row, axis=2)
        progress.advance()
    return np.triu(moments[:, :size, :size], 1)


@compiled()
def _tile_moments(first: Array, second: Array) -> Array:
    # Small sums, lane by lane, keep the comparisons in vector registers.
    is_earlier = (first[:, None, k] < second[None, :, k] for k in range(first.shape[1]))
    counts = functools.reduce(operator.add, (own.astype(np.int16) for own in is_earlier))
    return jnp.stack([own.sum(axis=-1, dtype=np.int32) for own in (counts, counts * counts)])
