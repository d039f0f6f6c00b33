"""Dynamic programming over the clique tree (Talvitie's thesis, 5.2).

A table counts the orientations of a subtree by the order of its top bag, and by which of that
bag's nodes have a parent outside it. Those nodes are a bitmask over the bag's members.
"""

import functools
import itertools
import math
import random
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs.clique_forest import CliqueForest
from jaxdag._runtime import progress
from jaxdag._runtime.memory import require_memory
from jaxdag.mec.classes import EquivalenceClass
from jaxdag.mec.methods.clique_picking.counts import product
from jaxdag.mec.methods.method import Method, Tables

Table = list[dict[int, int]]

_LARGEST_BAG, _MOST_ORDERS, _BYTES_PER_ORDER = 9, 2e7, 400


class _Restriction(NamedTuple):
    """Restricts the orders and the masks of a bag to some of its members."""

    orders: list[int]
    """For each order of the bag, the index of the order that it gives those members."""
    preceded: list[int]
    """For each order of the bag, the mask of those that follow another member."""
    narrowed: list[int]
    """Maps a mask over the bag to one over those members. `widened` maps it back."""
    widened: list[int]


@dataclass(frozen=True)
class CliqueTree(Method):
    def forecast(self, members: EquivalenceClass) -> float:
        sizes = members.forest.size[: members.forest.cliques]
        if max(sizes, default=0) > _LARGEST_BAG:
            return math.inf
        return sum(math.factorial(size) << size for size in sizes)

    def prepare(
        self, members: EquivalenceClass, *, for_sampling: bool, max_memory: float | None
    ) -> Tables:
        sizes = members.forest.size[: members.forest.cliques]
        if max(sizes, default=0) > _LARGEST_BAG or sum(map(math.factorial, sizes)) > _MOST_ORDERS:
            raise TooLargeError(
                f"'clique-tree' lists all orders of every clique, and the largest has {max(sizes)} "
                "nodes: use 'clique-picking'"
            )
        rows = sum(map(math.factorial, sizes if for_sampling else sorted(sizes)[-2:]))
        require_memory("'clique-tree'", _BYTES_PER_ORDER * rows, max_memory, "use 'clique-picking'")
        return _Messages(members.forest, keep=for_sampling)


class _Messages:
    def __init__(self, forest: CliqueForest, *, keep: bool) -> None:
        """With `keep`, the tables of all bags are kept for `draw`."""
        self._forest = forest
        sizes = forest.size[: forest.cliques]
        progress.expect(sum(map(math.factorial, sizes)))
        self._messages: dict[int, Table] = {}
        self._stages: dict[int, list[Table]] = {}
        for bag in reversed(range(forest.cliques)):
            stages: list[Table] = [[{0: 1}] * math.factorial(sizes[bag])]
            for child in self._children(bag):
                message = self._messages[child] if keep else self._messages.pop(child)
                stages.append(
                    _joined(
                        stages[-1] if keep else stages.pop(), self._restriction(bag, child), message
                    )
                )
            self._messages[bag] = _projected(stages[-1], self._restriction(bag, bag))
            if keep:
                self._stages[bag] = stages
            progress.advance(len(stages[-1]))
        self._options = functools.cache(self._find_options)

    @property
    def total(self) -> int:
        return product([self._messages[root][0][0] for root in self._forest.roots])

    def draw(self, samples: int, rng: np.random.Generator) -> NDArray[np.uint8]:
        """Traces the tables back from the root of each component."""
        forest, source = self._forest, random.Random(rng.bytes(32))

        def pick(*state: int) -> tuple[int, int]:
            options, sums = self._options(*state)
            return options[bisect_right(sums, source.randrange(sums[-1])) if len(sums) > 1 else 0]

        asked = {root: [(0, 0)] * samples for root in forest.roots}
        members, forward = forest.members, {}
        for bag in range(forest.cliques):
            orders, masks = zip(*(pick(bag, -1, *state) for state in asked.pop(bag)), strict=True)
            for stage, child in reversed(list(enumerate(self._children(bag)))):
                masks, added = zip(
                    *(pick(bag, stage, *s) for s in zip(orders, masks, strict=True)), strict=True
                )
                seen = map(self._restriction(bag, child).orders.__getitem__, orders)
                asked[child] = list(zip(seen, added, strict=True))
            ranks = _orders(len(members[bag]))[list(orders)].argsort(axis=1).T
            for later in range(forest.size[forest.above[bag]], len(ranks)):
                for node, rank in zip(members[bag][:later], ranks, strict=False):
                    forward[node, members[bag][later]] = rank < ranks[later]
            progress.advance()
        edges = zip(*forest.elimination.edges.tolist(), strict=True)
        return np.packbits([forward[a, b] if a < b else ~forward[b, a] for a, b in edges], axis=1)

    def _children(self, bag: int) -> list[int]:
        return [child for link in self._forest.below[bag] for child in self._forest.below[link]]

    def _restriction(self, bag: int, child: int) -> _Restriction:
        """Restricts a bag to the separator above `child`, which may be the bag itself."""
        members, separator = self._forest.members, self._forest.above[child]
        return _restriction_of(
            len(members[bag]), tuple(map(members[bag].index, members[separator]))
        )

    def _find_options(self, bag: int, stage: int, order: int, mask: int) -> tuple[list, list[int]]:
        """Returns the terms of an entry of a joined table, or with stage -1 of a message."""
        found: list[tuple[Any, int]]
        if stage < 0:
            shared = self._restriction(bag, bag)
            found = [
                ((own, flags), count)
                for own in np.flatnonzero(np.equal(shared.orders, order)).tolist()
                for flags, count in self._stages[bag][-1][own].items()
                if shared.narrowed[flags | shared.preceded[own]] == mask
            ]
        else:
            child = self._children(bag)[stage]
            shared = self._restriction(bag, child)
            ways = _joins(self._stages[bag][stage][order], shared, order, self._messages[child])
            found = [
                ((old, new), count) for old, new, count in ways if old | shared.widened[new] == mask
            ]
        return [option for option, _ in found], list(itertools.accumulate(c for _, c in found))


