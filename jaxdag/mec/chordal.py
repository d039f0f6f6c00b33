"""Maximum cardinality search: an order in which each node's earlier neighbours form a clique."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag.mec.graph import Ends, neighbours_of

# With this many edges, a matrix is faster than lists, and no larger than a multiple of them.
_DENSE_DEGREE, _DENSE_CELLS_PER_EDGE, _MOST_DENSE = 4, 200, 2**14


class ChordlessCycle(Exception):
    def __init__(self, nodes: list[int]) -> None:
        self.nodes = nodes


@dataclass(frozen=True)
class Elimination:
    """Covers the nodes that have edges. All but `order` is by place, and in terms of places."""

    order: NDArray[np.intp]
    counts: NDArray[np.intp]
    """Of the earlier neighbours."""
    latest: NDArray[np.intp]
    """The last of them, if any."""
    earlier: Callable[[NDArray], Sequence[Any]]
    """Those of some places, as sets or bitmasks: hashable, and `&` intersects them."""
    lines: Ends
    """The edges, in the order and direction in which they were given."""


def eliminate(size: int, lines: Ends) -> Elimination:
    """Raises `ChordlessCycle` if the graph is not chordal."""
    has_edge = np.zeros(size, bool)
    has_edge[lines.ravel()] = True
    nodes = np.flatnonzero(has_edge)
    own = lines if len(nodes) == size else (has_edge.cumsum() - 1)[lines]
    edges = lines.shape[1]
    is_dense = (
        edges > _DENSE_DEGREE * len(nodes) and len(nodes) ** 2 < _DENSE_CELLS_PER_EDGE * edges
    )
    found, faults = (_dense if is_dense and len(nodes) <= _MOST_DENSE else _sparse)(len(nodes), own)
    if len(faults):
        cycle = _cycle(neighbours_of(len(nodes), found.lines), int(faults[0]))
        raise ChordlessCycle(nodes[found.order[cycle]].tolist())
    return Elimination(nodes[found.order], found.counts, found.latest, found.earlier, found.lines)


def search(neighbours: graphs.Adjacency, start: int = 0) -> tuple[list[int], list[list[int]]]:
    """The order, and for each place the places of its earlier neighbours, in increasing order."""
    before: list[Any] = [[] for _ in neighbours]  # None once placed
    # By their number of placed neighbours. A node stays behind in the buckets that it outgrew.
    buckets = [[*reversed(range(len(neighbours))), start], []]
    order, earlier, top = [], [], 0
    for place in range(len(neighbours)):
        while True:
            while not buckets[top]:
                top -= 1
            node = buckets[top].pop()
            if before[node] is not None:
                break
        order.append(node)
        earlier.append(before[node])
        before[node] = None
        top += 1
        if top == len(buckets):
            buckets.append([])
        for other in neighbours[node]:
            if (own := before[other]) is not None:
                own.append(place)
                buckets[len(own)].append(other)
    return order, earlier


def _sparse(size: int, lines: Ends) -> tuple[Elimination, Sequence[int]]:
    order, earlier = search(neighbours_of(size, lines))
    sets = list(map(frozenset, earlier))
    faults = [
        i
        for i, own in enumerate(earlier)
        if len(own) > 1 and not sets[own[-1]].issuperset(own[:-1])
    ]
    nodes = np.array(order, np.intp)
    counts = np.fromiter(map(len, earlier), np.intp, size)
    latest = np.array([own[-1] if own else 0 for own in earlier], np.intp)

    def as_sets(places: NDArray) -> list[frozenset[int]]:
        return list(map(sets.__getitem__, places.tolist()))

    return Elimination(nodes, counts, latest, as_sets, _inverse(nodes).take(lines)), faults


def _dense(size: int, lines: Ends) -> tuple[Elimination, Sequence[int]]:
    matrix = np.zeros((size, size), np.int16)
    first, second = lines.astype(np.intp)
    matrix.ravel()[first * size + second] = matrix.ravel()[second * size + first] = 1
    np.fill_diagonal(matrix, -2 * _MOST_DENSE)  # takes a placed node out of the race
    placed_neighbours, order = np.zeros(size, np.int16), []
    best, add = placed_neighbours.argmax, np.add
    for _ in range(size):
        order.append(node := best())
        add(placed_neighbours, matrix[node], placed_neighbours)
    del matrix

    nodes = np.array(order, np.intp)
    places = _inverse(nodes).take(lines)
    width = -(-size // 64) * 64
    # Columns run from the last place to the first, which makes a row a big-endian number.
    is_earlier = np.zeros((size, width), bool)
    is_earlier.ravel()[np.maximum(*places) * width + (width - 1) - np.minimum(*places)] = True
    words = np.packbits(is_earlier, axis=1).view(np.uint64)
    counts = np.bitwise_count(words).sum(axis=1, dtype=np.intp)
    latest = np.where(counts, width - 1 - is_earlier.argmax(axis=1), 0)
    faults = np.flatnonzero(np.bitwise_count(words & ~words[latest]).sum(axis=1) > 1)

    def as_bitmasks(some: NDArray) -> list[int]:
        return list(map(int.from_bytes, words[some].view(f"V{width // 8}").ravel().tolist()))

    return Elimination(nodes, counts, latest, as_bitmasks, places), faults.tolist()


def _inverse(order: NDArray) -> NDArray[np.intp]:
    places = np.empty(len(order), np.intp)
    places[order] = np.arange(len(order))
    return places


def _cycle(neighbours: graphs.Adjacency, fault: int) -> list[int]:
    """The first fault has two earlier neighbours that only a path around it connects."""
    around = set(neighbours[fault])
    start = max(place for place in around if place < fault)
    goals = {place for place in around if place < start} - set(neighbours[start])
    source, queue = {start: fault}, [start]
    for place in queue:
        for other in neighbours[place]:
            if other in goals:
                cycle = [other, place]
                while cycle[-1] != fault:
                    cycle.append(source[cycle[-1]])
                return cycle
            if other < fault and other not in source and other not in around:
                source[other] = place
                queue.append(other)
    raise AssertionError("the search order has a fault, but the graph no chordless cycle")
