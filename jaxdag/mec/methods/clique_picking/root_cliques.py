"""The distribution of the clique with which the orientation of a subproblem starts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxdag._graphs.clique_forest import NO_SEPARATOR, CliqueForest, Subproblem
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

    def __init__(
        self, counts: SubproblemCounts, subproblem: Subproblem, cliques: list[int], links: list[int]
    ) -> None:
        self.subproblem, self.cliques = subproblem, np.array(cliques)
        self._counts, self._links = counts, links
        self._allowed: dict[int, int] = {}
        self._possible: list[int] = []
        count = counts.of_large.get(subproblem) or counts.ways(
            subproblem.entry, subproblem.separator
        )
        self._choice = ExactChoice(self._terms, count)
        self.possible = np.array(self._possible)
        """The cliques whose probability is not 0."""

    def draw(self, samples: int, rng: np.random.Generator) -> np.ndarray:
        """Returns indices into `possible`."""
        return self._choice.draw(samples, rng)

    def block(self, clique: int) -> Block:
        forest, knowledge = self._counts.forest, self._counts.knowledge
        nodes, placed = (
            forest.block(clique, self.subproblem.separator),
            forest.size[self.subproblem.separator],
        )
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
        is_large = self.subproblem in counts.of_large
        for part, value in (
            counts.products(self.subproblem) if is_large else [(self.subproblem.entry, 1)]
        ):
            if part < counts.forest.cliques and (orders := self._orders(part)):
                self._possible.append(part)
                yield orders * value

    def _orders(self, clique: int) -> int:
        """Counts the allowed orders, by subtracting those that begin with each separator."""
        ways, known, done = self._counts.ways, self._allowed, []  # type: ignore[var-annotated]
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
    subproblems = list(zip(counts.components, forest.components(), strict=True))
    found: list[tuple[Subproblem, list[int]]] = [
        (subproblem, list(cliques)) for subproblem, cliques in subproblems
    ]
    found += [
        (subproblem, sorted(forest.flower(subproblem))) for subproblem in counts.large_subproblems
    ]
    if knowledge is not None:
        found += [
            (subproblem, [subproblem.entry])
            for subproblem in forest.subproblems()
            if subproblem not in counts.of_large
        ]
        found.sort(key=lambda pair: forest.size[pair[0].separator])

    def is_needed(subproblem: Subproblem, cliques: list[int]) -> bool:
        if not counts.of_large.get(subproblem, 1):
            return False
        if len(cliques) > 1 or knowledge is None:
            return len(cliques) > 1
        block = forest.block(subproblem.entry, subproblem.separator)
        return bool(
            knowledge.relation(block) and knowledge.ways(subproblem.entry, subproblem.separator)
        )

    distributions = []
    progress.expect(sum(len(cliques) for _, cliques in found))
    for subproblem, cliques in found:
        if is_needed(subproblem, cliques):
            distributions.append(RootCliqueDistribution(counts, subproblem, cliques, links))
        progress.advance(len(cliques))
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
