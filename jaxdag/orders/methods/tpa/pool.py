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

from jaxdag._numerics.coupling import Past
from jaxdag._numerics.random_bits import random_words
from jaxdag._runtime import progress
from jaxdag._runtime.compiling import as_one_function, compiled
from jaxdag._runtime.indexing import gather, put
from jaxdag._runtime.loops import Steps, repeat_while
from jaxdag._runtime.shapes import padded, rounded_up
from jaxdag.orders.polytope import sweep
from jaxdag.orders.polytope.constraints import Constraints, NeighbourTable
from jaxdag.orders.polytope.edges import Block
from jaxdag.orders.polytope.lanes import Epochs
from jaxdag.orders.polytope.replicas import extremes

_BANDS = 12  # ranges of levels that share a guess of how far back to start
_FIRST_DEPTH = 4  # epochs
_RETRY_RATE = 0.12  # the share of samples that should need a second attempt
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

    epochs: Epochs
    levels: Array  # padded with the last
    top: Array  # the index of the last level, as a float


class _Pool(NamedTuple):
    """Each lane has a pair of bounds. The arrays without a comment are `[lanes]`."""

    points: Array  # [rows, 2, lanes]
    is_busy: Array
    height: Array
    """The run asks for a point below this level."""
    sample: Array
    """The number of the lane's current sample, from which its random numbers follow."""
    past: Past
    waiting: Array  # the runs that no lane has started
    depth_guess: Array  # [bands + 1]


def run_lengths(
    ladder: Ladder, runs: int, rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Returns the length of each run, and how many of their steps ended in each level."""
    own, lanes, top = ladder.constraints, ladder.constraints.pairs, len(ladder.levels) - 1.0
    levels = np.pad(ladder.levels, (0, padded(top + 1, 8192, 8) - len(ladder.levels)), "edge")
    key, sweeps = random_words(rng, (2,), np.uint32), Steps.fixed(own.device, ladder.epoch_sweeps)
    shared = Epochs._make((own.table.here(), extremes(own), key, sweeps))
    setting = _Setting._make((shared, levels.astype(own.lattice.dtype), np.float64(top)))
    block = math.ceil(own.device.steps_per_sync / ladder.epoch_sweeps)
    count = min(math.ceil(own.sweeps_per_call / ladder.epoch_sweeps), _MOST_EPOCHS_PER_CALL - block)
    epochs = Steps(np.int32(rounded_up(count, block)), block)
    pool = _first_pool(own, runs, top)

    tally, extra_streams = _Tally(lanes, len(ladder.levels)), 0
    while len(tally.lengths) < runs:
        pool, done, events = _advance(setting, pool, epochs, own.lattice.streams + extra_streams)
        progress.tick(tally.add(np.asarray(events)[: int(done)]))
        progress.advance(int(done) * ladder.epoch_sweeps * own.size * 2 * lanes)
        # A sample that stays open however far back it starts hinges on digits that were not drawn.
        depth, guess = np.array(pool.past.depth), np.asarray(pool.depth_guess)
        if depth.max() > guess.max() * _SUSPICIOUS_DEPTH ** (1 + extra_streams):
            pool, extra_streams = pool._replace(past=Past.starting(depth)), extra_streams + 1
    return np.array(tally.lengths, np.int64), tally.visits


def _first_pool(constraints: Constraints, runs: int, top: float) -> _Pool:
    lanes = constraints.pairs
    fields: dict[str, Any] = {
        "points": np.zeros((constraints.height, 2, lanes), constraints.lattice.dtype),
        "is_busy": np.arange(lanes) < runs,
        "height": np.full(lanes, top),
        "sample": np.zeros(lanes, np.uint32),
        "past": Past.starting(np.full(lanes, _FIRST_DEPTH, np.int32)),
        "waiting": np.int32(max(runs - lanes, 0)),
        "depth_guess": np.full(_BANDS + 1, float(_FIRST_DEPTH)),
    }
    return _Pool(**fields)


class _Tally:
    """Collects the lengths of the runs that have ended, and the steps that ended in each level."""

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
    """Returns the pool after some epochs, their number, and their events for `_Tally`."""

    def loop(setting: _Setting, pool: _Pool, epochs: Steps) -> tuple[_Pool, Array, Array]:
        def epoch(state: tuple[_Pool, Array, Array]) -> tuple[_Pool, Array, Array]:
            pool, events = _epoch(setting, state[0], streams)
            return pool, state[1] + 1, put(state[2], state[1], events)

        nothing = jnp.full((_MOST_EPOCHS_PER_CALL, len(pool.height)), _NOTHING, np.int32)
        start = (pool, jnp.int32(0), nothing)
        return repeat_while(epochs, lambda state: state[0].is_busy.any(), epoch, start)

    return as_one_function(loop, setting.epochs.sweeps.is_wide)(setting, pool, epochs)


def _epoch(setting: _Setting, pool: _Pool, streams: int) -> tuple[_Pool, Array]:
    """Runs each pair of bounds for an epoch, and takes a step of TPA where they give a sample."""
    ceiling = jnp.ceil(pool.height).astype(np.int32)
    coupling = sweep.Coupling(
        gather(setting.levels, ceiling), jnp.arange(2, dtype=pool.points.dtype)[:, None]
    )
    points, (high, low) = setting.epochs.run(pool.points, pool.past, pool.sample, coupling, streams)

    violations = _violations(setting.epochs.table, points)
    found, at_most = jnp.searchsorted(setting.levels, violations).astype(np.int32)
    has_arrived = pool.is_busy & pool.past.is_last
    is_known = has_arrived & (found == jnp.minimum(at_most, ceiling))

    lowered = found - (high * 2.0**-32 + (low >> 11) * 2.0**-53)
    steps = is_known & (found > 0) & (lowered <= pool.height)  # a point above the height is redrawn
    ends = is_known & (found == 0)
    height = jnp.where(ends, setting.top, jnp.where(steps, lowered, pool.height))
    restarts = ends & (ends.cumsum(dtype=np.int32) <= pool.waiting)

    # A band's guess of the depth rises with each retry, and falls with each sample that needs none.
    def band(height: Array) -> Array:
        return (height * (_BANDS / setting.top)).astype(np.int32)

    surprise = jnp.where(has_arrived, ~is_known - _RETRY_RATE, 0)
    in_band = band(pool.height) == jnp.arange(_BANDS + 1)[:, None]
    change = (in_band * surprise).sum(axis=1) * min(0.03, 8 / len(height))
    guess = jnp.maximum(pool.depth_guess * jnp.exp(jnp.minimum(change, 0.7)), 0.9)
    # An idle lane counts as settled, so that its depth does not grow.
    is_over = is_known | ~pool.is_busy
    fresh = jnp.ceil(gather(guess, band(height))).astype(np.int32)
    return _Pool(
        points,
        pool.is_busy & (~ends | restarts),
        height,
        pool.sample + is_known,
        pool.past.following(jnp, is_over, fresh),
        pool.waiting - restarts.sum(dtype=np.int32),
        guess,
    ), jnp.where(steps | ends, found, _NOTHING)


def _violations(table: NeighbourTable, points: Array) -> Array:
    """Returns `[2, lanes]`: bounds on the largest x[a] - x[b] over soft edges, between the pair."""

    def widen(block: Block, largest: Array) -> Any:
        own = lax.dynamic_slice_in_dim(points, block.first, block.rows)
        return jnp.maximum(largest, (block.bounds(points, None).low - own[:, ::-1]).max(axis=0))

    return table.sweep(widen, jnp.zeros_like(points[0]))
