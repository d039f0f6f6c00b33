"""Counts the orientations of every subproblem, from the largest separators to the smallest."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import mul

from jaxdag._graphs.clique_forest import CliqueForest
from jaxdag._runtime import progress
from jaxdag.mec.methods.clique_picking.knowledge import Knowledge

_STEPS_PER_REPORT = 128

Factor = tuple[int, int, int]
"""A numerator, a denominator, and a power of zero, which lets a zero be divided out again."""

_ONE: Factor = 1, 1, 0


class SubproblemCounts:
    """A subproblem's count is a signed sum over its flower: clique terms less separator terms.

    A term is the number of orders of the part, times the counts of the subproblems that are left
    once it comes first. That product has a factor for each subproblem that points away from the
    part, so it changes by two factors from one part to the next.
    """

    def __init__(self, forest: CliqueForest, required: Sequence[tuple[int, int]]) -> None:
        knowledge = Knowledge(forest, required) if required else None
        self.forest, self.knowledge = forest, knowledge
        self._factorials = list(accumulate(range(1, forest.largest + 1), mul, initial=1))
        self.flowers: dict[int, Sequence[int]] = dict(forest.flowers())
        """For the part of each component, and of each other subproblem of several cliques, the
        cliques of the flower below its entry."""
        for cliques in forest.components():
            self.flowers[cliques[0]] = cliques[1:]

        self._factors: list[Factor]
        """The count of each part's subproblem, over the factors of the cliques in its `flowers`."""
        if knowledge is None:
            plain = [_ONE, _ONE, *((value, 1, 0) for value in self._factorials[2:])]
            self._factors = [plain[size] for size in forest.block_sizes]
        else:
            subproblems = map(forest.subproblem, range(forest.parts))
            ways = (knowledge.ways(entry, separator) for separator, entry in subproblems)
            self._factors = [(count or 1, 1, int(not count)) for count in ways]

        order = sorted(self.flowers, key=forest.separator_sizes.__getitem__, reverse=True)
        progress.expect(sum(map(len, self.flowers.values())))
        if knowledge is None:
            self._solve_without_knowledge(order)
        else:
            self._solve_with_knowledge(order)

    @property
    def total(self) -> int:
        return product([self.count(root) for root in self.forest.roots])

    def count(self, part: int) -> int:
        """Returns the number of orientations of the part's subproblem."""
        value, zeros = self._product(self.flowers.get(part, ()))
        top, bottom, power = self._factors[part]
        return 0 if zeros + power else value * top // bottom

    def ways(self, part: int, separator: int) -> int:
        """Counts the orders of the part's other nodes that may directly follow the separator's."""
        if self.knowledge is not None:
            return self.knowledge.ways(part, separator)
        return self._factorials[self.forest.size[part] - self.forest.size[separator]]

    def products(self, part: int) -> Iterator[tuple[int, int]]:
        """Yields each part of its flower with the signed product of what that leaves, unless 0."""
        factors, above, below = self._factors, self.forest.above, self.forest.below
        entry, cliques = self.forest.subproblem(part).entry, self.flowers.get(part, ())
        flower = defaultdict(list)
        for separator in dict.fromkeys(map(above.__getitem__, cliques)):
            flower[above[separator]].append(separator)
        value, zeros = self._product(cliques)
        if not zeros:
            yield entry, value
        pending, steps = [(flower[entry], value, zeros)], 0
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
                        progress.advance()
                    top, bottom, power = factors[clique]
                    own = shared if top == bottom else shared * bottom // top
                    if shared_zeros == power:
                        yield clique, own
                    if under := flower.get(clique):
                        pending.append((under, own, shared_zeros - power))

    def _product(self, cliques: Sequence[int]) -> tuple[int, int]:
        """Multiplies the factors of the cliques, and returns the power of zero apart."""
        factors = self._factors
        others = [factor for clique in cliques if (factor := factors[clique]) is not _ONE]
        tops, bottoms, zeros = zip(_ONE, *others, strict=True)
        return product(tops) // product(bottoms), sum(zeros)

    def _solve_with_knowledge(self, order: list[int]) -> None:
        for part in order:
            separator, cliques = self.forest.subproblem(part).separator, self.flowers[part]
            count = sum(self.ways(own, separator) * value for own, value in self.products(part))
            value, zeros = self._product(cliques)
            common = math.gcd(count or 1, value)
            self._factors[part] = (count or 1) // common, value // common, (not count) - zeros
            progress.advance(len(cliques))

    def _solve_without_knowledge(self, order: list[int]) -> None:
        """Sums the same terms from the leaves up, by Horner's rule, as no factor is 0.

        A clique holds the sum over its subtree, divided by its own product. Those fractions are far
        shorter than the products, each of which is about as long as the count.
        """
        forest, factors, factorials = self.forest, self._factors, self._factorials
        size, above, gcd, steps = forest.size, forest.above, math.gcd, 0
        sums: list[tuple[int, int] | None] = [None] * forest.cliques
        for part in order:
            placed = forest.separator_sizes[part]
            for clique in reversed(self.flowers[part]):
                separator = above[clique]
                down_top, down_bottom, _ = factors[clique]
                if (own := sums[clique]) is None:
                    top, bottom = factorials[size[clique] - placed], down_top
                else:
                    (top, bottom), sums[clique] = own, None
                    top += factorials[size[clique] - placed] * bottom
                    bottom *= down_top
                up_top, up_bottom, _ = factors[separator]
                top = (top * down_bottom - factorials[size[separator] - placed] * bottom) * up_top
                bottom *= up_bottom
                parent = above[separator]
                if (own := sums[parent]) is not None:
                    other_top, other_bottom = own
                    common = gcd(bottom, other_bottom)
                    other_bottom //= common
                    top = top * other_bottom + other_top * (bottom // common)
                    bottom *= other_bottom
                sums[parent] = top, bottom
                if (steps := steps + 1) == _STEPS_PER_REPORT:
                    progress.advance(steps)
                    steps = 0
            entry = part if part < len(sums) else above[part]
            (top, bottom), sums[entry] = sums[entry] or (0, 1), None
            top += factorials[size[entry] - placed] * bottom
            common = gcd(top, bottom)
            factors[part] = top // common, bottom // common, 0


def product(factors: Sequence[int]) -> int:
    """Multiplies in halves, since a running product of many factors takes quadratic time."""
    if len(factors) < 2048:
        return math.prod(factors)
    return product(factors[: len(factors) // 2]) * product(factors[len(factors) // 2 :])
