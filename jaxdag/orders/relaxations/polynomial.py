"""Searches for a close relaxation that is series-parallel, with trees as its innermost parts."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag
from jaxdag._runtime import progress
from jaxdag.orders.decomposition import Decomposition
from jaxdag.orders.exact.tree import TreePlan
from jaxdag.orders.factor import Factor

_FEWEST_TO_SPLIT = 4
_LARGE_TREE = 600  # counting one takes quadratic time, and a cut costs only about a nat
_WALKS = 3  # greedy searches for each peeling
_PATIENCE = 3  # peelings in a row that may fail to improve


@dataclass(frozen=True)
class _Candidate:
    log_volume: float
    edges: list[tuple[int, int]]

    def beside(self, other: "_Candidate") -> "_Candidate":
        return _Candidate(self.log_volume + other.log_volume, self.edges + other.edges)


def log_volume(dag: Dag) -> Factor:
    """ln(count / n!) of such a relaxation, in O(n^2) operations."""
    tree = Decomposition(dag)
    tree.factorials[len(dag)] -= 1
    with progress.aside():
        trees = [TreePlan(part).log_count() for part, copies in tree.parts.items() for _ in copies]
    return Factor.product([Factor.of_factorials(tree.factorials), *trees])


def closest(dag: Dag, means: NDArray, tries: int, rng: np.random.Generator) -> Dag:
    """Returns the covers of the best relaxation found, which is a forest if `tries` is 0.

    `means` has each element's typical coordinate.
    """
    search = _Search(dag, means, rng)
    everything = range(len(dag))
    found = [search.best(everything, price) for price in rng.uniform(0, 0.5, tries)]
    best = min(found or [search.forest(everything)], key=lambda candidate: candidate.log_volume)
    return Dag.from_edges(len(dag), sorted(set(best.edges))).reduction()


def search_seconds(size: int) -> float:
    """Returns a rough fit to the time of one try."""
    return 2e-6 * size**2


class _Search:
    def __init__(self, dag: Dag, mean: NDArray, rng: np.random.Generator) -> None:
        self._dag, self._mean, self._rng = dag, mean, rng

    def best(self, nodes: Sequence[int], price: float) -> _Candidate:
        """Peels off pairs of sets in series, and spans the rest by a forest where that is best.

        `price` is a guess at the nats that an element would gain elsewhere.
        """
        peeled = _Candidate(0.0, [])
        candidates = [self.forest(nodes)]
        for lower, upper, rest in self._peelings(nodes, price):
            joins = list(itertools.product(lower, upper))
            peeled = peeled.beside(_Candidate(-_log_binomial(len(lower), len(upper)), joins))
            peeled = peeled.beside(self.best(lower, price)).beside(self.best(upper, price))
            candidates.append(peeled.beside(self.forest(rest)))
            if len(candidates) - np.argmin([c.log_volume for c in candidates]) > _PATIENCE:
                break
        return min(candidates, key=lambda candidate: candidate.log_volume)

    def _peelings(self, nodes: Sequence[int], price: float) -> Iterator[list[list[int]]]:
        rest = graphs.bitset(nodes)
        while rest.bit_count() >= _FEWEST_TO_SPLIT:
            pairs = [pair for _ in range(_WALKS) for pair in self._series_pairs(rest)]
            if not pairs:
                return
            lower, upper = max(pairs, key=lambda pair: _gain(pair, price))
            rest &= ~(lower | upper)
            yield [list(graphs.members(bits)) for bits in (lower, upper, rest)]

    def _series_pairs(self, nodes: int) -> Iterator[tuple[int, int]]:
        """Two sets, one wholly below the other. The lower grows greedily as the upper shrinks."""
        lower, upper, below, above = 0, nodes, self._dag.ancestors, self._dag.descendants
        while options := [
            (lower | (below[v] | 1 << v) & nodes, upper & above[v])
            for v in graphs.members(nodes & ~lower)
            if upper & above[v]
        ]:
            gains = [_gain(option, 0) for option in options]
            _, upper = options[np.argmax(gains * self._rng.uniform(0.9, 1, len(gains)))]
            lower = reduce(and_, (below[v] for v in graphs.members(upper)), nodes)
            yield lower, upper

    def forest(self, nodes: Sequence[int]) -> _Candidate:
        """Keeps the covers whose ends lie closest and close no cycle, or first some long chains."""
        covers = self._dag if len(nodes) == len(self._dag) else self._dag.subposet(nodes)
        pairs, mean = covers.edges, self._mean[list(nodes)]
        gaps = (mean[pairs[:, 1]] - mean[pairs[:, 0]]) * self._rng.uniform(0.85, 1, len(pairs))
        by_gap = pairs[np.argsort(gaps)].tolist()
        preferences = [by_gap]
        if len(pairs) >= len(nodes) and covers.height**2 > max(4, len(nodes) / 4):
            preferences.append([*_long_chains(covers, self._rng), *by_gap])

        def spanned(edges: list[list[int]]) -> _Candidate:
            kept = _cut_up(len(nodes), graphs.spanning_edges(len(nodes), edges))
            volume = log_volume(Dag.from_edges(len(nodes), kept))
            return _Candidate(volume.log_value, [(nodes[a], nodes[b]) for a, b in kept])

        return min(map(spanned, preferences), key=lambda candidate: candidate.log_volume)


def _cut_up(size: int, edges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Cuts off each branch of the forest as soon as it is large."""
    neighbours, kept = Dag.from_edges(size, edges).neighbours, set(edges)
    left, weight = list(map(len, neighbours)), [1] * size
    leaves = [node for node in range(size) if left[node] == 1]
    for node in leaves:
        left[node] = 0
        for other in neighbours[node]:
            if not left[other]:
                continue
            if weight[node] < _LARGE_TREE:
                weight[other] += weight[node]
            else:
                kept -= {(node, other), (other, node)}
            left[other] -= 1
            leaves += [other] * (left[other] == 1)
    return sorted(kept)


def _long_chains(covers: Dag, rng: np.random.Generator) -> Iterator[list[int]]:
    """The links of a longest chain, of a longest among the other elements, and so on."""
    worth = (1 + rng.random(len(covers)) / len(covers)).tolist()  # 0 once taken
    while True:
        total, following = [0.0] * len(covers), [-1] * len(covers)
        for node in reversed(range(len(covers))):
            following[node] = max(covers[node], key=total.__getitem__, default=-1)
            total[node] = worth[node] + (total[following[node]] if covers[node] else 0)
        chain, node = [], int(np.argmax(total))
        while node >= 0:
            chain += [node] * (worth[node] > 0)
            worth[node], node = 0, following[node]
        if len(chain) < 3:
            return
        yield from map(list, itertools.pairwise(chain))


def _gain(pair: tuple[int, int], price: float) -> float:
    first, second = (bits.bit_count() for bits in pair)
    return _log_binomial(first, second) - price * (first + second)


def _log_binomial(first: int, second: int) -> float:
    return math.lgamma(first + second + 1) - math.lgamma(first + 1) - math.lgamma(second + 1)
