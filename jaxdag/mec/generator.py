"""Random connected chordal graphs, as in the experiments of Talvitie's thesis (5.3)."""

import random

from jaxdag._checks import require_whole
from jaxdag._errors import InputError, TooLargeError
from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.edges import array_of_pairs
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.mec.graph import Graph

_MOST_EDGES = 10**6


def random_chordal(nodes: int, edges: int, *, key: Key = None) -> Graph:
    """Returns a uniform tree to which random edges were added that each kept it chordal.

    The distribution is that of section 5.3 of Talvitie's thesis. Edges are proposed and rejected,
    and each test is a local search.

    >>> random_chordal(10, 20, key=0)
    Graph(10 nodes, 0 directed and 20 undirected edges)
    """
    require_whole("nodes", nodes, 1)
    require_whole("edges", edges, nodes - 1)
    if edges > nodes * (nodes - 1) // 2:
        raise InputError(f"{nodes} nodes can have at most {nodes * (nodes - 1) // 2} edges")
    if edges > _MOST_EDGES:
        raise TooLargeError(f"the generator makes at most {_MOST_EDGES:,} edges")
    growing = _Growing(int(nodes), random.Random(seed_of(key)))
    while len(growing.arcs) < 2 * edges:
        growing.try_an_edge()
    return Graph.from_arcs(Arcs(tuple(range(nodes)), *array_of_pairs(growing.arcs)))


class _Growing:
    def __init__(self, size: int, source: random.Random) -> None:
        self.arcs: list[tuple[int, int]] = []
        self._size, self._source, self._degree = size, source, 0
        self._sets: list[set[int]] = [set() for _ in range(size)]
        self._lists: list[list[int]] = [[] for _ in range(size)]
        # Aldous: these are the edges by which a walk on the complete graph first enters the nodes.
        order = source.sample(range(size), size)
        for seen in range(1, size):
            self._add(order[min(source.randrange(size), seen - 1)], order[seen])

    def try_an_edge(self) -> None:
        """Proposes an edge, so that every pair that may be joined is as likely as any other."""
        below, sets = self._source.randrange, self._sets
        by_paths = len(self.arcs) * self._degree < self._size**2
        if by_paths:  # only nodes with a common neighbour can be joined
            middle, first = self._source.choice(self.arcs)
            if (position := below(self._degree)) >= len(sets[middle]):
                return
            second = self._lists[middle][position]
        else:
            first, second = divmod(below(self._size**2), self._size)
        if first == second or second in sets[first] or not (common := sets[first] & sets[second]):
            return
        if not (by_paths and below(len(common))) and self._separates(common, first, second):
            self._add(first, second)

    def _separates(self, common: set[int], first: int, second: int) -> bool:
        """Tells whether the common neighbours separate the two nodes.

        A shortest path that avoids them has only nodes that are adjacent to all of them.
        """
        sets = self._sets
        unseen = set.intersection(*sorted(map(sets.__getitem__, common), key=len))
        unseen.remove(first)
        queue = [first]
        for node in queue:
            if second in sets[node]:
                return False
            queue += (new := sets[node] & unseen)
            unseen -= new
        return True

    def _add(self, first: int, second: int) -> None:
        for node, other in (first, second), (second, first):
            self.arcs.append((node, other))
            self._sets[node].add(other)
            self._lists[node].append(other)
            self._degree = max(self._degree, len(self._lists[node]))
