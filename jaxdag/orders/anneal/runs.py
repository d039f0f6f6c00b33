"""Batches of annealing runs, in both directions."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime.progress import Meter
from jaxdag._runtime.records import Record
from jaxdag._runtime.workers import run_all
from jaxdag.orders.anneal.schedule import WINDOWS, Schedule, variation
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.perfect import perfect_points, trial_coalescence
from jaxdag.orders.polytope.replicas import Replicas


@dataclass(frozen=True)
class End:
    """One end of the path, where runs start from perfect samples."""

    constraints: Constraints
    is_cube: bool
    sweeps: int = 0
    """How far back those start."""

    @classmethod
    def of(cls, size: int, edges: NDArray, lattice: Lattice) -> "End":
        return cls(Constraints.build(size, edges, lattice), not len(edges))

    def trial(self, rng: np.random.Generator, meter: Meter) -> tuple[int, NDArray]:
        """A value for `sweeps`, and half a batch of points that is good enough for a pilot."""
        if self.is_cube:
            return 0, self.draw(rng, meter)
        return trial_coalescence(self.constraints, rng, meter)

    def draw(self, rng: np.random.Generator, meter: Meter) -> NDArray:
        """The points for half a batch."""
        own = self.constraints
        if self.is_cube:
            return rng.integers(0, own.lattice.top + 1, (own.size, own.tile.lanes // 2))
        return perfect_points(own, rng, meter, self.sweeps)


def log_weights(
    path: Constraints,
    schedule: Schedule,
    start: NDArray,
    forward: bool,
    rng: np.random.Generator,
    meter: Meter,
) -> NDArray[np.float64]:
    """`[windows, lanes]`, in the order in which they ran."""
    replicas = Replicas(path, start, meter)
    replicas.reseed(rng)
    windows = range(WINDOWS) if forward else reversed(range(WINDOWS))
    return np.array([replicas.anneal(*schedule.window(w), forward=forward) for w in windows])


def pair(
    path: Constraints,
    schedule: Schedule,
    ends: tuple[End, End],
    meter: Meter,
    _: object,
    rng: np.random.Generator,
) -> Record:
    """`[2, lanes]` log weights of runs from the outer end and the inner, and their `variation`."""
    draws = [partial(end.draw, own, meter) for end in ends[::-1] for own in rng.spawn(2)]
    halves = run_all(draws, meter)  # the slower first
    starts = zip([halves[2:], halves[:2]], [True, False], rng.spawn(2), strict=True)
    tasks = [
        partial(log_weights, path, schedule, np.hstack(s), way, own, meter)
        for s, way, own in starts
    ]
    forward, reverse = run_all(tasks, meter)
    return np.array([forward.sum(axis=0), reverse.sum(axis=0)]), *variation(forward)


def rounding_error(path: Constraints, schedule: Schedule, totals: NDArray) -> float:
    """Bounds the float64 error in any one of these runs' log weights."""
    largest = float(np.abs(totals[np.isfinite(totals)]).max(initial=0))
    return 2.0**-50 * (path.size + largest) * (schedule.sweeps + path.tile.rows)
