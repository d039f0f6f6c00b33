"""Counts how often each element precedes each other, without an array per sample and pair."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxdag._runtime import placement
from jaxdag._runtime.compiling import as_one_function, compiled
from jaxdag._runtime.indexing import at
from jaxdag._runtime.loops import fori
from jaxdag._runtime.shapes import rounded_up

_LANES, _DEPTH, _COLUMNS = 128, 8, 8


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


def precedence_counts(positions: Any, size: int | None = None) -> NDArray[np.int64]:
    """Returns `[a, b]`: the number of samples in which a comes before b.

    `positions` is int16 `[elements, samples]`, and may have padding after `size` rows.
    """
    size = len(positions) if size is None else size
    if placement.current().is_accelerator:
        return np.asarray(_counts_at_once(positions), np.int64)[:size, :size]
    batch, positions = _DEPTH * _LANES, np.asarray(positions)
    counts = np.zeros((size, size), np.int64)
    for first in range(0, positions.shape[1], batch):
        some = positions[:size, first : first + batch]
        block = np.zeros((rounded_up(size, 2 * _COLUMNS), batch), np.int16)  # ties count 0
        block[:size, : some.shape[1]] = some
        counts += np.asarray(_counts_by_row(block.reshape(-1, _DEPTH, _LANES), np.int32(size)))[
            :size, :size
        ]
    return np.triu(counts) + np.tril(positions.shape[1] - counts.T, -1)


@compiled()
def _counts_by_row(positions: Array, size: Array) -> Array:
    """Counts in blocks of columns. Only the entries above the diagonal come out right."""

    def count(positions: Array, size: Array) -> Array:
        def count_columns(block: Array, counts: Array) -> Array:
            first = block * _COLUMNS
            others = lax.dynamic_slice_in_dim(
                positions, first, _COLUMNS, allow_negative_indices=False
            )

            def count_row(row: Array, counts: Array) -> Array:
                # Small sums, lane by lane, keep the comparisons in vector registers.
                own = at(positions, row)
                lanes = sum((own[k] < others[:, k]).astype(np.int16) for k in range(_DEPTH))
                total = jnp.sum(lanes, axis=-1, dtype=np.int16)[None]
                return lax.dynamic_update_slice(
                    counts, total, (row, first), allow_negative_indices=False
                )

            return fori(lax.min(first + _COLUMNS, size), count_row, counts)

        blocks = lax.div(size + (_COLUMNS - 1), np.int32(_COLUMNS))
        return fori(blocks, count_columns, jnp.zeros((len(positions),) * 2, np.int16))

    return as_one_function(count, is_wide=False)(positions, size)


@compiled()
def _counts_at_once(positions: Array) -> Array:
    return lax.map(
        lambda own: (own < positions).sum(axis=-1, dtype=np.int32), positions, batch_size=64
    )
