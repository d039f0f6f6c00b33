"""`count`: decomposes a poset, picks a method for each part, and multiplies the results."""

import importlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from jaxdag._errors import TooLargeError, with_partial
from jaxdag._graphs import graphs
from jaxdag._results import Count
from jaxdag._runtime import placement
from jaxdag._runtime.deadline import time_limited
from jaxdag._runtime.progress import watched
from jaxdag._runtime.run import CheckpointPath, Run
from jaxdag._runtime.seeds import Key
from jaxdag.orders.bounds import narrowest, rough_bounds
from jaxdag.orders.chain_costs import annealing_seconds, estimate_cost
from jaxdag.orders.decomposition import Decomposition, Part, decompose, factorial_product
from jaxdag.orders.exact.core import candidate_cores
from jaxdag.orders.exact.ideals import IdealPlan, best_plan, too_large
from jaxdag.orders.exact.tree import TreePlan
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Job
from jaxdag.orders.options import Method, Options, Pivot, Sampler
from jaxdag.orders.poset import Poset, PosetLike, as_poset

_CHEAP_SECONDS = 0.6
_CHEAP_LOG_COUNT = 2e5  # longer integers are slow to print
_MOST_TO_ESTIMATE = 50_000

ExactPlan = TreePlan | IdealPlan


def count(
    poset: PosetLike,
    *,
    method: Method = Options.method,
    epsilon: float = Options.epsilon,
    delta: float = Options.delta,
    key: Key = None,
    integer: bool = False,
    max_memory: float | None = None,
    time_limit: float | None = None,
    sampler: Sampler = Options.sampler,
    pivot: Pivot = Options.pivot,
    progress: bool | None = None,
    checkpoint: CheckpointPath = None,
) -> Count:
    """The number of linear extensions of a poset, or of topological orders of a DAG.

    An estimate lies within a factor 1 + epsilon of the truth with probability at least 1 - delta.

    >>> count([("a", "c"), ("c", "d"), ("b", "d"), ("c", "e"), ("d", "f"), ("e", "f")]).count
    7

    Args:
        poset: A `Poset`, a networkx graph, a dict of successors, a list of pairs or a 0/1 matrix.
        method: "auto" takes for each part the faster of "exact" and "anneal". The others are
            "tpa", "tpa-basic", "armc", "telescope" and "telescope-basic"; see docs/methods.md.
        key: An int or a JAX key. By default a fresh seed is drawn, and reported in the result.
        integer: Compute the exact int even if that is not cheap. Implies exact counting.
        max_memory: Bytes for tables: by default 4e9 for an exact count, and 1e9 for "armc".
        time_limit: Seconds after which to stop.
        sampler: For the telescopes: "sweep", "gibbs", "bounding" or "swap".
        pivot: For the telescopes' quicksort: "random" or "median".
        progress: Whether a long run shows a bar on stderr; by default, on a terminal only.
        checkpoint: A file in which an estimate keeps its progress. The same call resumes from it,
            and gives the answer of an unbroken run.

    Raises:
        InputError: For a bad argument, or its subclass `CycleError` for contradicting relations.
        TooLargeError: If the poset is past what the method can do.
        TimeLimitError: If the guarantee was not reached within `time_limit`. Its `partial` is a
            `Count` with the interval reached so far, as is that of `Interrupted` after Ctrl-C.
    """
    options = Options(
        method,
        epsilon,
        delta,
        integer,
        max_memory,
        time_limit,
        sampler,
        pivot,
        progress,
        checkpoint,
    )
    return count_with(options, as_poset(poset), key)


def count_with(options: Options, poset: Poset, key: Key) -> Count:
    run = Run(("orders.count", poset._successors, options.identity), key, options.checkpoint)
    counting = _Counting(options, poset, run)
    with time_limited(options.time_limit), with_partial(counting.so_far), run:
        return counting.result()


