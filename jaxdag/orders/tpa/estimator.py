"""Estimates ln(volume of a relaxation / volume of the poset) by the mean length of TPA runs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._numerics.stopping import poisson_ceiling, poisson_interval, poisson_runs
from jaxdag._results import TpaRuns, Work
from jaxdag._runtime import progress
from jaxdag.orders.chain_costs import relaxation_sweeps
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Job
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.relaxations.relaxation import Relaxation
from jaxdag.orders.tpa.pool import Ladder, run_lengths

_PILOT_SHARE, _PARTIAL_SHARE = 0.02, 0.01  # of delta
_USUAL_TASKS, _MOST_TASKS = 16, 1024
_RUNS_PER_LANE = 12  # fewer leave many lanes idle while the last runs finish


def estimate(parts: Sequence[graphs.Adjacency], job: Job) -> Factor:
    poset, sizes = graphs.side_by_side(parts), [len(part) for part in parts]
    relaxation = Relaxation.cube(parts)
    if job.options.method == "tpa":
        # Time grows with the square of what is left to cross, so a long run pays for more tries.
        relaxation = Relaxation.search(parts, int(np.clip(0.1 / job.log_error**2, 1, 20)), job)
    known = Factor.product([relaxation.volume, Factor.of_factorials(sizes)])
    lattice = Lattice.fine(sizes, job.log_error)
    allowed = job.log_error - lattice.log_bias(sizes) - known.radius

    def ladder(log_ratio: float, wanted: int) -> Ladder:
        levels = _levels(lattice.top, len(poset), log_ratio)
        sweeps = round(4 + 1.5 * relaxation_sweeps(graphs.height(poset)))
        return Ladder(relaxation.path(lattice, wanted / _RUNS_PER_LANE), levels, sweeps)

    first = ladder(len(relaxation.dropped) / 2, 0)
    pilot, *_ = _runs("pilot", first, first.constraints.pairs, job)

    def so_far() -> Factor:
        # When the job is stopped may depend on the lengths, so every prefix gets a share of delta.
        # The pilot decided how long those prefixes are, and so cannot be a part of them.
        lengths = np.concatenate([record[0] for record in job.run.finished("runs")] or [pilot])
        share = _PARTIAL_SHARE * job.delta / (_MOST_TASKS + 1)
        low, high = poisson_interval(int(lengths.sum()), share)
        centre, error = known.log_value, job.log_error - allowed
        return Factor.between(
            centre - high / len(lengths) - error, centre - low / len(lengths) + error
        )

    job.offer(so_far)
    ceiling = poisson_ceiling(int(pilot.sum()), _PILOT_SHARE * job.delta) / len(pilot)
    runs = poisson_runs(ceiling, allowed, (1 - _PILOT_SHARE - _PARTIAL_SHARE) * job.delta)
    progress.expect_items(runs)
    main = ladder(ceiling, runs)
    lengths, visits, levels = _runs("runs", main, runs, job)
    if len(lengths) < runs:  # the plan is from a checkpoint of format 1
        more = _runs("more runs", replace(main, levels=levels), runs - len(lengths), job)
        lengths, visits = np.append(lengths, more[0]), visits + more[1]

    log_volumes = relaxation.volume.log_value - (visits.sum() - visits.cumsum()) / len(lengths)
    value = known.log_value - lengths.mean()
    return Factor(
        value,
        value - job.log_error,
        value + job.log_error,
        Work(updates=progress.done(), samples=int(lengths.sum()) + len(lengths)),
        TpaRuns(lengths, levels / lattice.top, log_volumes),
    )


def _levels(top: int, size: int, log_ratio: float) -> NDArray[np.int64]:
    """Evenly spaced near 0 and geometric above, about a quarter of a nat apart at most."""
    bend = top / (2 * size)
    count = math.ceil(math.log(top / bend) * (2 + 1.5 * log_ratio))
    return np.unique((np.geomspace(bend, top + bend, count) - bend).round().astype(np.int64))


def _runs(name: str, ladder: Ladder, runs: int, job: Job) -> tuple[NDArray, NDArray, NDArray]:
    """The lengths, visits and levels. Every run is finished, lest short ones be favoured."""
    per_task = _RUNS_PER_LANE * ladder.constraints.pairs
    tasks = max(2 * (runs // (2 * per_task)), 1)
    tasks = min(tasks, max(2 * (tasks // 8), _USUAL_TASKS), _MOST_TASKS)
    plan = (runs // tasks + (np.arange(tasks) < runs % tasks), ladder.levels)
    shares, levels = job.run.keep(f"plan of {name}", lambda: plan)
    task = partial(run_lengths, replace(ladder, levels=levels))
    lengths, visits = zip(*job.run.spread(name, task, shares.tolist(), job.rng), strict=True)
    return np.concatenate(lengths), np.sum(visits, axis=0), levels
