"""The gain of every intervention where known directions leave no chordal graph to orient."""

from collections import Counter
from collections.abc import Sequence, Set

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.edges import EdgeArray, pairs_of
from jaxdag._runtime import progress
from jaxdag.mec.meek import MeekClosure


class OutcomeGains:
    """Averages over some members, and applies Meek's rules to each outcome that occurs in them."""

    def __init__(self, closure: MeekClosure, dags: Sequence[EdgeArray]) -> None:
        self._closure = closure
        self._parents: list[list[tuple[int, ...]]] = []
        for edges in dags:
            parents: list[list[int]] = [[] for _ in closure.adjacent]
            for tail, head in sorted(pairs_of(edges)):
                parents[head].append(tail)
            self._parents.append(list(map(tuple, parents)))
            progress.advance()

    def gains(self, targets: Set[int]) -> NDArray[np.float64]:
        closure, gains = self._closure, np.zeros(len(self._closure.adjacent))
        start, alike = len(closure.trail), {}  # type: ignore[var-annotated]
        for parents in self._parents:
            alike.setdefault(tuple(parents[node] for node in targets), []).append(parents)
        for group in alike.values():
            for node in targets:
                self._observe(node, group[0][node])
            known = len(closure.trail)
            for node in range(len(gains)):
                for parents, count in Counter(dag[node] for dag in group).items():
                    self._observe(node, parents)
                    gains[node] += count * (len(closure.trail) - known)
                    closure.undo(known)
                    progress.advance()
            closure.undo(start)
        return gains / len(self._parents)

    def _observe(self, node: int, parents: tuple[int, ...]) -> None:
        while others := self._closure.undirected[node]:
            other = next(iter(others))
            self._closure.direct(*((other, node) if other in parents else (node, other)))