class _Counting:
    def __init__(self, options: Options, poset: Poset, run: Run) -> None:
        self._options, self._run = options, run
        self._whole = decompose(poset._successors)
        self._exact: dict[Part, _Counted] = {}
        self._estimator = "anneal" if options.method == "auto" else options.method
        self._offers: list[Callable[[], Factor]] = []

    def result(self) -> Count:
        options, seed = self._options, self._run.seed
        for part, plan in _exact_plans(self._whole, options):
            try:
                with watched("counting", options.progress):
                    self._exact[part] = _Counted(plan, plan.log_count())
            except TooLargeError:  # the forecast was low
                if options.must_be_exact:
                    raise
        known, rest = self._known_and_rest()
        if not rest:
            return self._integer(known) or known.as_count("exact", seed)
        log_error = math.log1p(options.epsilon) - 2 * known.radius
        with watched(self._estimator, options.progress):
            rng = np.random.default_rng(seed)
            job = Job(log_error, options.delta, rng, options, self._run, self._offers.append)
            total = Factor.product([known, _estimate(self._estimator, rest, job)])
        return total.as_count(self._estimator, seed, float(options.epsilon), float(options.delta))

    def so_far(self) -> Count:
        known, rest = self._known_and_rest()
        bounds = Factor.product(map(rough_bounds, rest))
        if self._offers:
            bounds = narrowest(bounds, self._offers[-1]())
        total = Factor.product([known, bounds])
        epsilon = math.expm1(total.radius) if total.radius < 700 else math.inf
        count = total.as_count(self._estimator, self._run.seed, epsilon, float(self._options.delta))
        return replace(count, wider_than_asked=True)

    def _known_and_rest(self) -> tuple[Factor, list[Part]]:
        parts, exact = list(self._whole.parts.elements()), self._exact
        factors = [exact[part].factor for part in parts if part in exact]
        known = Factor.product([Factor.of_factorials(self._whole.factorials), *factors])
        return known, [part for part in parts if part not in exact]

    def _integer(self, known: Factor) -> Count | None:
        """If it was asked for, or is cheap."""
        seconds = sum(c.plan.integer_seconds(c.factor.log_upper) for c in self._exact.values())
        is_cheap = seconds <= _CHEAP_SECONDS and known.log_value <= _CHEAP_LOG_COUNT
        if not (self._options.integer or is_cheap):
            return None
        number = factorial_product(self._whole.factorials)
        for part, counted in self._exact.items():
            with watched("finding the integer", self._options.progress):
                number *= counted.plan.integer(counted.factor.log_upper) ** self._whole.parts[part]
        return Count.of_integer(number, self._run.seed, known.work)


@dataclass(frozen=True)
class _Counted:
    plan: ExactPlan
    factor: Factor


def _estimate(method: str, parts: list[Part], job: Job) -> Factor:
    if sum(map(len, parts)) > _MOST_TO_ESTIMATE:
        raise TooLargeError(f"at most {_MOST_TO_ESTIMATE:,} elements can be left to estimate")
    if job.log_error < 1e-9:
        raise TooLargeError("epsilon is too small to reach by sampling: raise it")
    device = job.run.device(estimate_cost(job.options, graphs.side_by_side(parts), job.log_error))
    job.run.confirm("choice of parts", parts)
    # Imported late, since the estimators import JAX, which takes longer than a small count.
    module = importlib.import_module(f"jaxdag.orders.{method.removesuffix('-basic')}.estimator")
    with placement.placed(device):
        return module.estimate(parts, job)


def _exact_plans(whole: Decomposition, options: Options) -> list[tuple[Part, ExactPlan]]:
    """The parts to count exactly. All are planned first, so that a refusal comes at once."""
    if options.method not in ("auto", "exact"):
        return []
    plans: list[tuple[Part, ExactPlan]] = []
    for part in whole.parts:
        limit = math.inf
        if not options.must_be_exact:
            limit = annealing_seconds(part, math.log1p(options.epsilon), options.delta)
        if TreePlan.suits(part) and (tree := TreePlan(part)).seconds <= limit:
            plans.append((part, tree))
        elif plan := best_plan(candidate_cores(part), limit, options.memory):
            plans.append((part, plan))
        elif options.must_be_exact:
            raise too_large(len(part), options.memory)
    return plans
