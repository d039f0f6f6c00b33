"""Applies Meek's four rules as edges are directed, and can undo that."""

from collections.abc import Iterator

import numpy as np

from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.edges import array_of_pairs, neighbours_of, pairs_of
from jaxdag._runtime import progress
from jaxdag.mec.graph import Graph


class MeekClosure:
    """A partially directed graph whose undirected edges are being directed."""

    def __init__(self, graph: Graph) -> None:
        self._labels = graph.labels
        skeleton = np.hstack([graph.directed_indices, graph.undirected_indices])
        self.adjacent = list(map(set, neighbours_of(len(graph), skeleton)))
        self.undirected = list(map(set, neighbours_of(len(graph), graph.undirected_indices)))
        self.parents: list[set[int]] = [set() for _ in graph.labels]
        self.children: list[set[int]] = [set() for _ in graph.labels]
        self.trail = list(pairs_of(graph.directed_indices))
        """The directed edges, in the order in which they became so."""
        for tail, head in self.trail:
            self.children[tail].add(head)
            self.parents[head].add(tail)

    def direct(self, tail: int, head: int) -> None:
        """Directs an undirected edge, and all others whose direction follows from it."""
        self._set(tail, head)
        self.close(len(self.trail) - 1)

    def close(self, start: int = 0) -> None:
        """Applies the rules that involve the edges from `start` on, and those they direct."""
        while start < len(self.trail):
            for tail, head in sorted(self._implied(*self.trail[start])):
                if head in self.undirected[tail]:
                    self._set(tail, head)
            start += 1
            if not start % 1024:
                progress.advance()

    def undo(self, length: int) -> None:
        while len(self.trail) > length:
            tail, head = self.trail.pop()
            self.children[tail].remove(head)
            self.parents[head].remove(tail)
            self.undirected[tail].add(head)
            self.undirected[head].add(tail)

    def graph(self) -> Graph:
        edges = [(node, other) for node, others in enumerate(self.undirected) for other in others]
        return Graph.from_arcs(Arcs(self._labels, *array_of_pairs(self.trail + edges)))

    def _set(self, tail: int, head: int) -> None:
        self.undirected[tail].remove(head)
        self.undirected[head].remove(tail)
        self.children[tail].add(head)
        self.parents[head].add(tail)
        self.trail.append((tail, head))

    def _implied(self, a: int, b: int) -> Iterator[tuple[int, int]]:
        """Yields the directions that follow from the new edge a -> b, by the rule's number."""
        adjacent, edges = self.adjacent, self.undirected
        parents, children = self.parents, self.children
        # 1: no new v-structure at b.
        yield from ((b, c) for c in edges[b] - adjacent[a])
        # 2: no cycle.
        yield from ((a, c) for c in edges[a] & children[b])
        yield from ((c, b) for c in edges[b] & parents[a])
        if not edges[a] and not edges[b]:
            return
        shared = edges[b] & adjacent[a]
        if shared:
            # 3: c has undirected edges to both parents of a v-structure at b.
            others = parents[b] - adjacent[a] - {a}
            yield from ((c, b) for c in shared if c in edges[a] and not edges[c].isdisjoint(others))
            # 4: c has undirected edges to both ends of a chordless path d -> a -> b.
            others = parents[a] - adjacent[b]
            yield from ((c, b) for c in shared if not edges[c].isdisjoint(others))
        if beside := edges[a] & adjacent[b]:
            # 4 again, for a -> b -> d.
            yield from ((c, d) for d in children[b] - adjacent[a] for c in edges[d] & beside)
