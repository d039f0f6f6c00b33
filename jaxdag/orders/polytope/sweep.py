"""The sweep kernel: each coordinate in turn moves within the room that its neighbours leave it.

The update rules stand here once. The tables decide their shape: single rows on a CPU (`rows`), and
colour classes on an accelerator (`blocks`).
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._numerics.random_bits import Stream, next_row, next_words, scaled, words_at
from jaxdag._runtime.indexing import at, put
from jaxdag._runtime.loops import Steps, if_due, repeat
from jaxdag.orders.polytope.constraints import NeighbourTable
from jaxdag.orders.polytope.decay import DecayingTable
from jaxdag.orders.polytope.edges import Block, NeighbourBounds

Interval = tuple[Array, Array]

_RESCALE_BITS = 500


class Chains(NamedTuple):
    points: Array  # [rows, copies, lanes]; the copies in a lane share their random numbers
    stream: Stream  # [streams of a draw, lanes]


class Coupling(NamedTuple):
    """How the copies and lanes of a heat bath differ."""

    lane_slack: Array  # [lanes], added to each soft edge
    rounds_up: Array  # [copies, 1], 1 for a copy that takes the highest value that a draw allows


class Radii(NamedTuple):
    """Annealing sweeps in the order in which they run. The arrays are `[padded sweeps]`."""

    wide: Array
    """The radius of all elements on the cube's side of each sweep."""
    tight: Array
    """The radius on the polytope's side."""
    reflect: Array
    """Whether the sweep mirrors a point in its interval where it can, instead of redrawing it."""
    window: Array
    """The entry of the history that records the weight after the sweep."""


class Weights(NamedTuple):
    """Each replica's 1 / weight, as `mantissa * 2**exponent`. The arrays are `[1, lanes]`."""

    mantissa: Array
    exponent: Array


def heat_bath(table: NeighbourTable, chains: Chains, sweeps: Steps, coupling: Coupling) -> Chains:
    """Sweeps that keep the uniform law and the order of the copies."""

    def sweep(index: Array, chains: Chains, is_due: Any) -> Chains:
        def update(block: Block, chains: Chains) -> Chains:
            return _resample(table, block, chains, coupling, (index, is_due), relocate=False)

        return table.sweep(update, chains)

    return _counted(repeat(sweeps, sweep, chains), sweeps)


def random_scan(
    table: NeighbourTable,
    chains: Chains,
    scan: Stream,
    updates: Steps,
    coupling: Coupling,
    relocate: bool,
) -> tuple[Chains, Stream]:
    """Redraws random rows, or with `relocate` offers them a position in the whole range.

    All replicas share the scalar stream `scan`. Under any sequence of rows they are independent.
    """

    def update(index: Array, state: tuple[Chains, Stream], is_due: Any) -> tuple[Chains, Stream]:
        word, scan = next_words(state[1])
        block = table.row(scaled([word], table.size))
        points, stream = _resample(table, block, state[0], coupling, (index, is_due), relocate)
        stream, scan = if_due(is_due, (stream, scan), (state[0].stream, state[1]))
        return Chains(points, stream), scan

    return repeat(updates, update, (chains, scan))


def anneal(
    table: NeighbourTable,
    chains: Chains,
    history: Array,
    radii: Radii,
    sweeps: Steps,
    forward: Array | bool,
) -> tuple[Chains, Array]:
    """Sweeps that tighten the radii, or undo that; see docs/annealing.md. Needs 64-bit types.

    `history[windows + 1, 2, lanes]` has the `Weights` after each window, and last the current ones.
    """
    # No `span` ratios can overflow a mantissa that starts below 2**_RESCALE_BITS.
    span = _RESCALE_BITS // min(8 * chains.points.dtype.itemsize - 1, 53)
    radius = table.radius if isinstance(table, DecayingTable) else lambda _, common: common

    def sweep(step: Array, state: tuple[Chains, Weights, Array], is_due: Any) -> tuple:
        wide, tight, reflect, window = (at(array, step) for array in radii)

        def update(block: Block, state: tuple[Chains, Weights]) -> tuple[Chains, Weights]:
            (points, stream), (mantissa, exponent) = state
            bounds = block.bounds(
                points, lambda row: radius(row, _pick(row < block.first, tight, wide))
            )
            bounds, stream = _under_ceiling(bounds, points, stream, block, step)
            rows = block.first + jnp.arange(block.rows, dtype=np.int32)[:, None, None]
            outer, inner = (bounds.interval(radius(rows, own)) for own in (wide, tight))

            low, high = (_pick(forward, i, o) for i, o in zip(inner, outer, strict=True))
            drawn, stream = _draw((low, high), stream, block, step)
            old = _read(points, block)
            # The end of the move that lies on the cube's side decides, in both directions.
            probe = _pick(forward, old, drawn)
            mirrored = reflect & (inner[0] <= probe) & (probe <= inner[1])
            new = lax.select(mirrored, inner[0] + (inner[1] - old), drawn)

            # A run that finds no room has weight 0: its ratio is infinite.
            ratio = _length(outer, 1).astype(np.float64) / _length(inner, 0).astype(np.float64)
            if block.is_wide:  # a product over many rows could overflow
                exponent = jnp.concatenate([exponent, jnp.log2(ratio[:, 0])])
            else:
                mantissa *= ratio[0]
            points = _write(points, block, if_due(is_due, new, old))
            return Chains(points, stream), Weights(mantissa, exponent)

        def rescale(state: tuple[Chains, Weights]) -> tuple[Chains, Weights]:
            mantissa, exponent = state[1]
            large = mantissa > 2.0**_RESCALE_BITS
            return state[0], Weights(
                lax.select(large, mantissa * 2.0**-_RESCALE_BITS, mantissa),
                lax.select(large, exponent + _RESCALE_BITS, exponent),
            )

        chains, before, history = state
        start = Weights(before.mantissa, jnp.zeros_like(before.exponent))
        chains, gain = table.sweep(update, (chains, start), forward, (span, rescale))
        total = before.exponent + gain.exponent.sum(axis=0, keepdims=True)
        after = if_due(is_due, Weights(gain.mantissa, total), before)
        return chains, after, put(history, window, jnp.concatenate(after))

    start = Weights(*history[-1, :, None])
    chains, last, history = repeat(sweeps, sweep, (chains, start, history))
    return _counted(chains, sweeps), put(history, np.int32(len(history) - 1), jnp.concatenate(last))


