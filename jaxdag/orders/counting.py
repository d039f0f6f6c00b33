"""`count`: decomposes a poset, lets the method count or estimate each part, and multiplies."""

import itertools
import math
from collections.abc import Iterable, Set
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from jaxdag._errors import TooLargeError, with_partial
from jaxdag._graphs.dag import Dag
from jaxdag._notes import note
from jaxdag._results import Count
from jaxdag._runtime import placement
from jaxdag._runtime.deadline import time_limited
from jaxdag._runtime.progress import advance, done, watched
from jaxdag._runtime.run import CheckpointPath, Run
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.orders.bounds import narrowest, rough_bounds
from jaxdag.orders.decomposition import Decomposition, factorial_product
from jaxdag.orders.exact.tiny import TinyCount
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Job
from jaxdag.orders.methods.base import Estimator, ExactPlan, Method
from jaxdag.orders.methods.exact import Exact
from jaxdag.orders.methods.telescope import Pivot, SamplerName
from jaxdag.orders.options import Options
from jaxdag.orders.poset import Poset, PosetLike, as_poset

_CHEAP_SECONDS = 0.6
_CHEAP_LOG_COUNT = 2e5  # longer integers are slow to print
_MOST_TO_ESTIMATE = 100_000
_CHOICE, _MOST_IN_DOUBT = "choice of parts", 10


def count(
    poset: PosetLike,
    *,
    required: Iterable[Any] = (),
    method: str | Method = "auto",
    epsilon: float = Options.epsilon,
    delta: float = Options.delta,
    key: Key = None,
    integer: bool = False,
    max_memory: float | None = None,
    time_limit: float | None = None,
    sampler: SamplerName | None = None,
    pivot: Pivot | None = None,
    runs: int | None = None,
    progress: bool | None = None,
    checkpoint: CheckpointPath = None,
) -> Count:
    """Counts the linear extensions of a poset, which are the topological orders of a DAG.

    An estimate lies within a factor 1 + epsilon of the truth with probability at least 1 - delta.
    An exact count takes time in proportion to the number of ideals, and an estimate about the
    square of the size over epsilon squared. The methods follow chapter 3 of Talvitie (2019).

    >>> count([("a", "c"), ("c", "d"), ("b", "d"), ("c", "e"), ("d", "f"), ("e", "f")]).count
    7

    Args:
        poset: A `Poset`, a networkx graph, a data frame, a dict of successors, a list of pairs or
            a matrix.
        required: Pairs (a, b) of labels. Only the extensions with each a before its b count.
        method: "auto" takes for each part the faster of "exact" and "anneal". The others are
            "tpa", "tpa-basic", "armc", "telescope" and "telescope-basic"; see docs/methods.md.
            An object from `orders.methods` carries its own options.
        key: An int or a JAX key. By default a fresh seed is drawn, and reported in the result.
        integer: Whether to find the exact int even if that is slow. It implies an exact count.
        max_memory: Bytes for tables: by default 4e9 for an exact count, and 1e9 for "armc".
        time_limit: Seconds after which to stop.
        sampler: For the telescopes: "sweep" (the default), "gibbs", "bounding" or "swap".
        pivot: For the telescopes' quicksort: "random" (the default) or "median".
        runs: For "tpa" and "tpa-basic": a number of runs to take the place of `epsilon`. The
            result's `epsilon` is then the accuracy that they reached.
        progress: Whether a long run shows a bar on stderr. By default it does on a terminal.
        checkpoint: A file in which an estimate keeps its progress. The same call resumes from it,
            and gives the answer of an unbroken run.

    Raises:
        InputError: For a bad argument, or its subclass `CycleError` for contradicting relations.
        TooLargeError: If the poset is past what the method can do.
        TimeLimitError: If the guarantee was not reached within `time_limit`. Its `partial` is a
            `Count` with the interval reached so far, as is that of `Interrupted` after Ctrl-C.
    """
    options = Options.of(
        method,
        sampler=sampler,
        pivot=pivot,
        runs=runs,
        epsilon=epsilon,
        delta=delta,
        integer=integer,
        max_memory=max_memory,
        time_limit=time_limit,
        progress=progress,
        checkpoint=checkpoint,
    )
    return count_with(options, as_poset(poset, required), key)


def count_with(options: Options, poset: Poset, key: Key) -> Count:
    may_be_exact = not isinstance(options.method, Estimator) and options.checkpoint is None
    if may_be_exact and (tiny := TinyCount.within(poset.dag, options.memory)):
        return Count.of_integer(tiny.number, seed_of(key), tiny.work)
    run = Run(("orders.count", poset.dag, options.identity), key, options.checkpoint)
    with time_limited(options.time_limit):
        counting = _Counting(options, poset, run)
        with with_partial(counting.so_far), run:
            return counting.result()


class _Counted(NamedTuple):
    plan: ExactPlan
    factor: Factor


