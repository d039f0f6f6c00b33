"""`probability`: the chance that a Plackett-Luce ranking obeys a poset."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_choice
from jaxdag._errors import TooLargeError, with_partial
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.extended import ROUNDING
from jaxdag._results import Work
from jaxdag._runtime import placement
from jaxdag._runtime.deadline import time_limited
from jaxdag._runtime.hardware import Cost
from jaxdag._runtime.progress import advance, done, watched
from jaxdag._runtime.run import CheckpointPath, Run
from jaxdag._runtime.seeds import Key
from jaxdag.orders.bounds import narrowest
from jaxdag.orders.chain_costs import SLOWDOWN_WITH_STRENGTHS, START_SECONDS_WITH_STRENGTHS
from jaxdag.orders.counting import require_estimable
from jaxdag.orders.exact.ideals import too_large
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Job
from jaxdag.orders.methods import Anneal
from jaxdag.orders.methods.exact import limits_to_replace
from jaxdag.orders.options import Options
from jaxdag.orders.poset import PosetLike, as_poset
from jaxdag.orders.weighted.ideals import WeightedPlan, core_of
from jaxdag.orders.weighted.pieces import Block, Pieces
from jaxdag.orders.weighted.splitting import WeightedSkeleton, WeightedSplitting
from jaxdag.orders.weighted.strengths import Strengths, strengths_of_nodes

Method = Literal["auto", "exact", "anneal"]


@dataclass(frozen=True)
class Probability:
    """A probability, by its natural logarithm.

    The true logarithm lies between `log_lower` and `log_upper` with probability at least
    1 - `delta`, which is 0 for an exact result.
    """

    log_probability: float
    log_lower: float
    log_upper: float
    method: str
    seed: int = field(repr=False)
    """Pass it as `key` to repeat the run."""
    epsilon: float = field(default=0.0, repr=False)
    delta: float = field(default=0.0, repr=False)
    work: Work = field(default_factory=Work, repr=False)
    wider_than_asked: bool = field(default=False, repr=False)
    """For the `partial` result of a run that was stopped. `epsilon` is then what it reached."""

    @property
    def probability(self) -> float:
        """It is 0 where the logarithm is below about -745."""
        return math.exp(self.log_probability)


def probability(
    poset: PosetLike,
    strengths: Strengths,
    *,
    required: Iterable[Any] = (),
    method: Method = "auto",
    epsilon: float = Options.epsilon,
    delta: float = Options.delta,
    key: Key = None,
    max_memory: float | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    checkpoint: CheckpointPath = None,
) -> Probability:
    """Finds the probability that a Plackett-Luce ranking obeys a poset.

    Such a ranking takes each next element in proportion to its strength, so this is the likelihood
    of a partial ranking. An exact result takes time in proportion to the number of ideals. An
    estimate lies within a factor 1 + epsilon of the truth with probability at least 1 - delta, and
    takes several times as long as that of `count`. docs/strengths.md has the proofs.

    >>> round(probability({"a": ["b"], "c": []}, {"a": 3, "b": 1, "c": 2}).probability, 6)
    0.75

    Args:
        strengths: A positive number for each element: a dict or a pandas series by label, or a
            list in the order of the poset's labels. Only their ratios matter.
        required: Further pairs (a, b) in which a must come before b.
        method: "exact", "anneal", or "auto" for the faster of the two on each piece.

    The other arguments and the errors are those of `count`.
    """
    require_choice("method", method, Method)
    options = Options.of(
        method,
        epsilon=epsilon,
        delta=delta,
        max_memory=max_memory,
        time_limit=time_limit,
        progress=progress,
    )
    checked = as_poset(poset, required)
    values = strengths_of_nodes(checked, strengths)
    identity = ("orders.probability", checked.dag, values.tolist(), options.identity)
    run = Run(identity, key, checkpoint)
    with time_limited(time_limit):
        product = _Product(Pieces.of(checked.dag, values), options, run)
        with with_partial(product.so_far), run:
            return product.result()


class _Product:
    """The pieces' probabilities, from which a valid interval can be read at any moment."""

    def __init__(self, pieces: Pieces, options: Options, run: Run) -> None:
        self._options, self._run = options, run
        self._known, self._rest = [pieces.leaders_win], dict(enumerate(pieces.blocks))
        self._estimate = Factor.between(-math.inf, math.inf)

    def result(self) -> Probability:
        plans = {index: self._plan(block) for index, block in self._rest.items()}
        for index, plan in plans.items():
            if plan is not None:
                may_estimate = self._options.method.estimator is not None
                with suppress(*[TooLargeError] * may_estimate):  # the forecast may be low
                    with watched("summing", self._options.progress):
                        self._known.append(plan.log_count())
                    del self._rest[index]
        if not self._rest:
            return self._as_result(Factor.product(self._known), "exact")
        with watched("anneal", self._options.progress):
            self._anneal()
            work = replace(self._estimate.work, updates=done())
        total = Factor.product([*self._known, replace(self._estimate, work=work)])
        accuracy = float(self._options.epsilon), float(self._options.delta)
        return self._as_result(total, "anneal", *accuracy)

    def so_far(self) -> Probability:
        # Each block is at least as likely as the one order in which it is numbered.
        least = Factor.product(_one_order(block.strengths) for block in self._rest.values())
        bounds = narrowest(Factor.between(least.log_lower, 0.0), self._estimate)
        total, method = Factor.product([*self._known, bounds]), self._options.method
        name, delta = (method.estimator or method).name, float(self._options.delta)
        return replace(self._as_result(total, name, total.epsilon, delta), wider_than_asked=True)

    def _plan(self, block: Block) -> WeightedPlan | WeightedSplitting | None:
        """Returns the faster exact plan, or None if the block is to be annealed."""
        advance()
        method, memory = self._options.method, self._options.memory
        if method.estimator is method:
            return None
        seconds = math.inf
        if method.estimator is not None:
            seconds = START_SECONDS_WITH_STRENGTHS + self._cost(block.dag).core_seconds
        core = core_of(block.dag)
        sweep = WeightedPlan.within(core, block.strengths, (seconds, memory))
        limits = limits_to_replace(sweep.seconds if sweep else None, seconds, memory)
        skeleton = WeightedSkeleton.of_core(core, block.strengths)
        plan = WeightedSplitting.within(skeleton, *limits) or sweep
        if plan is None and method.estimator is None:
            raise too_large(len(block.dag), memory)
        return plan

    def _anneal(self) -> None:
        from jaxdag.orders.weighted.annealing import estimates  # imports JAX, which takes a while

        options, run, blocks = self._options, self._run, self._rest.values()
        poset = Dag.side_by_side(block.dag for block in blocks)
        log_error = options.accuracy.log_error - 2 * Factor.product(self._known).radius
        require_estimable(len(poset), log_error)
        device = run.device(self._cost(poset))
        run.confirm("choice of parts", list(self._rest))
        job = Job(log_error, options.delta, options.memory, np.random.default_rng(run.seed), run)
        strengths = np.concatenate([block.strengths for block in blocks])
        with placement.placed(device):
            for estimate in job.follow(estimates(poset, strengths, job)):
                self._estimate = estimate

    def _cost(self, dag: Dag) -> Cost:
        cost = Anneal().cost(dag, self._options.accuracy)
        return cost._replace(core_seconds=SLOWDOWN_WITH_STRENGTHS * cost.core_seconds)

    def _as_result(self, total: Factor, method: str, *accuracy: float) -> Probability:
        value, lower, upper = (
            min(own, 0.0) for own in (total.log_value, total.log_lower, total.log_upper)
        )
        epsilon, delta = accuracy or (0.0, 0.0)
        return Probability(value, lower, upper, method, self._run.seed, epsilon, delta, total.work)


def _one_order(strengths: NDArray[np.float64]) -> Factor:
    """The probability that the elements come in the order of their numbers."""
    shares = strengths / strengths[::-1].cumsum()[::-1]
    return Factor.around(np.log(shares).tolist(), 2 * len(shares) ** 2 * ROUNDING)
