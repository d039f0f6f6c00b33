"""Certain bounds on a count, in linear time, for a job that is stopped before it knows better."""

import math
from collections import Counter

from jaxdag._graphs.dag import Dag
from jaxdag.orders.factor import Factor


def rough_bounds(dag: Dag) -> Factor:
    """Below, the orders that go level by level. Above, those of a forest of upper covers."""
    levels = Factor.of_factorials(Counter(dag.depths).values())
    hooks = [1] * len(dag)
    for node, heads in enumerate(dag):
        if heads:
            hooks[heads[0]] += hooks[node]
    forest = Factor.around([math.lgamma(len(hooks) + 1), *(-math.log(hook) for hook in hooks)])
    return Factor.between(levels.log_lower, forest.log_upper)


def narrowest(certain: Factor, likely: Factor) -> Factor:
    lower, upper = (
        min(max(bound, certain.log_lower), certain.log_upper)
        for bound in (likely.log_lower, likely.log_upper)
    )
    return Factor.between(*sorted([lower, upper]))
