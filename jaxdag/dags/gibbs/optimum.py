"""Searches for the heaviest DAG by cooling the replicas again and again.

At a high power of the weights, a block update takes the best parents for its block.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from jaxdag._errors import TimeLimitError, with_partial
from jaxdag._runtime import progress
from jaxdag.dags.gibbs import warm_up
from jaxdag.dags.gibbs.lists import Lists
from jaxdag.dags.gibbs.replicas import Replicas
from jaxdag.dags.results import Best, Diagnostics

_QUENCH = np.array([2.0, 5.0, 20.0, 1e4])
_REHEAT, _PATIENCE, _SAME = 0.25, 3, 1e-6
_ENOUGH_AT_BEST = 0.5


class _Records:
    """The best DAG of each replica, and the best that can be put together from them."""

    def __init__(self, replicas: Replicas) -> None:
        self._replicas, self._lists = replicas, replicas.lists
        self._own, self._best = replicas.chosen.copy(), replicas.chosen[:, 0]

    def update(self) -> bool:
        """Returns whether the best DAG has improved."""
        before = self._score(self._best)
        for replica, dag in enumerate(self._replicas.chosen.T):
            self._own[:, replica] = combined(self._lists, self._own[:, replica], dag)
            self._best = combined(self._lists, self._best, self._own[:, replica])
        return bool(self._score(self._best) > before + _SAME)

    @property
    def at_best(self) -> int:
        return int((self._score(self._own) >= self._score(self._best) - _SAME).sum())

    def result(self, converged: bool) -> Best:
        replicas = self._replicas
        run = Diagnostics(
            replicas.count, replicas.updates, converged, replicas_at_best=self.at_best
        )
        best = Best.of(self._lists.scores, self._lists.parent_sets(self._best))
        return replace(best, method="gibbs", proven=False, diagnostics=run, seed=replicas.run.seed)

    def so_far(self) -> Best:
        self.update()
        return self.result(converged=False)

    def _score(self, dags: NDArray) -> NDArray:
        return self._lists.logs[dags].sum(axis=0)


def search(replicas: Replicas) -> Best:
    """Stops once half of the replicas have reached the best score, or some rounds add nothing."""
    records, sweep = _Records(replicas), warm_up.sweep_length(replicas.lists)
    try:
        with with_partial(records.so_far):
            affinities, idle = warm_up.cool_from_start(replicas), 0
            while True:
                progress.expect(replicas.count * sweep * 2 * len(_QUENCH) * (_PATIENCE - idle))
                for power in _QUENCH.tolist():
                    replicas.step(replicas.sweeps(affinities, sweep, power=power, share_of_full=0))
                idle = 0 if records.update() else idle + 1
                if idle == _PATIENCE or records.at_best >= _ENOUGH_AT_BEST * replicas.count:
                    return records.result(converged=True)
                affinities = warm_up.cool(replicas, affinities, warm_up.rising(_REHEAT, 1), sweep)
    except TimeLimitError as stop:
        stop.args = ("the time limit passed before the replicas had stopped improving",)
        raise


def combined(lists: Lists, first: NDArray, second: NDArray) -> NDArray:
    """Takes the better of two DAGs in each strongly connected part of their union.

    A cycle would lie within one part, and so within one of the DAGs.
    """
    parents = np.hstack([lists.members[first], lists.members[second]])
    children = np.arange(lists.size).repeat(parents.shape[1])
    shape = (lists.dummy + 1,) * 2
    union = sparse.csr_array((np.ones(parents.size), (parents.ravel(), children)), shape)
    part = connected_components(union, connection="strong")[1][: lists.size]
    gains = np.bincount(part, lists.logs[second] - lists.logs[first])
    return np.where(gains[part] > 0, second, first)
