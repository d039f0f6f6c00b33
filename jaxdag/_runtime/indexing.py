"""Reads and writes at traced indices that are known not to be negative, at no cost in checks."""

from collections.abc import Sequence

import numpy as np
from jax import Array, lax


def at(array: Array, *indices: Array) -> Array:
    """`array[indices]`."""
    rest = array.shape[len(indices) :]
    sizes = (*(1 for _ in indices), *rest)
    return lax.dynamic_slice(
        array, _starts(array, indices), sizes, allow_negative_indices=False
    ).reshape(rest)


def gather(array: Array, *indices: Array) -> Array:
    """`array[indices]`, for arrays of indices that are all in range."""
    return array.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)


def put(array: Array, index: Array | np.integer, value: Array) -> Array:
    """`array.at[index].set(value)`."""
    update = value.astype(array.dtype)[None]
    return lax.dynamic_update_slice(
        array, update, _starts(array, [index]), allow_negative_indices=False
    )


def _starts(array: Array, indices: Sequence[Array | np.integer]) -> list[Array | np.int32]:
    return [*(i.astype(np.int32) for i in indices), *[np.int32(0)] * (array.ndim - len(indices))]
