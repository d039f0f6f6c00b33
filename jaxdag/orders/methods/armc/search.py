"""Searches for the blocks of a partition relaxation. The choice affects time, never the answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxdag._errors import TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._runtime import progress
from jaxdag._runtime.records import Record
from jaxdag.orders.exact.kept import Component
from jaxdag.orders.exact.numbers import MOST_FOR_PLAIN
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Job
from jaxdag.orders.methods.anneal import estimator as annealing
from jaxdag.orders.methods.armc.tables import count_pieces, plan_pieces
from jaxdag.orders.relaxations import partition
from jaxdag.orders.relaxations.positions import typical_points

_MOST_SAMPLES = 1e11
_MOST_SETBACKS = 6
_FIRST_BLOCK_SIZE = 20
_NEAR_SECONDS, _FAR_SECONDS = 0.3, 30
_SECONDS_PER_STEP = 3.5e-8


@dataclass(frozen=True)
class _Relaxation:
    components: list[Component]
    log_samples: float
    """A forecast of how many samples the stopping rule will take."""

    @property
    def seconds(self) -> float:
        steps = sum(len(component.elements) for component in self.components)
        return math.exp(min(self.log_samples, 700)) * steps * _SECONDS_PER_STEP


def counted_components(parts: Sequence[Dag], successes: int, job: Job) -> list[Component]:
    """The connected pieces of the blocks, with their tables. A resumed run skips the search."""
    poset, found = Dag.side_by_side(parts), []

    def search() -> Record:
        with progress.aside():
            found.extend(_choose_relaxation(parts, successes, job).components)
        return tuple(np.sort(component.elements) for component in found)

    blocks = [block.tolist() for block in job.decide("blocks", search)]
    if found:
        return found
    pieces = plan_pieces(poset, blocks, job.max_memory)
    if pieces is None:
        raise too_large("cannot fit the tables of its checkpoint")
    return count_pieces(pieces, job.max_memory)


def _choose_relaxation(parts: Sequence[Dag], successes: int, job: Job) -> _Relaxation:
    """Enlarges the blocks until counting them would take longer than it saves in sampling."""
    poset = Dag.side_by_side(parts)
    # A rough count forecasts each relaxation's success rate, however small. It decides only time.
    side_job = Job(1.0, 0.25, job.max_memory, job.rng)
    *_, rough = side_job.follow(annealing.estimates(parts, side_job))
    log_volume = rough.log_value - Factor.of_factorials(map(len, parts)).log_value
    weights = partition.relation_weights(poset, typical_points(poset, job.rng))

    def counted(block_size: int, restarts: int, max_seconds: float) -> _Relaxation | None:
        blocks = partition.blocks(weights, block_size, restarts, job.rng)
        pieces = plan_pieces(poset, blocks, job.max_memory)
        if pieces is None or sum(plan.seconds for _, plan in pieces if plan) > max_seconds:
            return None
        try:
            components = count_pieces(pieces, job.max_memory)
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
        raise too_large(
            f"finds no close relaxation within the memory limit of {job.max_memory / 1e9:.3g} "
            "GB (max_memory, --max-memory)"
        )
    return best


def too_large(reason: str) -> TooLargeError:
    return TooLargeError(f"ARMC {reason}: use method 'auto'")