class _Counting:
    """The state of one count, from which a valid interval can be read at any moment."""

    def __init__(self, options: Options, poset: Poset, run: Run) -> None:
        self._options, self._poset, self._run = options, poset, run
        self._tree = Decomposition(poset.dag)
        self._exact: dict[Dag, _Counted] = {}
        self._estimate = Factor.between(-math.inf, math.inf)

    def result(self) -> Count:
        options, estimator = self._options, self._options.counter.estimator
        self._count_exactly()
        known, rest = self._known_and_rest()
        if not rest:
            return self._integer(known) or known.as_count("exact", self._run.seed)
        assert estimator is not None
        with watched(estimator.name, options.progress):
            self._follow(estimator, rest, options.accuracy.log_error - 2 * known.radius)
            work = replace(self._estimate.work, updates=done())
        total = Factor.product([known, replace(self._estimate, work=work)])
        if total.runs is not None:
            total = replace(total, runs=total.runs.labelled(self._labels_of_rest(), self._run.seed))
        epsilon = float(options.epsilon) if estimator.obeys_epsilon else total.epsilon
        return total.as_count(estimator.name, self._run.seed, epsilon, float(options.delta))

    def so_far(self) -> Count:
        known, rest = self._known_and_rest()
        bounds = narrowest(Factor.product(map(rough_bounds, rest)), self._estimate)
        total, method = Factor.product([known, bounds]), self._options.method
        epsilon = total.epsilon
        name, delta = (method.estimator or method).name, float(self._options.delta)
        return replace(total.as_count(name, self._run.seed, epsilon, delta), wider_than_asked=True)

    def _count_exactly(self) -> None:
        """All parts are planned first, so that a refusal comes at once."""
        options, method, plans = self._options, self._options.counter, {}
        for part in self._tree.parts:
            advance()
            if plan := method.exact_plan(part, options.accuracy, options.memory):
                plans[part] = plan
        for part in self._chosen_otherwise(plans.keys()):
            if plans.pop(part, None) is None:
                plans[part] = Exact().exact_plan(part, options.accuracy, options.memory)
        for part, plan in plans.items():
            try:
                with watched("counting", options.progress):
                    self._exact[part] = _Counted(plan, plan.log_count())
            except TooLargeError:  # the forecast was low
                if method.estimator is None:
                    raise

    def _chosen_otherwise(self, exact: Set[Dag]) -> tuple[Dag, ...]:
        """The parts on which the checkpoint's choice between counting and estimating differs.

        Forecasts change between versions, and a checkpoint holds only a digest of its choice.
        """
        parts = self._tree.parts
        largest = sorted(parts, key=len)[-_MOST_IN_DOUBT:] if len(exact) < len(parts) else []
        for size in range(len(largest) + 1):
            for changed in itertools.combinations(largest, size):
                rest = [p for p in parts if (p in exact) == (p in changed) for _ in parts[p]]
                if self._run.agrees(_CHOICE, rest):
                    return changed
        return ()

    def _follow(self, estimator: Estimator, parts: list[Dag], log_error: float) -> None:
        options, run = self._options, self._run
        require_estimable(sum(map(len, parts)), log_error)
        device = run.device(estimator.cost(Dag.side_by_side(parts), options.accuracy))
        run.confirm(_CHOICE, parts)
        if run.began_in_format == 1 and estimator.name != "armc":
            note("the checkpoint is from jaxdag 0.2, whose 32-bit draws the error bound leaves out")
        job = Job(log_error, options.delta, options.memory, np.random.default_rng(run.seed), run)
        with placement.placed(device):
            for estimate in job.follow(estimator.estimates(parts, job)):
                self._estimate = estimate

    def _known_and_rest(self) -> tuple[Factor, list[Dag]]:
        parts = [part for part, copies in self._tree.parts.items() for _ in copies]
        factors = [self._exact[part].factor for part in parts if part in self._exact]
        known = Factor.product([Factor.of_factorials(self._tree.factorials), *factors])
        return known, [part for part in parts if part not in self._exact]

    def _labels_of_rest(self) -> list:
        labels = self._poset.labels_of_nodes
        rest = (copies for part, copies in self._tree.parts.items() if part not in self._exact)
        return [labels[node] for copies in rest for elements in copies for node in elements]

    def _integer(self, known: Factor) -> Count | None:
        """The exact integer, if it was asked for or is cheap."""
        seconds = sum(plan.integer_seconds(own.log_upper) for plan, own in self._exact.values())
        is_cheap = seconds <= _CHEAP_SECONDS and known.log_value <= _CHEAP_LOG_COUNT
        if not (self._options.integer or is_cheap):
            return None
        number = factorial_product(self._tree.factorials)
        for part, (plan, factor) in self._exact.items():
            with watched("finding the integer", self._options.progress):
                number *= plan.integer(factor.log_upper) ** len(self._tree.parts[part])
        return Count.of_integer(number, self._run.seed, known.work)


def require_estimable(size: int, log_error: float) -> None:
    """Refuses an estimate of too many elements, or to an accuracy that sampling cannot reach."""
    if size > _MOST_TO_ESTIMATE:
        raise TooLargeError(f"at most {_MOST_TO_ESTIMATE:,} elements can be left to estimate")
    if log_error < 1e-9:
        raise TooLargeError("epsilon is too small to reach by sampling: raise it")
