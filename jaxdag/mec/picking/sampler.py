"""Uniform orientations, with all samples side by side on the last axis.

A sample ranks the cliques so that each comes after those on its way from the first. A node is
placed with its first clique, and nodes that are placed together go by a random priority.
"""

import itertools
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from jaxdag.mec.forest import NO_SEPARATOR, Side
from jaxdag.mec.picking.blocks import Blocks
from jaxdag.mec.picking.choices import all_beginnings
from jaxdag.mec.picking.weights import Weights

_CELLS_PER_BLOCK = 2**15


class PickingSampler:
    def __init__(self, weights: Weights) -> None:
        self._forest = forest = weights.forest
        self._size = len(forest.elimination.order)
        self._beginnings = all_beginnings(weights)
        self._visits = self._preorder()

        # Round r brings each node its r-th clique; the nodes that have the most come first.
        cliques = forest.members[: forest.cliques]
        nodes = np.fromiter(chain.from_iterable(cliques), np.intp)
        counts = np.bincount(nodes)
        by_count = np.argsort(-counts, kind="stable")
        row = np.argsort(by_count)
        self._lines, self._blocks = row[forest.elimination.lines], Blocks(self._beginnings, row)
        owners = np.arange(forest.cliques).repeat(forest.size[: forest.cliques])
        owners, starts = owners[np.argsort(nodes, kind="stable")], counts.cumsum() - counts
        active = self._size - np.bincount(counts).cumsum()[:-1]
        self._rounds = [owners[starts[by_count[:k]] + r] for r, k in enumerate(active)]

    def draw(self, samples: int, rng: np.random.Generator) -> NDArray[np.uint8]:
        """`[edges, samples / 8]`: packed bits for whether each edge points to its second end."""
        ranks, bits, begun = self._rank_cliques(samples, rng)
        # Enough that few chunks have a tie between neighbours.
        priority_bits = (16 * samples * len(self._lines[0])).bit_length()
        ranks, bits = _narrowed(ranks, bits, priority_bits)
        keys = ranks[self._rounds[0]]
        for cliques in self._rounds[1:]:
            np.minimum(keys[: len(cliques)], ranks[cliques], out=keys[: len(cliques)])

        keys = _shifted(keys, bits, priority_bits)
        while True:
            priorities = rng.integers(1 << priority_bits, size=keys.shape, dtype=keys.dtype)
            self._blocks.mend(priorities, *begun, rng)
            priorities |= keys
            if (packed := _compared(priorities, *self._lines)) is not None:
                return packed

    def _rank_cliques(
        self, samples: int, rng: np.random.Generator
    ) -> tuple[NDArray, int, tuple[NDArray, NDArray]]:
        """Each side that points away from the start picks a clique and re-ranks its flower."""
        forest, (entered, left) = self._forest, self._visits
        ranks = np.zeros((forest.cliques, samples), np.uint32)
        bits, blocks, owners = 0, [np.arange(0)], [np.arange(0)]
        numbered = zip(self._beginnings, self._blocks.firsts, strict=False)
        for _, group in itertools.groupby(numbered, lambda b: forest.size[b[0].side.separator]):
            level = list(group)
            longest = max(len(beginnings.cliques) for beginnings, _ in level)
            needed = (2 * longest - 1).bit_length()
            ranks, bits = _narrowed(ranks, bits, needed)
            ranks, bits = _shifted(ranks, bits, needed), bits + needed
            away = self._pointing_away([beginnings.side for beginnings, _ in level], ranks)
            for (beginnings, first_block), rows in zip(level, away, strict=True):
                chosen = beginnings.draw(len(rows), rng)
                blocks.append(chosen + first_block)
                owners.append(rows)
                # First the way up from the chosen clique, and then the others from the top down.
                cliques, start = beginnings.cliques, entered[beginnings.possible][chosen]
                is_above = (entered[cliques, None] <= start) & (start < left[cliques, None])
                place = np.arange(len(cliques), dtype=ranks.dtype)[:, None]
                new = np.where(is_above, len(cliques) - 1 - place, len(cliques) + place)
                new += ranks[beginnings.side.entry, rows]
                ranks[cliques if len(rows) == samples else np.ix_(cliques, rows)] = new
        return ranks, bits, (np.concatenate(blocks), np.concatenate(owners))

    def _pointing_away(self, sides: list[Side], ranks: NDArray) -> list[NDArray[np.intp]]:
        """For each side, the samples in which another clique of its separator comes earlier."""
        forest, first = self._forest, {NO_SEPARATOR: -1}
        for separator in {side.separator for side in sides} - {NO_SEPARATOR}:
            first[separator] = ranks[[forest.above[separator], *forest.below[separator]]].min(
                axis=0
            )
        return [np.flatnonzero(ranks[side.entry] != first[side.separator]) for side in sides]

    def _preorder(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """When a depth-first walk enters and leaves each clique."""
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
    """The same order down each column, in so few bits that `needed` more fit."""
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
    """None if there is a tie."""
    packed = np.empty((len(firsts), -(-keys.shape[1] // 8)), np.uint8)
    length = max(_CELLS_PER_BLOCK // keys.shape[1], 1)
    for some in (slice(first, first + length) for first in range(0, len(firsts), length)):
        first, second = keys.take(firsts[some], 0), keys.take(seconds[some], 0)
        if (first == second).any():
            return None
        packed[some] = np.packbits(first < second, axis=1)
    return packed
