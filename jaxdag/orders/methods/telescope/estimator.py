"""The count is 1 over the product of the comparisons' shares, each estimated from samples."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.stopping import RateProduct, trials_until
from jaxdag._results import Work
from jaxdag._runtime import progress
from jaxdag._runtime.records import Record
from jaxdag.orders.decomposition import Decomposition
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Estimates, Job
from jaxdag.orders.methods.telescope import Telescope
from jaxdag.orders.methods.telescope.samplers import Source
from jaxdag.orders.methods.telescope.sorting import (
    Comparison,
    from_arrays,
    is_chain,
    partition_step,
    to_arrays,
)
from jaxdag.orders.polytope.lattice import Lattice

_MOST_ELEMENTS = 1024  # of a part; all its intermediate posets are kept
_PILOT_SAMPLES = 192
_SWAP_SHARE = 1 / 32  # of delta, spread over more samples than any run can draw
_MOST_SAMPLES = 2.0**50


def estimates(method: Telescope, parts: Sequence[Dag], job: Job) -> Estimates:
    """Each comparison keeps a share p of the extensions until one is left, so the count is 1 / ∏ p.

    Each round samples every p afresh, and `RateProduct` makes a confidence sequence of them.
    """
    if max(map(len, parts)) > _MOST_ELEMENTS:
        raise TooLargeError(
            f"a telescope takes at most {_MOST_ELEMENTS} elements: use method 'auto'"
        )
    log_distance = math.log(job.delta) + math.log(_SWAP_SHARE / _MOST_SAMPLES)
    source = Source(method.sampler, Lattice(16), log_distance)
    factorials, *fields = job.decide(
        "comparisons", partial(_sort, method, parts, source, job.branch())
    )
    known, comparisons = Factor.of_factorials(dict(factorials.tolist())), from_arrays(*fields)

    sizes = [len(comparison.dag) for comparison in comparisons]
    source = replace(source, lattice=Lattice.fine(sizes, job.log_error))
    bias = source.lattice.log_bias(sizes)
    product = RateProduct(job.delta * (1 - _SWAP_SHARE * (method.sampler == "swap")))
    failure_rates, samples = sum(1 - comparison.guess for comparison in comparisons), 0

    while plan := product.next_round(failure_rates, job.log_error - bias - known.radius):
        trials, successes, order = _round(f"round from {samples}", plan, source, comparisons, job)
        product.add(trials, successes, order)
        failure_rates, samples = sum(1 - successes / n for n in trials), samples + sum(trials)
        lower, upper = product.interval()
        rates = Factor(product.estimate(), lower - bias, upper + bias, Work(samples=samples))
        yield Factor.product([known, rates])


def _round(
    name: str, plan: tuple[int, int], source: Source, comparisons: list[Comparison], job: Job
) -> tuple[list[int], int, int]:
    """Returns the trials that each comparison takes for the planned successes, and the plan."""
    successes, order = job.decide(f"plan of {name}", lambda: plan)
    progress.expect_items(sum(len(comparison.dag) ** 2 for comparison in comparisons))
    found = job.draw_all(name, partial(_trials, source, successes), comparisons)
    return [trials for (trials,) in found], successes, order


def _sort(method: Telescope, parts: Sequence[Dag], source: Source, job: Job) -> Record:
    """Returns the factorials that decomposition splits off on the way, and the comparisons."""

    def draw(dag: Dag) -> NDArray:
        return next(source.positions(dag, job.rng, _PILOT_SAMPLES))

    comparisons: list[Comparison] = []
    factorials: Counter[int] = Counter()
    pending = list(parts)
    while pending:
        more, poset = partition_step(pending.pop(), method.pivot, draw, job.rng)
        comparisons += more
        if method.decomposed:
            pieces = Decomposition(poset)
            factorials.update(pieces.factorials)
            pending += [part for part, copies in pieces.parts.items() for _ in copies]
        elif not is_chain(poset):
            pending.append(poset)
    return np.array(list(factorials.items()), int).reshape(-1, 2), *to_arrays(comparisons)


def _trials(
    source: Source, successes: int, comparison: Comparison, rng: np.random.Generator
) -> tuple[int]:
    pair = comparison.lower, comparison.upper
    wanted = math.ceil(1.1 * successes / comparison.guess)
    outcomes = source.comparisons(comparison.dag, pair, rng, wanted)
    trials = trials_until(successes, lambda _: next(outcomes))
    progress.tick(len(comparison.dag) ** 2)
    return (trials,)
