"""Advances many TPA runs side by side, each at its own slack and its own depth in the past.

A run needs only the level of its sample's violation, which the bounds give long before they meet.
A uniform fraction spreads each level evenly over the gap to the next, so that the nested sets
form a continuum and the run lengths are exactly Poisson.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxdag._numerics.random_bits import Stream, hashed, random_words
from jaxdag._runtime import progress
from jaxdag._runtime.compiling import as_one_function, compiled
from jaxdag._runtime.indexing import gather, put
from jaxdag._runtime.loops import Steps, repeat_while
from jaxdag._runtime.shapes import padded, rounded_up
from jaxdag.orders.polytope import sweep
from jaxdag.orders.polytope.constraints import Constraints, Tables
from jaxdag.orders.polytope.edges import Block
from jaxdag.orders.polytope.replicas import extremes

_BANDS = 12  # ranges of levels that share a guess of how far back to start
_RETRY_RATE = 0.12
_MOST_EPOCHS_PER_CALL = 128
_SUSPICIOUS_DEPTH = 16  # times the guess
_NOTHING = -1


@dataclass(frozen=True)
class Ladder:
    constraints: Constraints
    levels: NDArray[np.int64]
    """Slacks that rise from 0 to the lattice's top."""
    epoch_sweeps: int


class _Setting(NamedTuple):
    """What stays the same throughout a task."""

    tables: Tables
    extremes: Array  # [rows, 2, 1]
    levels: Array  # padded with the last
    top: Array  # the index of the last level, as a float
    key: Array  # [2], uint32
    sweeps: Steps


class _Pool(NamedTuple):
    """Each lane has a pair of bounds. The arrays without a comment are `[lanes]`."""

    points: Array  # [rows, 2, lanes]
    is_busy: Array
    height: Array
    """The run asks for a point below this level."""
    sample: Array
    """The number of the lane's current sample, from which its random numbers follow."""
    depth: Array
    """The epochs before time 0 at which the current attempt started."""
    left: Array
    waiting: Array  # the runs that no lane has started
    depth_guess: Array  # [bands + 1]


