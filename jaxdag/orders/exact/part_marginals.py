"""Chooses how the exact marginals of a part are found: by the sweep over ideals, or as a tree."""

from collections.abc import Callable
from typing import TypeVar

from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._numerics.extended import ROUNDING
from jaxdag.orders.exact import marginals, tree_marginals
from jaxdag.orders.exact.tree import TreePlan

Result = TypeVar("Result")


def plan_marginals(
    part: Dag, max_seconds: float, max_memory: float
) -> Callable[[], tuple[NDArray, NDArray, float]] | None:
    """Returns a job that gives P(a before b), P(a has each rank) and a bound on their error.

    The bound is absolute for the first table, and relative for the second. The result is None if
    no method is forecast to keep within both limits.
    """

    def of_tree() -> tuple[NDArray, NDArray, float]:
        tables = tree_marginals.tree_precedence(part), tree_marginals.tree_ranks(part)
        return *tables, tree_marginals.rounding_error(len(part))

    seconds = tree_marginals.marginal_seconds(part, max_memory) if TreePlan.suits(part) else None
    return _faster(part, max_seconds, max_memory, (of_tree, seconds), lambda found: found)


def plan_ranks(
    part: Dag, max_seconds: float, max_memory: float
) -> Callable[[], tuple[NDArray, float]] | None:
    """Like `plan_marginals` without the precedences, which a tree's ranks do not need."""

    def of_tree() -> tuple[NDArray, float]:
        return tree_marginals.tree_ranks(part), 2 * ROUNDING

    seconds = tree_marginals.rank_seconds(part, max_memory) if TreePlan.suits(part) else None
    return _faster(part, max_seconds, max_memory, (of_tree, seconds), lambda found: found[1:])


def _faster(
    part: Dag,
    max_seconds: float,
    max_memory: float,
    tree: tuple[Callable[[], Result], float | None],
    from_sweep: Callable[[tuple[NDArray, NDArray, float]], Result],
) -> Callable[[], Result] | None:
    job, seconds = tree
    limit = max_seconds if seconds is None else min(seconds, max_seconds)
    if plan := marginals.plan_for(part, limit, max_memory):
        return lambda: from_sweep(marginals.exact_marginals(plan))
    return job if limit < max_seconds else None
