"""Exactly uniform linear extensions of a narrow poset: draws an extension's number, and finds it.

It needs no JAX, so it has nothing to compile and is safe within a callback.
"""

from itertools import accumulate
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.choices import below

Moves = list[list[tuple[int, int]]]
"""For each ideal, the elements that can come next, each with the ideal that this gives."""

_SAMPLES_PER_PASS = 2048


class Unranking:
    def __init__(self, size: int, moves: Moves) -> None:
        ways, starts = [1] * len(moves), [[0]] * len(moves)
        for ideal in reversed(range(len(moves) - 1)):
            *starts[ideal], ways[ideal] = accumulate(
                (ways[to] for _, to in moves[ideal]), initial=0
            )
        self._size, self.count, width = size, ways[0], max(map(len, moves))
        padded = [own + [self.count] * (width - len(own)) for own in starts]
        self._starts = np.array(padded, np.int64 if self.count < 2**63 else object)
        self._moves = np.array([own + [(0, 0)] * (width - len(own)) for own in moves], np.int32)

    @classmethod
    def of(cls, dag: Dag, most_ideals: int) -> Self | None:
        """None if the poset has more ideals."""
        needs = list(map(graphs.bitset, dag.predecessors))
        ideals = [(0, [node for node, bits in enumerate(needs) if not bits])]
        number: dict[int, int] = {}
        moves: Moves = []
        for ideal, ready in ideals:
            if len(ideals) > most_ideals or 2 ** len(ready) > most_ideals:
                return None
            moves.append([])
            for node in ready:
                larger = ideal | 1 << node
                if (to := number.setdefault(larger, len(ideals))) == len(ideals):
                    freed = [head for head in dag[node] if not needs[head] & ~larger]
                    ideals.append((larger, [other for other in ready if other != node] + freed))
                moves[-1].append((node, to))
        return cls(len(dag), moves)

    def draw(self, samples: int, rng: np.random.Generator) -> NDArray[np.int32]:
        """`[samples, positions]`."""
        if self.count < 2**63:
            numbers = rng.integers(self.count, size=samples)
        else:
            numbers = np.array([below(self.count, rng) for _ in range(samples)], object)
        orders, width = np.empty((self._size, samples), np.int32), self._starts.shape[1]
        for first in range(0, samples, _SAMPLES_PER_PASS):
            rest = numbers[first : first + _SAMPLES_PER_PASS]
            ideals = np.zeros(len(rest), np.intp)
            for row in orders[:, first : first + _SAMPLES_PER_PASS]:
                cells = ideals * width - 1
                for starts in self._starts.take(ideals, axis=0).T:
                    cells += starts <= rest
                rest = rest - self._starts.take(cells)
                row[:], ideals = self._moves.reshape(-1, 2).take(cells, axis=0).T
        return orders.T
