"""Plans and draws the rounds of annealing runs. A poor plan costs time, never coverage."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._numerics.betting import Bets, best_stake, growth_per_pair
from jaxdag._runtime import progress
from jaxdag._runtime.records import Record
from jaxdag._runtime.workers import run_all
from jaxdag.orders.job import Job
from jaxdag.orders.methods.anneal import is_long, relaxation_pays, runs
from jaxdag.orders.methods.anneal.holders import choose_holders
from jaxdag.orders.methods.anneal.schedule import WINDOWS, Schedule, variation
from jaxdag.orders.methods.anneal.starts import CubePoints, ForestPoints, Starts
from jaxdag.orders.methods.base import Accuracy
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.perfect import CoupledPoints
from jaxdag.orders.polytope.replicas import window_gains
from jaxdag.orders.relaxations.relaxation import Relaxation

# The noise of a run is N times the variance of an estimate of ln Z from N pairs. Its product with
# the number of sweeps is nearly constant, and is called the difficulty of the path.
_PILOT_NOISE = 2.0
_NOISES = np.geomspace(0.01, 1.5, 100)  # above this, noise grows faster than runs shorten
# A plan that assumes this much more noise falls short, and costs a further batch, at these rates.
_CAUTIONS, _RISKS = np.array([1.1, 1.5]), np.array([0.45, 0.08])
_MOST_BATCHES_AT_ONCE = 1024
_TYPICAL_POINTS = 128
_MOST_FOR_WHOLE_RUNS, _WINDOWED_NOISE = 20_000, 20.0


class Rounds:
    """Sets up the path between a relaxation and the poset, by pilot runs that are thrown away."""

    _schedule: Schedule
    _difficulty: float

    def __init__(
        self, parts: Sequence[Dag], lattice: Lattice, job: Job, relaxation: Relaxation | None = None
    ) -> None:
        """Without a `relaxation`, the path starts at a spanning forest or at the cube."""
        self._job, self._accuracy = job, Accuracy(job.log_error, job.delta)
        self._poset, self._lattice = Dag.side_by_side(parts), lattice
        outer_job, inner_job = job.branch(), job.branch()
        self._inner = CoupledPoints.of(
            len(self._poset), self._poset.edges, lattice, self._accuracy.samples
        )
        self._trial = _once(partial(self._inner.trial, inner_job.rng))
        sides: list[Callable[[], Any]] = [
            partial(self._outer_end, parts, relaxation, outer_job),
            partial(inner_job.decide, "coalescence", lambda: self._trial()[:1]),
        ]
        outer, (sweeps,) = run_all(sides)
        self._ends = outer, replace(self._inner, sweeps=sweeps)
        self.total_variation = ForestPoints.total_variation(len(self._poset))
        """Bounds the distance of each forward run's start from uniform."""
        self._rounds, self._latest = 0, list[Record]()
        self.rounding_error = 0.0
        """Bounds the float64 error of every log weight so far."""
        self.draws = 0
        """The random draws of all runs so far."""

    def draw(self, bets: Bets, shortfall: float, log_error: float) -> tuple[float, NDArray]:
        """Returns the stake and the log weights `[2, pairs]` of a round to gain `shortfall`."""
        path, name = self._path, f"round {self._rounds}"
        if self._latest:
            noise = min(bets.recent_noise(len(self._latest) * path.lanes), 4 * _PILOT_NOISE)
            self._difficulty = max(noise * self._schedule.sweeps, self._difficulty / 2)
            self._schedule = self._schedule.evened([record[1:] for record in self._latest])
        plan = partial(self._plan, shortfall, log_error)
        forecast, stake, *fields = self._job.decide(f"plan of {name}", plan)
        self._schedule = schedule = Schedule(*fields)
        progress.expect(forecast * 2 * (schedule.sweeps + self._past) * path.size * path.lanes)

        batches = min(-(-forecast // 2), _MOST_BATCHES_AT_ONCE)  # the rest is planned afresh
        task = partial(runs.pair, path, schedule, self._ends)
        self._rounds, self._latest = self._rounds + 1, self._job.draw(name, task, range(batches))
        totals = np.hstack([np.empty((2, 0)), *(record[0] for record in self._latest)])
        self.rounding_error = max(self.rounding_error, runs.rounding_error(path, schedule, totals))
        self.draws += totals.size * schedule.sweeps * path.size
        return stake, totals

    @property
    def _past(self) -> int:
        return sum(end.sweeps for end in self._ends)

    def _outer_end(self, parts: Sequence[Dag], given: Relaxation | None, job: Job) -> Starts:
        poset, lattice, wanted = self._poset, self._lattice, self._accuracy.samples

        def typical() -> NDArray:
            return np.asarray(self._trial()[1])[:, :_TYPICAL_POINTS] / lattice.top

        if given is None and relaxation_pays(poset, self._accuracy):
            self.relaxation = Relaxation.forest(parts, typical, job)
            choose = partial(choose_holders, poset.edges, self.relaxation.dropped)
            (holders,) = job.decide("holders", lambda: (choose(typical()),))
        else:
            self.relaxation = given or Relaxation.cube(parts)
            holders = self.relaxation.dropped
        splits = len(self.relaxation.kept) > 0 and is_long(poset, self._accuracy)
        self._path = path = self.relaxation.path_with_radii(lattice, wanted, holders, splits)
        kept, end = self.relaxation.kept, None
        if lattice.decay is None:
            end = ForestPoints.if_faster(kept, path, wanted / 3) if len(kept) else CubePoints(path)
        starts = end or CoupledPoints.of(len(poset), kept, lattice, wanted)

        def pilot() -> Record:
            if isinstance(starts, CoupledPoints):
                sweeps, points = starts.trial(job.rng)
            else:
                sweeps, points = 0, starts.draw(job.rng)
            crowding = lattice.crowding(max(map(len, parts)))
            guess = Schedule.first_guess(lattice.top, crowding, poset.height)
            if splits:  # reflecting sweeps are then the cheaper ones
                guess = replace(guess, redraw_every=max(guess.redraw_every, 6))
            copies = [points] * (path.lanes // path.pairs)
            tune = _pilot if len(poset) <= _MOST_FOR_WHOLE_RUNS else _pilot_by_windows
            schedule, difficulty = tune(path, guess, copies, job.rng)
            return sweeps, difficulty, *astuple(schedule)

        sweeps, difficulty, *fields = job.decide("pilot", pilot)
        self._schedule, self._difficulty = Schedule(*fields), float(difficulty)
        return (
            replace(starts, sweeps=max(sweeps, 1)) if isinstance(starts, CoupledPoints) else starts
        )

    def _plan(self, shortfall: float, log_error: float) -> Record:
        """Returns the batches, the stake and the schedule that should gain `shortfall` soonest."""
        noises, lanes = _NOISES[:, None], self._path.lanes
        growth = np.vectorize(growth_per_pair)(_CAUTIONS * noises, log_error)
        batches = np.ceil(shortfall / (lanes * growth))
        sweeps = np.maximum(self._difficulty / noises, WINDOWS)
        costs = batches * (sweeps + self._past) + _RISKS * (self._past + sweeps / 10)
        best = np.unravel_index(np.argmin(costs), costs.shape)
        schedule = self._schedule.lasting(self._difficulty / _NOISES[best[0]])
        stake = best_stake(self._difficulty / schedule.sweeps, log_error)
        return int(batches[best]), stake, *astuple(schedule)


def _once(step: Callable[[], Record]) -> Callable[[], Record]:
    """Puts off a step until one of several threads needs its result."""
    lock, cached = threading.Lock(), cache(step)

    def result() -> Record:
        with lock:
            return cached()

    return result


def _pilot(
    path: Constraints, schedule: Schedule, starts: list, rng: np.random.Generator
) -> tuple[Schedule, float]:
    """Tunes the schedule on forward runs, and returns it with the difficulty."""
    rounds = 0
    while True:
        log_weights = runs.log_weights(path, schedule, starts, True, rng)
        totals = log_weights[-1]
        alive = totals[np.isfinite(totals)]
        noise = alive.var() / 2 + len(totals) / len(alive) - 1 if len(alive) >= 8 else math.inf
        schedule, rounds = schedule.evened([variation(log_weights)]), rounds + 1
        if noise <= _PILOT_NOISE and rounds >= 3:
            return schedule, max(noise * schedule.sweeps, 1e-3)
        schedule = schedule.lasting(schedule.sweeps * np.clip(1.3 * noise / _PILOT_NOISE, 1, 4))


def _pilot_by_windows(
    path: Constraints, schedule: Schedule, starts: list, rng: np.random.Generator
) -> tuple[Schedule, float]:
    """Like `_pilot`, for a poset so large that no short run survives. It adds up the windows."""
    rounds = 0
    while True:
        gains = np.ma.masked_invalid(window_gains(path, starts, *schedule.steps(), WINDOWS, rng))
        deaths = np.log((path.lanes + 0.5) / (gains.count(axis=1) + 0.5))
        variances = np.where(gains.count(axis=1) > 2, gains.var(axis=1).filled(0), 20) + 2 * deaths
        noise, rounds = variances.sum() / 2, rounds + 1
        schedule = schedule.evened([(path.lanes, path.lanes * variances)])
        if noise <= _WINDOWED_NOISE and rounds >= 4:
            return schedule, max(noise * schedule.sweeps, 1e-3)
        schedule = schedule.lasting(schedule.sweeps * np.clip(noise / _WINDOWED_NOISE, 1, 2))
