"""Chooses blocks of nodes that belong together. The choice never looks at a replica's DAG."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

_FLOOR = 0.02  # the affinity that each node spreads evenly over all others


class Blocks(NamedTuple):
    nodes: NDArray[np.int32]
    """`[update, slot]`. The first slot holds the seed, and -1 fills a slot that has no node."""
    weights: NDArray[np.float64]
    """How much each update counts in each node's estimates, as `[update, slot]`."""


class Affinities(NamedTuple):
    between: NDArray[np.float32]
    """How strongly each pair of nodes is drawn into one block."""
    urgency: NDArray[np.float64]
    """How often each node seeds a block, beside its regular turn."""

    @classmethod
    def of(cls, probability: NDArray, doubt: NDArray) -> Self:
        """Takes the edges' probabilities and their standard errors, as `[parent, child]`."""
        spread = np.sqrt((probability * (1 - probability)).clip(0))
        between = np.sqrt(probability + probability.T) * (0.15 + spread + spread.T)
        between += _FLOOR / len(between)
        np.fill_diagonal(between, 0)
        urgency = (doubt + doubt.T).max(axis=0) ** 2 + 1e-12
        return cls(between.astype(np.float32), urgency)

    def among(self, is_kept: NDArray[np.bool_]) -> "Affinities":
        return Affinities(self.between * is_kept * is_kept[:, None], self.urgency * is_kept)

    def seeds(self, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
        """Gives every node a turn, and shares up to half of the updates by urgency."""
        nodes = np.flatnonzero(self.urgency)
        seeds = rng.choice(len(self.urgency), count, p=self.urgency / self.urgency.sum())
        turns = min(count, max(len(nodes), count // 2))
        seeds[:turns] = np.resize(rng.permutation(nodes), turns)
        return rng.permutation(seeds)

    def grow(self, seeds: NDArray, size: int, rng: np.random.Generator) -> Blocks:
        """Adds each next node in proportion to its affinity with the block so far."""
        nodes, rows = np.full((len(seeds), size), -1, np.int32), np.arange(len(seeds))
        nodes[:, 0], pull = seeds, np.zeros((len(seeds), len(self.between)), np.float32)
        filled = min(size, int(np.count_nonzero(self.urgency)))
        for slot in range(1, filled):
            pull += self.between[nodes[:, slot - 1]]
            pull[rows[:, None], nodes[:, :slot]] = 0
            sums = pull.cumsum(axis=1, dtype=float)
            nodes[:, slot] = (sums > rng.random((len(seeds), 1)) * sums[:, -1:]).argmax(axis=1)
        # An update says the most about a node whose neighbours are in the block with it.
        real, weights = nodes[:, :filled], np.zeros(nodes.shape)
        inside = self.between[real[:, :, None], real[:, None]].sum(axis=2)
        weights[:, :filled] = (inside / (self.between.sum(axis=1)[real] + 1e-9)) ** 2 + 1e-3
        return Blocks(nodes, weights)
