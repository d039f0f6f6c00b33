"""Finds the probability of each direction from the same signed terms as the count."""

import functools
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.clique_forest import CliqueForest
from jaxdag._graphs.edges import pair_keys
from jaxdag._runtime import progress
from jaxdag.mec.methods.clique_picking import knowledge
from jaxdag.mec.methods.clique_picking.counts import SubproblemCounts

_ONE = 1 << 192  # the unit of fixed-point probabilities, whose rounding no float64 can show
_PAIRS_PER_CHUNK, _PARTS_PER_REPORT = 2**18, 32


def forward_probabilities(counts: SubproblemCounts) -> NDArray[np.float64]:
    """Returns for each undirected edge the probability that it points to its second end.

    In a term, the separator's nodes are parents of the nodes of the block. Without knowledge, two
    nodes of the block come in either order equally often. So it is enough to sum the difference
    between the probabilities of the two directions.
    """
    forest = counts.forest
    difference = _Differences(counts)
    # The probability that each part's subproblem is oriented on its own.
    probability = [_ONE] * forest.cliques + [0] * (forest.parts - forest.cliques)
    progress.expect(forest.parts)
    for step, part in enumerate(
        sorted(range(forest.parts), key=forest.separator_sizes.__getitem__)
    ):
        if not step % _PARTS_PER_REPORT:
            progress.advance(min(_PARTS_PER_REPORT, forest.parts - step))
        separator, entry = forest.subproblem(part)
        if part not in counts.flowers:
            if counts.ways(entry, separator):
                difference.add(separator, {entry: probability[part]})
        elif count := counts.count(part):
            terms = {
                own: probability[part] * counts.ways(own, separator) * value // count
                for own, value in counts.products(part)
            }
            difference.add(separator, terms)
            _turn_around(forest, entry, terms, probability)
    return difference.probabilities()


def _turn_around(
    forest: CliqueForest, entry: int, terms: dict[int, int], probability: list[int]
) -> None:
    """Updates the probabilities that the subproblems within a flower are oriented on their own.

    A term reverses the direction in which they point, along the path from the entry to its part.
    """
    passing = {}
    for part in terms:
        while part != entry and part not in passing:
            passing[part] = terms.get(part, 0)
            part = forest.above[part]
    # A separator comes after its cliques, and before the clique above it.
    for part in sorted(
        passing, key=lambda p: -p if p < forest.cliques else 0.5 - forest.below[p][0]
    ):
        probability[part] += passing[part] * (-1 if part < forest.cliques else 1)
        if forest.above[part] != entry:
            passing[forest.above[part]] += passing[part]


class _Differences:
    """Sums by how much each edge is likelier to point to its later end than to its earlier."""

    def __init__(self, counts: SubproblemCounts) -> None:
        self._forest, self._knowledge = counts.forest, counts.knowledge
        self._positions = counts.forest.elimination.edges
        self._size = len(counts.forest.elimination.order)
        keys = self._keys_of(*self._positions)
        self._edges = np.argsort(keys)
        self._keys = keys[self._edges]
        self._difference = np.zeros(len(keys), object)
        self._pending: tuple[list[int], list[int], list[int]] = ([], [], [])
        self._leading: dict[tuple[int, int], int] = defaultdict(int)
        """For a clique with many separators, the sum of its terms that have a node in theirs.

        That node gets edges to the whole clique, once. Those within a separator cancel."""
        self._precedence = functools.cache(knowledge.precedence)

    def add(self, separator: int, terms: dict[int, int]) -> None:
        """Takes the probability of each term of a subproblem, by its part."""
        forest, parents = self._forest, self._forest.members[separator]
        placed: dict[int, int] = defaultdict(int)
        for part, probability in terms.items():
            if part < forest.cliques and len(forest.below[part]) > forest.size[part]:
                for node in parents:
                    self._leading[part, node] += probability
            elif parents:
                for node in forest.block(part, separator):
                    placed[node] += probability
            block = forest.block(part, separator) if self._knowledge else []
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
        for (clique, node), probability in self._leading.items():
            others = [other for other in self._forest.members[clique] if other != node]
            self._extend([node] * len(others), others, [probability] * len(others))
        self._flush()
        difference = np.where(
            self._positions[0] < self._positions[1], self._difference, -self._difference
        )
        return ((_ONE + difference) / (2 * _ONE)).astype(float).clip(0, 1)

    def _keys_of(self, firsts: NDArray, seconds: NDArray) -> NDArray:
        return pair_keys(self._size, np.minimum(firsts, seconds), np.maximum(firsts, seconds))

    def _extend(self, *columns: list[int]) -> None:
        for pending, column in zip(self._pending, columns, strict=True):
            pending += column
        if len(self._pending[0]) > _PAIRS_PER_CHUNK:
            self._flush()

    def _flush(self) -> None:
        progress.advance()
        tails, heads = np.array(self._pending[:2], np.int64)
        keys = self._keys_of(tails, heads)
        values = np.array(self._pending[2], object)
        np.negative(values, out=values, where=tails > heads)
        np.add.at(self._difference, self._edges[self._keys.searchsorted(keys)], values)
        self._pending = ([], [], [])
