"""The sweep kernel: each coordinate in turn moves within the room that its neighbours leave it.

The update rules stand here once. The tables decide their shape: single rows on a CPU (`rows`), and
colour classes on an accelerator (`blocks`).
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._numerics.random_bits import Stream, next_row, next_words, scaled, words_at
from jaxdag._runtime.indexing import at, gather, put
from jaxdag._runtime.loops import Steps, if_due, repeat
from jaxdag.orders.polytope.constraints import NeighbourTable
from jaxdag.orders.polytope.decay import DecayingTable
from jaxdag.orders.polytope.edges import MOST_HALVINGS, Block, NeighbourBounds, Weighing

Interval = tuple[Array, Array]

_RESCALE_BITS = 500


class Chains(NamedTuple):
    points: Array  # [rows, copies, lanes]; the copies in a lane share their random numbers
    stream: Stream  # [streams of a draw, lanes]


class Coupling(NamedTuple):
    """How the copies and lanes of a heat bath differ."""

    lane_slack: Array  # [lanes], added to each soft edge
    rounds_up: Array  # [copies, 1], 1 for a copy that takes the highest value that a draw allows
    cell_mask: Array | None = None
    """If given, a second step redraws these low bits where it can. Close copies then meet."""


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


class _Run(NamedTuple):
    chains: Chains
    weights: Weights
    lengths: Array  # [1, 2, lanes], the products of outer and inner lengths not yet in the weights


def heat_bath(table: NeighbourTable, chains: Chains, sweeps: Steps, coupling: Coupling) -> Chains:
    """Runs sweeps that keep the uniform law and the order of the copies."""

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
    """Tightens the radii in sweeps, or undoes that; see docs/annealing.md. Needs 64-bit types.

    `history[windows + 1, 2, lanes]` has the `Weights` after each window, and last the current ones.
    """
    # No product of `span` lengths can overflow a mantissa that starts below 2**_RESCALE_BITS.
    span = _RESCALE_BITS // min(8 * chains.points.dtype.itemsize - 1, 53)
    halvings = np.arange(1 + MOST_HALVINGS * isinstance(table, DecayingTable), dtype=np.int32)

    def sweep(step: Array, state: tuple[Chains, Weights, Array], is_due: Any) -> tuple:
        wide, tight, is_reflecting, window = (at(array, step) for array in radii)
        # The first radius frees all rows, and so is never halved.
        common = jnp.stack([wide, tight])
        halved = jnp.where(common > table.top >> 1, common, common >> halvings[:, None])
        values = jnp.pad(halved.ravel(), (1, 0))

        def slack(terms: Array) -> Array:
            found = gather(values, terms.astype(np.int32))
            return found[..., 0, :] + found[..., 1, :]

        def update(block: Block, state: _Run) -> _Run:
            (points, stream), weights, lengths = state
            bounds = block.bounds(points, slack)
            bounds, stream = _under_ceiling(bounds, points, stream, block, step)
            both = bounds.low.clip(min=bounds.floor), bounds.high.clip(max=bounds.ceiling)
            outer, inner = (tuple(end[:, k : k + 1] for end in both) for k in (0, 1))

            low, high = (_pick(forward, i, o) for i, o in zip(inner, outer, strict=True))
            drawn, stream = _draw((low, high), stream, block, step)
            old = _read(points, block)
            # The end of the move that lies on the cube's side decides, in both directions.
            probe = _pick(forward, old, drawn)
            mirrored = is_reflecting & (inner[0] <= probe) & (probe <= inner[1])
            new = lax.select(mirrored, inner[0] + (inner[1] - old), drawn)

            # A run that finds no room has weight 0: its ratio is infinite.
            least = np.array([[[1], [0]]], points.dtype)
            own = lax.max(both[1] - both[0] + 1, least).astype(np.float64)
            if block.is_wide:  # a product over many rows could overflow
                logs = jnp.log2(own[:, 0] / own[:, 1])
                weights = weights._replace(exponent=jnp.concatenate([weights.exponent, logs]))
            else:
                lengths *= own
            points = _write(points, block, if_due(is_due, new, old))
            return _Run(Chains(points, stream), weights, lengths)

        def reflect(block: Block, state: _Run) -> _Run:
            points, stream = state.chains
            bounds = block.bounds(points, lambda terms: slack(terms[..., 1:]))
            low, high = bounds.low.clip(min=bounds.floor), bounds.high.clip(max=bounds.ceiling)
            points = _write(points, block, low + (high - _read(points, block)))
            return state._replace(chains=Chains(points, stream))

        chains, before, history = state
        ones = jnp.ones((1, 2, chains.points.shape[2]), np.float64)
        start = _Run(chains, Weights(before.mantissa, jnp.zeros_like(before.exponent)), ones)
        weighing = Weighing(span, _rescaled, reflect, is_reflecting)
        chains, gain, _ = table.sweep(update, start, forward, weighing)
        total = before.exponent + gain.exponent.sum(axis=0, keepdims=True)
        after = if_due(is_due, Weights(gain.mantissa, total), before)
        return chains, after, put(history, window, jnp.concatenate(after))

    start = Weights(*history[-1, :, None])
    chains, last, history = repeat(sweeps, sweep, (chains, start, history))
    return _counted(chains, sweeps), put(history, np.int32(len(history) - 1), jnp.concatenate(last))


def _rescaled(run: _Run) -> _Run:
    """Moves the lengths into the weights, with one division for a whole span of rows."""
    mantissa, exponent = run.weights
    mantissa *= run.lengths[:, 0] / run.lengths[:, 1]
    is_large = mantissa > 2.0**_RESCALE_BITS
    weights = Weights(
        lax.select(is_large, mantissa * 2.0**-_RESCALE_BITS, mantissa),
        lax.select(is_large, exponent + _RESCALE_BITS, exponent),
    )
    return _Run(run.chains, weights, jnp.ones_like(run.lengths))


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
    if coupling.cell_mask is not None:
        bits, stream = _low_bits(stream, block, index, new.dtype)
        offer = new ^ ((new ^ bits[:, None]) & coupling.cell_mask)
        new = lax.select((low <= offer) & (offer <= high), offer, new)
    return Chains(_write(points, block, if_due(is_due, new, _read(points, block))), stream)


def _draw(
    interval: Interval, stream: Stream, block: Block, sweep: Array, rounds_up: Array | None = None
) -> tuple[Array, Stream]:
    """Draws a uniform integer in the interval, which rises with either end for fixed words."""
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


def _low_bits(stream: Stream, block: Block, sweep: Array, dtype: np.dtype) -> tuple[Array, Stream]:
    """Draws integers `[rows, lanes]` from the first stream, which further streams leave alone."""
    if dtype == np.int32 and not block.is_wide:
        word, stream = next_words(stream)
        return word[:1].astype(dtype), stream
    (low, high, *_), stream = _words(stream, block, sweep, use=3)
    return low.astype(dtype) if dtype == np.int32 else high.astype(dtype) << 32 | low, stream


def _words(stream: Stream, block: Block, sweep: Array, use: int = 0) -> tuple[list[Array], Stream]:
    """Draws two words `[rows, lanes]` from each stream. An update's draws differ in their `use`."""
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
