"""Edges as arrays of node indices."""

from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate, chain
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

EdgeArray: TypeAlias = NDArray[np.integer]
"""An array of shape `[2, edges]` that holds the first and the second end of each edge."""


def array_of_pairs(pairs: Iterable[tuple[int, int]]) -> EdgeArray:
    return np.array(list(pairs), np.int64).reshape(-1, 2).T


def pairs_of(edges: EdgeArray) -> Iterable[tuple[int, int]]:
    return zip(*edges.tolist(), strict=True)


def pair_keys(size: int, firsts: NDArray, seconds: NDArray) -> NDArray[np.integer]:
    """Packs pairs of nodes into numbers that sort as the pairs do."""
    bits = size.bit_length()
    keys = np.left_shift(firsts, bits, dtype=np.int32 if bits < 16 else np.int64)
    keys |= seconds
    return keys


def is_first_of_run(keys: NDArray) -> NDArray[np.bool_]:
    """Marks the keys that differ from the one before."""
    is_first = np.empty(len(keys), bool)
    is_first[:1], is_first[1:] = True, keys[1:] != keys[:-1]
    return is_first


class PackedNeighbours(NamedTuple):
    """Adjacency lists end to end: node v has `flat[bounds[v] : bounds[v + 1]]`."""

    flat: list[int]
    bounds: list[int]

    @classmethod
    def from_edges(cls, size: int, edges: EdgeArray) -> Self:
        keys = pair_keys(size, edges, edges[::-1]).ravel()
        keys.sort()
        # One int for each node is faster to make and to read than one for each end of an edge.
        flat = np.arange(size).astype(object).take(keys & (1 << size.bit_length()) - 1)
        ends = np.bincount(edges.ravel(), minlength=size).cumsum()
        return cls(flat.tolist(), [0, *ends.tolist()])

    @classmethod
    def from_lists(cls, neighbours: Sequence[Collection[int]]) -> Self:
        return cls(list(chain.from_iterable(neighbours)), [0, *accumulate(map(len, neighbours))])


def neighbours_of(size: int, edges: EdgeArray) -> list[list[int]]:
    """Returns the adjacency lists of an undirected graph."""
    neighbours: list[list[int]] = [[] for _ in range(size)]
    for first, second in pairs_of(edges):
        neighbours[first].append(second)
        neighbours[second].append(first)
    return neighbours
