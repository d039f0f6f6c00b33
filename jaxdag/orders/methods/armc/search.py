"""Searches for the blocks of a partition relaxation. The choice affects time, never the answer."""

import math
from collections.abc import Sequence

import numpy as np

from jaxdag._errors import TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._runtime import progress
from jaxdag._runtime.records import Record
from jaxdag.orders.exact.numbers import MOST_FOR_PLAIN
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Job
from jaxdag.orders.methods.anneal import Anneal
from jaxdag.orders.methods.armc.trials import Trials, trial_seconds
from jaxdag.orders.relaxations import partition, pieces, positions
from jaxdag.orders.relaxations.pieces import Pieces

_MOST_SAMPLES = 1e11
_MOST_SETBACKS = 6
_MEMORY_SHARE = 0.8  # the thresholds take more room than the count reckons with
_SHORT_SECONDS = 0.1  # no search repays a shorter time of sampling
_SECONDS_PER_ELEMENT = 2e-4  # of a plan, and again of a count, however few the ideals
_LEAST_GAIN = 0.1  # nats
_FEWEST_HITS, _ENOUGH_HITS = 3, 20


def chosen_trials(parts: Sequence[Dag], successes: int, job: Job) -> tuple[Trials, float]:
    """Returns the trials, and a guess at their rate of success, or 0 if there is none.

    A resumed run skips the search.
    """
    poset, found = Dag.side_by_side(parts), list[tuple[Trials, float]]()

    def search() -> Record:
        with progress.aside():
            found.append(_search(parts, successes, job))
        return tuple(np.sort(piece.elements) for piece in found[0][0].pieces)

    blocks = [block.tolist() for block in job.decide("blocks", search)]
    (rate,) = job.decide("rate", lambda: (found[0][1] if found else 0.0,))
    if found:
        return found[0]
    planned = Pieces.planned(poset, blocks, job.max_memory)
    if planned is None:
        raise too_large("cannot fit the tables of its checkpoint")
    return Trials(planned), rate


def _search(parts: Sequence[Dag], successes: int, job: Job) -> tuple[Trials, float]:
    """Enlarges the blocks until sampling would take no longer than the search has taken."""
    poset, memory = Dag.side_by_side(parts), _MEMORY_SHARE * job.max_memory
    densities, largest = positions.densities(poset), min(len(poset), MOST_FOR_PLAIN)
    best, size = _Best(successes, job.rng), float(pieces.FIRST_BLOCK_SIZE)
    allowed, setbacks = math.inf, 0.0
    while setbacks < _MOST_SETBACKS and not best.suffices:
        block_size = min(max(round(size), 1), largest)
        planned = Pieces.found(poset, densities, block_size, memory, job.rng)
        best.spent += partition.search_seconds(len(poset), block_size)
        best.spent += _SECONDS_PER_ELEMENT * len(poset)
        if planned and planned.seconds < 2.5 * allowed and best.offer(planned):
            # Sampling gets faster by about the factor by which the tables grow.
            balanced = math.sqrt(best.seconds * max(planned.seconds, best.spent / 4))
            allowed = min(balanced, best.seconds / 3, 2 * best.spent)
            size = max(block_size * planned.growth_for(allowed), block_size + 1)
            # Blocks that cannot grow get a few more tries, since local optima differ by a nat.
            setbacks += block_size == largest or planned.share_of_memory > 0.5
        else:
            size = min(block_size * (planned.growth_for(allowed) if planned else 0.8), size - 1)
            setbacks += 0.75 * (best.planned is not None or block_size == 1)

    if best.planned:
        rate = best.rate or math.exp(min(_rough_log_volume(parts, job) - best.log_volume, 0))
        if successes < rate * _MOST_SAMPLES:
            return best.trials or Trials(best.planned), rate
    raise too_large(
        f"finds no close relaxation within the memory limit of {job.max_memory / 1e9:.3g} "
        "GB (max_memory, --max-memory)"
    )


class _Best:
    """The relaxation of least volume so far, with pilot trials that are thrown away."""

    def __init__(self, successes: int, rng: np.random.Generator) -> None:
        self.planned: Pieces | None = None
        self.trials: Trials | None = None
        """None if its tables had to make room for others."""
        self.spent = 0.0
        """The seconds of the search so far, by forecast, since a seed must give one answer."""
        self.log_volume, self._successes, self._rng = math.inf, successes, rng
        # The pilots of all relaxations estimate one volume, the poset's, by hits / exposure.
        self._hits, self._log_exposure = 0, -math.inf

    @property
    def rate(self) -> float:
        """Its rate of success, or 0 as long as there have been too few successes to tell."""
        if self._hits < _FEWEST_HITS:
            return 0
        return min(self._hits * math.exp(-self._log_exposure - self.log_volume), 1)

    @property
    def seconds(self) -> float:
        """Forecasts the time to sample it."""
        if not (self.planned and self.rate):
            return math.inf
        return self._successes / self.rate * trial_seconds(self.planned.poset)

    @property
    def suffices(self) -> bool:
        is_exact = self.trials is not None and not len(self.trials.dropped)
        return is_exact or self.seconds < max(self.spent, _SHORT_SECONDS)

    def offer(self, planned: Pieces) -> bool:
        """Counts another relaxation if that should pay. Returns False if it does not fit."""
        if planned.share_of_memory > 1:
            return False
        seconds = planned.seconds + _SECONDS_PER_ELEMENT * len(planned.poset)
        if self.planned:
            gain = self.planned.rough_log_volume - planned.rough_log_volume
            if gain < _LEAST_GAIN or -math.expm1(-gain) * self.seconds < seconds:
                return True
            if self.planned.share_of_memory + planned.share_of_memory > 1:
                self.trials = None
        self.spent += seconds
        try:
            trials = Trials(planned)
        except TooLargeError:  # the forecast was low
            return False
        if trials.volume.log_value < self.log_volume:
            self.planned, self.trials, self.log_volume = planned, trials, trials.volume.log_value
            self._run_pilot(trials, self.spent / 10 / trial_seconds(planned.poset))
        return True

    def _run_pilot(self, trials: Trials, wanted: float) -> None:
        while wanted > 0 and self._hits < _ENOUGH_HITS:
            outcomes = trials.outcomes(wanted, self._rng)
            wanted, self._hits = wanted - len(outcomes), self._hits + int(outcomes.sum())
            log_exposure = math.log(len(outcomes)) - self.log_volume
            self._log_exposure = np.logaddexp(self._log_exposure, log_exposure)


def _rough_log_volume(parts: Sequence[Dag], job: Job) -> float:
    """Estimates the poset's volume by annealing, where successes are too rare for a pilot."""
    side_job = Job(1.0, 0.25, job.max_memory, job.rng)
    *_, rough = side_job.follow(Anneal().estimates(list(parts), side_job))
    return rough.log_value - Factor.of_factorials(map(len, parts)).log_value


def too_large(reason: str) -> TooLargeError:
    return TooLargeError(f"ARMC {reason}: use method 'auto'")
