"""Counts the orientations of every side, from the largest separators to the smallest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from operator import mul

from jaxdag.mec.forest import NO_SEPARATOR, Forest, Side
from jaxdag.mec.picking.knowledge import Knowledge

Factor = tuple[int, int, int]
"""A numerator, a denominator, and a power of zero, which lets a zero be divided out again."""


class Weights:
    """A side's count is a signed sum over its flower's parts: clique terms less separator terms.

    A term is the ways to order the part first, times the counts of the sides that this leaves.
    That product has a factor for each side that points away from the part, so it changes by two
    factors from one part to the next.
    """

    def __init__(self, forest: Forest, knowledge: Knowledge | None) -> None:
        self.forest, self.knowledge = forest, knowledge
        size, above = forest.size, forest.above
        self._factorials = list(accumulate(range(1, max(size) + 1), mul, initial=1))
        self.large_sides = forest.large_sides()
        # By part: the side that crosses the link above it, into the clique of the two.
        self._factors: list[Factor]
        if knowledge is None:
            plain = [(value, 1, 0) for value in self._factorials]
            self._factors = [
                plain[abs(own - size[top])] for own, top in zip(size, above, strict=False)
            ]
        else:
            ways = (knowledge.ways(*self._link(part)) for part in range(forest.parts))
            self._factors = [(count or 1, 1, int(not count)) for count in ways]

        self.counts: dict[Side, int] = {}
        for side in reversed(self.large_sides):
            flower = forest.flower(side)
            start, zeros = self._product(list(flower))
            count = self.counts[side] = self._sum(side, self._walk(side, flower, start, zeros))
            common = math.gcd(count or 1, start)
            link = side.entry if above[side.entry] == side.separator else side.separator
            self._factors[link] = ((count or 1) // common, start // common, (not count) - zeros)

        self._cliques = {cliques[0]: cliques for cliques in forest.components()}
        self.components = [Side(NO_SEPARATOR, root) for root in forest.roots]
        for side in self.components:
            self.counts[side] = self._sum(side, self.products(side))

    @property
    def total(self) -> int:
        return product([self.counts[side] for side in self.components])

    def ways(self, part: int, separator: int) -> int:
        """To order the part's other nodes straight after the separator's."""
        if self.knowledge is not None:
            return self.knowledge.ways(part, separator)
        return self._factorials[self.forest.size[part] - self.forest.size[separator]]

    def products(self, side: Side) -> Iterator[tuple[int, int]]:
        """Each part of the flower, with the signed product of what it leaves, if that is not 0."""
        if side.separator == NO_SEPARATOR:
            return self._walk(side, self.forest.below, *self._product(self._cliques[side.entry]))
        flower = self.forest.flower(side)
        return self._walk(side, flower, *self._product(list(flower)))

    def _link(self, part: int) -> tuple[int, int]:
        top = self.forest.above[part]
        return (part, top) if part < self.forest.cliques else (top, part)

    def _product(self, cliques: Sequence[int]) -> tuple[int, int]:
        """For the first of a flower's cliques, from which all the others lie downwards."""
        if len(cliques) == 1:
            return 1, 0
        tops, bottoms, zeros = zip(*map(self._factors.__getitem__, cliques[1:]), strict=True)
        return product(tops) // product(bottoms), sum(zeros)

    def _walk(
        self, side: Side, flower: Mapping[int, list[int]] | list[list[int]], value: int, zeros: int
    ) -> Iterator[tuple[int, int]]:
        factors, below = self._factors, self.forest.below
        if not zeros:
            yield side.entry, value
        pending = [(flower[side.entry], value, zeros)]
        while pending:
            separators, value, zeros = pending.pop()
            for separator in separators:
                top, bottom, power = factors[separator]
                shared = value * top if bottom == 1 else value * top // bottom
                shared_zeros, cliques = zeros + power, below[separator]
                if not shared_zeros:
                    yield separator, shared * -len(cliques)
                for clique in cliques:
                    top, bottom, power = factors[clique]
                    own = shared if top == bottom else shared * bottom // top
                    if shared_zeros == power:
                        yield clique, own
                    if under := flower[clique]:
                        pending.append((under, own, shared_zeros - power))

    def _sum(self, side: Side, products: Iterator[tuple[int, int]]) -> int:
        if self.knowledge is not None:
            return sum(
                self.knowledge.ways(part, side.separator) * value for part, value in products
            )
        size, factorials = self.forest.size, self._factorials
        placed, total = size[side.separator], 0
        for part, value in products:
            total += factorials[size[part] - placed] * value
        return total


def product(factors: Sequence[int]) -> int:
    """In halves, since a running product of many takes quadratic time."""
    if len(factors) < 2048:
        return math.prod(factors)
    return product(factors[: len(factors) // 2]) * product(factors[len(factors) // 2 :])
