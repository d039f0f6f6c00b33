"""The block update, for many replicas at once. They share their blocks, and are the last axis.

Remove the edges into the block, and give each node the mask of the block's nodes that reach it. The
mask of a parent set is the union of its members' masks. The whole graph is acyclic exactly when the
masks of the block's parent sets form a DAG on the block. So adding up the weights by mask leaves a
small problem for the exact sums.
"""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._numerics.extended import ZERO_EXPONENT, ExtendedFloat
from jaxdag._numerics.random_bits import Stream, next_words
from jaxdag._runtime.compiling import compiled
from jaxdag._runtime.indexing import at, gather, put
from jaxdag._runtime.loops import Steps, if_due, repeat, repeat_while
from jaxdag.dags import subsets
from jaxdag.dags.gibbs.lists import Tiles
from jaxdag.dags.subset_dp import traced

UNIFORMS_PER_NODE = 5


class State(NamedTuple):
    chosen: Any
    """The index of each node's parent set, as int32 `[node, replica]`."""
    occupancy: Any
    """The weighted sum of each set's conditional probabilities, as `[tile, set, replica]`."""
    stream: Stream
    """Streams of uint64, as `[UNIFORMS_PER_NODE, slot, replica]`."""


class Schedule(NamedTuple):
    """The blocks of some updates. All but the last field are `[update, slot]`."""

    nodes: Any
    first_tile: Any
    tiles: Any
    """The number of tiles of the node's list."""
    weight: Any
    """The weight of this update in the node's occupancy."""
    is_short: Any
    """Whether each update uses the short lists. It then skips a replica that is outside them."""


class Loops(NamedTuple):
    updates: Steps
    depth: Steps
    """It bounds the length of a path."""
    tiles: Steps | None
    """An accelerator loops over this many tiles in every update, and a CPU over those it needs."""


@compiled(donate=["state"])
def run_updates(
    tiles: Tiles, schedule: Schedule, state: State, power: Array, loops: Loops
) -> State:
    """Applies the updates to the weights raised to `power`."""
    weights = traced.extended(tiles.log2_weights * power)
    by_index = jnp.moveaxis(tiles.members, 1, 0).reshape(tiles.members.shape[1], -1)

    def step(index: Array, carry: tuple[State, Array], is_due: Any) -> tuple[State, Array]:
        state, parents = carry
        block = Schedule(*(at(own, index) for own in schedule))
        block = block._replace(weight=if_due(is_due, block.weight, 0 * block.weight))
        current = gather(state.chosen, block.nodes)
        masks = _masks_of_nodes(block.nodes, parents, loops.depth)
        drawn, state = _redraw(_Block(tiles, weights, block, masks, loops.tiles), current, state)
        drawn = if_due(is_due, drawn, current)
        chosen = state.chosen.at[block.nodes].set(drawn, mode="promise_in_bounds")
        parents = parents.at[:, block.nodes].set(by_index[:, drawn], mode="promise_in_bounds")
        return state._replace(chosen=chosen), parents

    return repeat(loops.updates, step, (state, by_index[:, state.chosen]))[0]


