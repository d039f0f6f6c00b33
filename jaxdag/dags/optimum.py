"""`best`: the heaviest DAG, by Silander and Myllymäki's recurrence over subsets."""

from functools import partial

import numpy as np

from jaxdag._runtime.progress import advance, expect, watched
from jaxdag._runtime.workers import run_all
from jaxdag.dags import subsets
from jaxdag.dags.parent_sums import place, spread_maxima
from jaxdag.dags.results import Best
from jaxdag.dags.score_error import overflow_error, total_log_weight
from jaxdag.dags.scores import Scores
from jaxdag.dags.sources import Source, checked
from jaxdag.dags.symmetric import optimum as symmetric

_SETS_PER_CHUNK = 8192


def best(source: Source, *, max_memory: float | None = None, progress: bool | None = None) -> Best:
    """A DAG of the highest weight: under a posterior, the MAP DAG.

    >>> best({"a": {(): 0.0, ("b",): 1.0}, "b": {(): 0.0, ("a",): 2.0}})
    Best(score=2.0, edges=(('a', 'b'),), labels=('a', 'b'))
    """
    scores = checked(source, "best", max_memory)
    if not isinstance(scores, Scores):
        return symmetric.best(scores)
    size = len(scores)
    within = np.empty((size, 1 << size >> 1))  # each node's best parents within each set

    def fill(node: int) -> None:
        within[node] = -np.inf
        within[node, subsets.without(scores.parent_sets[node], node)] = scores.log_weights[node]
        spread_maxima(within[node])
        advance(1 << size >> 1)

    def choices(sets: subsets.Sets, free: subsets.Sets) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):  # the total is checked below
            return within.ravel()[place(size, free, sets)] + onward[sets | 1 << free]

    onward = np.zeros(1 << size)
    with watched("searching", progress):
        expect(size << size)
        run_all([partial(fill, node) for node in range(size)], small=size < 18)
        for sets, free in subsets.downwards(size, _SETS_PER_CHUNK):
            onward[sets] = choices(sets, free).max(axis=0)
            advance(free.size)
    if not np.isfinite(onward[0]):
        raise overflow_error()

    placed, edges, terms = np.zeros(1, np.int64), [], []
    for left in range(size, 0, -1):
        free = subsets.members(~placed, left)
        node = int(free[choices(placed, free).argmax(), 0])
        sets = scores.parent_sets[node]
        logs = np.where(sets & ~placed, -np.inf, scores.log_weights[node])
        edges += [
            (parent, scores.labels[node]) for parent in scores.labels_in(int(sets[logs.argmax()]))
        ]
        terms.append(logs.max())
        placed |= 1 << node
    return Best(total_log_weight(terms), tuple(edges), scores.labels)
