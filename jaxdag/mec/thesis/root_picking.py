"""Recursive root picking (He, Jia and Yu), with or without the thesis's memoisation (5.1)."""

import functools
import math
import random
from bisect import bisect_right
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs import graphs
from jaxdag._runtime import progress
from jaxdag.mec.chordal import search
from jaxdag.mec.forest import Forest
from jaxdag.mec.graph import neighbours_of
from jaxdag.mec.picking.weights import product

Component = tuple[int, ...]

_MOST_STEPS, _DEEPEST = 1e10, 200


class RootPicking:
    """Sums, over each node as the only root, the product over what that leaves undirected."""

    def __init__(self, forest: Forest, memoised: bool) -> None:
        self._lines, self._depth = forest.elimination.lines, 0
        self._neighbours = neighbours_of(len(forest.elimination.order), self._lines)
        self._components = list(map(tuple, graphs.components(self._neighbours)))
        if memoised:
            self._count = functools.cache(self._count)  # type: ignore[method-assign]
        self._by_root = functools.cache(self._running_counts)
        self._split_once = functools.lru_cache(maxsize=2**16)(self._split_anew)

    @property
    def total(self) -> int:
        return product(list(map(self._count, self._components)))

    def draw(self, samples: int, rng: np.random.Generator) -> NDArray[np.uint8]:
        """Traces the recursion back. `[edges, samples / 8]`, as for Clique-Picking."""
        chance, ranks = (
            random.Random(rng.bytes(32)),
            np.empty((samples, len(self._neighbours)), np.int32),
        )
        for row in ranks:
            order: list[int] = []
            pending = list(self._components)
            while pending:
                if len(nodes := pending.pop()) == 1:
                    order += nodes
                    continue
                counts = self._by_root(nodes)
                root = bisect_right(counts, chance.randrange(counts[-1]))
                pending += reversed(self._split_once(nodes, root))
            row[order] = range(len(order))
            progress.advance()
        return np.packbits(ranks.T[self._lines[0]] < ranks.T[self._lines[1]], axis=1)

    def _count(self, nodes: Component) -> int:
        neighbours = graphs.restrict(self._neighbours, nodes)
        size, edges = len(nodes), sum(map(len, neighbours)) // 2
        if (known := _closed_form(size, edges)) is not None:
            return known
        return self._running_counts(nodes)[-1]

    def _running_counts(self, nodes: Component) -> list[int]:
        neighbours = graphs.restrict(self._neighbours, nodes)
        if len(nodes) * sum(map(len, neighbours)) > _MOST_STEPS or self._depth > _DEEPEST:
            raise TooLargeError("root picking would take too long here: use 'clique-picking'")
        self._depth += 1
        counts = []
        for root in range(len(nodes)):
            parts = _split(nodes, neighbours, root)
            counts.append(math.prod([self._count(p) if len(p) > 2 else len(p) for p in parts]))
            progress.advance(len(nodes))
        self._depth -= 1
        return list(accumulate(counts))

    def _split_anew(self, nodes: Component, root: int) -> list[Component]:
        return _split(nodes, graphs.restrict(self._neighbours, nodes), root)


def _split(nodes: Component, neighbours: graphs.Adjacency, root: int) -> list[Component]:
    """The undirected components of the rooted essential graph, each after its parents."""
    order, earlier = search(neighbours, root)
    # As in any essential graph, a node joins its last parent's component if it shares that
    # component's parents. The root's edges are all directed.
    leaders, parts = [0], {0: [nodes[root]]}
    for place in range(1, len(order)):
        own = earlier[place]
        leader = leaders[own[-1]]
        if leader and own[: len(earlier[leader])] == earlier[leader]:
            parts[leader].append(nodes[order[place]])
        else:
            leader, parts[place] = place, [nodes[order[place]]]
        leaders.append(leader)
    return [tuple(sorted(part)) for part in parts.values()]


def _closed_form(size: int, edges: int) -> int | None:
    """For the graphs that are nearly a tree or nearly complete."""
    missing = size * (size - 1) // 2 - edges
    if edges <= size:
        return size if edges < size else 2 * size
    if missing > 2:
        return None
    last = math.factorial(size - 3)
    return (
        last
        * (size * (size - 1) * (size - 2), (2 * size - 3) * (size - 2), size**2 - size - 4)[missing]
    )
