"""Relations between the nodes of many DAGs at once.

The DAGs come as `Dags.packed` holds them: the bits of each node's parents, `[dags, child, bytes]`.
Every function returns booleans of the shape `[dags, a, b]`.
"""

import numpy as np
from numpy.typing import NDArray

Packed = NDArray[np.uint8]
Relation = NDArray[np.bool_]


def edges(packed: Packed) -> Relation:
    return _unpacked(packed, packed.shape[1]).swapaxes(1, 2)


def adjacent(packed: Packed) -> Relation:
    return (found := edges(packed)) | found.swapaxes(1, 2)


def ancestors(packed: Packed) -> Relation:
    """Tells whether a path leads from a to b, by Warshall's algorithm on words of 64 bits."""
    words = _words(packed)
    for node in range(packed.shape[1]):
        words |= words[:, node, None] * (words[node // 64] >> np.uint64(node % 64) & np.uint64(1))
    return _relation(words)


def blanket(packed: Packed) -> Relation:
    """Tells whether a and b are adjacent or share a child."""
    parents, size = _words(packed), packed.shape[1]
    spouses, is_edge = (
        np.zeros_like(parents),
        np.ascontiguousarray(edges(packed).transpose(2, 1, 0)),
    )
    for child in range(size):
        spouses |= parents[:, child, None] * is_edge[child]
    return (_relation(spouses) | adjacent(packed)) & ~np.eye(size, dtype=bool)


def topological_orders(is_ancestor: Relation) -> NDArray[np.intp]:
    """Returns `[dags, positions]`. A node has more ancestors than any of its own has."""
    return np.argsort(is_ancestor.sum(axis=1, dtype=np.int32), axis=1, kind="stable")


def essential(packed: Packed, experiments: NDArray[np.intp]) -> tuple[Relation, Relation]:
    """Returns the directed and the undirected edges of the essential graphs (Chickering 1995).

    A node joins the undirected component of its last parent if it has no parent that this one
    lacks, and all the parents that the component has. It must also be a target of the same
    experiments, which `experiments` tells by equal numbers (Hauser and Bühlmann 2012).
    """
    count, size = packed.shape[:2]
    orders, dags, is_edge = topological_orders(ancestors(packed)), np.arange(count), edges(packed)
    ranks = np.argsort(orders, axis=1).astype(np.int16 if size < 2**15 else np.int32) + 1
    last_ranks = (is_edge * ranks[:, :, None]).max(axis=1, initial=0)
    parents, leaders = _words(packed), np.tile(np.arange(size), (count, 1))
    for nodes in orders.T:
        has_parent = last_ranks[dags, nodes] > 0
        last = orders[dags, last_ranks[dags, nodes] - 1]
        own, leader = parents[:, nodes, dags], leaders[dags, last]
        joins = has_parent & (experiments[nodes] == experiments[last])
        joins &= np.bitwise_count(own & ~parents[:, last, dags]).sum(axis=0) == 1
        joins &= ~(parents[:, leader, dags] & ~own).any(axis=0)
        leaders[dags, nodes] = np.where(joins, leader, nodes)
    undirected = is_edge & (leaders[:, :, None] == leaders[:, None])
    return is_edge & ~undirected, undirected | undirected.swapaxes(1, 2)


def _words(packed: Packed) -> NDArray[np.uint64]:
    """Returns the same bits as `[words, child, dags]`, on which NumPy's loops are long."""
    padded = np.zeros((*packed.shape[:2], -(-packed.shape[2] // 8) * 8), np.uint8)
    padded[..., : packed.shape[2]] = packed
    return np.ascontiguousarray(padded.view("<u8").T)


def _relation(words: NDArray[np.uint64]) -> Relation:
    return edges(np.ascontiguousarray(words.T).view(np.uint8))


def _unpacked(packed: Packed, size: int) -> Relation:
    return np.unpackbits(packed, axis=-1, count=size, bitorder="little").view(bool)
