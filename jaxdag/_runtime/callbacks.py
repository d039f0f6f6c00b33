"""Lets a sampler that runs on the host stand in users' JAX programs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from jaxdag._checks import require_whole
from jaxdag._runtime.seeds import seed_of_words

if TYPE_CHECKING:
    from jax import Array

Kernel: TypeAlias = "Callable[[Array], Array]"
"""A pure function of a JAX key, for `jit`, `vmap` and `shard_map`."""


def as_kernel(sampler: Any, samples: int) -> Kernel:
    """Wraps a `Sampler` of DAGs, whose tables need float64 or long integers, in a host callback.

    The sampler must not run JAX itself: that can deadlock within a callback.
    """
    require_whole("samples", samples, 1)
    shape = (samples, len(sampler.labels), len(sampler.labels))

    import jax

    def kernel(key: "Array") -> "Array":
        words = jax.random.key_data(key)
        drawn = jax.pure_callback(
            lambda own: sampler.sample(samples, key=seed_of_words(np.asarray(own))).adjacency,
            jax.ShapeDtypeStruct(shape, bool),
            words,
            vmap_method="sequential",
        )
        return drawn | (words[0] & 0).astype(bool)  # tells `shard_map` that it varies with the key

    return kernel
