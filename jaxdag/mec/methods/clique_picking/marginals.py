"""Finds the probability of each direction from the same signed terms as the count."""

import functools
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.clique_forest import NO_SEPARATOR, Subproblem
from jaxdag._runtime import progress
from jaxdag.mec.methods.clique_picking import knowledge
from jaxdag.mec.methods.clique_picking.counts import SubproblemCounts

_ONE = 1 << 192  # the unit of fixed-point probabilities, whose rounding no float64 can show
_PAIRS_PER_CHUNK = 2**18


def forward_probabilities(counts: SubproblemCounts) -> NDArray[np.float64]:
    """Returns for each undirected edge the probability that it points to its second end.

    In a term, the separator's nodes are parents of the nodes of the block. Without knowledge, two
    nodes of the block come in either order equally often. So it is enough to sum the difference
    between the probabilities of the two directions.
    """
    forest = counts.forest
    size, difference = forest.size, _Differences(counts)
    # The probability that a subproblem is oriented on its own, indexed by part as the factors are.
    probability = [_ONE] * forest.cliques + [0] * (forest.parts - forest.cliques)
    progress.expect(len(counts.components) + forest.parts - len(forest.roots))
    for subproblem in [
        *counts.components,
        *sorted(forest.subproblems(), key=lambda s: size[s.separator]),
    ]:
        progress.advance(1)
        is_downwards = forest.above[subproblem.entry] == subproblem.separator
        own = (
            _ONE
            if subproblem.separator == NO_SEPARATOR
            else probability[subproblem.entry if is_downwards else subproblem.separator]
        )
        if subproblem not in counts.of_large:
            if counts.ways(subproblem.entry, subproblem.separator):
                difference.add(subproblem, {subproblem.entry: own})
        elif count := counts.of_large[subproblem]:
            terms = {
                part: own * counts.ways(part, subproblem.separator) * value // count
                for part, value in counts.products(subproblem)
            }
            difference.add(subproblem, terms)
            _turn_around(counts, subproblem, terms, probability)
    return difference.probabilities()


def _turn_around(
    counts: SubproblemCounts, subproblem: Subproblem, terms: dict[int, int], probability: list[int]
) -> None:
    """Updates the probabilities that the subproblems within a flower are oriented on their own.

    A term reverses the direction in which they point, along the path from the entry to its part.
    """
    forest, passing = counts.forest, {}
    for part in terms:
        while part != subproblem.entry and part not in passing:
            passing[part] = terms.get(part, 0)
            part = forest.above[part]
    # A separator comes after its cliques, and before the clique above it.
    for part in sorted(
        passing, key=lambda p: -p if p < forest.cliques else 0.5 - forest.below[p][0]
    ):
        probability[part] += passing[part] * (-1 if part < forest.cliques else 1)
        if forest.above[part] != subproblem.entry:
            passing[forest.above[part]] += passing[part]


class _Differences:
    """Sums by how much each edge is likelier to point to its later end than to its earlier."""

    def __init__(self, counts: SubproblemCounts) -> None:
        self._forest, self._knowledge = counts.forest, counts.knowledge
        self._positions = counts.forest.elimination.edges
        self._size = len(counts.forest.elimination.order)
        keys = np.minimum(*self._positions) * self._size + np.maximum(*self._positions)
        self._edges = np.argsort(keys)
        self._keys = keys[self._edges]
        self._difference = np.zeros(len(keys), object)
        self._pending: tuple[list[int], list[int], list[int]] = ([], [], [])
        self._precedence = functools.cache(knowledge.precedence)

    def add(self, subproblem: Subproblem, terms: dict[int, int]) -> None:
        parents, placed = self._forest.members[subproblem.separator], defaultdict(int)  # type: ignore[var-annotated]
        for part, probability in terms.items():
            block = self._forest.block(part, subproblem.separator)
            for node in block if parents else ():
                placed[node] += probability
            if probability and self._knowledge and (relation := self._knowledge.relation(block)):
                before = self._precedence(relation)
                firsts, seconds = np.triu_indices(len(block), 1)
                differences = (before - before.T)[firsts, seconds].tolist()
                values = [
                    probability * round(difference * 2**62) >> 62 for difference in differences
                ]
                self._extend(
                    np.take(block, firsts).tolist(), np.take(block, seconds).tolist(), values
                )
        for node, probability in placed.items():
            self._extend(parents, [node] * len(parents), [probability] * len(parents))

    def probabilities(self) -> NDArray[np.float64]:
        self._flush()
        difference = np.where(
            self._positions[0] < self._positions[1], self._difference, -self._difference
        )
        return ((_ONE + difference) / (2 * _ONE)).astype(float).clip(0, 1)

    def _extend(self, *columns: list[int]) -> None:
        for pending, column in zip(self._pending, columns, strict=True):
            pending += column
        if len(self._pending[0]) > _PAIRS_PER_CHUNK:
            self._flush()

    def _flush(self) -> None:
        progress.advance()
        tails, heads = np.array(self._pending[:2], np.int64)
        keys = np.minimum(tails, heads) * self._size + np.maximum(tails, heads)
        values = np.array(self._pending[2], object)
        np.negative(values, out=values, where=tails > heads)
        np.add.at(self._difference, self._edges[self._keys.searchsorted(keys)], values)
        self._pending = ([], [], [])
