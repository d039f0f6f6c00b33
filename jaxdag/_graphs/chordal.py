"""Tests for chordality by maximum cardinality search (Tarjan and Yannakakis 1984).

In a chordal graph, the search visits the nodes in an order in which each node's earlier neighbours
form a clique. That is the reverse of a perfect elimination order.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.edges import EdgeArray, neighbours_of
from jaxdag._runtime import progress

Neighbours = Sequence[Sequence[int]]

# With this many edges, a matrix is faster than lists, and no larger than a multiple of them.
_DENSE_DEGREE, _DENSE_CELLS_PER_EDGE, _MOST_DENSE = 4, 200, 2**14


class ChordlessCycle(Exception):
    def __init__(self, nodes: list[int]) -> None:
        self.nodes = nodes


@dataclass(frozen=True)
class Elimination:
    """The result of the search, over the nodes that have edges.

    All fields but `order` refer to a node by its position in `order`.
    """

    order: NDArray[np.intp]
    counts: NDArray[np.intp]
    """The number of earlier neighbours of each node."""
    latest: NDArray[np.intp]
    """The last earlier neighbour of each node, or 0 if it has none."""
    earlier: Callable[[NDArray], Sequence[Any]]
    """Returns the earlier neighbours of some nodes, as hashable sets or bitmasks that `&` meets."""
    edges: EdgeArray
    """The edges, in the order and direction in which they were given."""


def eliminate(size: int, edges: EdgeArray) -> Elimination:
    """Runs the search on an undirected graph. Raises `ChordlessCycle` if it is not chordal."""
    has_edge = np.zeros(size, bool)
    has_edge[edges.ravel()] = True
    nodes = np.flatnonzero(has_edge)
    own = edges if len(nodes) == size else (has_edge.cumsum() - 1)[edges]
    edges = edges.shape[1]
    is_dense = (
        edges > _DENSE_DEGREE * len(nodes) and len(nodes) ** 2 < _DENSE_CELLS_PER_EDGE * edges
    )
    found, faults = (_dense if is_dense and len(nodes) <= _MOST_DENSE else _sparse)(len(nodes), own)
    if len(faults):
        cycle = _cycle(neighbours_of(len(nodes), found.edges), int(faults[0]))
        raise ChordlessCycle(nodes[found.order[cycle]].tolist())
    return Elimination(nodes[found.order], found.counts, found.latest, found.earlier, found.edges)


def search(neighbours: Neighbours, start: int = 0) -> tuple[list[int], list[list[int]]]:
    """Returns the order, and for each position the sorted positions of its earlier neighbours."""
    before: list[Any] = [[] for _ in neighbours]  # None once the node is visited
    # Bucket k holds the nodes with k visited neighbours, and stale copies of those with more.
    buckets = [[*reversed(range(len(neighbours))), start], []]
    order, earlier, top = [], [], 0
    for position in range(len(neighbours)):
        while True:
            while not buckets[top]:
                top -= 1
            node = buckets[top].pop()
            if before[node] is not None:
                break
        order.append(node)
        earlier.append(before[node])
        before[node] = None
        if not (position + 1) % 4096:
            progress.advance()
        top += 1
        if top == len(buckets):
            buckets.append([])
        for other in neighbours[node]:
            if (own := before[other]) is not None:
                own.append(position)
                buckets[len(own)].append(other)
    return order, earlier


def _sparse(size: int, edges: EdgeArray) -> tuple[Elimination, Sequence[int]]:
    order, earlier = search(neighbours_of(size, edges))
    sets = list(map(frozenset, earlier))
    faults = [
        i
        for i, own in enumerate(earlier)
        if len(own) > 1 and not sets[own[-1]].issuperset(own[:-1])
    ]
    nodes = np.array(order, np.intp)
    counts = np.fromiter(map(len, earlier), np.intp, size)
    latest = np.array([own[-1] if own else 0 for own in earlier], np.intp)

    def as_sets(positions: NDArray) -> list[frozenset[int]]:
        return list(map(sets.__getitem__, positions.tolist()))

    return Elimination(nodes, counts, latest, as_sets, _inverse(nodes).take(edges)), faults


def _dense(size: int, edges: EdgeArray) -> tuple[Elimination, Sequence[int]]:
    matrix = np.zeros((size, size), np.int16)
    first, second = edges.astype(np.intp)
    matrix.ravel()[first * size + second] = matrix.ravel()[second * size + first] = 1
    np.fill_diagonal(matrix, -2 * _MOST_DENSE)  # a visited node is never the maximum again
    placed_neighbours, order = np.zeros(size, np.int16), []
    best, add = placed_neighbours.argmax, np.add
    for _ in range(size):
        order.append(node := best())
        add(placed_neighbours, matrix[node], placed_neighbours)
    del matrix

    nodes = np.array(order, np.intp)
    positions = _inverse(nodes).take(edges)
    width = -(-size // 64) * 64
    # Columns run from the last position to the first, which makes a row a big-endian number.
    is_earlier = np.zeros((size, width), bool)
    is_earlier.ravel()[np.maximum(*positions) * width + (width - 1) - np.minimum(*positions)] = True
    words = np.packbits(is_earlier, axis=1).view(np.uint64)
    counts = np.bitwise_count(words).sum(axis=1, dtype=np.intp)
    latest = np.where(counts, width - 1 - is_earlier.argmax(axis=1), 0)
    faults = np.flatnonzero(np.bitwise_count(words & ~words[latest]).sum(axis=1) > 1)

    def as_bitmasks(some: NDArray) -> list[int]:
        return list(map(int.from_bytes, words[some].view(f"V{width // 8}").ravel().tolist()))

    return Elimination(nodes, counts, latest, as_bitmasks, positions), faults.tolist()


def _inverse(order: NDArray) -> NDArray[np.intp]:
    positions = np.empty(len(order), np.intp)
    positions[order] = np.arange(len(order))
    return positions


def _cycle(neighbours: Neighbours, fault: int) -> list[int]:
    """Returns a chordless cycle through the first node whose earlier neighbours are no clique.

    Two of those neighbours are connected only by a path that avoids the others.
    """
    around = set(neighbours[fault])
    start = max(position for position in around if position < fault)
    goals = {position for position in around if position < start} - set(neighbours[start])
    source, queue = {start: fault}, [start]
    for position in queue:
        for other in neighbours[position]:
            if other in goals:
                cycle = [other, position]
                while cycle[-1] != fault:
                    cycle.append(source[cycle[-1]])
                return cycle
            if other < fault and other not in source and other not in around:
                source[other] = position
                queue.append(other)
    raise AssertionError("the search order has a fault, but the graph no chordless cycle")
