"""Scores each node on the rows in which it was not set (Cooper and Yoo 1999)."""

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._runtime.hardware import cores
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.score_error import ScoreError
from jaxdag.dags.scoring.interface import LocalScore, ScoredLists, Stems
from jaxdag.dags.scoring.observations import Observations


class InterventionalScore(LocalScore):
    """Nodes that are targets of the same experiments share their rows, and so one local score."""

    def __init__(self, data: Observations, score_of: Callable[[Observations], LocalScore]) -> None:
        self.size = len(data.labels)
        self._experiments = list(map(data.experiments_on, range(self.size)))

        @functools.lru_cache(cores() + 2)  # each holds a copy of the table
        def without(experiments: tuple[int, ...]) -> LocalScore:
            rest = data.without(experiments)
            return score_of(rest) if rest.total else _WithoutRows(self.size)

        self._without = without

    def of_lists(self, parent_sets: Sequence[Bitmasks]) -> ScoredLists:
        logs, absolute, relative = [np.zeros(0)] * self.size, 0.0, 0.0
        for nodes in map(set, graphs.group(range(self.size), self._experiments)):
            lists = [own if node in nodes else own[:0] for node, own in enumerate(parent_sets)]
            if any(map(len, lists)):
                found, error = self._without(self._experiments[min(nodes)]).of_lists(lists)
                logs = [found[node] if node in nodes else own for node, own in enumerate(logs)]
                absolute, relative = absolute + error.absolute, max(relative, error.relative)
        return ScoredLists(logs, ScoreError(absolute, relative))

    def of_many_extensions(self, requests: Sequence[Stems]) -> Iterator[NDArray[np.float64]]:
        return self._without(self._experiments[requests[0].node]).of_many_extensions(requests)

    def team(self, node: int) -> Hashable:
        return self._experiments[node], self._without(self._experiments[node]).team(node)


class _WithoutRows(LocalScore):
    def __init__(self, size: int) -> None:
        self.size = size

    def of_lists(self, parent_sets: Sequence[Bitmasks]) -> ScoredLists:
        return ScoredLists([np.zeros(len(own)) for own in parent_sets], ScoreError())
