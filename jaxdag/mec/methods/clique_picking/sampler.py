"""Draws uniform orientations, with all samples side by side on the last axis.

A sample ranks the cliques so that each comes after those on the path to it from the root clique. A
node takes the rank of its first clique, and nodes of equal rank are ordered by random priorities.
"""

import itertools
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.clique_forest import NO_SEPARATOR, Subproblem
from jaxdag._runtime import progress
from jaxdag.mec.methods.clique_picking.blocks import Blocks
from jaxdag.mec.methods.clique_picking.counts import SubproblemCounts
from jaxdag.mec.methods.clique_picking.root_cliques import root_clique_distributions

_CELLS_PER_BLOCK = 2**15


class PickingSampler:
    def __init__(self, counts: SubproblemCounts) -> None:
        self._forest = forest = counts.forest
        self.total = counts.total
        self._size = len(forest.elimination.order)
        self._distributions = root_clique_distributions(counts)
        self._visits = self._preorder()

        # Round r brings each node its r-th clique; the nodes that have the most come first.
        cliques = forest.members[: forest.cliques]
        nodes = np.fromiter(chain.from_iterable(cliques), np.intp)
        uses = np.bincount(nodes)
        by_uses = np.argsort(-uses, kind="stable")
        row = np.argsort(by_uses)
        self._edges, self._blocks = row[forest.elimination.edges], Blocks(self._distributions, row)
        owners = np.arange(forest.cliques).repeat(forest.size[: forest.cliques])
        owners, starts = owners[np.argsort(nodes, kind="stable")], uses.cumsum() - uses
        active = self._size - np.bincount(uses).cumsum()[:-1]
        self._rounds = [owners[starts[by_uses[:k]] + r] for r, k in enumerate(active)]

    def draw(self, samples: int, rng: np.random.Generator) -> NDArray[np.uint8]:
        """Returns packed bits for whether each edge points to its second end."""
        ranks, bits, begun = self._rank_cliques(samples, rng)
        # With this many bits, few chunks have a tie between neighbours.
        priority_bits = (16 * samples * len(self._edges[0])).bit_length()
        ranks, bits = _narrowed(ranks, bits, priority_bits)
        keys = ranks[self._rounds[0]]
        for cliques in self._rounds[1:]:
            np.minimum(keys[: len(cliques)], ranks[cliques], out=keys[: len(cliques)])

        keys = _shifted(keys, bits, priority_bits)
        while True:
            priorities = rng.integers(1 << priority_bits, size=keys.shape, dtype=keys.dtype)
            self._blocks.reorder(priorities, *begun, rng)
            priorities |= keys
            if (packed := _compared(priorities, *self._edges)) is not None:
                return packed

    def _rank_cliques(
        self, samples: int, rng: np.random.Generator
    ) -> tuple[NDArray, int, tuple[NDArray, NDArray]]:
        """Lets each subproblem that points away from the root pick a clique and re-rank its flower.

        Returns the ranks `[cliques, samples]`, the bits that they use, and the picked blocks with
        their samples.
        """
        forest, (entered, left) = self._forest, self._visits
        ranks = np.zeros((forest.cliques, samples), np.uint32)
        bits, blocks, owners = 0, [np.arange(0)], [np.arange(0)]
        numbered = zip(self._distributions, self._blocks.firsts, strict=False)
        for _, group in itertools.groupby(
            numbered, lambda b: forest.size[b[0].subproblem.separator]
        ):
            progress.advance()
            level = list(group)
            longest = max(len(distribution.cliques) for distribution, _ in level)
            needed = (2 * longest - 1).bit_length()
            ranks, bits = _narrowed(ranks, bits, needed)
            ranks, bits = _shifted(ranks, bits, needed), bits + needed
            away = self._pointing_away(
                [distribution.subproblem for distribution, _ in level], ranks
            )
            for (distribution, first_block), rows in zip(level, away, strict=True):
                chosen = distribution.draw(len(rows), rng)
                blocks.append(chosen + first_block)
                owners.append(rows)
                # The path up from the chosen clique comes first, then the rest from the top down.
                cliques, start = distribution.cliques, entered[distribution.possible][chosen]
                is_above = (entered[cliques, None] <= start) & (start < left[cliques, None])
                position = np.arange(len(cliques), dtype=ranks.dtype)[:, None]
                new = np.where(is_above, len(cliques) - 1 - position, len(cliques) + position)
                new += ranks[distribution.subproblem.entry, rows]
                ranks[cliques if len(rows) == samples else np.ix_(cliques, rows)] = new
        return ranks, bits, (np.concatenate(blocks), np.concatenate(owners))

    def _pointing_away(
        self, subproblems: list[Subproblem], ranks: NDArray
    ) -> list[NDArray[np.intp]]:
        """Returns for each the samples in which another clique of its separator comes earlier."""
        forest, first = self._forest, {NO_SEPARATOR: -1}
        for separator in {subproblem.separator for subproblem in subproblems} - {NO_SEPARATOR}:
            around = [forest.above[separator], *forest.below[separator]]
            first[separator] = ranks[around].min(axis=0)
        return [
            np.flatnonzero(ranks[subproblem.entry] != first[subproblem.separator])
            for subproblem in subproblems
        ]

    def _preorder(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Returns the times at which a depth-first walk enters and leaves each clique."""
        forest = self._forest
        tops = [
            forest.above[s] if s != NO_SEPARATOR else -1 for s in forest.above[: forest.cliques]
        ]
        spans = [1] * (forest.cliques + 1)
        for clique in reversed(range(forest.cliques)):
            spans[tops[clique]] += spans[clique]
        entered, free = [], [0] * (forest.cliques + 1)
        for clique, top in enumerate(tops):
            entered.append(free[top])
            free[clique], free[top] = free[top] + 1, free[top] + spans[clique]
        times = np.array([entered, spans[:-1]], np.int32).cumsum(axis=0, dtype=np.int32)
        return times[0], times[1]


def _narrowed(ranks: NDArray, used: int, needed: int) -> tuple[NDArray, int]:
    """Renumbers each column of ranks, in the same order, if `needed` more bits would not fit."""
    if used + needed <= 64:
        return ranks, used
    order = np.ascontiguousarray(ranks.T).argsort(axis=1).T
    ranks = np.empty(ranks.shape, np.uint32)
    np.put_along_axis(ranks, order, np.arange(len(ranks))[:, None], axis=0)
    return ranks, len(ranks).bit_length()


def _shifted(ranks: NDArray, used: int, needed: int) -> NDArray:
    ranks = ranks.astype(np.uint64 if used + needed > 32 else np.uint32, copy=False)
    ranks <<= needed
    return ranks


def _compared(keys: NDArray, firsts: NDArray, seconds: NDArray) -> NDArray[np.uint8] | None:
    """Compares the keys at the ends of each edge. Returns None if there is a tie."""
    packed = np.empty((len(firsts), -(-keys.shape[1] // 8)), np.uint8)
    length = max(_CELLS_PER_BLOCK // keys.shape[1], 1)
    for some in (slice(first, first + length) for first in range(0, len(firsts), length)):
        first, second = keys.take(firsts[some], 0), keys.take(seconds[some], 0)
        if (first == second).any():
            return None
        packed[some] = np.packbits(first < second, axis=1)
    return packed
