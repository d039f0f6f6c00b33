"""Batches of annealing runs, in both directions."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime.records import Record
from jaxdag._runtime.workers import run_all
from jaxdag.orders.methods.anneal.schedule import WINDOWS, Schedule, variation
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.perfect import settled_bounds, trial_coalescence
from jaxdag.orders.polytope.replicas import anneal


@dataclass(frozen=True)
class Endpoint:
    """One end of the path, where runs start from perfect samples."""

    constraints: Constraints
    sweeps: int = 0
    """How far back those start."""

    @classmethod
    def of(cls, size: int, edges: NDArray, lattice: Lattice, wanted: float) -> "Endpoint":
        return cls(Constraints.build(size, edges, lattice, wanted=wanted))

    @property
    def draws_per_batch(self) -> int:
        return self.constraints.lanes // self.constraints.pairs

    @property
    def _is_cube(self) -> bool:
        return not self.constraints.edges and self.constraints.lattice.decay is None

    def trial(self, rng: np.random.Generator) -> tuple[int, Any]:
        """A value for `sweeps`, and points like those of `draw` that will do for a pilot."""
        if self._is_cube:
            return 0, self.draw(rng)
        return trial_coalescence(self.constraints, rng)

    def draw(self, rng: np.random.Generator) -> Any:
        """Perfect samples, as `[elements, pairs]`."""
        own = self.constraints
        if self._is_cube:
            return rng.integers(0, own.lattice.top + 1, (own.size, own.pairs), own.lattice.dtype)
        return settled_bounds(own, rng, self.sweeps)[0].lowest()


def log_weights(
    path: Constraints,
    schedule: Schedule,
    starts: list[Any],
    forward: bool,
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """`[windows, lanes]`: the log weights after each window, in the order in which they ran."""
    return anneal(path, starts, *schedule.steps(), WINDOWS, forward, rng)


def pair(
    path: Constraints,
    schedule: Schedule,
    ends: tuple[Endpoint, Endpoint],
    _: object,
    rng: np.random.Generator,
) -> Record:
    """`[2, lanes]` log weights of runs from the outer end and the inner, and their `variation`."""
    each = ends[0].draws_per_batch
    draws = [partial(end.draw, own) for end in ends[::-1] for own in rng.spawn(each)]
    points = run_all(draws)  # the slower first
    starts = zip([points[each:], points[:each]], [True, False], rng.spawn(2), strict=True)
    tasks = [partial(log_weights, path, schedule, *start) for start in starts]
    forward, reverse = run_all(tasks)
    return np.array([forward[-1], reverse[-1]]), *variation(forward)


def rounding_error(path: Constraints, schedule: Schedule, totals: NDArray) -> float:
    """Bounds the float64 error in any one of these runs' log weights."""
    largest = float(np.abs(totals[np.isfinite(totals)]).max(initial=0))
    return 2.0**-50 * (path.size + largest) * (schedule.sweeps + path.size)
