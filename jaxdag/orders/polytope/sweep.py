"""The sweep kernel: each coordinate in turn moves within the room that its neighbours leave it.

Replicas lie on the last axis. Tables and loop counts are arguments, so that one compiled program
serves all posets of about one size.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._numerics.random_bits import Stream, next_words, scaled
from jaxdag._runtime.indexing import at
from jaxdag.orders.polytope.constraints import Tables, Walls

Interval = tuple[Array, Array]

_ZERO = np.int32(0)
_RESCALE_BITS = 500


class Chains(NamedTuple):
    points: Array  # [rows, lanes]
    stream: Stream  # [tile rows, lanes]


class Passage(NamedTuple):
    """Annealing sweeps in the order in which they run. Arrays are padded past `sweeps`."""

    wide: Array
    """The radius of all elements on the cube's side of each sweep."""
    tight: Array
    """The radius on the polytope's side."""
    reflect: Array
    """Whether the sweep mirrors a point in its interval where it can, instead of redrawing it."""
    sweeps: Array
    forward: Array
    """True to tighten, false to undo that."""


def heat_bath(
    chain: str, tables: Tables, chains: Chains, sweeps: Array, lane_slack: Array
) -> Chains:
    """Sweeps that keep the uniform law and the order of coupled replicas.

    `lane_slack[lanes]` is added to each soft edge. The `chain` "sweep" redraws each block in turn,
    and "gibbs" as many random blocks. "relocation" offers random blocks a place in the whole range.
    """
    rows = jnp.shape(chains.stream.a)[0]

    def update(block: Array, chains: Chains) -> Chains:
        points, stream = chains
        if chain != "sweep":
            # All replicas share the choice. Any sequence of choices gives them independent samples.
            word, stream = next_words(stream)
            block = scaled(word[0, 0], tables.blocks.astype(word.dtype)).astype(np.int32)
        low, high = _room(tables, points, block, None)(lane_slack[None])
        if chain == "relocation":
            offer, stream = _draw((0 * low, 0 * low + tables.top), stream)
            old = _read(points, block * rows, rows)
            new = lax.select((low <= offer) & (offer <= high), offer, old)
        else:
            new, stream = _draw((low, high), stream)
        return Chains(_write(points, new, block * rows), stream)

    def sweep(_: Array, chains: Chains) -> Chains:
        return lax.fori_loop(_ZERO, tables.blocks, update, chains)

    return lax.fori_loop(_ZERO, sweeps, sweep, chains)


def anneal(tables: Tables, chains: Chains, passage: Passage) -> tuple[Chains, Array, Array]:
    """Sweeps that change the radii; see docs/annealing.md. Needs 64-bit types.

    Also returns each replica's 1 / weight, as `mantissa * 2**exponent` for each tile row.
    """
    rows, lanes = jnp.shape(chains.stream.a)
    span = _RESCALE_BITS // min(8 * chains.points.dtype.itemsize - 1, 53)

    def sweep(step: Array, state: tuple[Chains, Array, Array]) -> tuple[Chains, Array, Array]:
        wide, tight, reflect = (at(a, step) for a in passage[:3])

        def update(turn: Array, state: tuple[Chains, Array]) -> tuple[Chains, Array]:
            (points, stream), mantissa = state
            block = lax.select(passage.forward, turn, tables.blocks - 1 - turn)
            first = block * rows
            room = _room(tables, points, block, lambda row: _pick(row < first, tight, wide))
            outer, inner = room(wide), room(tight)

            low, high = (_pick(passage.forward, i, o) for i, o in zip(inner, outer, strict=True))
            drawn, stream = _draw((low, high), stream)
            old = _read(points, first, rows)
            # The end of the move that lies on the cube's side decides, in both directions.
            probe = _pick(passage.forward, old, drawn)
            mirrored = reflect & (inner[0] <= probe) & (probe <= inner[1])
            new = lax.select(mirrored, inner[0] + (inner[1] - old), drawn)

            # A run that finds no room has weight 0: its mantissa stays infinite.
            ratio = _length(outer, 1).astype(np.float64) / _length(inner, 0).astype(np.float64)
            return Chains(_write(points, new, first), stream), mantissa * ratio

        def update_span(index: Array, state: tuple[Chains, Array, Array]) -> tuple[Any, ...]:
            # No `span` ratios can overflow a mantissa that starts below 2**_RESCALE_BITS.
            start = index * span
            stop = lax.min(start + span, tables.blocks)
            chains, mantissa = lax.fori_loop(start, stop, update, state[:2])
            large = mantissa > 2.0**_RESCALE_BITS
            return (
                chains,
                lax.select(large, mantissa * 2.0**-_RESCALE_BITS, mantissa),
                lax.select(large, state[2] + _RESCALE_BITS, state[2]),
            )

        spans = lax.div(tables.blocks + (span - 1), np.int32(span))
        return lax.fori_loop(_ZERO, spans, update_span, state)

    one, zero = (lax.full((rows, lanes), value, np.float64) for value in (1, 0))
    return lax.fori_loop(_ZERO, passage.sweeps, sweep, (chains, one, zero))


