"""Finds a heaviest DAG under symmetric weights."""

import math

import numpy as np

from jaxdag._errors import TooLargeError
from jaxdag._runtime import progress
from jaxdag.dags.results import Best
from jaxdag.dags.symmetric.weights import Symmetric

_MOST_EDGES, _MOST_STEPS, _MOST_CELLS = 1e7, 5e9, 2e8


def best(weights: Symmetric) -> Best:
    """Node t takes its parents among the t before it, so only their numbers are left to choose."""
    logs = weights.log_weights
    if weights.edges is None:
        sizes = [int(logs[: node + 1].argmax()) for node in range(weights.nodes)]
    else:
        sizes = _sizes_adding_up_to(weights.edges, weights)
    if sum(sizes) > _MOST_EDGES:
        raise TooLargeError(f"the best DAG has {sum(sizes):,} edges, too many to list")
    edges = tuple((parent, node) for node, size in enumerate(sizes) for parent in range(size))
    return Best(math.fsum(logs[sizes]), edges, weights.labels)


def _sizes_adding_up_to(edges: int, weights: Symmetric) -> list[int]:
    cells = weights.nodes * (edges + 1)
    if cells > _MOST_CELLS or cells * len(weights.log_weights) > _MOST_STEPS:
        raise TooLargeError("too many nodes and edges to search for the best DAG")
    totals = np.r_[0, np.full(edges, -np.inf)]
    taken = np.zeros((weights.nodes, edges + 1), np.uint16)
    progress.expect(weights.nodes)
    for node, row in enumerate(taken):
        before, totals = totals, np.full(edges + 1, -np.inf)
        for size, log in enumerate(weights.log_weights[: node + 1]):
            offer = before[: edges + 1 - size] + log
            row[size:][offer > totals[size:]] = size
            np.maximum(totals[size:], offer, out=totals[size:])
        progress.advance(1)
    sizes = []
    for row in taken[::-1]:
        sizes.append(int(row[edges]))
        edges -= sizes[-1]
    return sizes[::-1]
