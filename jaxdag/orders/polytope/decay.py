"""Coordinates whose densities fall exponentially, through one random ceiling for each update.

Draw a ceiling a geometric distance above the old coordinate. Given that ceiling, the coordinate is
uniform below it, so every rule of the sweep kernel applies as it stands. This is a slice sampler,
and it keeps coupled chains in order. docs/strengths.md has the proofs.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._runtime.compiling import unfused
from jaxdag.orders.polytope.blocks import BlockTable
from jaxdag.orders.polytope.edges import Block, State
from jaxdag.orders.polytope.rows import RowTable

_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


class DecayingTable(NamedTuple):
    """A table of neighbours whose rows have densities that fall in steps."""

    neighbours: RowTable | BlockTable
    shifts: Array  # [rows, 1, 1], a step is 2**shift lattice points wide
    scales: Array  # [rows, 1, 1], the number of steps over which the density falls by a factor e

    @property
    def size(self) -> Array:
        return self.neighbours.size

    @property
    def top(self) -> Array:
        return self.neighbours.top

    def row(self, index: Array) -> Block:
        return self._with_ceiling(self.neighbours.row(index))

    def sweep(self, update: Callable[[Block, State], State], state: State, *rest: Any) -> State:
        def capped(block: Block, state: State) -> State:
            return update(self._with_ceiling(block), state)

        return self.neighbours.sweep(capped, state, *rest)

    def _with_ceiling(self, block: Block) -> Block:
        shift, scale = (
            lax.dynamic_slice_in_dim(own, block.first, block.rows, allow_negative_indices=False)
            for own in (self.shifts, self.scales)
        )

        def ceiling(old: Array, words: Sequence[Array]) -> Array:
            uniform = jnp.float64(0.5)
            for word in reversed(words):
                uniform = (word[:, None].astype(np.float64) + uniform) * 2.0**-32
            steps = jnp.clip(-_log(uniform) * scale, 0, (self.top >> shift).astype(np.float64))
            return (old | ((1 << shift) - 1)) + (steps.astype(old.dtype) << shift)

        # Fused into the weight's update, the read of the old value costs a copy of all points.
        return block._replace(ceiling=ceiling if block.is_wide else unfused(ceiling, self.size))


def _log(values: Array) -> Array:
    """The logarithm by the series of artanh, since a CPU would not vectorize that of float64."""
    bits = lax.bitcast_convert_type(values, np.int64)
    exponent = (bits - _BITS_OF_ROOT_HALF) >> 52
    mantissa = lax.bitcast_convert_type(bits - (exponent << 52), np.float64)
    ratio, series = (mantissa - 1) / (mantissa + 1), jnp.float64(0)
    for power in range(21, 0, -2):
        series = series * (ratio * ratio) + 2 / power
    return exponent.astype(np.float64) * math.log(2) + ratio * series
