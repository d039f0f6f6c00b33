"""Draws pairs of forward and reverse runs until the interval is narrow enough."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial

import numpy as np

from jaxdag._errors import TooLargeError
from jaxdag._graphs import graphs
from jaxdag._numerics.betting import Bets, best_stake, growth_per_pair
from jaxdag._results import Work
from jaxdag._runtime import progress
from jaxdag._runtime.records import Record
from jaxdag._runtime.workers import run_all
from jaxdag.orders.anneal import runs
from jaxdag.orders.anneal.schedule import WINDOWS, Schedule, variation
from jaxdag.orders.chain_costs import annealing_pairs, relaxation_pays
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Job
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.lattice import MOST_DRAWS, Lattice
from jaxdag.orders.relaxations.relaxation import Relaxation

_PILOT_NOISE = 2.0
_NOISES = np.geomspace(0.01, 1.5, 100)  # above this, noise grows faster than runs shorten
_CAUTION = 1.1  # falling just short costs a whole batch
_MOST_BATCHES_AT_ONCE = 1024


def estimate(parts: Sequence[graphs.Adjacency], job: Job) -> Factor:
    """The product of the parts' counts. They share each run, so epsilon and delta stay whole."""
    sizes = [len(part) for part in parts]
    lattice = Lattice.for_accuracy(sizes, job.log_error)
    sides = [partial(side, parts, lattice, job.branch()) for side in (_outer_side, _inner_end)]
    (relaxation, path, outer, schedule, difficulty), inner = run_all(sides)
    known = Factor.product([relaxation.volume, Factor.of_factorials(sizes)])
    evidence = _Evidence(
        Bets(lattice.delta_for_ideal_draws(job.delta)),
        known.log_value,
        lattice.log_bias(sizes) + known.radius,
    )
    job.offer(evidence.as_factor)
    past, lanes = outer.sweeps + inner.sweeps, path.lanes

    for name in map("round {}".format, itertools.count()):
        allowed = job.log_error - evidence.error
        if allowed < job.log_error / 2 or progress.done() > MOST_DRAWS:
            raise TooLargeError("epsilon is too small for 64-bit numbers: raise it")
        if (shortfall := evidence.bets.shortfall(allowed)) <= 0:
            break
        plan = partial(_plan, schedule, shortfall, allowed, difficulty, past, lanes)
        forecast, stake, *fields = job.run.keep(f"plan of {name}", plan)
        schedule = Schedule(*fields)
        progress.expect(forecast * 2 * (schedule.sweeps + past) * path.size * lanes)

        batches = min(-(-forecast // 2), _MOST_BATCHES_AT_ONCE)  # the rest is planned afresh
        task = partial(runs.pair, path, schedule, (outer, inner))
        try:
            found = job.run.spread(name, task, range(batches), job.rng)
        finally:  # if the job is stopped, the batches before the first unfinished one still count
            evidence.add(job.run.finished(name), stake, path, schedule)
        noise = min(evidence.bets.recent_noise(batches * lanes), 4 * _PILOT_NOISE)
        difficulty = max(noise * schedule.sweeps, difficulty / 2)
        schedule = schedule.evened([record[1:] for record in found])

    return replace(
        evidence.as_factor(), work=Work(updates=progress.done(), samples=len(evidence.bets))
    )


@dataclass
class _Evidence:
    bets: Bets
    log_scale: float
    fixed_error: float
    rounding: float = 0.0

    @property
    def error(self) -> float:
        return self.fixed_error + self.rounding

    def add(
        self, batches: list[Record], stake: float, path: Constraints, schedule: Schedule
    ) -> None:
        if batches:
            totals = np.hstack([record[0] for record in batches])
            self.rounding = max(self.rounding, runs.rounding_error(path, schedule, totals))
            self.bets.add(totals[0], totals[1], stake)

    def as_factor(self) -> Factor:
        lower, upper = self.bets.interval()
        return Factor.between(
            self.log_scale + lower - self.error, self.log_scale + upper + self.error
        )


def _outer_side(
    parts: Sequence[graphs.Adjacency], lattice: Lattice, job: Job
) -> tuple[Relaxation, Constraints, runs.End, Schedule, float]:
    poset, relaxation = graphs.side_by_side(parts), Relaxation.cube(parts)
    if relaxation_pays(poset, job.log_error, job.delta):
        relaxation = Relaxation.search(parts, 0, job)
    wanted = annealing_pairs(job.log_error, job.delta)
    path = relaxation.path(lattice, wanted)
    end = runs.End.of(len(poset), relaxation.kept, lattice, wanted)

    def pilot() -> Record:
        sweeps, points = end.trial(job.rng)
        guess = Schedule.first_guess(lattice.top, max(map(len, parts)), graphs.height(poset))
        schedule, difficulty = _pilot(path, guess, [points] * end.draws_per_batch, job.rng)
        return sweeps, difficulty, *astuple(schedule)

    sweeps, difficulty, *fields = job.run.keep("pilot", pilot)
    return relaxation, path, replace(end, sweeps=sweeps), Schedule(*fields), difficulty


def _inner_end(parts: Sequence[graphs.Adjacency], lattice: Lattice, job: Job) -> runs.End:
    poset = graphs.side_by_side(parts)
    end = runs.End.of(
        len(poset), graphs.edge_array(poset), lattice, annealing_pairs(job.log_error, job.delta)
    )
    (sweeps,) = job.run.keep("coalescence", lambda: end.trial(job.rng)[:1])
    return replace(end, sweeps=sweeps)


def _pilot(
    path: Constraints, schedule: Schedule, starts: list, rng: np.random.Generator
) -> tuple[Schedule, float]:
    """A tuned schedule, and its difficulty: noise times sweeps, which is nearly constant."""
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


def _plan(
    schedule: Schedule, shortfall: float, log_error: float, difficulty: float, past: int, lanes: int
) -> Record:
    """The number of batches, the stake and the schedule that should gain `shortfall` soonest."""
    growth = np.array([growth_per_pair(_CAUTION * noise, log_error) for noise in _NOISES])
    batches = np.ceil(shortfall / (lanes * growth))
    best = np.argmin(batches * (np.maximum(difficulty / _NOISES, WINDOWS) + past))
    schedule = schedule.lasting(difficulty / _NOISES[best])
    return (
        int(batches[best]),
        best_stake(difficulty / schedule.sweeps, log_error),
        *astuple(schedule),
    )
