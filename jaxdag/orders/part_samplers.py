"""Uniform linear extensions of a poset that does not decompose."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs import graphs
from jaxdag._runtime import placement, progress
from jaxdag.orders.chain_costs import coupling_cost, coupling_seconds, relaxation_sweeps
from jaxdag.orders.exact import walk
from jaxdag.orders.exact.core import candidate_cores
from jaxdag.orders.exact.ideals import IdealPlan, best_plan
from jaxdag.orders.exact.kept import bytes_per_ideal


class PartSampler(NamedTuple):
    draw: Callable[[int, np.random.Generator], NDArray]
    """Gives that many orders, as `[samples, places]`."""
    total_variation: float = 0.0
    items: float = 0.0
    """How much `draw` moves the progress bar for each sample."""
    work: float = 0.0
    """A forecast of the work that all samples report."""


def prepare(
    part: graphs.Adjacency,
    samples: int,
    method: str,
    max_memory: float,
    tolerance: float,
) -> PartSampler:
    """Under "auto", the sampler's total variation from uniform is at most `tolerance`."""

    def seconds(plan: IdealPlan) -> float:
        if method == "auto" and walk.total_variation(plan) > tolerance:
            return math.inf
        return plan.seconds if plan.ideals * bytes_per_ideal(plan) <= max_memory else math.inf

    if method != "coupling":
        budget = math.inf if method == "trace-back" else coupling_seconds(part, samples)
        try:
            if plan := best_plan(candidate_cores(part), budget, max_memory, seconds):
                sampler = walk.Walk(plan, max_memory / bytes_per_ideal(plan))
                return PartSampler(sampler.draw, walk.total_variation(plan))
        except TooLargeError:  # the forecast was low
            pass
        if method == "trace-back":
            raise TooLargeError(
                f"the tables for a part with {len(part)} elements do not fit in the memory limit: "
                "use method 'auto', or raise the limit (max_memory, --max-memory)"
            )
    return _coupling(part, samples)


def _coupling(part: graphs.Adjacency, samples: int) -> PartSampler:
    from jaxdag.orders.polytope.lattice import Lattice
    from jaxdag.orders.polytope.perfect import PerfectSampler  # imports JAX, which takes a while

    lattice = Lattice.for_accuracy([len(part)], 2.0)  # about 3% of the points have a tie
    with placement.placed(device := placement.choose(coupling_cost(part, samples))):
        sampler = PerfectSampler(len(part), graphs.edge_array(part), lattice, wanted=samples)
    sweeps = math.ceil(lattice.bits * relaxation_sweeps(graphs.height(part)) / 2)

    def batches(rng: np.random.Generator) -> Iterator[NDArray]:
        # Each extension has equally many points without a tie; breaking ties would not be uniform.
        for points in sampler.batches(rng, sweeps):
            has_no_tie = np.diff(np.sort(points, axis=0), axis=0).all(axis=0)
            yield points.T[has_no_tie].argsort(axis=1)

    updates = 2 * sweeps * len(part)  # of one sample, which is a pair of chains

    def draw(samples: int, rng: np.random.Generator) -> NDArray:
        taken, drawn = [], batches(rng)
        with placement.placed(device):
            while samples > 0:
                taken.append(next(drawn)[:samples])
                samples -= len(taken[-1])
                progress.tick(updates * len(taken[-1]))
        return np.vstack(taken)

    return PartSampler(draw, 0.0, updates, updates * max(samples, sampler.batch_size))
