"""Advances many TPA runs side by side, each at its own slack and its own depth in the past.

A run needs only the level of its sample's violation, which the bounds give long before they meet.
A uniform fraction spreads each level evenly over the gap to the next, so that the nested sets
form a continuum and the run lengths are exactly Poisson.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.random_bits import random_words
from jaxdag._runtime.progress import Meter
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.perfect import Bounds

_BANDS = 12  # ranges of levels that share a guess of how far back to start
_RETRY_RATE = 0.12


@dataclass(frozen=True)
class Ladder:
    constraints: Constraints
    soft_edges: NDArray[np.intp]
    levels: NDArray[np.int64]
    """Slacks that rise from 0 to the lattice's top."""
    epoch_sweeps: int


def run_lengths(
    ladder: Ladder, runs: int, rng: np.random.Generator, meter: Meter
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The length of each run, and how many of their steps ended in each level."""
    levels, (tails, heads) = ladder.levels, ladder.soft_edges.T
    pasts = _Pasts(ladder, rng, meter)
    top = len(levels) - 1.0
    run_of, height = np.arange(pasts.pairs), np.full(pasts.pairs, top)
    started, lengths, visits = (
        pasts.pairs,
        np.zeros(runs, np.int64),
        np.zeros(len(levels), np.int64),
    )
    depth_guess = np.full(_BANDS + 1, 4.0)

    def band(lanes: NDArray) -> NDArray:
        return (height[lanes] * (_BANDS / top)).astype(int)

    def level(violations: NDArray) -> NDArray:
        return np.searchsorted(levels, violations.max(axis=0, initial=0))

    pasts.begin(run_of, depth_guess[band(run_of)])
    while (run_of < runs).any():
        ceiling = np.ceil(height).astype(int)
        lanes, lowest, highest = pasts.advance(levels[ceiling], run_of < runs)
        found = level(lowest[tails] - highest[heads])
        is_known = found == np.minimum(level(highest[tails] - lowest[heads]), ceiling[lanes])
        np.multiply.at(depth_guess, band(lanes), np.exp(0.03 * (~is_known - _RETRY_RATE)))
        np.maximum(depth_guess, 0.9, out=depth_guess)
        pasts.go_further_back(lanes[~is_known])

        lanes, found = lanes[is_known], found[is_known]
        lowered = found - rng.random(len(lanes))
        steps = (found > 0) & (lowered <= height[lanes])  # a point above the height is redrawn
        lengths[run_of[lanes[steps]]] += 1
        np.add.at(visits, found[steps], 1)
        height[lanes[steps]] = lowered[steps]

        done = lanes[found == 0]
        run_of[done], height[done] = started + np.arange(len(done)), top
        started += len(done)
        meter.tick(len(done))
        pasts.begin(lanes, depth_guess[band(lanes)])
    return lengths, visits


class _Pasts:
    """Coupling from the past in which each pair of bounds has its own epochs."""

    def __init__(self, ladder: Ladder, rng: np.random.Generator, meter: Meter) -> None:
        self._bounds = Bounds(ladder.constraints, meter)
        self._sweeps, self._rng = ladder.epoch_sweeps, rng
        self.pairs = self._bounds.pairs
        self._seeds = self._new_seeds(self.pairs, 1)  # [pair, epoch, 3, tile rows]
        self._depth, self._left = np.ones((2, self.pairs), int)

    def begin(self, lanes: NDArray, depth: NDArray) -> None:
        """Starts on a new sample."""
        self._seeds[lanes] = self._new_seeds(len(lanes), self._seeds.shape[1])
        self._start(lanes, np.ceil(depth).astype(int))

    def go_further_back(self, lanes: NDArray) -> None:
        self._start(lanes, self._depth[lanes] * 3 // 2 + 1)

    def advance(self, slack: NDArray, wanted: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """Runs an epoch. Returns the wanted pairs that have reached time 0, and their bounds."""
        self._bounds.restart(np.flatnonzero(self._left == self._depth))
        self._left = np.maximum(self._left - 1, 0)
        state = self._seeds[np.arange(self.pairs), self._left]
        self._bounds.replicas.set_streams(state.transpose(1, 2, 0), copies=2)
        self._bounds.run(self._sweeps, slack)
        lanes = np.flatnonzero((self._left == 0) & wanted)
        lowest, highest = self._bounds.ends
        return lanes, lowest.take(lanes, axis=1), highest.take(lanes, axis=1)

    def _start(self, lanes: NDArray, depth: NDArray) -> None:
        if (missing := depth.max(initial=0) - self._seeds.shape[1]) > 0:
            self._seeds = np.hstack([self._seeds, self._new_seeds(self.pairs, missing)])
        self._depth[lanes] = self._left[lanes] = depth

    def _new_seeds(self, pairs: int, epochs: int) -> NDArray:
        replicas = self._bounds.replicas
        return random_words(self._rng, (pairs, epochs, 3, replicas.tile.rows), replicas.word)
