"""Dynamic programming over the clique tree (Talvitie's thesis, 5.2).

A table counts the orientations of a subtree by the order of its top bag, and by which of that
bag's nodes have a parent outside it. Those nodes are a bitmask over the positions in the order.
Few of these configurations occur, so a table lists only those that do.
"""

import functools
import itertools
import math
import random
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs.clique_forest import CliqueForest
from jaxdag._graphs.edges import is_first_of_run
from jaxdag._runtime import progress
from jaxdag._runtime.memory import require_memory
from jaxdag.mec.classes import EquivalenceClass
from jaxdag.mec.methods.clique_picking.counts import product
from jaxdag.mec.methods.method import Method, Tables

_LARGEST_BAG, _MOST_ORDERS, _BYTES_PER_ORDER = 9, 2e7, 400
_MASK_BITS = _LARGEST_BAG - 1  # only a separator's nodes can have parents outside
_MASK = (1 << _MASK_BITS) - 1
_MOST_ENTRIES_PER_ORDER = 4  # after which a bag's entries with equal keys are summed


class _Table(NamedTuple):
    keys: NDArray[np.int64]
    """The number of an order, followed by the bits of a mask."""
    counts: NDArray[np.object_]


class _Restriction(NamedTuple):
    """Restricts each order of a bag to a separator within it."""

    keys: NDArray[np.int64]
    """The key of the separator's order, with an empty mask."""
    leading: NDArray[np.int64]
    """The mask of the positions before the first node outside the separator. Those are the same in
    both orders, and the separator's other nodes all have a parent in the rest of the bag."""
    preceded: NDArray[np.int64]
    """The mask of those other nodes, in the separator's order."""


class _Join(NamedTuple):
    """For each entry of a joined table, the entries of the bag and the child that it came from."""

    child: int
    own: NDArray[np.intp]
    theirs: NDArray[np.intp]


class _Sum(NamedTuple):
    """Entry i of a summed table came from the entries `terms[starts[i] : starts[i + 1]]`."""

    terms: NDArray[np.intp]
    starts: NDArray[np.intp]
    counts: NDArray[np.object_]
    """The count of each term."""

    def pick(self, entries: NDArray[np.intp], source: random.Random) -> NDArray[np.intp]:
        """Draws a term of each of these entries, in proportion to its count."""
        sums = np.concatenate([[0], self.counts.cumsum()])
        bounds = sums[np.append(self.starts, len(self.terms))]
        drawn = map(source.randrange, bounds[entries], bounds[entries + 1])
        return self.terms[sums.searchsorted(np.fromiter(drawn, object), "right") - 1]


