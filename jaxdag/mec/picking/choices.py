"""The ways in which a side can begin: with which clique, and with which orders of it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxdag._numerics.choices import ExactChoice
from jaxdag.mec.forest import NO_SEPARATOR, Forest, Side
from jaxdag.mec.picking.knowledge import Relation
from jaxdag.mec.picking.weights import Weights


class Block(NamedTuple):
    """Nodes that come first, in any order that obeys the relation and breaks at no cut.

    An order breaks at a cut if it begins with the nodes before the cut. A higher clique could
    begin such an orientation too, and only the highest counts it.
    """

    nodes: list[int]
    cuts: list[int]
    relation: Relation


class Beginnings:
    """Of one side."""

    def __init__(self, weights: Weights, side: Side, cliques: list[int], links: list[int]) -> None:
        self.side, self.cliques = side, np.array(cliques)
        self._weights, self._links = weights, links
        self._unbroken: dict[int, int] = {}
        self._possible: list[int] = []
        count = weights.counts.get(side) or weights.ways(side.entry, side.separator)
        self._choice = ExactChoice(self._terms, count)
        self.possible = np.array(self._possible)
        """The cliques that can come first."""

    def draw(self, samples: int, rng: np.random.Generator) -> np.ndarray:
        """Indices into `possible`."""
        return self._choice.draw(samples, rng)

    def block(self, clique: int) -> Block:
        forest, knowledge = self._weights.forest, self._weights.knowledge
        nodes, placed = forest.block(clique, self.side.separator), forest.size[self.side.separator]
        cuts = [forest.size[separator] - placed for separator in self._prefixes(clique)]
        return Block(nodes, cuts, knowledge.relation(nodes) if knowledge else ())

    def _prefixes(self, part: int) -> list[int]:
        """The flower's separators that lie above the part and within it, the largest first."""
        forest, separator, found = self._weights.forest, self.side.separator, []
        while (part := self._links[part]) not in (separator, NO_SEPARATOR):
            if separator != NO_SEPARATOR and not forest.contains(part, separator):
                break
            found.append(part)
        return found

    def _terms(self) -> Iterator[int]:
        weights, self._possible = self._weights, []
        is_large = self.side in weights.counts
        for part, value in weights.products(self.side) if is_large else [(self.side.entry, 1)]:
            if part < weights.forest.cliques and (orders := self._orders(part)):
                self._possible.append(part)
                yield orders * value

    def _orders(self, clique: int) -> int:
        """Those that break at no cut: all, less those that first break at each."""
        ways, known, done = self._weights.ways, self._unbroken, []  # type: ignore[var-annotated]
        for part in [*reversed(self._prefixes(clique)), clique]:
            if part not in known:
                known[part] = ways(part, self.side.separator)
                for prefix in done:
                    known[part] -= known[prefix] * ways(part, prefix)
            done.append(part)
        return known[clique]


def all_beginnings(weights: Weights) -> list[Beginnings]:
    """Of the sides that need more than a shuffle, the smallest separators first."""
    forest, knowledge = weights.forest, weights.knowledge
    links = _links(forest)
    sides = list(zip(weights.components, forest.components(), strict=True))
    found: list[tuple[Side, list[int]]] = [(side, list(cliques)) for side, cliques in sides]
    found += [(side, sorted(forest.flower(side))) for side in weights.large_sides]
    if knowledge is not None:
        found += [(side, [side.entry]) for side in forest.sides() if side not in weights.counts]
        found.sort(key=lambda pair: forest.size[pair[0].separator])

    def is_needed(side: Side, cliques: list[int]) -> bool:
        if not weights.counts.get(side, 1):
            return False
        if len(cliques) > 1 or knowledge is None:
            return len(cliques) > 1
        block = forest.block(side.entry, side.separator)
        return bool(knowledge.relation(block) and knowledge.ways(side.entry, side.separator))

    return [Beginnings(weights, *pair, links) for pair in found if is_needed(*pair)]


def _links(forest: Forest) -> list[int]:
    """For each part, the nearest separator above it that it contains."""
    links = forest.above[: forest.cliques]
    for separator in range(forest.cliques, forest.parts):
        link = links[forest.above[separator]]
        while link != NO_SEPARATOR and not forest.contains(separator, link):
            link = links[link]
        links.append(link)
    return links
