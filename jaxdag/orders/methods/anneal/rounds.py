"""Plans and draws the rounds of annealing runs. A poor plan costs time, never coverage."""

import math
from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._numerics.betting import Bets, best_stake, growth_per_pair
from jaxdag._runtime import progress
from jaxdag._runtime.records import Record
from jaxdag._runtime.workers import run_all
from jaxdag.orders.job import Job
from jaxdag.orders.methods.anneal import relaxation_pays, runs
from jaxdag.orders.methods.anneal.schedule import WINDOWS, Schedule, variation
from jaxdag.orders.methods.base import Accuracy
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.relaxations.relaxation import Relaxation

# The noise of a run is N times the variance of an estimate of ln Z from N pairs. Its product with
# the number of sweeps is nearly constant, and is called the difficulty of the path.
_PILOT_NOISE = 2.0
_NOISES = np.geomspace(0.01, 1.5, 100)  # above this, noise grows faster than runs shorten
_CAUTION = 1.1  # falling just short costs a whole batch
_MOST_BATCHES_AT_ONCE = 1024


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
        sides = [
            partial(self._outer_end, parts, relaxation, job.branch()),
            partial(self._inner_end, job.branch()),
        ]
        self._ends = tuple(run_all(sides))
        self._rounds, self._latest = 0, list[Record]()
        self.rounding_error = 0.0
        """Bounds the float64 error of every log weight so far."""
        self.draws = 0
        """The random draws of all runs so far."""

    def draw(self, bets: Bets, shortfall: float, log_error: float) -> tuple[float, NDArray]:
        """The stake and the log weights `[2, pairs]` of a round that should gain `shortfall`."""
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

    def _outer_end(self, parts: Sequence[Dag], given: Relaxation | None, job: Job) -> runs.Endpoint:
        poset, lattice, wanted = self._poset, self._lattice, self._accuracy.samples
        pays = relaxation_pays(poset, self._accuracy)
        self.relaxation = given or (
            Relaxation.search(parts, 0, job) if pays else Relaxation.cube(parts)
        )
        self._path = self.relaxation.path(lattice, wanted)
        end = runs.Endpoint.of(len(poset), self.relaxation.kept, lattice, wanted)

        def pilot() -> Record:
            sweeps, points = end.trial(job.rng)
            crowding = lattice.crowding(max(map(len, parts)))
            guess = Schedule.first_guess(lattice.top, crowding, poset.height)
            schedule, difficulty = _pilot(
                self._path, guess, [points] * end.draws_per_batch, job.rng
            )
            return sweeps, difficulty, *astuple(schedule)

        sweeps, difficulty, *fields = job.decide("pilot", pilot)
        self._schedule, self._difficulty = Schedule(*fields), float(difficulty)
        return replace(end, sweeps=sweeps)

    def _inner_end(self, job: Job) -> runs.Endpoint:
        poset = self._poset
        end = runs.Endpoint.of(len(poset), poset.edges, self._lattice, self._accuracy.samples)
        (sweeps,) = job.decide("coalescence", lambda: end.trial(job.rng)[:1])
        return replace(end, sweeps=sweeps)

    def _plan(self, shortfall: float, log_error: float) -> Record:
        """The batches, the stake and the schedule that should gain `shortfall` soonest."""
        growth = np.array([growth_per_pair(_CAUTION * noise, log_error) for noise in _NOISES])
        batches = np.ceil(shortfall / (self._path.lanes * growth))
        best = np.argmin(batches * (np.maximum(self._difficulty / _NOISES, WINDOWS) + self._past))
        schedule = self._schedule.lasting(self._difficulty / _NOISES[best])
        stake = best_stake(self._difficulty / schedule.sweeps, log_error)
        return int(batches[best]), stake, *astuple(schedule)


def _pilot(
    path: Constraints, schedule: Schedule, starts: list, rng: np.random.Generator
) -> tuple[Schedule, float]:
    """Tunes the schedule on forward runs, and returns it with the difficulty."""
    rounds = 0
    while True:
        log_weights = runs.log_weights(path, schedule, starts, True, rng)
        totals = log_weights[-1]
        alive = totals[np.isfinite(totals)]
        noise = alive.var() / 2 + len(totals) / len(alive) - 1 if len(alive) > 8 else math.inf
        schedule, rounds = schedule.evened([variation(log_weights)]), rounds + 1
        if noise <= _PILOT_NOISE and rounds >= 3:
            return schedule, max(noise * schedule.sweeps, 1e-3)
        schedule = schedule.lasting(schedule.sweeps * np.clip(1.3 * noise / _PILOT_NOISE, 1, 4))
