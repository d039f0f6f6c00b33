"""Meek's four rules, applied as edges are directed, with a way back."""

from collections.abc import Iterator

import numpy as np

from jaxdag._graphs.arcs import Arcs
from jaxdag.mec.graph import Graph, ends_of, neighbours_of, pairs_of


class Orienting:
    """A partially directed graph whose undirected edges are being directed."""

    def __init__(self, graph: Graph) -> None:
        self._labels = graph.labels
        self.adjacent = list(
            map(set, neighbours_of(len(graph), np.hstack([graph.arrows, graph.lines])))
        )
        self.open = list(map(set, neighbours_of(len(graph), graph.lines)))
        self.parents: list[set[int]] = [set() for _ in graph.labels]
        self.children: list[set[int]] = [set() for _ in graph.labels]
        self.trail = list(pairs_of(graph.arrows))
        """The directed edges, in the order in which they became so."""
        for tail, head in self.trail:
            self.children[tail].add(head)
            self.parents[head].add(tail)

    def direct(self, tail: int, head: int) -> None:
        """An open edge, and all that follows from it."""
        self._set(tail, head)
        self.close(len(self.trail) - 1)

    def close(self, start: int = 0) -> None:
        """Applies the rules that involve the edges from `start` on, and those they direct."""
        while start < len(self.trail):
            for tail, head in sorted(self._implied(*self.trail[start])):
                if head in self.open[tail]:
                    self._set(tail, head)
            start += 1

    def undo(self, length: int) -> None:
        while len(self.trail) > length:
            tail, head = self.trail.pop()
            self.children[tail].remove(head)
            self.parents[head].remove(tail)
            self.open[tail].add(head)
            self.open[head].add(tail)

    def graph(self) -> Graph:
        lines = [(node, other) for node, others in enumerate(self.open) for other in others]
        return Graph.from_arcs(Arcs(self._labels, *ends_of(self.trail + lines)))

    def _set(self, tail: int, head: int) -> None:
        self.open[tail].remove(head)
        self.open[head].remove(tail)
        self.children[tail].add(head)
        self.parents[head].add(tail)
        self.trail.append((tail, head))

    def _implied(self, a: int, b: int) -> Iterator[tuple[int, int]]:
        adjacent, lines, parents, children = self.adjacent, self.open, self.parents, self.children
        # 1: no new v-structure at b.
        yield from ((b, c) for c in lines[b] - adjacent[a])
        # 2: no cycle.
        yield from ((a, c) for c in lines[a] & children[b])
        yield from ((c, b) for c in lines[b] & parents[a])
        if not lines[a] and not lines[b]:
            return
        shared = lines[b] & adjacent[a]
        if shared:
            # 3: c is open to both sides of a v-structure at b.
            others = parents[b] - adjacent[a] - {a}
            yield from ((c, b) for c in shared if c in lines[a] and not lines[c].isdisjoint(others))
            # 4: c is open to both ends of a path d -> a -> b that has no shortcut.
            others = parents[a] - adjacent[b]
            yield from ((c, b) for c in shared if not lines[c].isdisjoint(others))
        if beside := lines[a] & adjacent[b]:
            # 4 again, for a -> b -> d.
            yield from ((c, d) for d in children[b] - adjacent[a] for c in lines[d] & beside)
