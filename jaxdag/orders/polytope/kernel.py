"""Coupling from the past as one pure, 32-bit JAX function, for users' own programs."""

import math
from collections.abc import Callable
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._core.errors import TooLargeError
from jaxdag._graphs import graphs
from jaxdag._numerics.random_bits import Stream
from jaxdag.orders.chain_costs import relaxation_sweeps
from jaxdag.orders.polytope import sweep
from jaxdag.orders.polytope.constraints import Constraints, Tile
from jaxdag.orders.polytope.lattice import Lattice

_MOST_ELEMENTS = 20_000  # 32-bit coordinates of more would nearly always tie


def perfect_orders(successors: graphs.Adjacency, samples: int) -> Callable[[Array], Array]:
    """From a key to `[samples, places]`. The poset must not be empty."""
    size = len(successors)
    if size > _MOST_ELEMENTS:
        raise TooLargeError(f"a kernel takes at most {_MOST_ELEMENTS:,} elements: use sample")
    lattice = Lattice(min((8 * samples * size**2).bit_length(), 30))
    tile = replace(Tile.for_device(size), lanes=2 * samples)
    constraints = Constraints.build(size, graphs.edge_array(successors), lattice, tile=tile)
    tables, rows = constraints.tables.source, constraints.row_of.astype(np.int32)
    extremes = np.repeat(np.array([0, lattice.top], np.int32), samples)
    epoch_sweeps = np.int32(math.ceil(relaxation_sweeps(graphs.height(successors))))

    def bounds_from(key: Array, epochs: Array, start: Array) -> Array:
        def run_epoch(turn: Array, points: Array) -> Array:
            words = jax.random.bits(
                jax.random.fold_in(key, epochs - 1 - turn), (3, tile.rows, samples), np.uint32
            )
            a, b, c = jnp.tile(words, 2)
            chains = sweep.Chains(points, Stream(a, b, c, np.uint32(1)))
            no_slack = jnp.zeros(2 * samples, np.int32)
            own = jax.tree.map(jnp.asarray, tables)
            return sweep.heat_bath("sweep", own, chains, jnp.asarray(epoch_sweeps), no_slack).points

        return lax.fori_loop(np.int32(0), epochs, run_epoch, start)

    def perfect_points(key: Array, start: Array) -> Array:
        def are_apart(state: tuple[Array, Array]) -> Array:
            return jnp.any(state[1][rows, :samples] != state[1][rows, samples:])

        def go_further_back(state: tuple[Array, Array]) -> tuple[Array, Array]:
            return state[0] * 3 // 2 + 1, bounds_from(key, state[0], start)

        first = start[0, 0] + lattice.bits * 2 // 3
        return lax.while_loop(are_apart, go_further_back, (first, start))[1][rows, :samples]

    def draw(key: Array) -> Array:
        # Under `shard_map`, the loops must start from values that depend on the key.
        zero = (jax.random.bits(key, (), np.uint32) & 0).astype(np.int32)
        start = jnp.broadcast_to(extremes, (constraints.height, 2 * samples)) + zero

        def has_tie(points: Array) -> Array:
            return jnp.any(jnp.diff(jnp.sort(points, axis=0), axis=0) == 0, axis=0)

        def redraw(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            attempt, points, is_missing = state
            fresh = perfect_points(jax.random.fold_in(key, attempt), start)
            points = jnp.where(is_missing[None], fresh, points)
            return attempt + 1, points, has_tie(points)

        nothing = (zero, start[:size, :samples], start[0, :samples] == 0)
        points = lax.while_loop(lambda state: jnp.any(state[2]), redraw, nothing)[1]
        return jnp.argsort(points.T, axis=1).astype(np.int32)

    return draw
