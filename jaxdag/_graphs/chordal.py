"""Tests for chordality by maximum cardinality search (Tarjan and Yannakakis 1984).

In a chordal graph, the search visits the nodes in an order in which each node's earlier neighbours
form a clique. That is the reverse of a perfect elimination order.
"""

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.edges import EdgeArray, PackedNeighbours, neighbours_of, pair_keys
from jaxdag._graphs.graphs import Adjacency
from jaxdag._runtime import progress

# With this many edges, a matrix is faster than lists, and no larger than a multiple of them.
_DENSE_DEGREE, _DENSE_CELLS_PER_EDGE, _MOST_DENSE = 4, 200, 2**14
_NODES_PER_REPORT = 4096


class ChordlessCycle(Exception):
    def __init__(self, nodes: list[int]) -> None:
        self.nodes = nodes


class Elimination(NamedTuple):
    """The result of the search, over the nodes that have edges.

    All fields but `order` refer to a node by its position in `order`.
    """

    order: NDArray[np.intp]
    counts: NDArray[np.intp]
    """The number of earlier neighbours of each node."""
    latest: NDArray[np.intp]
    """The last earlier neighbour of each node, or 0 if it has none."""
    earlier: Callable[[NDArray], NDArray]
    """Returns the earlier neighbours of some nodes as bitmasks: `int64` of up to 30 bits, or ints.

    Nodes may share a bit unless they are adjacent, so only compare the subsets of one clique.
    """
    edges: EdgeArray
    """The edges, in the order and direction in which they were given."""


def eliminate(size: int, edges: EdgeArray) -> Elimination:
    """Runs the search on an undirected graph. Raises `ChordlessCycle` if it is not chordal."""
    degrees = np.bincount(edges.ravel(), minlength=size)
    nodes = degrees.nonzero()[0]
    own = edges if len(nodes) == size else ((degrees > 0).cumsum() - 1)[edges]
    size, edge_count = len(nodes), edges.shape[1]
    is_dense = edge_count > _DENSE_DEGREE * size and size**2 < _DENSE_CELLS_PER_EDGE * edge_count
    found, faults = (_dense if is_dense and size <= _MOST_DENSE else _sparse)(size, own)
    if len(faults):
        cycle = _cycle(neighbours_of(size, found.edges), int(min(faults)))
        raise ChordlessCycle(nodes[found.order[cycle]].tolist())
    return Elimination(nodes[found.order], *found[1:])


def search(neighbours: PackedNeighbours, start: int = 0) -> tuple[list[int], list[int], list[int]]:
    """Returns the order, and for each node its earlier neighbours and the last of them.

    The search colours the nodes greedily as it goes. The nodes of a clique differ in colour, so a
    bitmask of colours stands for the earlier neighbours, and is no longer than the largest clique.
    """
    flat, bounds = neighbours
    size = len(bounds) - 1
    order, earlier, latest = [], [0] * size, [start] * size
    # Bucket k holds the nodes with k visited neighbours, and stale copies of those with more.
    buckets, top = [[*reversed(range(size)), start], []], 0
    next_bucket = [1] * size  # 0 once the node is visited
    bucket, highest = buckets[top], 1
    for first in range(0, size, _NODES_PER_REPORT):
        if first:
            progress.advance()
        for _ in repeat(None, min(_NODES_PER_REPORT, size - first)):
            while True:
                if not bucket:
                    top -= 1
                    bucket = buckets[top]
                elif next_bucket[node := bucket.pop()]:
                    break
            order.append(node)
            next_bucket[node] = 0
            taken = earlier[node]
            colour = (taken | taken + 1) - taken  # `first_free_bit`, without the cost of a call
            top += 1
            if top > highest:
                buckets.append([])
                highest = top
            bucket = buckets[top]
            for other in flat[bounds[node] : bounds[node + 1]]:
                count = next_bucket[other]
                if count:
                    next_bucket[other] = count + 1
                    buckets[count].append(other)
                    earlier[other] += colour
                    latest[other] = node
    return order, earlier, latest


def first_free_bit(taken: int) -> int:
    """Returns the colour that `search` gives a node with these earlier neighbours."""
    return (taken | taken + 1) - taken


def _sparse(size: int, edges: EdgeArray) -> tuple[Elimination, Sequence[int]]:
    """Returns the search's result, and the nodes whose earlier neighbours are no clique."""
    order, masks, _ = search(PackedNeighbours.from_edges(size, edges))
    nodes = np.fromiter(order, np.intp, size)
    positions = _inverse(nodes).take(edges)
    later, earlier = np.maximum(*positions), np.minimum(*positions)
    counts, latest = np.bincount(later, minlength=size), np.zeros(size, np.intp)
    np.maximum.at(latest, later, earlier)

    # The last earlier neighbour must be adjacent to the others, so no needed pair may be new.
    every = np.arange(size)
    firsts = np.concatenate([later, every, latest[later]])
    keys = pair_keys(size, firsts, np.concatenate([earlier, every, earlier]))
    known, merged, faults = len(later) + size, np.sort(keys), []
    if np.count_nonzero(merged[1:] != merged[:-1]) >= known > 0:
        faults = later[~np.isin(keys[known:], keys[:known])].tolist()

    def as_bitmasks(some: NDArray) -> NDArray:
        return np.fromiter(masks, np.int64 if counts.max(initial=0) < 30 else object)[nodes[some]]

    return Elimination(nodes, counts, latest, as_bitmasks, positions), faults


def _dense(size: int, edges: EdgeArray) -> tuple[Elimination, Sequence[int]]:
    """Does the same as `_sparse` on a matrix, with one step of NumPy for each node."""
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

    def as_bitmasks(some: NDArray) -> NDArray:
        rows = words[some].view(f"V{width // 8}").ravel().tolist()
        return np.fromiter(map(int.from_bytes, rows), object, len(rows))

    return Elimination(nodes, counts, latest, as_bitmasks, positions), faults.tolist()


def _inverse(order: NDArray) -> NDArray[np.intp]:
    positions = np.empty(len(order), np.intp)
    positions[order] = np.arange(len(order))
    return positions


def _cycle(neighbours: Adjacency, fault: int) -> list[int]:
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
