"""Finds a heaviest DAG by Silander and Myllymäki's recurrence over subsets."""

from functools import partial

import numpy as np

from jaxdag._runtime.progress import advance, expect
from jaxdag._runtime.workers import run_all
from jaxdag.dags import subsets
from jaxdag.dags.parent_sums import spread_maxima, table_index
from jaxdag.dags.score_error import overflow_error
from jaxdag.dags.scores import Scores

_SETS_PER_CHUNK = 8192


def heaviest_parent_sets(scores: Scores) -> subsets.Sets:
    """Returns the bitmask of each node's parents."""
    size = len(scores)
    within = np.empty((size, 1 << size >> 1))  # each node's best parents within each set

    def fill(node: int) -> None:
        within[node] = -np.inf
        within[node, subsets.without(scores.parent_sets[node], node)] = scores.log_weights[node]
        spread_maxima(within[node])
        advance(1 << size >> 1)

    def choices(sets: subsets.Sets, free: subsets.Sets) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):  # the total is checked below
            return within.ravel()[table_index(size, free, sets)] + onward[sets | 1 << free]

    onward = np.zeros(1 << size)
    expect(size << size)
    run_all([partial(fill, node) for node in range(size)], small=size < 18)
    for sets, free in subsets.downwards(size, _SETS_PER_CHUNK):
        onward[sets] = choices(sets, free).max(axis=0)
        advance(free.size)
    if not np.isfinite(onward[0]):
        raise overflow_error()

    placed, parents = np.zeros(1, np.int64), np.zeros(size, np.int64)
    for left in range(size, 0, -1):
        free = subsets.members(~placed, left)
        node = int(free[choices(placed, free).argmax(), 0])
        sets = scores.parent_sets[node]
        parents[node] = sets[np.where(sets & ~placed, -np.inf, scores.log_weights[node]).argmax()]
        placed |= 1 << node
    return parents
