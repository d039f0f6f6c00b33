"""Certain bounds on a count, in linear time, for a job that is stopped before it knows better."""

import math
from collections import Counter

from jaxdag._graphs import graphs
from jaxdag.orders.factor import Factor


def rough_bounds(successors: graphs.Adjacency) -> Factor:
    """Below, the orders that go level by level. Above, those of a forest of upper covers."""
    levels = Factor.of_factorials(Counter(graphs.depths(successors)).values())
    hooks = [1] * len(successors)
    for node, heads in enumerate(successors):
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
