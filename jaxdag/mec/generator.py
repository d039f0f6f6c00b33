"""Random connected chordal graphs, as in the experiments of Talvitie's thesis (5.3)."""

import random

from jaxdag._checks import require_whole
from jaxdag._errors import InputError, TooLargeError
from jaxdag._graphs.arcs import Arcs
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.mec.graph import Graph, ends_of

_MOST_EDGES = 10**6


def random_chordal(nodes: int, edges: int, *, key: Key = None) -> Graph:
    """A uniform tree, to which random edges are added as long as they keep it chordal.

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
    return Graph.from_arcs(Arcs(tuple(range(nodes)), *ends_of(growing.arcs)))


class _Growing:
    def __init__(self, size: int, chance: random.Random) -> None:
        self.arcs: list[tuple[int, int]] = []
        self._size, self._chance, self._degree = size, chance, 0
        self._sets: list[set[int]] = [set() for _ in range(size)]
        self._lists: list[list[int]] = [[] for _ in range(size)]
        # Aldous: these are the edges by which a walk on the complete graph first enters the nodes.
        order = chance.sample(range(size), size)
        for seen in range(1, size):
            self._add(order[min(chance.randrange(size), seen - 1)], order[seen])

    def try_an_edge(self) -> None:
        """Every pair that may be joined is as likely as any other."""
        below, sets = self._chance.randrange, self._sets
        by_paths = len(self.arcs) * self._degree < self._size**2
        if by_paths:  # only nodes with a common neighbour can be joined
            middle, first = self._chance.choice(self.arcs)
            if (place := below(self._degree)) >= len(sets[middle]):
                return
            second = self._lists[middle][place]
        else:
            first, second = divmod(below(self._size**2), self._size)
        if first == second or second in sets[first] or not (common := sets[first] & sets[second]):
            return
        if not (by_paths and below(len(common))) and self._separates(common, first, second):
            self._add(first, second)

    def _separates(self, common: set[int], first: int, second: int) -> bool:
        """A shortest way around the common neighbours would be adjacent to all of them."""
        seen, queue = {first}, [first]
        for node in queue:
            for other in self._sets[node] - common - seen:
                if other == second:
                    return False
                seen.add(other)
                if common <= self._sets[other]:
                    queue.append(other)
        return True

    def _add(self, first: int, second: int) -> None:
        for node, other in (first, second), (second, first):
            self.arcs.append((node, other))
            self._sets[node].add(other)
            self._lists[node].append(other)
            self._degree = max(self._degree, len(self._lists[node]))
