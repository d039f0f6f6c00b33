"""The chance of each direction, from the same signed terms as the count."""

import functools
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from jaxdag.mec.forest import NO_SEPARATOR, Side
from jaxdag.mec.picking import knowledge
from jaxdag.mec.picking.weights import Weights

_ONE = 1 << 192  # chances are fixed-point integers, whose rounding no float64 can show
_PAIRS_PER_CHUNK = 2**18


def forward_chances(weights: Weights) -> NDArray[np.float64]:
    """For each undirected edge, the chance that it points from its first end to its second.

    When a term places a node, the separator's nodes are its parents, and the nodes of its own
    block are so half of the time. Only the difference between the two directions is summed.
    """
    forest = weights.forest
    size, lead = forest.size, _Lead(weights)
    # By part, like the factors: the chance that a side is oriented on its own.
    chance = [_ONE] * forest.cliques + [0] * (forest.parts - forest.cliques)
    for side in [*weights.components, *sorted(forest.sides(), key=lambda s: size[s.separator])]:
        is_downwards = forest.above[side.entry] == side.separator
        own = (
            _ONE
            if side.separator == NO_SEPARATOR
            else chance[side.entry if is_downwards else side.separator]
        )
        if side not in weights.counts:
            if weights.ways(side.entry, side.separator):
                lead.add(side, {side.entry: own})
        elif count := weights.counts[side]:
            terms = {
                part: own * weights.ways(part, side.separator) * value // count
                for part, value in weights.products(side)
            }
            lead.add(side, terms)
            _turn_around(weights, side, terms, chance)
    return lead.chances()


def _turn_around(weights: Weights, side: Side, terms: dict[int, int], chance: list[int]) -> None:
    """A term turns the sides around on the path from the flower's entry to its part."""
    forest, passing = weights.forest, {}
    for part in terms:
        while part != side.entry and part not in passing:
            passing[part] = terms.get(part, 0)
            part = forest.above[part]
    # A separator comes after its cliques, and before the clique above it.
    for part in sorted(
        passing, key=lambda p: -p if p < forest.cliques else 0.5 - forest.below[p][0]
    ):
        chance[part] += passing[part] * (-1 if part < forest.cliques else 1)
        if forest.above[part] != side.entry:
            passing[forest.above[part]] += passing[part]


class _Lead:
    """By how much each edge is likelier to point from its earlier place to its later."""

    def __init__(self, weights: Weights) -> None:
        self._forest, self._knowledge = weights.forest, weights.knowledge
        self._places = weights.forest.elimination.lines
        self._size = len(weights.forest.elimination.order)
        keys = np.minimum(*self._places) * self._size + np.maximum(*self._places)
        self._edges = np.argsort(keys)
        self._keys = keys[self._edges]
        self._lead = np.zeros(len(keys), object)
        self._pending: tuple[list[int], list[int], list[int]] = ([], [], [])
        self._precedence = functools.cache(knowledge.precedence)

    def add(self, side: Side, terms: dict[int, int]) -> None:
        parents, placed = self._forest.members[side.separator], defaultdict(int)  # type: ignore[var-annotated]
        for part, chance in terms.items():
            block = self._forest.block(part, side.separator)
            for node in block if parents else ():
                placed[node] += chance
            if chance and self._knowledge and (relation := self._knowledge.relation(block)):
                before = self._precedence(relation)
                firsts, seconds = np.triu_indices(len(block), 1)
                leads = (before - before.T)[firsts, seconds].tolist()
                values = [chance * round(lead * 2**62) >> 62 for lead in leads]
                self._extend(
                    np.take(block, firsts).tolist(), np.take(block, seconds).tolist(), values
                )
        for node, chance in placed.items():
            self._extend(parents, [node] * len(parents), [chance] * len(parents))

    def chances(self) -> NDArray[np.float64]:
        self._flush()
        lead = np.where(self._places[0] < self._places[1], self._lead, -self._lead)
        return ((_ONE + lead) / (2 * _ONE)).astype(float).clip(0, 1)

    def _extend(self, *columns: list[int]) -> None:
        for pending, column in zip(self._pending, columns, strict=True):
            pending += column
        if len(self._pending[0]) > _PAIRS_PER_CHUNK:
            self._flush()

    def _flush(self) -> None:
        tails, heads = np.array(self._pending[:2], np.int64)
        keys = np.minimum(tails, heads) * self._size + np.maximum(tails, heads)
        values = np.array(self._pending[2], object)
        np.negative(values, out=values, where=tails > heads)
        np.add.at(self._lead, self._edges[self._keys.searchsorted(keys)], values)
        self._pending = ([], [], [])