def run_lengths(
    ladder: Ladder, runs: int, rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The length of each run, and how many of their steps ended in each level."""
    own, lanes, top = ladder.constraints, ladder.constraints.pairs, len(ladder.levels) - 1.0
    levels = np.pad(ladder.levels, (0, padded(top + 1, 1024, 8) - len(ladder.levels)), "edge")
    arrays = (
        extremes(own),
        levels.astype(own.lattice.dtype),
        np.float64(top),
        random_words(rng, (2,), np.uint32),
    )
    setting = _Setting._make(
        (own.tables.here(), *arrays, Steps.fixed(own.device, ladder.epoch_sweeps))
    )
    block = math.ceil(own.device.steps_per_sync / ladder.epoch_sweeps)
    count = min(math.ceil(own.sweeps_per_call / ladder.epoch_sweeps), _MOST_EPOCHS_PER_CALL - block)
    epochs, depth = Steps(np.int32(rounded_up(count, block)), block), np.full(lanes, 4, np.int32)
    pool = _Pool._make(
        (
            np.zeros((own.height, 2, lanes), own.lattice.dtype),
            *(np.arange(lanes) < runs, np.full(lanes, top), np.zeros(lanes, np.uint32)),
            *(depth, depth, np.int32(max(runs - lanes, 0)), np.full(_BANDS + 1, 4.0)),
        )
    )

    tally, extra_streams = _Tally(lanes, len(ladder.levels)), 0
    while len(tally.lengths) < runs:
        pool, done, events = _advance(setting, pool, epochs, own.lattice.streams + extra_streams)
        progress.tick(tally.add(np.asarray(events)[: int(done)]))
        progress.advance(int(done) * ladder.epoch_sweeps * own.size * 2 * lanes)
        # A sample that stays open however far back it starts hinges on digits that were not drawn.
        depth, guess = np.array(pool.depth), np.asarray(pool.depth_guess)
        if depth.max() > guess.max() * _SUSPICIOUS_DEPTH ** (1 + extra_streams):
            pool, extra_streams = pool._replace(left=depth), extra_streams + 1  # type: ignore[arg-type]
    return np.array(tally.lengths, np.int64), tally.visits


class _Tally:
    def __init__(self, lanes: int, levels: int) -> None:
        self.lengths: list[int] = []
        self.visits, self._open = np.zeros(levels, np.int64), np.zeros(lanes, np.int64)

    def add(self, events: NDArray) -> int:
        """`events[epochs, lanes]` holds the level of each step, and 0 where a run ended."""
        self.visits += np.bincount(events[events > 0], minlength=len(self.visits))
        steps = self._open + (events > 0).cumsum(axis=0)
        at_ends = np.maximum.accumulate(np.where(events == 0, steps, 0), axis=0)
        self.lengths += np.diff(at_ends, axis=0, prepend=0)[events == 0].tolist()
        self._open = steps[-1] - at_ends[-1]
        return int((events == 0).sum())


@compiled(donate=["pool"], static=["streams"])
def _advance(
    setting: _Setting, pool: _Pool, epochs: Steps, streams: int
) -> tuple[_Pool, Array, Array]:
    """The pool after some epochs, their number, and their events for `_Tally`."""

    def loop(setting: _Setting, pool: _Pool, epochs: Steps) -> tuple[_Pool, Array, Array]:
        def epoch(state: tuple[_Pool, Array, Array]) -> tuple[_Pool, Array, Array]:
            pool, events = _epoch(setting, state[0], streams)
            return pool, state[1] + 1, put(state[2], state[1], events)

        nothing = jnp.full((_MOST_EPOCHS_PER_CALL, len(pool.height)), _NOTHING, np.int32)
        start = (pool, jnp.int32(0), nothing)
        return repeat_while(epochs, lambda state: state[0].is_busy.any(), epoch, start)

    return as_one_function(loop, setting.sweeps.is_wide)(setting, pool, epochs)


def _epoch(setting: _Setting, pool: _Pool, streams: int) -> tuple[_Pool, Array]:
    """Runs each pair of bounds for an epoch, and takes a step of TPA where they give a sample."""
    lanes, left = jnp.arange(len(pool.height), dtype=np.uint32), pool.left - 1
    # The first two words give the sample's fraction, and the others seed the epoch's streams.
    uses = jnp.arange(1 + 2 * streams, dtype=np.uint32)[:, None]
    sample_key = hashed(list(setting.key), (lanes, pool.sample))
    high, low = hashed([word[None] for word in sample_key], (left.astype(np.uint32)[None], uses))
    stream = Stream(high[1::2], low[1::2], high[2::2], np.uint32(1))

    ceiling = jnp.ceil(pool.height).astype(np.int32)
    coupling = sweep.Coupling(
        gather(setting.levels, ceiling), jnp.arange(2, dtype=pool.points.dtype)[:, None]
    )
    points = jnp.where(pool.left == pool.depth, setting.extremes, pool.points)
    points, _ = sweep.heat_bath(
        setting.tables, sweep.Chains(points, stream), setting.sweeps, coupling
    )

    found, at_most = jnp.searchsorted(setting.levels, _violations(setting.tables, points)).astype(
        np.int32
    )
    has_arrived = pool.is_busy & (left == 0)
    is_known = has_arrived & (found == jnp.minimum(at_most, ceiling))
    is_retried = has_arrived & ~is_known

    lowered = found - (high[0] * 2.0**-32 + (low[0] >> 11) * 2.0**-53)
    steps = is_known & (found > 0) & (lowered <= pool.height)  # a point above the height is redrawn
    ends = is_known & (found == 0)
    height = jnp.where(ends, setting.top, jnp.where(steps, lowered, pool.height))
    restarts = ends & (ends.cumsum(dtype=np.int32) <= pool.waiting)

    def band(height: Array) -> Array:
        return (height * (_BANDS / setting.top)).astype(np.int32)

    surprise = jnp.where(has_arrived, is_retried - _RETRY_RATE, 0)
    in_band = band(pool.height) == jnp.arange(_BANDS + 1)[:, None]
    change = (in_band * surprise).sum(axis=1) * min(0.03, 8 / len(lanes))
    guess = jnp.maximum(pool.depth_guess * jnp.exp(jnp.minimum(change, 0.7)), 0.9)
    fresh = jnp.ceil(gather(guess, band(height))).astype(np.int32)
    depth = jnp.where(is_known, fresh, jnp.where(is_retried, pool.depth * 3 // 2 + 1, pool.depth))
    return _Pool(
        points,
        pool.is_busy & (~ends | restarts),
        height,
        pool.sample + is_known,
        depth,
        jnp.where(left == 0, depth, left),
        pool.waiting - restarts.sum(dtype=np.int32),
        guess,
    ), jnp.where(steps | ends, found, _NOTHING)


def _violations(tables: Tables, points: Array) -> Array:
    """`[2, lanes]`: bounds on the largest x[a] - x[b] over soft edges, between the pair."""

    def widen(block: Block, largest: Array) -> Any:
        own = lax.dynamic_slice_in_dim(points, block.first, block.rows)
        return jnp.maximum(largest, (block.walls(points, None).low - own[:, ::-1]).max(axis=0))

    return tables.sweep(widen, jnp.zeros_like(points[0]))
