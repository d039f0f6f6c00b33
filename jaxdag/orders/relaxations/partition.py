"""Splits the elements into blocks so that the relations between blocks matter little."""

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag
from jaxdag._runtime import progress


def relation_weights(dag: Dag, points: NDArray) -> NDArray[np.float64]:
    """A symmetric matrix of what it costs to drop each relation.

    The thesis counts dropped relations alike. A relation matters more the more often its ends
    would swap if they were drawn independently.
    """
    weights = np.zeros((len(dag),) * 2)
    shifted = np.roll(points, 1, axis=1)
    for node, later in enumerate(dag.descendants):
        others = list(graphs.members(later))
        weights[node, others] = (points[node] > shifted[others]).mean(axis=1) + 1e-3
    return (weights + weights.T) ** 0.6  # a power that did best in trials


def blocks(
    weights: NDArray, block_size: int, restarts: int, rng: np.random.Generator
) -> list[list[int]]:
    """As few blocks of at most `block_size` as possible, from a local search over swaps."""
    size = len(weights)
    with_gaps = np.pad(weights, (0, -size % block_size))  # a swap with a gap moves an element
    starts = (rng.permutation(len(with_gaps)) // block_size for _ in range(restarts))
    found = (_search(with_gaps, start, rng) for start in starts)
    _, block_of = min(found, key=lambda pair: pair[0])
    return graphs.group(range(size), block_of[:size].tolist())


def search_seconds(size: int) -> float:
    """A rough fit to the time of one restart."""
    return 2 * size * (2e-5 + 3e-9 * size**2)


def _search(weights: NDArray, block_of: NDArray, rng: np.random.Generator) -> tuple[float, NDArray]:
    """Takes the best swap even if it loses, and then bars its elements for a while."""
    size = len(weights)
    nodes = np.arange(size)
    ties = weights @ (block_of[:, None] == np.arange(block_of.max() + 1))  # [element, block]
    cut = (weights.sum() - ties[nodes, block_of].sum()) / 2
    best, barred_until = (cut, block_of.copy()), np.zeros(size, int)
    for step in range(2 * size):
        progress.advance()
        gain = (ties - ties[nodes, block_of][:, None])[:, block_of] - weights
        gain[barred_until > step] = -np.inf
        gain[block_of[:, None] == block_of] = -np.inf
        gain += gain.T
        a, b = divmod(int(gain.argmax()), size)
        if gain[a, b] == -np.inf:
            continue
        ties[:, block_of[a]] += weights[b] - weights[a]
        ties[:, block_of[b]] += weights[a] - weights[b]
        block_of[[a, b]] = block_of[[b, a]]
        barred_until[[a, b]] = step + rng.integers(2, 4 + size // 6, 2)
        cut -= gain[a, b]
        if cut < best[0] - 1e-12:
            best = cut, block_of.copy()
    return best