def _joins(
    row: dict[int, int], shared: _Restriction, order: int, message: Table
) -> Iterator[tuple[int, int, int]]:
    """Yields the pairs of masks that can be joined, each with its count.

    A shared node must not have a parent on each side, or those would make a v-structure.
    """
    for new, ways in message[shared.orders[order]].items():
        if not shared.preceded[order] & (flags := shared.widened[new]):
            for old, count in row.items():
                if not old & flags:
                    yield old, new, count * ways


def _joined(table: Table, shared: _Restriction, message: Table) -> Table:
    joined: Table = [defaultdict(int) for _ in table]
    for order, (row, result) in enumerate(zip(table, joined, strict=True)):
        if not order % 4096:
            progress.advance()
        for old, new, count in _joins(row, shared, order, message):
            result[old | shared.widened[new]] += count
    return joined


def _projected(table: Table, shared: _Restriction) -> Table:
    message: Table = [defaultdict(int) for _ in range(max(shared.orders) + 1)]
    for row, order, preceded in zip(table, shared.orders, shared.preceded, strict=True):
        for flags, count in row.items():
            message[order][shared.narrowed[flags | preceded]] += count
    return message


@functools.cache
def _orders(size: int) -> NDArray[np.int8]:
    return np.array(list(itertools.permutations(range(size))), np.int8)


@functools.lru_cache(maxsize=256)
def _restriction_of(size: int, shared: tuple[int, ...]) -> _Restriction:
    orders, bits = _orders(size).astype(int), 1 << np.array(shared, int)
    is_shared = np.isin(orders, shared)
    codes = orders[is_shared].reshape(len(orders), -1) @ size ** np.arange(len(shared))[::-1]
    is_preceded = is_shared & np.logical_or.accumulate(~is_shared, axis=1)
    narrowed = (np.arange(1 << size)[:, None] & bits > 0) @ (1 << np.arange(len(shared)))
    widened = (np.arange(1 << len(shared))[:, None] >> np.arange(len(shared)) & 1) @ bits
    numbers = np.unique(codes, return_inverse=True)[1]
    preceded = (is_preceded << orders).sum(axis=1)
    return _Restriction(numbers.tolist(), preceded.tolist(), narrowed.tolist(), widened.tolist())
