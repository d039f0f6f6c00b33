"""The one type for acyclic graphs whose nodes are numbered along a topological order."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs


class Dag(tuple[tuple[int, ...], ...]):
    """`dag[v]` lists the successors of node v, which all have higher numbers than v.

    What follows from the edges is computed when it is first read, and then kept. A `Dag` compares,
    hashes and prints as the tuple of its successors, on which the identity of checkpoints rests.
    """

    def __new__(cls, successors: Iterable[Iterable[int]] = ()) -> Self:
        return super().__new__(cls, map(tuple, successors))

    @classmethod
    def from_edges(cls, size: int, edges: Iterable[Sequence[int]]) -> Self:
        return cls(graphs.adjacency(size, edges))

    @classmethod
    def side_by_side(cls, parts: Iterable["Dag"]) -> "Dag":
        """The disjoint union, numbered part after part."""
        if len(parts := list(parts)) == 1:
            return parts[0]
        union: list[list[int]] = []
        for part in parts:
            first = len(union)
            union += [[first + head for head in heads] for heads in part]
        return cls(union)

    @cached_property
    def edges(self) -> NDArray[np.intp]:
        """`[edges, 2]`: the tail and the head of each edge."""
        return graphs.edge_array(self)

    @cached_property
    def predecessors(self) -> list[list[int]]:
        """The predecessors of each node, in increasing order."""
        return graphs.reverse(self)

    @cached_property
    def neighbours(self) -> list[list[int]]:
        """The predecessors and then the successors of each node."""
        return [[*tails, *heads] for tails, heads in zip(self.predecessors, self, strict=True)]

    @cached_property
    def depths(self) -> list[int]:
        """The number of edges on the longest path into each node."""
        return graphs.depths(self)

    @property
    def height(self) -> int:
        """The number of nodes on the longest path."""
        return 1 + max(self.depths, default=-1)

    @cached_property
    def descendants(self) -> list[int]:
        """For each node, a bitset of the nodes that it reaches."""
        reachable = [0] * len(self)
        for node in reversed(range(len(self))):
            for head in self[node]:
                reachable[node] |= reachable[head] | 1 << head
        return reachable

    @cached_property
    def ancestors(self) -> list[int]:
        """For each node, a bitset of the nodes that reach it."""
        reaching = [0] * len(self)
        for node, heads in enumerate(self):
            for head in heads:
                reaching[head] |= reaching[node] | 1 << node
        return reaching

    @cached_property
    def dual(self) -> "Dag":
        """The graph with every edge reversed, numbered from the other end."""
        last = len(self) - 1
        return Dag([last - tail for tail in tails[::-1]] for tails in self.predecessors[::-1])

    def closure(self) -> NDArray[np.bool_]:
        """`[a, b]`: whether a path leads from a to b."""
        reaches = np.zeros((len(self),) * 2, bool)
        for node in reversed(range(len(self))):
            heads = list(self[node])
            reaches[node] = reaches[heads].any(axis=0)
            reaches[node, heads] = True
        return reaches

    def subgraph(self, nodes: Sequence[int]) -> "Dag":
        """The edges among the increasing `nodes`, numbered by their index in that list."""
        return Dag(graphs.restrict(self, nodes))

    def subposet(self, nodes: Sequence[int]) -> "Dag":
        """Like `subgraph`, but with the covers of the order that paths put on those nodes."""
        index_of, kept = {node: index for index, node in enumerate(nodes)}, graphs.bitset(nodes)
        covers: list[list[int]] = []
        for node in nodes:
            covers.append([])
            later = self.descendants[node] & kept
            while later:
                head = next(graphs.members(later))
                covers[-1].append(index_of[head])
                later &= ~(self.descendants[head] | 1 << head)
        return Dag(covers)

    def reduction(self) -> "Dag":
        """The edges that no longer path implies. Each node's successors must be in order."""
        last = len(self) - 1
        first_user = {head: node for node in range(last, -1, -1) for head in self[node]}
        reachable: dict[int, int] = {}  # bit `last - v` stands for v, which keeps the ints short
        covers: list[list[int]] = [[] for _ in self]
        for node in range(last, -1, -1):
            seen = 0
            for head in self[node]:
                if not seen >> (last - head) & 1:
                    covers[node].append(head)
                    seen |= reachable[head] | 1 << (last - head)
                if first_user[head] == node:
                    del reachable[head]
            if node in first_user:
                reachable[node] = seen
        return Dag(covers)
