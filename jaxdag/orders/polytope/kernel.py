"""Coupling from the past as one pure, 32-bit JAX function, for users' own programs."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._errors import TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.coupling import Past
from jaxdag._runtime.hardware import Device
from jaxdag._runtime.loops import Steps, for_any_device
from jaxdag.orders.chain_costs import relaxation_sweeps
from jaxdag.orders.polytope import sweep
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.lanes import Epochs
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.replicas import extremes

_MOST_ELEMENTS = 20_000  # 32-bit coordinates of more would nearly always tie
_STREAMS = 2  # a program cannot add digits to its draws later, so they start with 128 bits


def perfect_orders(dag: Dag, samples: int) -> Callable[[Array], Array]:
    """Returns a function from a key to `[samples, positions]`. The poset must not be empty.

    On an accelerator two loops sync: one over the epochs, and one that redraws points with a tie.
    """
    size = len(dag)
    if size > _MOST_ELEMENTS:
        raise TooLargeError(f"a kernel takes at most {_MOST_ELEMENTS:,} elements: use sample")
    lattice = Lattice(min((8 * samples * size**2).bit_length(), 30))
    epoch_sweeps = math.ceil(relaxation_sweeps(dag))
    edges = dag.edges

    def draw(device: Device, key: Array) -> Array:
        constraints = Constraints.build(size, edges, lattice, device=device)
        table, rows = constraints.table.source, constraints.row_of.astype(np.int32)
        # Under `shard_map`, the loops must start from values that depend on the key.
        zero = (jax.random.bits(key, (), np.uint32) & 0).astype(np.int32)
        start = jnp.tile(extremes(constraints), samples) + zero
        no_slack = jnp.zeros(samples, np.int32) + zero
        coupling = sweep.Coupling(no_slack, jnp.zeros((2, 1), np.int32))

        def perfect_points(key: Array) -> Array:
            words, sweeps = jax.random.bits(key, (2,), np.uint32), Steps.fixed(device, epoch_sweeps)
            epochs = Epochs(jax.tree.map(jnp.asarray, table), start[..., :1], words, sweeps)

            def run_epoch(state: tuple[Array, Past, Array]) -> tuple[Array, Past, Array]:
                points, past, is_settled = state
                moved, _ = epochs.run(points, past, no_slack.astype(np.uint32), coupling, _STREAMS)
                points = jnp.where(is_settled[None, None], points, moved)
                is_settled |= past.is_last & (points[:, 0] == points[:, 1]).all(axis=0)
                return points, past.following(jnp, is_settled, 1), is_settled

            first = (start, Past.starting(no_slack + lattice.bits), no_slack > 0)
            return lax.while_loop(lambda state: ~state[2].all(), run_epoch, first)[0][rows, 0]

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
