"""The distribution of the clique with which the orientation of a subproblem starts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxdag._graphs.clique_forest import NO_SEPARATOR, CliqueForest
from jaxdag._numerics.choices import ExactChoice
from jaxdag._runtime import progress
from jaxdag.mec.methods.clique_picking.counts import SubproblemCounts
from jaxdag.mec.methods.clique_picking.knowledge import Relation


class Block(NamedTuple):
    """The nodes of a root clique outside the separator, with the orders that they may take.

    An order must obey the relation, and for no cut may it begin with just the nodes before that
    cut. Those form a separator, so a higher clique could start the same orientation, and only the
    highest one counts it.
    """

    nodes: list[int]
    cuts: list[int]
    relation: Relation


class RootCliqueDistribution:
    """Draws the root clique of one subproblem, in proportion to the orientations that it counts."""

    def __init__(self, counts: SubproblemCounts, part: int, links: list[int]) -> None:
        self.subproblem = counts.forest.subproblem(part)
        self.cliques = np.sort([self.subproblem.entry, *counts.flowers.get(part, ())])
        self._counts, self._part, self._links = counts, part, links
        self._allowed: dict[int, int] = {}
        self._possible: list[int] = []
        self._choice = ExactChoice(self._terms, counts.count(part))
        self.possible = np.array(self._possible)
        """The cliques whose probability is not 0."""

    def draw(self, samples: int, rng: np.random.Generator) -> np.ndarray:
        """Returns indices into `possible`."""
        return self._choice.draw(samples, rng)

    def block(self, clique: int) -> Block:
        forest, knowledge = self._counts.forest, self._counts.knowledge
        nodes = forest.block(clique, self.subproblem.separator)
        placed = forest.size[self.subproblem.separator]
        cuts = [forest.size[separator] - placed for separator in self._prefixes(clique)]
        return Block(nodes, cuts, knowledge.relation(nodes) if knowledge else ())

    def _prefixes(self, part: int) -> list[int]:
        """Returns the flower's separators above the part that it contains, the largest first."""
        forest, separator, found = self._counts.forest, self.subproblem.separator, []
        while (part := self._links[part]) not in (separator, NO_SEPARATOR):
            if separator != NO_SEPARATOR and not forest.contains(part, separator):
                break
            found.append(part)
        return found

    def _terms(self) -> Iterator[int]:
        counts, self._possible = self._counts, []
        for part, value in counts.products(self._part):
            if part < counts.forest.cliques and (orders := self._orders(part)):
                self._possible.append(part)
                yield orders * value

    def _orders(self, clique: int) -> int:
        """Counts the allowed orders, by subtracting those that begin with each separator."""
        ways, known = self._counts.ways, self._allowed
        done: list[int] = []
        for part in [*reversed(self._prefixes(clique)), clique]:
            if part not in known:
                known[part] = ways(part, self.subproblem.separator)
                for prefix in done:
                    known[part] -= known[prefix] * ways(part, prefix)
            done.append(part)
        return known[clique]


def root_clique_distributions(counts: SubproblemCounts) -> list[RootCliqueDistribution]:
    """Covers the subproblems that need more than a shuffle, with the smallest separators first."""
    forest, knowledge = counts.forest, counts.knowledge
    links = _links(forest)

    def is_needed(part: int) -> bool:
        if counts.flowers.get(part):
            return knowledge is None or counts.count(part) > 0
        separator, entry = forest.subproblem(part)
        is_ordered = knowledge and knowledge.relation(forest.block(entry, separator))
        return bool(is_ordered and counts.count(part))

    parts = counts.flowers if knowledge is None else range(forest.parts)
    distributions = []
    progress.expect(len(parts) + sum(map(len, counts.flowers.values())))
    for part in sorted(parts, key=forest.separator_sizes.__getitem__):
        if is_needed(part):
            distributions.append(RootCliqueDistribution(counts, part, links))
        progress.advance(1 + len(counts.flowers.get(part, ())))
    return distributions


def _links(forest: CliqueForest) -> list[int]:
    """Returns for each part the nearest separator above it that it contains."""
    links = forest.above[: forest.cliques]
    for separator in range(forest.cliques, forest.parts):
        link = links[forest.above[separator]]
        while link != NO_SEPARATOR and not forest.contains(separator, link):
            link = links[link]
        links.append(link)
    return links
