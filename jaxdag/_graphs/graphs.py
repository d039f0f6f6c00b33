"""Algorithms on graphs over 0..n-1, given as adjacency lists. `dag` has those for acyclic ones.

They stand in for networkx's, whose import alone takes longer than counting a small poset.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import CycleError

Adjacency = Sequence[Sequence[int]]


def adjacency(size: int, edges: Iterable[Sequence[int]]) -> list[list[int]]:
    successors: list[list[int]] = [[] for _ in range(size)]
    for tail, head in edges:
        successors[tail].append(head)
    return successors


def edge_array(successors: Adjacency) -> NDArray[np.intp]:
    """Returns the edges as an array `[edges, 2]`."""
    edges = [(tail, head) for tail, heads in enumerate(successors) for head in heads]
    return np.array(edges, np.intp).reshape(-1, 2)


def reverse(successors: Adjacency) -> list[list[int]]:
    """Returns the predecessors of each node, in increasing order."""
    predecessors: list[list[int]] = [[] for _ in successors]
    for node, heads in enumerate(successors):
        for head in heads:
            predecessors[head].append(node)
    return predecessors


def undirected(successors: Adjacency) -> list[list[int]]:
    """Returns the neighbours of each node on either side."""
    return [[*tails, *heads] for tails, heads in zip(reverse(successors), successors, strict=True)]


def topological_order(successors: Adjacency, labels: Sequence[Hashable]) -> list[int]:
    """Sorts the nodes so that all edges point forwards, or raises a `CycleError` with labels."""
    waiting = [0] * len(successors)
    for heads in successors:
        for head in heads:
            waiting[head] += 1
    order = [node for node, tails in enumerate(waiting) if not tails]
    for node in order:
        for head in successors[node]:
            waiting[head] -= 1
            if not waiting[head]:
                order.append(head)
    if len(order) < len(successors):
        raise CycleError([labels[node] for node in _cycle_among(waiting, reverse(successors))])
    return order


def _cycle_among(waiting: Sequence[int], predecessors: Adjacency) -> list[int]:
    # Every node that still waits has a predecessor that waits, so walking back must repeat.
    node = next(node for node, tails in enumerate(waiting) if tails)
    visited: dict[int, int] = {}
    while node not in visited:
        visited[node] = len(visited)
        node = next(tail for tail in predecessors[node] if waiting[tail])
    cycle = list(visited)[visited[node] :][::-1]
    first = cycle.index(min(cycle))
    return cycle[first:] + cycle[:first]


def restrict(successors: Adjacency, nodes: Sequence[int]) -> list[list[int]]:
    """Returns the subgraph on `nodes`, numbered by their index in that list."""
    index_of = {node: index for index, node in enumerate(nodes)}
    return [
        sorted(index_of[head] for head in successors[node] if head in index_of) for node in nodes
    ]


def spanning_edges(size: int, edges: Iterable[Sequence[int]]) -> list[tuple[int, int]]:
    """Returns the edges that close no cycle with earlier ones, directions aside."""
    leader = list(range(size))

    def find(node: int) -> int:
        while leader[node] != node:
            leader[node] = leader[leader[node]]
            node = leader[node]
        return node

    kept = []
    for tail, head in edges:
        if (first := find(tail)) != (second := find(head)):
            leader[first] = second
            kept.append((tail, head))
    return kept


def components(successors: Adjacency) -> list[list[int]]:
    """Returns the weakly connected components, each in increasing order."""
    neighbours = undirected(successors)
    seen = [False] * len(successors)
    found = []
    for start in range(len(successors)):
        if not seen[start]:
            seen[start] = True
            members = [start]
            for node in members:
                for other in neighbours[node]:
                    if not seen[other]:
                        seen[other] = True
                        members.append(other)
            found.append(sorted(members))
    return found


def depths(successors: Adjacency) -> list[int]:
    """Counts the edges on the longest path into each node. Edges must point forwards."""
    depth = [0] * len(successors)
    for node, heads in enumerate(successors):
        for head in heads:
            depth[head] = max(depth[head], depth[node] + 1)
    return depth


def independent_sets(successors: Adjacency) -> list[list[int]]:
    """Splits the nodes into few sets with no edge inside, two if the graph is bipartite."""
    neighbours = undirected(successors)
    colour: dict[int, int] = {}
    for start in range(len(successors)):
        queue = [start]
        for node in queue:
            if node not in colour:
                taken = {colour.get(other) for other in neighbours[node]}
                colour[node] = next(free for free in count() if free not in taken)
                queue += (other for other in neighbours[node] if other not in colour)
    return group(range(len(successors)), (colour[node] for node in range(len(successors))))


def group(nodes: Iterable[int], keys: Iterable[Hashable]) -> list[list[int]]:
    """Groups the nodes that share a key, in order of first appearance."""
    groups: dict[Hashable, list[int]] = {}
    for node, key in zip(nodes, keys, strict=True):
        groups.setdefault(key, []).append(node)
    return list(groups.values())


def bitset(nodes: Iterable[int]) -> int:
    return sum(1 << node for node in nodes)


def members(bits: int) -> Iterator[int]:
    """Yields the set bits of an int, lowest first."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest
