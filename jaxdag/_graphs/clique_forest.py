"""The maximal cliques of a chordal graph, linked through its minimal separators."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jaxdag._graphs.chordal import Elimination

NO_SEPARATOR = -1


class Subproblem(NamedTuple):
    """The undirected component that lies past a separator once the separator has been ordered.

    It consists of the nodes on one side that are adjacent to the whole separator. Its flower is the
    set of their cliques: `entry`, and those below it that contain the separator. A connected
    component of the graph is a subproblem of `NO_SEPARATOR`.
    """

    separator: int
    entry: int


class CliqueForest:
    """A tree decomposition of each component, in which cliques and separators alternate.

    Both are called parts. The cliques are numbered first, from the roots down, and then the
    separators. A separator hangs under the first clique that contains it. `size`, `above` and
    `below` give the number of nodes, the parent and the children of each part. A node is referred
    to by its position in the elimination order.
    """

    def __init__(self, elimination: Elimination) -> None:
        self.elimination, counts = elimination, elimination.counts
        is_start = np.ones(len(counts), bool)
        is_start[1:] = counts[1:] <= counts[:-1]
        self.starts = np.flatnonzero(is_start)
        self.cliques = cliques = len(self.starts)
        tops = (is_start.cumsum() - 1)[elimination.latest[self.starts]].tolist()

        self.size: list[int] = (counts[np.roll(is_start, -1)] + 1).tolist()
        self.above: list[int] = [NO_SEPARATOR] * cliques
        self.below: list[list[int]] = [[] for _ in range(cliques)]
        self.nodes: list[Any] = [None] * cliques
        """The nodes of each separator, in the form that `Elimination.earlier` returns."""
        self.roots: list[int] = []
        size, above, below = self.size, self.above, self.below
        known: dict[Any, int] = {}
        shared = zip(
            elimination.earlier(self.starts), counts[self.starts].tolist(), tops, strict=True
        )
        for clique, (nodes, count, top) in enumerate(shared):
            if not count:
                self.roots.append(clique)
                continue
            above[clique] = separator = known.setdefault(nodes, len(size))
            if separator < len(size):
                below[separator].append(clique)
            else:
                size.append(count)
                above.append(top)
                below.append([clique])
                below[top].append(separator)
        self.nodes += known
        size.append(0)  # NO_SEPARATOR indexes this last entry

    @property
    def parts(self) -> int:
        return len(self.above)

    def components(self) -> Iterator[range]:
        """Yields the range of cliques of each connected component."""
        return map(range, self.roots, [*self.roots[1:], self.cliques])

    def subproblems(self) -> Iterator[Subproblem]:
        for separator in range(self.cliques, self.parts):
            for clique in (self.above[separator], *self.below[separator]):
                yield Subproblem(separator, clique)

    def large_subproblems(self) -> list[Subproblem]:
        """Returns the subproblems of more than one clique, with the smallest separators first."""
        nodes, size, above, found = self.nodes, self.size, self.above, []
        for clique, separators in enumerate(self.below[: self.cliques]):
            if len(separators) > 1:
                separators.sort(key=size.__getitem__, reverse=True)
                candidates = separators[1:]
                if above[clique] != NO_SEPARATOR:
                    candidates.append(above[clique])
            elif separators and size[above[clique]] < size[separators[0]] and above[clique] >= 0:
                candidates = [above[clique]]
            else:
                continue
            for separator in candidates:
                own, least = nodes[separator], size[separator]
                for other in separators:
                    if size[other] <= least:
                        break
                    if nodes[other] & own == own:
                        found.append(Subproblem(separator, clique))
                        break
        return sorted(found, key=lambda subproblem: size[subproblem.separator])

    def contains(self, separator: int, other: int) -> bool:
        return self.nodes[separator] & self.nodes[other] == self.nodes[other]

    def flower(self, subproblem: Subproblem) -> dict[int, list[int]]:
        """Maps each clique of the flower, from the top down, to its separators in the flower."""
        size, below, least = self.size, self.below, self.size[subproblem.separator]
        flower, cliques = {}, [subproblem.entry]
        for clique in cliques:
            flower[clique] = [
                s
                for s in below[clique]
                if size[s] > least and self.contains(s, subproblem.separator)
            ]
            for separator in flower[clique]:
                cliques += below[separator]
        return flower

    @cached_property
    def members(self) -> list[list[int]]:
        """The sorted nodes of every part, followed by an empty list for `NO_SEPARATOR`."""
        positions, counts = self.elimination.edges, self.elimination.counts
        later, earlier = np.maximum(*positions), np.minimum(*positions)
        is_start = np.zeros(len(counts), bool)
        is_start[self.starts] = True
        keys = np.sort((later * len(counts) + earlier)[is_start[later]])
        flat, ends = (keys % max(len(counts), 1)).tolist(), counts[self.starts].cumsum().tolist()
        shared = [flat[first:last] for first, last in zip([0, *ends], ends, strict=False)]
        cliques = [
            [*own, *range(start, start + size - len(own))]
            for own, start, size in zip(shared, self.starts.tolist(), self.size, strict=False)
        ]
        return [*cliques, *(shared[under[0]] for under in self.below[self.cliques :]), []]

    def block(self, part: int, separator: int) -> list[int]:
        """Returns the part's nodes outside a separator that it contains."""
        own, placed = self.members[part], self.members[separator]
        if own[: len(placed)] == placed:
            return own[len(placed) :]
        return sorted(set(own).difference(placed))
