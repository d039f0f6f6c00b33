"""The count is 1 over the product of the comparisons' shares, each estimated from samples."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs import graphs
from jaxdag._numerics.stopping import RateProduct, trials_until
from jaxdag._results import Work
from jaxdag._runtime import progress
from jaxdag._runtime.records import Record
from jaxdag.orders.decomposition import decompose
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Job
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.telescope.samplers import Source
from jaxdag.orders.telescope.sorting import (
    Comparison,
    from_arrays,
    is_chain,
    partition_step,
    to_arrays,
)

_MOST_ELEMENTS = 1024  # of a part; all its intermediate posets are kept
_PILOT_SAMPLES = 192
_SWAP_SHARE = 1 / 32  # of delta, spread over more samples than any run can draw
_MOST_SAMPLES = 2.0**50


def estimate(parts: Sequence[graphs.Adjacency], job: Job) -> Factor:
    if max(map(len, parts)) > _MOST_ELEMENTS:
        raise TooLargeError(
            f"a telescope takes at most {_MOST_ELEMENTS} elements: use method 'auto'"
        )
    log_distance = math.log(job.delta) + math.log(_SWAP_SHARE / _MOST_SAMPLES)
    source = Source(job.options.sampler, Lattice(16), log_distance)
    factorials, *fields = job.run.keep("comparisons", partial(_sort, parts, source, job.branch()))
    known, comparisons = Factor.of_factorials(dict(factorials.tolist())), from_arrays(*fields)

    sizes = [len(comparison.successors) for comparison in comparisons]
    source = replace(source, lattice=Lattice.fine(sizes, job.log_error))
    bias = source.lattice.log_bias(sizes)
    product = RateProduct(job.delta * (1 - _SWAP_SHARE * (job.options.sampler == "swap")))
    failure_rates, samples = sum(1 - comparison.guess for comparison in comparisons), 0

    def so_far() -> Factor:
        lower, upper = product.interval()
        return Factor.product([known, Factor.between(lower - bias, upper + bias)])

    job.offer(so_far)
    while plan := product.next_round(failure_rates, job.log_error - bias - known.radius):
        name = f"round from {samples}"
        successes, order = job.run.keep(f"plan of {name}", partial(tuple, plan))
        progress.expect_items(sum(size**2 for size in sizes))
        task = partial(_trials, source, successes)
        trials = [n for (n,) in job.run.spread(name, task, comparisons, job.rng)]
        product.add(trials, successes, order)
        failure_rates, samples = sum(1 - successes / n for n in trials), samples + sum(trials)

    work = Work(updates=progress.done(), samples=samples)
    return replace(so_far(), log_value=known.log_value + product.estimate(), work=work)


def _sort(parts: Sequence[graphs.Adjacency], source: Source, job: Job) -> Record:
    """The factorials that decomposition splits off between the comparisons, and then those."""

    def draw(successors: graphs.Adjacency) -> NDArray:
        return next(source.positions(successors, job.rng, _PILOT_SAMPLES))

    comparisons: list[Comparison] = []
    factorials: Counter[int] = Counter()
    pending = list(parts)
    while pending:
        more, poset = partition_step(pending.pop(), job.options.pivot, draw, job.rng)
        comparisons += more
        if job.options.method == "telescope":
            pieces = decompose(poset)
            factorials.update(pieces.factorials)
            pending += pieces.parts.elements()
        elif not is_chain(poset):
            pending.append(poset)
    return np.array(list(factorials.items()), int).reshape(-1, 2), *to_arrays(comparisons)


def _trials(
    source: Source, successes: int, comparison: Comparison, rng: np.random.Generator
) -> tuple[int]:
    pair = comparison.lower, comparison.upper
    wanted = math.ceil(1.1 * successes / comparison.guess)
    outcomes = source.comparisons(comparison.successors, pair, rng, wanted)
    trials = trials_until(successes, lambda _: next(outcomes))
    progress.tick(len(comparison.successors) ** 2)
    return (trials,)
