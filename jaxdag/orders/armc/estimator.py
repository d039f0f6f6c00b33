"""Counts a partition relaxation exactly, and samples it to see how often it obeys the poset."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxdag._errors import TooLargeError
from jaxdag._graphs import graphs
from jaxdag._numerics.stopping import (
    log_success_rate,
    poisson_interval,
    successes_needed,
    trials_until,
)
from jaxdag._results import Work
from jaxdag._runtime import progress
from jaxdag._runtime.records import Record
from jaxdag._runtime.run import Run
from jaxdag.orders.anneal import estimator as annealing
from jaxdag.orders.armc.tables import count_pieces, plan_pieces
from jaxdag.orders.armc.trials import Trials, dropped_covers
from jaxdag.orders.exact.kept import Component, rounding_errors
from jaxdag.orders.exact.numbers import MOST_FOR_PLAIN
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Job
from jaxdag.orders.relaxations import partition
from jaxdag.orders.relaxations.positions import typical_points

_MOST_ELEMENTS = 1024
_MOST_SAMPLES = 1e11
_MOST_SETBACKS = 6
_FIRST_BLOCK_SIZE = 20
_NEAR_SECONDS, _FAR_SECONDS = 0.3, 30
_SECONDS_PER_STEP = 3.5e-8
_ROUNDING_SHARE = 0.01  # of the error
_DELTA_SHARE = 0.7  # the rule is so tight that a count of misses could not confirm all of delta
_PARTIAL_SHARE = 1 - _DELTA_SHARE  # for the intervals of a run that is stopped
_TASKS = 64


@dataclass(frozen=True)
class _Relaxation:
    components: list[Component]
    log_samples: float
    """A forecast of how many samples the stopping rule will take."""

    @property
    def seconds(self) -> float:
        steps = sum(len(component.elements) for component in self.components)
        return math.exp(min(self.log_samples, 700)) * steps * _SECONDS_PER_STEP


def estimate(parts: Sequence[graphs.Adjacency], job: Job) -> Factor:
    poset = graphs.side_by_side(parts)
    if len(poset) > _MOST_ELEMENTS:
        raise _too_large(f"takes at most {_MOST_ELEMENTS} elements")
    allowed = (1 - _ROUNDING_SHARE) * job.log_error
    successes = successes_needed(allowed, _DELTA_SHARE * job.delta)
    components = _components(parts, successes, job.branch())
    known = Factor.product(
        [*(own.volume for own in components), Factor.of_factorials(map(len, parts))]
    )

    dropped = dropped_covers(components, graphs.edge_array(poset))
    if not len(dropped):
        return known

    def so_far() -> Factor:
        # When the job is stopped may depend on the trials, so every prefix gets a share of delta.
        if not (finished := job.run.finished("trials")):
            return Factor.between(-math.inf, known.log_upper)
        hits, trials = map(sum, zip(*finished, strict=True))
        bounds = np.divide(
            poisson_interval(hits, _PARTIAL_SHARE * job.delta / _TASKS), job.rng.gamma(trials)
        )
        relative, absolute = rounding_errors(len(poset))
        lower = math.log(low) - relative if (low := bounds[0] - absolute) > 0 else -math.inf
        upper = min(math.log(bounds[1] + absolute) + relative, 0)
        return Factor.product([known, Factor.between(lower, upper)])

    job.offer(so_far)
    trials = _trials(Trials(components, dropped), successes, job)
    log_rate = log_success_rate(successes, trials, job.rng)
    relative, absolute = rounding_errors(len(poset))
    rounding = relative + absolute * math.exp(allowed - log_rate) + known.radius
    if rounding > job.log_error - allowed:
        raise _too_large("cannot bound its rounding at so small an epsilon")
    value = known.log_value + log_rate
    work = Work(states=known.work.states, samples=trials)
    return Factor(value, value - job.log_error, value + job.log_error, work)


def _components(parts: Sequence[graphs.Adjacency], successes: int, job: Job) -> list[Component]:
    """A resumed run skips the search, and only counts the blocks that it found."""
    poset, found = graphs.side_by_side(parts), []

    def search() -> Record:
        with progress.aside():
            found.extend(_choose_relaxation(parts, successes, job).components)
        return tuple(np.sort(component.elements) for component in found)

    blocks = [block.tolist() for block in job.run.keep("blocks", search)]
    if found:
        return found
    pieces = plan_pieces(graphs.descendants(poset), blocks, job.options.memory)
    if pieces is None:
        raise _too_large("cannot fit the tables of its checkpoint")
    return count_pieces(pieces, job.options.memory)


def _choose_relaxation(parts: Sequence[graphs.Adjacency], successes: int, job: Job) -> _Relaxation:
    """Enlarges the blocks until counting them would take longer than it saves in sampling."""
    poset = graphs.side_by_side(parts)
    # A rough count forecasts each relaxation's success rate, however small. It decides only time.
    rough = annealing.estimate(parts, Job(1.0, 0.25, job.rng, job.options, Run.alone()))
    log_volume = rough.log_value - Factor.of_factorials(map(len, parts)).log_value
    weights = partition.relation_weights(poset, typical_points(poset, job.rng))
    above = graphs.descendants(poset)

    def counted(block_size: int, restarts: int, max_seconds: float) -> _Relaxation | None:
        blocks = partition.blocks(weights, block_size, restarts, job.rng)
        pieces = plan_pieces(above, blocks, job.options.memory)
        if pieces is None or sum(plan.seconds for _, plan in pieces if plan) > max_seconds:
            return None
        try:
            components = count_pieces(pieces, job.options.memory)
        except TooLargeError:  # the forecast was low
            return None
        volume = Factor.product(component.volume for component in components)
        return _Relaxation(components, math.log(successes) + volume.log_value - log_volume)

    # Local optima differ by about a nat, so the search goes on while sampling would take longer.
    best, block_size, spent, setbacks = None, float(_FIRST_BLOCK_SIZE), 0.0, 0
    largest = min(len(poset), MOST_FOR_PLAIN)
    while setbacks < _MOST_SETBACKS:
        to_beat = best.seconds if best else math.inf
        if to_beat < max(spent, _NEAR_SECONDS):
            break
        restarts, growth = (1, 1.25) if to_beat > _FAR_SECONDS else (4, 1.1)
        found = counted(min(round(block_size), largest), restarts, to_beat / 3)
        spent += restarts * partition.search_seconds(len(poset))
        if found:
            spent += sum(own.plan.seconds for own in found.components if own.plan)
            best = found if found.seconds < to_beat else best
        setbacks += found is None or block_size >= largest
        block_size = min(block_size * growth, largest) if found else max(block_size / growth, 2)
        del found  # its tables

    if best is None or best.log_samples > math.log(_MOST_SAMPLES):
        raise _too_large(
            f"finds no close relaxation within the memory limit of {job.options.memory / 1e9:.3g} "
            "GB (max_memory, --max-memory)"
        )
    return best


def _trials(sampler: Trials, successes: int, job: Job) -> int:
    """The trials of several streams add up to those of one stream that waits for all successes."""

    def wait_for(share: int, rng: np.random.Generator) -> tuple[int, int]:
        batches = sampler.batches(rng)

        def draw(missing: int) -> np.ndarray:
            outcomes = next(batches)
            progress.advance()
            progress.tick(min(int(outcomes.sum()), missing))
            return outcomes

        return share, trials_until(share, draw)

    progress.expect_items(successes)
    shares = [len(share) for share in np.array_split(range(successes), min(_TASKS, successes))]
    return sum(n for _, n in job.run.spread("trials", wait_for, shares, job.rng))


def _too_large(reason: str) -> TooLargeError:
    return TooLargeError(f"ARMC {reason}: use method 'auto'")
