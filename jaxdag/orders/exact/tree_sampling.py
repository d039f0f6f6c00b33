"""Draws linear extensions of a tree, by undoing the merges of its exact count."""

import math

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._numerics.choices import choose
from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag.orders.exact import pendants
from jaxdag.orders.exact.tree_steps import Step, steps_of

_CELLS_AT_ONCE = 2**19


def total_variation(size: int) -> float:
    """Bounds the distance of a sample from uniform; docs/exact-counting.md derives it."""
    return size * (size + 4 * math.log2(size) + 12) * ROUNDING


def table_bytes(size: int) -> float:
    return 24.0 * size**2


def seconds(dag: Dag, samples: float) -> float:
    """Returns a forecast for one core."""
    size, cells = len(dag), sum(map(sum, pendants.sides(dag)))
    return 5e-7 * size**2 + 1e-4 * size + 1e-9 * samples * (5 * cells + 150 * size)


class TreeSampler:
    """A sampler for a connected poset of two or more elements whose cover graph is a tree."""

    def __init__(self, dag: Dag) -> None:
        self._steps, root_ranks = steps_of(dag)
        self._root_sums = root_ranks.cumsum()[None]
        self._sums = [_running_sums(step.shares) for step in self._steps]

    def draw(self, samples: int, rng: np.random.Generator) -> NDArray[np.int32]:
        """Returns `[samples, positions]`."""
        batch = max(_CELLS_AT_ONCE // (len(self._steps) + 1), 256)
        counts = [min(batch, samples - first) for first in range(0, max(samples, 1), batch)]
        return np.vstack([self._draw_batch(count, rng) for count in counts])

    def _draw_batch(self, samples: int, rng: np.random.Generator) -> NDArray[np.int32]:
        size, root = len(self._steps) + 1, self._steps[-1].parent
        # Each element holds the positions of its subtree, in order, and its own index among them.
        positions = {root: np.tile(np.arange(size, dtype=np.int32), (samples, 1))}
        ranks = {root: choose(self._root_sums, np.zeros(samples, np.intp), rng)}
        for step, sums in zip(self._steps[::-1], self._sums[::-1], strict=True):
            held, rank = positions[step.parent], ranks[step.parent]
            others, subtree = (length - 1 for length in step.shares.shape)
            ahead = choose(sums, rank, rng)
            is_childs = _subsets(held.shape[1], rank, ahead, min(others, subtree), rng)
            if others < subtree:
                is_childs, ahead = ~is_childs, rank - ahead
                is_childs[np.arange(samples), rank] = False
            positions[step.child] = held[is_childs].reshape(samples, subtree)
            positions[step.parent] = held[~is_childs].reshape(samples, others + 1)
            ranks[step.child], ranks[step.parent] = _child_rank(step, ahead, rng), rank - ahead
            progress.advance()
        return np.hstack([positions[node] for node in range(size)]).argsort().astype(np.int32)


def _running_sums(shares: NDArray) -> NDArray:
    """Returns `[rank of the parent, how many of the smaller side precede it]`."""
    shares = shares.T if len(shares) < shares.shape[1] else shares
    larger, smaller = np.indices(shares.shape)
    sheared = np.zeros((sum(shares.shape) - 1, shares.shape[1]))
    sheared[larger + smaller, smaller] = shares
    return sheared.cumsum(axis=1)


def _subsets(
    size: int, pivots: NDArray, ahead: NDArray, count: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Returns `[samples, size]`: marks on `count` uniform slots, `ahead` before the pivot.

    This is Floyd's algorithm, first before the pivot and then after it.
    """
    is_marked, rows = np.zeros(len(pivots) * size, bool), np.arange(len(pivots)) * size
    for turn in range(count):
        is_early = turn < ahead
        last = rows + np.where(is_early, pivots - ahead, size - count) + turn
        slot = rng.integers(rows + np.where(is_early, 0, pivots + 1), last + 1)
        is_marked[np.where(is_marked[slot], last, slot)] = True
    return is_marked.reshape(-1, size)


def _child_rank(step: Step, ahead: NDArray, rng: np.random.Generator) -> NDArray:
    """Walks away from the parent until a rank is accepted."""
    size = len(step.stops)
    if size == 1:
        return np.zeros_like(ahead)
    room = ahead if step.child_is_lower else size - ahead
    is_accepted = (rng.random((len(ahead), size)) < step.stops) & (np.arange(size) < room[:, None])
    from_top = is_accepted[:, ::-1].argmax(axis=1)
    return size - 1 - from_top if step.child_is_lower else from_top
