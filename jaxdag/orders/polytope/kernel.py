"""Coupling from the past as one pure, 32-bit JAX function, for users' own programs."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._errors import TooLargeError
from jaxdag._graphs import graphs
from jaxdag._numerics.random_bits import Stream
from jaxdag._runtime.hardware import Device
from jaxdag._runtime.loops import Steps, for_any_device
from jaxdag.orders.chain_costs import relaxation_sweeps
from jaxdag.orders.polytope import sweep
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.replicas import extremes

_MOST_ELEMENTS = 20_000  # 32-bit coordinates of more would nearly always tie
_STREAMS = 2  # a program cannot add digits to its draws later, so they start with 128 bits


def perfect_orders(successors: graphs.Adjacency, samples: int) -> Callable[[Array], Array]:
    """From a key to `[samples, places]`. The poset must not be empty.

    On an accelerator three loops sync: over attempts without a tie, over starts, and over epochs.
    """
    size = len(successors)
    if size > _MOST_ELEMENTS:
        raise TooLargeError(f"a kernel takes at most {_MOST_ELEMENTS:,} elements: use sample")
    lattice = Lattice(min((8 * samples * size**2).bit_length(), 30))
    epoch_sweeps = math.ceil(relaxation_sweeps(graphs.height(successors)))
    edges = graphs.edge_array(successors)

    def draw(device: Device, key: Array) -> Array:
        constraints = Constraints.build(size, edges, lattice, device=device)
        tables, rows = constraints.tables.source, constraints.row_of.astype(np.int32)
        # Under `shard_map`, the loops must start from values that depend on the key.
        zero = (jax.random.bits(key, (), np.uint32) & 0).astype(np.int32)
        start = jnp.tile(extremes(constraints), samples) + zero
        coupling = sweep.Coupling(jnp.zeros(samples, np.int32), jnp.zeros((2, 1), np.int32))

        def bounds_from(key: Array, epochs: Array) -> Array:
            def run_epoch(turn: Array, points: Array) -> Array:
                own = jax.random.fold_in(key, epochs - 1 - turn)
                a, b, c = jax.random.bits(own, (3, _STREAMS, samples), np.uint32)
                chains = sweep.Chains(points, Stream(a, b, c, np.uint32(1)))
                sweeps = Steps.fixed(device, epoch_sweeps)
                return sweep.heat_bath(
                    jax.tree.map(jnp.asarray, tables), chains, sweeps, coupling
                ).points

            return lax.fori_loop(np.int32(0), epochs, run_epoch, start)

        def perfect_points(key: Array) -> Array:
            def are_apart(state: tuple[Array, Array]) -> Array:
                return jnp.any(state[1][:, 0] != state[1][:, 1])

            def go_further_back(state: tuple[Array, Array]) -> tuple[Array, Array]:
                return state[0] * 3 // 2 + 1, bounds_from(key, state[0])

            first = zero + lattice.bits * 2 // 3
            return lax.while_loop(are_apart, go_further_back, (first, start))[1][rows, 0]

        def redraw(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            attempt, points, is_missing = state
            fresh = perfect_points(jax.random.fold_in(key, attempt))
            points = jnp.where(is_missing[None], fresh, points)
            has_tie = jnp.any(jnp.diff(jnp.sort(points, axis=0), axis=0) == 0, axis=0)
            return attempt + 1, points, has_tie

        nothing = (zero, start[:size, 0], start[0, 0] == 0)
        points = lax.while_loop(lambda state: jnp.any(state[2]), redraw, nothing)[1]
        return jnp.argsort(points.T, axis=1).astype(np.int32)

    return lambda key: for_any_device(draw, key)
