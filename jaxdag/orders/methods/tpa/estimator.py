"""Estimates ln(volume of a relaxation / volume of the poset) by the mean length of TPA runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._numerics.stopping import poisson_band, poisson_ceiling, poisson_interval, poisson_runs
from jaxdag._results import TpaRuns, Work
from jaxdag._runtime import progress
from jaxdag.orders.chain_costs import coupling_seconds, relaxation_sweeps
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Estimates, Job
from jaxdag.orders.methods.base import Accuracy
from jaxdag.orders.methods.tpa import Tpa
from jaxdag.orders.methods.tpa.pool import Ladder, run_lengths
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.relaxations.relaxation import Relaxation

_PILOT_SHARE, _PARTIAL_SHARE = 0.02, 0.01  # of delta
_LONGEST_COUNT = 5  # seconds for the blocks of a relaxation
_USUAL_TASKS, _MOST_TASKS = 16, 1024
_RUNS_PER_LANE = 12  # fewer leave many lanes idle while the last runs finish


def estimates(method: Tpa, parts: Sequence[Dag], job: Job) -> Estimates:
    """A run's length is Poisson, and its mean r is the log ratio of the two volumes.

    A pilot bounds r from above. That fixes a number of runs whose mean is close enough to r.
    If the number is given instead, the runs' total gives an interval for r.
    """
    sizes = [len(part) for part in parts]
    relaxation = _relaxation(method, parts, job)
    known = Factor.product([relaxation.volume, Factor.of_factorials(sizes)])
    lattice = Lattice.fine(sizes, job.log_error)
    error = lattice.log_bias(sizes) + known.radius
    sampler = _RunSampler(Dag.side_by_side(parts), relaxation, lattice, job)

    # When a job is stopped may depend on the lengths, so each prefix has its share of delta.
    def interval_from(
        lengths: NDArray, share: float = _PARTIAL_SHARE / (_MOST_TASKS + 2)
    ) -> Factor:
        low, high = np.divide(poisson_interval(int(lengths.sum()), share * job.delta), len(lengths))
        return Factor.between(known.log_value - high - error, known.log_value - low + error)

    if method.runs is None:
        pilot = sampler.pilot()
        yield interval_from(pilot)
        ceiling = poisson_ceiling(int(pilot.sum()), _PILOT_SHARE * job.delta) / len(pilot)
        share = 1 - _PILOT_SHARE - _PARTIAL_SHARE
        needed = poisson_runs(ceiling, job.log_error - error, share * job.delta)
    else:
        pilot, ceiling, needed = np.zeros(0, np.int64), sampler.first_guess, int(method.runs)
    runs = sampler.runs(needed, ceiling)
    if len(lengths := runs.lengths) < needed:  # the job was stopped
        drawn = lengths if len(lengths) else pilot
        yield interval_from(drawn) if len(drawn) else Factor.between(-math.inf, math.inf)
        return

    value = known.log_value - float(lengths.mean())
    interval = Factor.between(value - job.log_error, value + job.log_error)
    if method.runs is not None:
        interval = interval_from(lengths, 1 - _PARTIAL_SHARE)
    work = Work(samples=int(lengths.sum()) + len(lengths))
    yield replace(interval, log_value=value, work=work, runs=sampler.curve(runs))


def _relaxation(method: Tpa, parts: Sequence[Dag], job: Job) -> Relaxation:
    """Time grows with the square of r, so a long job pays for a long search."""
    if not method.relaxed:
        return Relaxation.cube(parts)
    poset = Dag.side_by_side(parts)
    steps = max(min((len(poset.edges) - len(poset)) / 12, len(poset) / 10), 1)  # a typical r
    runs = method.runs or Accuracy(job.log_error, job.delta).samples * steps
    seconds = min(coupling_seconds(poset, runs * steps) / 25, _LONGEST_COUNT)
    tries = int(np.clip(method.runs / 1000 if method.runs else 0.1 / job.log_error**2, 1, 20))
    return Relaxation.closest(parts, tries, seconds, job)


class _Runs(NamedTuple):
    lengths: NDArray[np.int64]
    visits: NDArray[np.int64]
    """The number of steps that ended in each level."""
    levels: NDArray[np.int64]


@dataclass(frozen=True)
class _RunSampler:
    """Cuts runs into tasks. Each finishes all runs that it starts, lest short ones be favoured."""

    poset: Dag
    relaxation: Relaxation
    lattice: Lattice
    job: Job

    @property
    def first_guess(self) -> float:
        """A guess at r, which sets only the spacing of the levels."""
        return len(self.relaxation.dropped) / 2

    def pilot(self) -> NDArray[np.int64]:
        """Returns the lengths of one batch of runs."""
        ladder = self._ladder(self.first_guess, 0)
        ladder, shares = self._plan("pilot", ladder, ladder.constraints.pairs)
        tasks = self.job.draw_all("pilot", partial(run_lengths, ladder), shares)
        return _joined(ladder, tasks).lengths

    def runs(self, needed: int, log_ratio: float) -> _Runs:
        """Draws at least that many runs, unless the job is stopped."""
        progress.expect_items(needed)
        ladder, shares = self._plan("runs", self._ladder(log_ratio, needed), needed)
        if sum(shares) < needed:  # format 1 planned with no share of delta for a stopped job
            shares.append(needed - sum(shares))
        return _joined(ladder, self.job.draw("runs", partial(run_lengths, ladder), shares))

    def curve(self, runs: _Runs) -> TpaRuns:
        """Estimates each level's volume. The steps above it are a Poisson process in ln volume."""
        count, steps = len(runs.lengths), runs.visits.sum() - runs.visits.cumsum()
        least, most = poisson_band(steps, self.job.delta)
        volume = self.relaxation.volume
        bias = 2 * len(self.poset) * self.poset.height / 2**self.lattice.bits
        return TpaRuns(
            runs.lengths,
            runs.levels / self.lattice.top,
            volume.log_value - steps / count,
            volume.log_lower - most / count - bias,
            np.minimum(volume.log_upper - least / count + bias, volume.log_upper),
            self.job.delta,
            *self.relaxation.by_index(),
        )

    def _ladder(self, log_ratio: float, runs: int) -> Ladder:
        levels = _levels(self.lattice.top, len(self.poset), log_ratio)
        sweeps = round(4 + 1.5 * relaxation_sweeps(self.poset))
        return Ladder(self.relaxation.path(self.lattice, runs / _RUNS_PER_LANE), levels, sweeps)

    def _plan(self, name: str, ladder: Ladder, runs: int) -> tuple[Ladder, list[int]]:
        """Returns the ladder and the runs of each task, which a checkpoint may have fixed."""
        tasks = max(2 * (runs // (2 * _RUNS_PER_LANE * ladder.constraints.pairs)), 1)
        tasks = min(tasks, max(2 * (tasks // 8), _USUAL_TASKS), _MOST_TASKS)
        plan = (runs // tasks + (np.arange(tasks) < runs % tasks), ladder.levels)
        shares, levels = self.job.decide(f"plan of {name}", lambda: plan)
        return replace(ladder, levels=levels), shares.tolist()


def _joined(ladder: Ladder, tasks: list[tuple]) -> _Runs:
    lengths = np.concatenate([np.zeros(0, np.int64), *(task[0] for task in tasks)])
    return _Runs(lengths, np.sum([task[1] for task in tasks], axis=0), ladder.levels)


def _levels(top: int, size: int, log_ratio: float) -> NDArray[np.int64]:
    """Returns slacks, evenly spaced near 0 and geometric above, at most 1/4 nat apart."""
    bend = top / (2 * size)
    count = math.ceil(math.log(top / bend) * (2 + 1.5 * log_ratio))
    return np.unique((np.geomspace(bend, top + bend, count) - bend).round().astype(np.int64))