def _room(
    tables: Tables, points: Array, block: Array, radius: Callable[[Array], Array] | None
) -> Callable[[Array], Interval]:
    """The block's intervals, as a function of the slack that it adds to its soft edges itself."""
    low, high = _nearest(tables.soft, tables.top, points, block, radius)
    floor, ceiling = points.dtype.type(0), tables.top
    if tables.hard is not None:
        floor, ceiling = _nearest(tables.hard, tables.top, points, block, None)
    return lambda slack: (lax.max(low - slack, floor), lax.min(high + slack, ceiling))


def _nearest(
    walls: Walls, top: Array, points: Array, block: Array, radius: Callable[[Array], Array] | None
) -> Interval:
    """The highest wall below and the lowest above. `radius` gives a neighbour's from its row."""
    _, fan, rows = walls.rows.shape

    def side(index: Array, start: Any, nearer: Callable, shift: Callable) -> Array:
        def read_slot(slot: Array, wall: Array) -> Array:
            neighbours, slack = at(walls.rows, slot), at(walls.slack, slot)
            if radius is not None:
                slack = lax.min(slack + radius(neighbours), top)
            for k in range(fan):
                found = jax.vmap(at, (None, 0))(points, neighbours[k])
                wall = nearer(wall, shift(found, slack[k][:, None]))
            return wall

        wall = lax.full_like(points, start, shape=(rows, points.shape[1]))
        return lax.fori_loop(at(walls.starts, index), at(walls.starts, index + 1), read_slot, wall)

    return side(2 * block, 0, lax.max, lax.sub), side(2 * block + 1, top, lax.min, lax.add)


def _draw(interval: Interval, stream: Stream) -> tuple[Array, Stream]:
    """A uniform integer in the interval, which rises with either end for a fixed word."""
    word, stream = next_words(stream)
    offset = scaled(word, _length(interval, 0).astype(word.dtype))
    return interval[0] + offset.astype(interval[0].dtype), stream


def _length(interval: Interval, least: int) -> Array:
    low, high = interval
    return lax.max(high - low + 1, low.dtype.type(least))


def _pick(condition: Array, if_true: Array, if_false: Array) -> Array:
    shape = lax.broadcast_shapes(condition.shape, if_true.shape)
    return lax.select(condition, *(jnp.broadcast_to(a, shape) for a in (if_true, if_false)))


def _read(points: Array, first: Array, rows: int) -> Array:
    return lax.dynamic_slice_in_dim(points, first, rows, allow_negative_indices=False)


def _write(points: Array, block: Array, first: Array) -> Array:
    return lax.dynamic_update_slice(points, block, (first, _ZERO), allow_negative_indices=False)
