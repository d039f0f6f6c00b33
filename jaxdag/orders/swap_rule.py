"""The step of the Karzanov-Khachiyan chain, which the samplers and `jaxdag.mixing` share."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxdag._runtime.indexing import gather


def swap_mask(must_precede: Array, first: Array, second: Array, is_tried: Any) -> Array:
    """What to XOR into two adjacent elements: they swap unless the first must precede the second.

    `must_precede` is `[elements, elements]`, and the other arrays are `[lanes]`.
    """
    pair = first.astype(np.int32) * len(must_precede) + second.astype(np.int32)
    return jnp.where(is_tried & ~gather(must_precede.ravel(), pair), first ^ second, 0)