def _masks_of_nodes(block: Array, parents: Array, depth: Steps) -> Array:
    """Returns the mask of the block's nodes that reach each node, as `[node, replica]`."""
    nodes, slots = (
        np.arange(parents.shape[1], dtype=np.int32),
        np.arange(len(block), dtype=np.int32),
    )
    is_at = (nodes[:, None] == block) & (nodes[:, None] < nodes[-1])
    own = jnp.where(is_at, 1 << slots, 0).sum(axis=1, dtype=np.int32, keepdims=True)

    def spread(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        masks = carry[0]
        inherited = functools.reduce(jnp.bitwise_or, (traced.in_lanes(masks, p) for p in parents))
        return jnp.where(own > 0, own, inherited), masks

    start = jnp.broadcast_to(own, parents.shape[1:])
    return repeat_while(depth, lambda pair: (pair[0] != pair[1]).any(), spread, (start, ~start))[0]


class _Tile(NamedTuple):
    number: Array
    slot: Array
    bins: Array
    """The entry of each set in the block's table `[slot, mask]`, as `[set, replica]`."""
    weights: ExtendedFloat
    """`[set, replica]`, with 0 where the set's mask holds its own node."""


class _Block(NamedTuple):
    tiles: Tiles
    weights: ExtendedFloat
    schedule: Schedule
    masks: Array
    fixed_length: Steps | None

    def fold(self, visit: Any, start: Any) -> Any:
        """Calls `visit(tile, carry)` on the tiles of the block's lists in turn."""
        size, lengths = len(self.schedule.nodes), self.schedule.tiles
        ends = jnp.where(np.tri(size, dtype=bool), lengths, 0).sum(axis=1, dtype=np.int32)

        def step(index: Array, carry: Any, _: Any) -> Any:
            slot = (index >= ends[:-1]).sum(dtype=np.int32)
            number = at(self.schedule.first_tile + lengths - ends, slot) + index
            number = jnp.where(index < ends[-1], number, 0)
            members = at(self.tiles.members, number)
            masks = functools.reduce(jnp.bitwise_or, (gather(self.masks, own) for own in members))
            bins = (slot << size - 1) + subsets.without(masks & ~(1 << slot), slot)
            mantissa, exponent = self.weights.map(lambda own: at(own, number)[:, None])
            is_valid = masks >> slot & 1 == 0
            weights = jnp.where(is_valid, mantissa, 0), jnp.where(is_valid, exponent, ZERO_EXPONENT)
            return visit(_Tile(number, slot, bins, ExtendedFloat(*weights)), carry)

        return repeat(self.fixed_length or Steps(ends[-1]), step, start)


def _redraw(block: _Block, current: Array, state: State) -> tuple[Array, State]:
    """Draws the block's parent sets, and adds their conditional probabilities to the occupancy."""
    (size, lanes), schedule = current.shape, block.schedule
    words, stream = next_words(state.stream)
    uniforms = (words >> 11).astype(np.int64).astype(np.float64) * 2.0**-53
    totals = _totals_by_mask(block, size, lanes)
    sums = traced.solve(totals)
    for_masks = uniforms[:4].reshape(2, 2, size, lanes).swapaxes(1, 2)
    masks, is_drawn = traced.draw_sets(totals, sums, for_masks)
    bins = masks + (np.arange(size, dtype=np.int32)[:, None] << size - 1)
    total = totals.map(lambda own: traced.in_lanes(own.reshape(-1, lanes), bins))

    is_inside = ~schedule.is_short | gather(block.tiles.is_short, current).all(axis=0)
    weights = schedule.weight[:, None]
    factors = traced.derivatives(sums)
    factors = factors._replace(
        mantissa=factors.mantissa * jnp.where(is_inside, weights, 0)[:, None]
    )

    def visit(tile: _Tile, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        occupancy, left, drawn = carry
        own = factors.map(lambda table: traced.in_lanes(table.reshape(-1, lanes), tile.bins))
        added = at(occupancy, tile.number) + traced.scaled(*tile.weights.times(own))
        shares = traced.scaled(
            tile.weights.mantissa, tile.weights.exponent - at(total.exponent, tile.slot)
        )
        shares = jnp.where(tile.bins == at(bins, tile.slot), shares, 0)
        row = traced.passing(shares, at(left, tile.slot), otherwise=-1)
        is_slot = np.arange(size, dtype=np.int32)[:, None] == tile.slot
        return (
            put(occupancy, tile.number, added),
            jnp.where(is_slot, left - shares.sum(axis=0), left),
            jnp.where(is_slot & (row >= 0), tile.number * len(shares) + row, drawn),
        )

    start = (state.occupancy, uniforms[4] * total.mantissa, current)
    occupancy, _, drawn = block.fold(visit, start)
    where = (*divmod(current, np.int32(occupancy.shape[1])), np.arange(lanes, dtype=np.int32))
    occupancy = occupancy.at[where].add(jnp.where(is_inside, 0, weights), mode="promise_in_bounds")
    drawn = jnp.where(is_inside & is_drawn, gather(block.tiles.indices.ravel(), drawn), current)
    return drawn, State(state.chosen, occupancy, stream)


def _totals_by_mask(block: _Block, size: int, lanes: int) -> ExtendedFloat:
    """The heaviest sets come first, so a bin's exponent is final once it has any set."""

    def visit(tile: _Tile, totals: ExtendedFloat) -> ExtendedFloat:
        cells = tile.bins * lanes + np.arange(lanes, dtype=np.int32)
        options: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
        units = totals.exponent.at[cells].max(tile.weights.exponent, **options)
        terms = traced.scaled(tile.weights.mantissa, tile.weights.exponent - gather(units, cells))
        return ExtendedFloat(totals.mantissa.at[cells].add(terms, **options), units)

    shape = (size * lanes << size - 1,)
    start = ExtendedFloat(jnp.zeros(shape, np.float64), lax.full(shape, ZERO_EXPONENT, np.int64))
    return block.fold(visit, start).map(lambda own: own.reshape(size, -1, lanes))
