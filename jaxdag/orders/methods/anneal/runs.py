"""Batches of annealing runs, in both directions."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime.records import Record
from jaxdag._runtime.workers import run_all
from jaxdag.orders.methods.anneal.schedule import WINDOWS, Schedule, variation
from jaxdag.orders.methods.anneal.starts import Starts
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.replicas import anneal


def log_weights(
    path: Constraints,
    schedule: Schedule,
    starts: list[Any],
    forward: bool,
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """Returns `[windows, lanes]`: the log weights after each window, in the order of the run."""
    return anneal(path, starts, *schedule.steps(), WINDOWS, forward, rng)


def pair(
    path: Constraints,
    schedule: Schedule,
    ends: tuple[Starts, Starts],
    _: object,
    rng: np.random.Generator,
) -> Record:
    """Returns the log weights `[2, lanes]` of forward and reverse runs, and their `variation`."""
    each = path.lanes // path.pairs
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