def _resample(
    table: NeighbourTable,
    block: Block,
    chains: Chains,
    coupling: Coupling,
    step: tuple[Array, Any],
    relocate: bool,
) -> Chains:
    (points, stream), (index, is_due) = chains, step
    bounds, stream = _under_ceiling(block.bounds(points, None), points, stream, block, index)
    low, high = bounds.interval(coupling.lane_slack[None, None])
    if relocate:
        offer, stream = _draw((0 * low, 0 * low + table.top), stream, block, index)
        new = lax.select((low <= offer) & (offer <= high), offer, _read(points, block))
    else:
        new, stream = _draw((low, high), stream, block, index, coupling.rounds_up)
    return Chains(_write(points, block, if_due(is_due, new, _read(points, block))), stream)


def _draw(
    interval: Interval, stream: Stream, block: Block, sweep: Array, rounds_up: Array | None = None
) -> tuple[Array, Stream]:
    """A uniform integer in the interval, which rises with either end for fixed words."""
    words, stream = _words(stream, block, sweep)
    length = _length(interval, 1)
    carry = None if rounds_up is None else (length - 1) & -rounds_up[None]
    return interval[0] + scaled([word[:, None] for word in words], length, carry), stream


def _under_ceiling(
    bounds: NeighbourBounds, points: Array, stream: Stream, block: Block, sweep: Array
) -> tuple[NeighbourBounds, Stream]:
    """Lowers the bounds to the block's random ceiling, if it has one."""
    if block.ceiling is None:
        return bounds, stream
    first, stream = _words(stream, block, sweep, use=1)
    second, stream = _words(stream, block, sweep, use=2)
    # Further streams, which refine the uniform draws, must leave the ceiling as it is.
    ceiling = block.ceiling(_read(points, block), [*first[:2], *second[:2]])
    return bounds._replace(ceiling=ceiling.clip(max=bounds.ceiling)), stream


def _words(stream: Stream, block: Block, sweep: Array, use: int = 0) -> tuple[list[Array], Stream]:
    """Two words `[rows, lanes]` from each stream. An update's draws differ in their `use`."""
    if not block.is_wide:
        return next_row(stream)
    rows = block.first + jnp.arange(block.rows, dtype=np.int32)
    return words_at(stream, sweep, rows + (use << 29) if use else rows), stream


def _counted(chains: Chains, sweeps: Steps) -> Chains:
    """Moves the counter past the sweeps for which wide blocks have taken their words from it."""
    if not sweeps.is_wide:
        return chains
    counter = chains.stream.counter + jnp.asarray(sweeps.total).astype(np.uint32)
    return chains._replace(stream=chains.stream._replace(counter=counter))


def _length(interval: Interval, least: int) -> Array:
    low, high = interval
    return lax.max(high - low + 1, low.dtype.type(least))


def _pick(condition: Array | bool, if_true: Array, if_false: Array) -> Array:
    shape = lax.broadcast_shapes(jnp.shape(condition), if_true.shape)
    return lax.select(condition, *(jnp.broadcast_to(a, shape) for a in (if_true, if_false)))


def _read(points: Array, block: Block) -> Array:
    return lax.dynamic_slice_in_dim(points, block.first, block.rows, allow_negative_indices=False)


def _write(points: Array, block: Block, values: Array) -> Array:
    if block.is_wide:
        # Fused with the reads of the neighbours, the write would need a copy of all the points.
        values = lax.optimization_barrier(values)
    starts = (block.first, np.int32(0), np.int32(0))
    return lax.dynamic_update_slice(points, values, starts, allow_negative_indices=False)
