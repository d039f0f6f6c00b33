"""Counts the orientations of every subproblem, from the largest separators to the smallest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from operator import mul

from jaxdag._graphs.clique_forest import NO_SEPARATOR, CliqueForest, Subproblem
from jaxdag._runtime import progress
from jaxdag.mec.methods.clique_picking.knowledge import Knowledge

_STEPS_PER_REPORT = 64

Factor = tuple[int, int, int]
"""A numerator, a denominator, and a power of zero, which lets a zero be divided out again."""


class SubproblemCounts:
    """A subproblem's count is a signed sum over its flower: clique terms less separator terms.

    A term is the number of orders of the part, times the counts of the subproblems that are left
    once it comes first. That product has a factor for each subproblem that points away from the
    part, so it changes by two factors from one part to the next.
    """

    def __init__(self, forest: CliqueForest, required: Sequence[tuple[int, int]]) -> None:
        knowledge = Knowledge(forest, required) if required else None
        self.forest, self.knowledge = forest, knowledge
        size, above = forest.size, forest.above
        self._factorials = list(accumulate(range(1, max(size) + 1), mul, initial=1))
        self.large_subproblems = forest.large_subproblems()
        # Each part is linked to its parent. Its factor is that of the subproblem that is entered
        # along this link, from the separator of the two into the clique.
        self._factors: list[Factor]
        if knowledge is None:
            plain = [(value, 1, 0) for value in self._factorials]
            self._factors = [
                plain[abs(own - size[top])] for own, top in zip(size, above, strict=False)
            ]
        else:
            ways = (knowledge.ways(*self._link(part)) for part in range(forest.parts))
            self._factors = [(count or 1, 1, int(not count)) for count in ways]

        self.of_large: dict[Subproblem, int] = {}
        """The counts of the components, and of the subproblems of more than one clique."""
        progress.expect(len(self.large_subproblems) + forest.cliques)
        for subproblem in reversed(self.large_subproblems):
            flower = forest.flower(subproblem)
            start, zeros = self._product(list(flower))
            count = self.of_large[subproblem] = self._sum(
                subproblem, self._walk(subproblem, flower, start, zeros)
            )
            progress.advance(1)
            common = math.gcd(count or 1, start)
            link = (
                subproblem.entry
                if above[subproblem.entry] == subproblem.separator
                else subproblem.separator
            )
            self._factors[link] = ((count or 1) // common, start // common, (not count) - zeros)

        self._cliques = {cliques[0]: cliques for cliques in forest.components()}
        self.components = [Subproblem(NO_SEPARATOR, root) for root in forest.roots]
        for subproblem in self.components:
            self.of_large[subproblem] = self._sum(subproblem, self.products(subproblem))

    @property
    def total(self) -> int:
        return product([self.of_large[subproblem] for subproblem in self.components])

    def ways(self, part: int, separator: int) -> int:
        """Counts the orders of the part's other nodes that may directly follow the separator's."""
        if self.knowledge is not None:
            return self.knowledge.ways(part, separator)
        return self._factorials[self.forest.size[part] - self.forest.size[separator]]

    def products(self, subproblem: Subproblem) -> Iterator[tuple[int, int]]:
        """Yields each part of the flower with the signed product of what it leaves, unless 0."""
        if subproblem.separator == NO_SEPARATOR:
            return self._walk(
                subproblem, self.forest.below, *self._product(self._cliques[subproblem.entry])
            )
        flower = self.forest.flower(subproblem)
        return self._walk(subproblem, flower, *self._product(list(flower)))

    def _link(self, part: int) -> tuple[int, int]:
        top = self.forest.above[part]
        return (part, top) if part < self.forest.cliques else (top, part)

    def _product(self, cliques: Sequence[int]) -> tuple[int, int]:
        """Returns the product and its power of zero for the top clique of a flower."""
        if len(cliques) == 1:
            return 1, 0
        tops, bottoms, zeros = zip(*map(self._factors.__getitem__, cliques[1:]), strict=True)
        return product(tops) // product(bottoms), sum(zeros)

    def _walk(
        self,
        subproblem: Subproblem,
        flower: Mapping[int, list[int]] | list[list[int]],
        value: int,
        zeros: int,
    ) -> Iterator[tuple[int, int]]:
        factors, below = self._factors, self.forest.below
        if not zeros:
            yield subproblem.entry, value
        pending = [(flower[subproblem.entry], value, zeros)]
        steps = 0
        while pending:
            separators, value, zeros = pending.pop()
            for separator in separators:
                top, bottom, power = factors[separator]
                shared = value * top if bottom == 1 else value * top // bottom
                shared_zeros, cliques = zeros + power, below[separator]
                if not shared_zeros:
                    yield separator, shared * -len(cliques)
                for clique in cliques:
                    if not (steps := steps + 1) % _STEPS_PER_REPORT:
                        progress.advance(_STEPS_PER_REPORT * (subproblem.separator == NO_SEPARATOR))
                    top, bottom, power = factors[clique]
                    own = shared if top == bottom else shared * bottom // top
                    if shared_zeros == power:
                        yield clique, own
                    if under := flower[clique]:
                        pending.append((under, own, shared_zeros - power))

    def _sum(self, subproblem: Subproblem, products: Iterator[tuple[int, int]]) -> int:
        if self.knowledge is not None:
            return sum(
                self.knowledge.ways(part, subproblem.separator) * value for part, value in products
            )
        size, factorials = self.forest.size, self._factorials
        placed, total = size[subproblem.separator], 0
        for part, value in products:
            total += factorials[size[part] - placed] * value
        return total


def product(factors: Sequence[int]) -> int:
    """Multiplies in halves, since a running product of many factors takes quadratic time."""
    if len(factors) < 2048:
        return math.prod(factors)
    return product(factors[: len(factors) // 2]) * product(factors[len(factors) // 2 :])
