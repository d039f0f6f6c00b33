"""Coupling from the past within a JAX program, where each lane is at an epoch of its own."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxdag._numerics.coupling import Past
from jaxdag._numerics.random_bits import Stream, hashed
from jaxdag._runtime.loops import Steps
from jaxdag.orders.polytope import sweep
from jaxdag.orders.polytope.constraints import NeighbourTable


class Epochs(NamedTuple):
    """What all epochs of a job share."""

    table: NeighbourTable
    extremes: Array  # [rows, 2, 1], the lowest and the highest point
    key: Array  # [2], uint32
    sweeps: Steps

    def run(
        self, points: Array, past: Past, sample: Array, coupling: sweep.Coupling, streams: int
    ) -> tuple[Array, list[Array]]:
        """Takes the bounds `points[rows, 2, lanes]` through each lane's next epoch.

        The random numbers follow from the lane, the number of its `sample` and the epoch. More
        `streams` add digits to the same draws. Two further words `[lanes]` are left to the caller.
        """
        lanes = jnp.arange(points.shape[2], dtype=np.uint32)[None]
        uses = jnp.arange(1 + 2 * streams, dtype=np.uint32)[:, None]
        counter = sample[None], past.epoch.astype(np.uint32)[None]
        high, low = hashed((self.key[0] + lanes, self.key[1] + uses), counter)
        stream = Stream(high[1::2], low[1::2], high[2::2], np.uint32(1))
        chains = sweep.Chains(
            jnp.where(past.is_at_start[None, None], self.extremes, points), stream
        )
        return sweep.heat_bath(self.table, chains, self.sweeps, coupling).points, [high[0], low[0]]
