"""Samples through node orders: exactly by rejection, or from the order-modular distribution."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.choices import choose
from jaxdag._numerics.extended import ExtendedFloat, divisor
from jaxdag._runtime import progress
from jaxdag._runtime.workers import in_order
from jaxdag.dags import subsets
from jaxdag.dags.parent_sums import ParentSums, table_index
from jaxdag.dags.samplers.parents import UNBOUND, ParentBounds
from jaxdag.dags.subsets import Sets

_SETS_PER_CHUNK, _PREFIXES_PER_CHUNK = 1024, 8192


def units(sums: ParentSums) -> NDArray[np.int64]:
    """Returns, for each set, the binary exponent of the heaviest order of the other nodes."""
    unit = np.zeros(1 << sums.size, np.int64)
    for sets, free in subsets.downwards(sums.size, 8 * _SETS_PER_CHUNK):
        exponents = sums.table.exponent[table_index(sums.size, free, sets)]
        unit[sets] = (exponents + unit[sets | 1 << free]).max(axis=0)
        progress.advance()
    return unit


class _Prefixes(NamedTuple):
    """Distinct prefixes of orders, each of which some tries share."""

    tries: NDArray
    placed: NDArray
    total: NDArray
    """The weight of the proposals that go on from here."""
    within: NDArray
    """It is that of `ParentBounds`, with `UNBOUND` for the nodes to come."""
    beyond: NDArray


class RestrictedOrders:
    """Proposes (order, DAG) pairs, and accepts those where the order is the DAG's first by rank.

    In that order, a node that follows one of higher rank has it as a parent. The proposals obey
    this much, and each step then checks the rest of the condition.
    """

    def __init__(self, sums: ParentSums) -> None:
        self._sums, self._unit = sums, units(sums)
        self._rank = self._ranks()
        # Entry (u, S) weighs what follows S + u when u came last, in the unit of S + u.
        self._onward = np.ones(len(sums.table.mantissa))
        progress.expect(1 << sums.size)
        for chunks in subsets.levels_downwards(sums.size, _SETS_PER_CHUNK):
            for done in in_order(self._fill, chunks, small=sums.size < 18):
                progress.advance(done)
        start = np.zeros(1, np.int64)
        self._total = self._next(start, subsets.members(~start, sums.size))[0].sum()

    @property
    def log_scaled_proposals(self) -> float:
        """The total weight of the proposals. Divided by Z, it is the expected number of tries."""
        return ExtendedFloat(self._total, self._unit[0]).log()

    def attempt(
        self, tries: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, ParentBounds | None]]:
        """Yields the number of prefixes that each step extends, and any bounds it accepts.

        Equal bounds come together, so they need shuffling.
        """
        size = self._sums.size
        nothing = np.full((1, size), UNBOUND, np.int32)
        total = np.array([self._total])
        pending = [_Prefixes(np.array([tries]), np.zeros(1, np.int64), total, nothing, nothing)]
        while pending:
            prefixes = pending.pop()
            longer = self._extend(prefixes, rng)
            if len(longer.tries) and longer.placed[0] == (1 << size) - 1:
                bounds = (part.repeat(longer.tries, axis=0) for part in longer[-2:])
                yield len(prefixes.tries), ParentBounds(*bounds)
                continue
            yield len(prefixes.tries), None
            for first in range(0, len(longer.tries), _PREFIXES_PER_CHUNK):
                chunk = slice(first, first + _PREFIXES_PER_CHUNK)
                pending.append(_Prefixes(*(part[chunk] for part in longer)))

    def _ranks(self) -> NDArray[np.int8]:
        """Ranks the nodes along a heavy order, since the DAGs that it fits are never rejected."""
        size, placed = self._sums.size, np.zeros(1, np.int64)
        rank = np.zeros(size, np.int8)
        for position in range(size):
            free = subsets.members(~placed, size - position)[:, 0]
            weights = self._sums.at(free, placed).exponent + self._unit[placed | 1 << free]
            node = free[weights.argmax()]
            rank[node] = position
            placed |= 1 << node
        return rank

    def _next(self, sets: Sets, free: Sets) -> tuple[NDArray[np.float64], ExtendedFloat]:
        """Returns the weight of placing each free node next and its z, as `[nodes, sets]`."""
        indices = table_index(self._sums.size, free, sets)
        z = self._sums.table.at(indices)
        onward = ExtendedFloat(self._onward[indices], self._unit[sets | 1 << free])
        return z.times(onward).in_unit(np, self._unit[sets]), z

    def _fill(self, sets: Sets) -> int:
        size = self._sums.size
        free = subsets.outside(sets, size)
        weights, z = self._next(sets, free)
        weights /= divisor(np, z.mantissa)
        indices, ranks = table_index(size, free, sets), self._rank[free]
        for last in subsets.members(sets, size - len(free)):
            # The bit of the last node moves down by one for the nodes below it.
            earlier = self._sums.table.at(indices - (1 << last >> (free < last)))
            excluded = earlier.in_unit(np, z.exponent)
            excluded *= ranks < self._rank[last]
            total = np.einsum("vs,vs->s", weights, z.mantissa - excluded)
            self._onward[table_index(size, last, sets ^ 1 << last)] = total
        return len(sets)

    def _extend(self, prefixes: _Prefixes, rng: np.random.Generator) -> _Prefixes:
        size, placed = self._sums.size, prefixes.placed
        free = subsets.outside(placed, size)
        weights, z = self._next(placed, free)
        beyond = prefixes.beyond[np.arange(len(placed)), free]
        excluded = self._sums.at(free, np.maximum(beyond, 0)).in_unit(np, z.exponent)
        weights *= (z.mantissa - excluded * (beyond != UNBOUND)) / divisor(np, z.mantissa)

        chances = np.zeros((len(placed), len(free) + 1))  # the last column rejects
        chances[:, :-1] = (weights / prefixes.total * (1 - 2.0**-45)).T
        taken = rng.multinomial(prefixes.tries, chances)[:, :-1]
        rows, columns = taken.nonzero()
        node, before = free[columns, rows], placed[rows]

        within, beyond = prefixes.within[rows], prefixes.beyond[rows]
        is_passed_over = (within == UNBOUND) & (self._rank < self._rank[node, None])
        np.copyto(beyond, before[:, None], where=is_passed_over, casting="unsafe")
        within[np.arange(len(rows)), node] = before
        total = self._onward[table_index(size, node, before)]
        return _Prefixes(taken[rows, columns], before | 1 << node, total, within, beyond)


class OrderModular:
    """Weighs each DAG by its weight times its number of topological orders."""

    def __init__(self, sums: ParentSums) -> None:
        self._sums, self._unit = sums, units(sums)
        self._onward = np.ones(1 << sums.size)
        for sets, free in subsets.downwards(sums.size, 8 * _SETS_PER_CHUNK):
            self._onward[sets] = self._next(sets, free).sum(axis=0)
            progress.advance()

    @property
    def log_scaled_total(self) -> float:
        return ExtendedFloat(self._onward[0], self._unit[0]).log()

    def draw_bounds(self, samples: int, rng: np.random.Generator) -> ParentBounds:
        size, rows = self._sums.size, np.arange(samples)
        within, placed = np.empty((samples, size), np.int64), np.zeros(samples, np.int64)
        for position in range(size):
            sets, owner = np.unique(placed, return_inverse=True)
            free = subsets.members(~sets, size - position)
            node = free[choose(self._next(sets, free).T.cumsum(axis=1), owner, rng), owner]
            within[rows, node] = placed
            placed |= 1 << node
        return ParentBounds(within, np.full_like(within, UNBOUND))

    def _next(self, sets: Sets, free: Sets) -> NDArray[np.float64]:
        onward = ExtendedFloat(self._onward, self._unit).at(sets | 1 << free)
        return self._sums.at(free, sets).times(onward).in_unit(np, self._unit[sets])
