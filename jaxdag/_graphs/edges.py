"""Edges as arrays of node indices."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

EdgeArray: TypeAlias = NDArray[np.integer]
"""An array of shape `[2, edges]` that holds the first and the second end of each edge."""


def array_of_pairs(pairs: Iterable[tuple[int, int]]) -> EdgeArray:
    return np.array(list(pairs), np.int64).reshape(-1, 2).T


def pairs_of(edges: EdgeArray) -> Iterable[tuple[int, int]]:
    return zip(*edges.tolist(), strict=True)


def neighbours_of(size: int, edges: EdgeArray) -> list[list[int]]:
    """Returns the adjacency lists of an undirected graph."""
    neighbours: list[list[int]] = [[] for _ in range(size)]
    for first, second in pairs_of(edges):
        neighbours[first].append(second)
        neighbours[second].append(first)
    return neighbours
