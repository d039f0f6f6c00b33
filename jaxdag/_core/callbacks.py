"""Lets a sampler that runs on the host stand in users' JAX programs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from jaxdag._core.seeds import seed_of_words

if TYPE_CHECKING:
    from jax import Array

Kernel: TypeAlias = "Callable[[Array], Array]"
"""A pure function of a JAX key, for `jit`, `vmap` and `shard_map`."""


def as_kernel(draw: Callable[[int], NDArray[np.bool_]], shape: tuple[int, ...]) -> Kernel:
    """`draw` takes a seed. Its tables need float64 or long integers, which `jit` may not have."""
    import jax

    def kernel(key: "Array") -> "Array":
        words = jax.random.key_data(key)
        drawn = jax.pure_callback(
            lambda own: draw(seed_of_words(np.asarray(own))),
            jax.ShapeDtypeStruct(shape, bool),
            words,
            vmap_method="sequential",
        )
        return drawn | (words[0] & 0).astype(bool)  # tells `shard_map` that it varies with the key

    return kernel
