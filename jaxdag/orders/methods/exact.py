"""The methods that count exactly: always, or wherever that is forecast to be faster."""

import math
from dataclasses import dataclass

from jaxdag._graphs.dag import Dag
from jaxdag.orders.bounds import rough_bounds
from jaxdag.orders.exact.core import candidate_cores
from jaxdag.orders.exact.elimination.plan import plan_elimination
from jaxdag.orders.exact.ideals import best_plan, too_large
from jaxdag.orders.exact.listed import plan_listing
from jaxdag.orders.exact.splitting.plan import plan_splitting
from jaxdag.orders.exact.tiny import TinyCount
from jaxdag.orders.exact.tree import TreePlan
from jaxdag.orders.methods.anneal import Anneal
from jaxdag.orders.methods.base import Accuracy, Estimator, ExactPlan, Method

_START_SECONDS = 0.6  # an estimate has to import JAX and to compile
_NOT_WORTH_PLANNING = 0.08  # seconds
_MARGIN = 1.5


@dataclass(frozen=True)
class Exact(Method):
    """Counts every part exactly, or refuses; see docs/exact-counting.md."""

    for_integer: bool = False
    """Whether the time to find the exact integer counts in the choice of a counter."""

    def exact_plan(self, part: Dag, accuracy: Accuracy, max_memory: float) -> ExactPlan:
        if (plan := fastest_plan(part, math.inf, max_memory, self.for_integer)) is None:
            raise too_large(len(part), max_memory)
        return plan


@dataclass(frozen=True)
class Auto(Method):
    """Counts a part exactly unless the `fallback` is forecast to estimate it sooner."""

    fallback: Estimator = Anneal()

    @property
    def estimator(self) -> Estimator:
        return self.fallback

    def exact_plan(self, part: Dag, accuracy: Accuracy, max_memory: float) -> ExactPlan | None:
        seconds = _START_SECONDS + self.fallback.cost(part, accuracy).core_seconds
        return fastest_plan(part, seconds, max_memory)


def fastest_plan(
    part: Dag, max_seconds: float, max_memory: float, for_integer: bool = False
) -> ExactPlan | None:
    """The exact counter with the shortest forecast, if any keeps within both limits."""
    if tiny := TinyCount.within(part, max_memory):
        return tiny
    if TreePlan.suits(part) and (tree := TreePlan(part)).seconds <= max_seconds:
        return tree
    log_upper = rough_bounds(part).log_upper if for_integer else 0.0

    def seconds(plan: ExactPlan) -> float:
        return plan.seconds + (plan.integer_seconds(log_upper) if for_integer else 0.0)

    cores = list(candidate_cores(part))
    best: ExactPlan | None = plan_listing(cores, max_memory)
    if best is None or seconds(best) >= max_seconds:
        best = best_plan(cores, max_seconds, max_memory, seconds)
    for planner in () if TreePlan.suits(part) else (plan_splitting, plan_elimination):
        limit, memory = limits_to_replace(seconds(best) if best else None, max_seconds, max_memory)
        if limit > 0 and (plan := planner(part, limit, memory)) and seconds(plan) < limit:
            best = plan
    return best


def limits_to_replace(
    best_seconds: float | None, max_seconds: float, max_memory: float
) -> tuple[float, float]:
    """The seconds and bytes under which a plan replaces the best. Forecasts can be low."""
    if best_seconds is None:
        return max_seconds, max_memory
    return best_seconds / _MARGIN if best_seconds > _NOT_WORTH_PLANNING else 0.0, max_memory / 4
