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
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._runtime import progress
from jaxdag.mec.forest import NO_SEPARATOR, Forest
from jaxdag.mec.picking.weights import product

Table = list[dict[int, int]]

_LARGEST_BAG, _MOST_ORDERS = 9, 2e7


class _View(NamedTuple):
    """Of a bag's orders from some of its members."""

    orders: list[int]
    """For each order of the bag, the number of theirs."""
    preceded: list[int]
    """For each order of the bag, the mask of those that follow another member."""
    narrowed: list[int]
    """From a mask over the bag to one over them."""
    widened: list[int]


class CliqueTree:
    def __init__(self, forest: Forest, *, keep: bool) -> None:
        """`keep` holds on to the tables, for `draw`."""
        self._forest = forest
        sizes = forest.size[: forest.cliques]
        if max(sizes, default=0) > _LARGEST_BAG or sum(map(math.factorial, sizes)) > _MOST_ORDERS:
            raise TooLargeError(
                f"'clique-tree' lists all orders of every clique, and the largest has {max(sizes)} "
                "nodes: use 'clique-picking'"
            )
        progress.expect(sum(map(math.factorial, sizes)))
        self._messages: dict[int, Table] = {}
        self._stages: dict[int, list[Table]] = {}
        for bag in reversed(range(forest.cliques)):
            stages: list[Table] = [[{0: 1}] * math.factorial(sizes[bag])]
            for child in self._children(bag):
                message = self._messages[child] if keep else self._messages.pop(child)
                stages.append(
                    _joined(stages[-1] if keep else stages.pop(), self._view(bag, child), message)
                )
            self._messages[bag] = _projected(stages[-1], self._view(bag, bag))
            if keep:
                self._stages[bag] = stages
            progress.advance(len(stages[-1]))
        self._options = functools.cache(self._find_options)

    @property
    def total(self) -> int:
        return product([self._messages[root][0][0] for root in self._forest.roots])

    def draw(self, samples: int, rng: np.random.Generator) -> NDArray[np.uint8]:
        """Traces the tables back. `[edges, samples / 8]`, as for Clique-Picking."""
        forest, chance = self._forest, random.Random(rng.bytes(32))

        def pick(*state: int) -> tuple[int, int]:
            options, sums = self._options(*state)
            return options[bisect_right(sums, chance.randrange(sums[-1])) if len(sums) > 1 else 0]

        asked = {root: [(0, 0)] * samples for root in forest.roots}
        members, forward = forest.members, {}
        for bag in range(forest.cliques):
            orders, masks = zip(*(pick(bag, -1, *state) for state in asked.pop(bag)), strict=True)
            for stage, child in reversed(list(enumerate(self._children(bag)))):
                masks, added = zip(
                    *(pick(bag, stage, *s) for s in zip(orders, masks, strict=True)), strict=True
                )
                seen = map(self._view(bag, child).orders.__getitem__, orders)
                asked[child] = list(zip(seen, added, strict=True))
            ranks = _orders(len(members[bag]))[list(orders)].argsort(axis=1).T
            for later in range(forest.size[forest.above[bag]], len(ranks)):
                for node, rank in zip(members[bag][:later], ranks, strict=False):
                    forward[node, members[bag][later]] = rank < ranks[later]
            progress.advance()
        lines = zip(*forest.elimination.lines.tolist(), strict=True)
        return np.packbits([forward[a, b] if a < b else ~forward[b, a] for a, b in lines], axis=1)

    def _children(self, bag: int) -> list[int]:
        return [child for link in self._forest.below[bag] for child in self._forest.below[link]]

    def _view(self, bag: int, child: int) -> _View:
        """Of a bag from the separator above `child`, which may be the bag itself."""
        members, separator = self._forest.members, self._forest.above[child]
        shared = (
            () if separator == NO_SEPARATOR else tuple(map(members[bag].index, members[separator]))
        )
        return _view_of(len(members[bag]), shared)

    def _find_options(self, bag: int, stage: int, order: int, mask: int) -> tuple[list, list[int]]:
        """What an entry of a joined table was summed from, or with stage -1 one of a message."""
        found: list[tuple[Any, int]]
        if stage < 0:
            view = self._view(bag, bag)
            found = [
                ((own, flags), count)
                for own in np.flatnonzero(np.equal(view.orders, order)).tolist()
                for flags, count in self._stages[bag][-1][own].items()
                if view.narrowed[flags | view.preceded[own]] == mask
            ]
        else:
            child = self._children(bag)[stage]
            view = self._view(bag, child)
            ways = _joins(self._stages[bag][stage][order], view, order, self._messages[child])
            found = [
                ((old, new), count) for old, new, count in ways if old | view.widened[new] == mask
            ]
        return [option for option, _ in found], list(itertools.accumulate(c for _, c in found))


def _joins(
    row: dict[int, int], view: _View, order: int, message: Table
) -> Iterator[tuple[int, int, int]]:
    """A shared node must not have a parent on each side, or they would make a v-structure."""
    for new, ways in message[view.orders[order]].items():
        if not view.preceded[order] & (flags := view.widened[new]):
            for old, count in row.items():
                if not old & flags:
                    yield old, new, count * ways


def _joined(table: Table, view: _View, message: Table) -> Table:
    joined: Table = [defaultdict(int) for _ in table]
    for order, (row, result) in enumerate(zip(table, joined, strict=True)):
        for old, new, count in _joins(row, view, order, message):
            result[old | view.widened[new]] += count
    return joined


def _projected(table: Table, view: _View) -> Table:
    message: Table = [defaultdict(int) for _ in range(max(view.orders) + 1)]
    for row, order, preceded in zip(table, view.orders, view.preceded, strict=True):
        for flags, count in row.items():
            message[order][view.narrowed[flags | preceded]] += count
    return message


@functools.cache
def _orders(size: int) -> NDArray[np.int8]:
    return np.array(list(itertools.permutations(range(size))), np.int8)


@functools.lru_cache(maxsize=256)
def _view_of(size: int, shared: tuple[int, ...]) -> _View:
    orders, bits = _orders(size).astype(int), 1 << np.array(shared, int)
    is_shared = np.isin(orders, shared)
    codes = orders[is_shared].reshape(len(orders), -1) @ size ** np.arange(len(shared))[::-1]
    is_preceded = is_shared & np.logical_or.accumulate(~is_shared, axis=1)
    narrowed = (np.arange(1 << size)[:, None] & bits > 0) @ (1 << np.arange(len(shared)))
    widened = (np.arange(1 << len(shared))[:, None] >> np.arange(len(shared)) & 1) @ bits
    numbers = np.unique(codes, return_inverse=True)[1]
    preceded = (is_preceded << orders).sum(axis=1)
    return _View(numbers.tolist(), preceded.tolist(), narrowed.tolist(), widened.tolist())
