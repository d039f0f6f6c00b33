"""Recursive root picking (He, Jia and Yu), with or without the thesis's memoisation (5.1)."""

import functools
import math
import random
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs import graphs
from jaxdag._graphs.chordal import search
from jaxdag._graphs.clique_forest import CliqueForest
from jaxdag._graphs.edges import PackedNeighbours, neighbours_of
from jaxdag._runtime import progress
from jaxdag._runtime.memory import require_memory
from jaxdag.mec.classes import EquivalenceClass
from jaxdag.mec.methods.clique_picking.counts import product
from jaxdag.mec.methods.method import Method, Tables

Component = tuple[int, ...]

_MOST_STEPS, _DEEPEST, _BYTES_PER_ENTRY = 1e10, 200, 200


@dataclass(frozen=True)
class RootPicking(Method):
    """Sums over each node as the only root the product of the counts of what stays undirected."""

    memoised: bool
    """Whether each subgraph is solved only once."""

    def forecast(self, members: EquivalenceClass) -> float:
        nodes, edges = len(members.forest.elimination.order), members.forest.elimination.edges
        largest = min(members.forest.largest, 100)
        return (
            nodes * edges.shape[1] * float(2**largest if self.memoised else math.factorial(largest))
        )

    def prepare(
        self, members: EquivalenceClass, *, for_sampling: bool, max_memory: float | None
    ) -> Tables:
        return _Recursion(members.forest, self.memoised, max_memory)


class _Recursion:
    def __init__(self, forest: CliqueForest, memoised: bool, max_memory: float | None) -> None:
        self._max_memory, self._memoised, self._stored = max_memory, memoised, 0
        self._edges, self._depth = forest.elimination.edges, 0
        self._neighbours = neighbours_of(len(forest.elimination.order), self._edges)
        self._components = list(map(tuple, graphs.components(self._neighbours)))
        if memoised:
            self._count = functools.cache(self._count)  # type: ignore[method-assign]
        self._by_root = functools.cache(self._running_counts)
        self._split_once = functools.lru_cache(maxsize=2**16)(self._split_anew)
        progress.expect(len(self._neighbours))
        self.total = product(list(map(self._count, self._components)))

    def draw(self, samples: int, rng: np.random.Generator) -> NDArray[np.uint8]:
        """Traces the recursion back, once for each sample."""
        source = random.Random(rng.bytes(32))
        ranks = np.empty((samples, len(self._neighbours)), np.int32)
        for row in ranks:
            order: list[int] = []
            pending = list(self._components)
            while pending:
                if len(nodes := pending.pop()) == 1:
                    order += nodes
                    continue
                counts = self._by_root(nodes)
                root = bisect_right(counts, source.randrange(counts[-1]))
                pending += reversed(self._split_once(nodes, root))
            row[order] = range(len(order))
            progress.advance()
        return np.packbits(ranks.T[self._edges[0]] < ranks.T[self._edges[1]], axis=1)

    def _count(self, nodes: Component) -> int:
        neighbours = self._subgraph(nodes)
        if self._memoised:
            self._stored += _BYTES_PER_ENTRY + 8 * len(nodes)
            require_memory("'memoised'", self._stored, self._max_memory, "use 'clique-picking'")
        size, edges = len(nodes), len(neighbours.flat) // 2
        if (known := _closed_form(size, edges)) is not None:
            return known
        return self._running_counts(nodes)[-1]

    def _running_counts(self, nodes: Component) -> list[int]:
        neighbours = self._subgraph(nodes)
        if len(nodes) * len(neighbours.flat) > _MOST_STEPS or self._depth > _DEEPEST:
            raise TooLargeError("root picking would take too long here: use 'clique-picking'")
        self._depth += 1
        counts = []
        for root in range(len(nodes)):
            parts = _split(nodes, neighbours, root)
            counts.append(math.prod([self._count(p) if len(p) > 2 else len(p) for p in parts]))
            progress.advance(self._depth == 1)
        self._depth -= 1
        return list(accumulate(counts))

    def _split_anew(self, nodes: Component, root: int) -> list[Component]:
        return _split(nodes, self._subgraph(nodes), root)

    def _subgraph(self, nodes: Component) -> PackedNeighbours:
        return PackedNeighbours.from_lists(graphs.restrict(self._neighbours, nodes))


def _split(nodes: Component, neighbours: PackedNeighbours, root: int) -> list[Component]:
    """Returns the undirected components of the rooted essential graph, each after its parents."""
    order, earlier, latest = search(neighbours, root)
    # As in any essential graph, a node joins its last parent's component if it shares that
    # component's parents. The root's edges are all directed.
    leaders, parts = [root] * len(order), {root: [nodes[root]]}
    for node in order[1:]:
        leader = leaders[latest[node]]
        if leader != root and not earlier[leader] & ~earlier[node]:
            parts[leader].append(nodes[node])
        else:
            leader, parts[node] = node, [nodes[node]]
        leaders[node] = leader
    return [tuple(sorted(part)) for part in parts.values()]


def _closed_form(size: int, edges: int) -> int | None:
    """Counts a graph that is nearly a tree or nearly complete, and returns None for others."""
    missing = size * (size - 1) // 2 - edges
    if edges <= size:
        return size if edges < size else 2 * size
    if missing > 2:
        return None
    by_missing = size * (size - 1) * (size - 2), (2 * size - 3) * (size - 2), size**2 - size - 4
    return by_missing[missing] * math.factorial(size - 3)