@dataclass(frozen=True)
class CliqueTree(Method):
    def forecast(self, members: EquivalenceClass) -> float:
        largest = members.forest.largest
        if largest > _LARGEST_BAG:
            return math.inf
        return members.forest.cliques * math.factorial(largest) << largest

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
    """A bag's message to its parent is its table, projected on the separator between them."""

    def __init__(self, forest: CliqueForest, *, keep: bool) -> None:
        """With `keep`, the steps that made each message are kept for `draw`."""
        self._forest, self._orders = forest, functools.cache(_all_orders)
        self._restriction = functools.lru_cache(maxsize=256)(self._restriction_to)
        self._steps: dict[int, list[_Join | _Sum]] = {}
        progress.expect(sum(map(math.factorial, forest.size[: forest.cliques])))
        messages: dict[int, _Table] = {}
        for bag in reversed(range(forest.cliques)):
            members, orders = forest.members[bag], math.factorial(forest.size[bag])
            steps: list[_Join | _Sum] = []
            table = _Table(np.arange(0, orders << _MASK_BITS, _MASK + 1), np.ones(orders, object))
            for separator in forest.below[bag]:
                indices = tuple(map(members.index, forest.members[separator]))
                for child in forest.below[separator]:
                    if len(table.keys) > _MOST_ENTRIES_PER_ORDER * orders:
                        table, summing = _summed(table)
                        steps += [summing] * keep
                    shared = self._restriction(len(members), indices)
                    table, own, theirs = _joined(table, shared, messages.pop(child))
                    steps += [_Join(child, own, theirs)] * keep
                    progress.advance()
            upper = tuple(range(forest.size[forest.above[bag]]))  # a bag lists those nodes first
            messages[bag], summing = _summed(
                _projected(table, self._restriction(len(members), upper))
            )
            if keep:
                self._steps[bag] = [*steps, summing]
            progress.advance(orders)
        self.total = product([messages[root].counts[0] for root in forest.roots])

    def draw(self, samples: int, rng: np.random.Generator) -> NDArray[np.uint8]:
        """Traces the tables back from the root of each component."""
        forest, source = self._forest, random.Random(rng.bytes(32))
        asked = {root: np.zeros(samples, np.intp) for root in forest.roots}
        members, forward = forest.members, {}
        for bag in range(forest.cliques):
            entries = asked.pop(bag)
            for step in reversed(self._steps[bag]):
                if isinstance(step, _Sum):
                    entries = step.pick(entries, source)
                else:
                    asked[step.child], entries = step.theirs[entries], step.own[entries]
            # The first table has one entry for each order.
            ranks = self._orders(len(members[bag]))[entries].argsort(axis=1).T
            for later in range(forest.size[forest.above[bag]], len(ranks)):
                for node, rank in zip(members[bag][:later], ranks, strict=False):
                    forward[node, members[bag][later]] = rank < ranks[later]
            progress.advance()
        edges = zip(*forest.elimination.edges.tolist(), strict=True)
        return np.packbits([forward[a, b] if a < b else ~forward[b, a] for a, b in edges], axis=1)

    def _restriction_to(self, size: int, shared: tuple[int, ...]) -> _Restriction:
        """Takes the size of a bag, and the indices of the separator's nodes among its members."""
        digit = np.full(size, -1, np.int8)
        digit[list(shared)] = range(len(shared))
        digits = digit.take(self._orders(size))
        is_shared = digits >= 0
        # The number of a separator's order has its nodes as digits.
        numbers = digits[is_shared].reshape(len(digits), -1) @ len(shared) ** np.arange(len(shared))
        leading = (1 << is_shared.argmin(axis=1)) - 1
        return _Restriction(numbers << _MASK_BITS, leading, (1 << len(shared)) - 1 - leading)


def _joined(
    table: _Table, shared: _Restriction, message: _Table
) -> tuple[_Table, NDArray, NDArray]:
    """Pairs the entries that agree on the separator's order. Returns their indices too.

    A shared node must not have a parent on each side, or those would make a v-structure. So the
    child's mask lies within `leading`, which is a range of its sorted keys, and avoids the bag's.
    """
    orders = table.keys >> _MASK_BITS
    firsts = message.keys.searchsorted(shared.keys)[orders]
    lasts = message.keys.searchsorted(shared.keys | shared.leading, "right")[orders]
    lengths = lasts - firsts
    own = np.arange(len(orders)).repeat(lengths)
    theirs = np.arange(len(own)) + (lasts - lengths.cumsum())[own]
    keys, masks = table.keys[own], (message.keys & _MASK)[theirs]
    if (clashes := keys & masks).any():
        kept = (clashes == 0).nonzero()[0]
        own, theirs, keys, masks = own[kept], theirs[kept], keys[kept], masks[kept]
    return _Table(keys | masks, table.counts[own] * message.counts[theirs]), own, theirs


def _projected(table: _Table, shared: _Restriction) -> _Table:
    orders = table.keys >> _MASK_BITS
    keys = (shared.keys | shared.preceded)[orders] | table.keys & shared.leading[orders]
    return _Table(keys, table.counts)


def _summed(table: _Table) -> tuple[_Table, _Sum]:
    """Sorts the entries, and adds up those with equal keys."""
    terms = table.keys.argsort(kind="stable")
    keys, counts = table.keys[terms], table.counts[terms]
    starts = is_first_of_run(keys).nonzero()[0]
    return _Table(keys[starts], np.add.reduceat(counts, starts)), _Sum(terms, starts, counts)


def _all_orders(size: int) -> NDArray[np.int8]:
    """Returns the permutations, as `[orders, positions]`."""
    nodes = itertools.chain.from_iterable(itertools.permutations(range(size)))
    return np.fromiter(nodes, np.int8).reshape(-1, size)
