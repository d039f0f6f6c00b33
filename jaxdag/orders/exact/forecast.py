"""Predicts the number of ideals before anything is allocated."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag

_WALKERS = 2048
_BINS = 48


def forecast(dag: Dag, chains: Sequence[Sequence[int]]) -> tuple[float, float]:
    """Estimates the number of all ideals, and of those in the largest layer.

    Knuth's estimator with resampling: each walker cuts the chains one after another, uniformly
    within the range that its earlier cuts leave, and counts for the product of those ranges.
    """
    chains = sorted(chains, key=len, reverse=True)
    lengths = np.array([len(chain) for chain in chains], np.int32)
    order = range(len(dag))
    below = _reach(dag.predecessors, order, chains)
    above = _reach(dag, order[::-1], [chain[::-1] for chain in chains])

    rng = np.random.default_rng(0)  # a forecast, and so the choice of method, never varies
    walkers = int(min(_WALKERS, lengths.prod(dtype=float) + 64))
    least, most = np.zeros((walkers, len(chains)), np.int32), np.tile(lengths, (walkers, 1))
    total = 1.0
    for index, chain in enumerate(chains):
        ends = (most[:, index] - least[:, index] + 1).cumsum()
        total *= ends[-1] / walkers
        picks = ((np.arange(walkers) + rng.random(walkers)) * (ends[-1] / walkers)).astype(int)
        kept = np.searchsorted(ends[:-1], picks, side="right")
        cut = most[kept, index] + 1 + picks - ends[kept]
        padded_chain = np.array([-1, *chain, -1])
        least = np.maximum(least[kept], below[padded_chain[cut]])
        most = np.minimum(most[kept], lengths - above[padded_chain[cut + 1]])

    layers_per_bin = -(-len(dag) // _BINS)
    fullest = np.bincount(least.sum(axis=1) // layers_per_bin).max()
    return float(total), float(total * fullest / walkers / layers_per_bin)


def _reach(
    neighbours: graphs.Adjacency, order: Sequence[int], chains: Sequence[Sequence[int]]
) -> NDArray[np.int32]:
    """Returns how many of each chain's elements a node reaches, itself included. Row -1 is 0."""
    reach = np.zeros((len(neighbours) + 1, len(chains)), np.int32)
    for index, chain in enumerate(chains):
        reach[chain, index] = np.arange(1, len(chain) + 1)
    for node in order:
        reach[node] = reach[[node, *neighbours[node]]].max(axis=0)
    return reach
