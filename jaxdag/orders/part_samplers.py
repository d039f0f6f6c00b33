"""Uniform linear extensions of a poset that does not decompose."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from jaxdag._core.errors import TooLargeError
from jaxdag._graphs import graphs
from jaxdag._runtime.progress import Meter
from jaxdag.orders.chain_costs import coupling_seconds, relaxation_sweeps
from jaxdag.orders.exact.core import candidate_cores
from jaxdag.orders.exact.ideals import IdealPlan, best_plan
from jaxdag.orders.exact.kept import Component, bytes_per_ideal, rounding_errors
from jaxdag.orders.exact.traceback import TraceBack
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.perfect import PerfectSampler

Draw = Callable[[int, np.random.Generator], NDArray]
"""Gives that many orders, as `[samples, places]`."""

_TRACE_BACK_COMPILE_SECONDS = 0.3  # over those of coupling


def prepare(
    part: graphs.Adjacency, samples: int, method: str, max_memory: float, meter: Meter
) -> tuple[Draw, float]:
    """A sampler, and its total variation from uniform."""

    def seconds(plan: IdealPlan) -> float:
        return plan.seconds if plan.ideals * bytes_per_ideal(plan) <= max_memory else math.inf

    if method != "coupling":
        budget = coupling_seconds(part, samples) - _TRACE_BACK_COMPILE_SECONDS
        budget = math.inf if method == "trace-back" else budget
        try:
            if plan := best_plan(candidate_cores(part), budget, max_memory, seconds):
                return _tracing_back(plan, max_memory, meter), sum(rounding_errors(len(part)))
        except TooLargeError:  # the forecast was low
            pass
        if method == "trace-back":
            raise TooLargeError(
                f"the tables for a part with {len(part)} elements do not fit in the memory limit: "
                "use method 'auto', or raise the limit (max_memory, --max-memory)"
            )
    return _coupling(part, samples, meter), 0.0


def _tracing_back(plan: IdealPlan, max_memory: float, meter: Meter) -> Draw:
    room = max_memory / bytes_per_ideal(plan)
    component = Component.counted(range(plan.core.whole_size), plan, room, meter)
    sampler = TraceBack([component])
    twins = [[component.elements[plan.core.kept[v]] for v in same] for same in plan.core.twins]

    def batches(rng: np.random.Generator) -> Iterator[NDArray]:
        while True:
            points = sampler.points(rng)
            for same in twins:
                points[same] = rng.permuted(points[same], axis=0)
            meter.advance(0)
            # Rounding can tie related elements; their numbers then keep them in order.
            yield points.T.argsort(axis=1, kind="stable")

    return lambda samples, rng: _first(samples, batches(rng))


def _coupling(part: graphs.Adjacency, samples: int, meter: Meter) -> Draw:
    lattice = Lattice.for_accuracy([len(part)], 2.0)  # about 3% of the points have a tie
    sampler = PerfectSampler(len(part), graphs.edge_array(part), lattice, wanted=samples)
    sweeps = math.ceil(lattice.bits * relaxation_sweeps(graphs.height(part)) / 2)

    def batches(rng: np.random.Generator) -> Iterator[NDArray]:
        # Each extension has equally many points without a tie; breaking ties would not be uniform.
        for points in sampler.batches(rng, meter, sweeps):
            has_no_tie = np.diff(np.sort(points, axis=0), axis=0).all(axis=0)
            yield points.T[has_no_tie].argsort(axis=1)

    return lambda samples, rng: _first(samples, batches(rng))


def _first(samples: int, batches: Iterator[NDArray]) -> NDArray:
    taken = []
    while samples > 0:
        taken.append(next(batches)[:samples])
        samples -= len(taken[-1])
    return np.vstack(taken)
