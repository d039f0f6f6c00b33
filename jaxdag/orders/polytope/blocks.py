"""An accelerator's layout of constraints: a colour class at a time, with dense neighbour tables.

The rows of a class are sorted by falling degree, so the k-th neighbours exist for a prefix of them.
A tier is the table of some values of k, and is only as high as that prefix. A few elements of high
degree thus add low tiers, and the padding stays below the number of true entries.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._runtime.indexing import at, gather
from jaxdag._runtime.loops import fori
from jaxdag.orders.polytope.edges import Block, Edges, NeighbourBounds, Radius, State

_MOST_UNROLLED = 4  # a wider tier is a reduction, which costs a launch but compiles quickly


class Tier(NamedTuple):
    """Some neighbours of the first rows of equal blocks. The arrays are `[blocks, fan, rows]`."""

    rows: Array
    slack: Array
    is_upper: Array
    is_hard: Array | None
    terms: Array  # [blocks, fan, rows, 2, 2]

    def bounds(self, points: Array, top: Array, radius: Radius) -> list[Array]:
        """Returns the soft bounds from one block's `[fan, rows]`, and then any hard ones."""
        slack = self.slack[..., None]
        if radius is not None:
            slack = lax.min(slack + radius(self.terms), top)
        kinds = [~self.is_upper, self.is_upper]
        if self.is_hard is not None:
            kinds = [kind & own for own in (~self.is_hard, self.is_hard) for kind in kinds]
        # An edge of another kind gets so much slack that it constrains nothing.
        slacks = [jnp.where(kind[..., None], slack, top)[..., None] for kind in kinds]

        def offered(columns: int | slice) -> list[Array]:
            found = gather(points, self.rows[columns])
            return [
                found + s[columns] if k % 2 else found - s[columns] for k, s in enumerate(slacks)
            ]

        if len(self.rows) <= _MOST_UNROLLED:
            return functools.reduce(_nearer, map(offered, range(len(self.rows))))
        return lax.reduce(offered(slice(None)), _no_bounds(top)[: len(kinds)], _nearer, [0])


class BlockTable(NamedTuple):
    groups: tuple[tuple[Tier, ...], ...]
    """Runs of blocks of one shape, each as its tiers from the highest to the lowest."""
    size: Array
    """The rows that hold elements, if each block is one row."""
    top: Array

    @classmethod
    def of_classes(cls, edges: Edges, sizes: Sequence[int], top: np.integer) -> Self:
        """Makes a block for each class, with shapes that suit this poset alone."""
        rank, ends = Edges.rank_within(edges.owner), np.cumsum([0, *sizes])
        degrees = np.bincount(edges.owner, minlength=ends[-1])

        def tiers(first: int, stop: int) -> Iterator[Tier]:
            own = degrees[first:stop]
            for start, end in _tier_ranks(int(own.max())):
                rows = int((own > start).sum()) if start else len(own)
                yield _tier(edges, rank - start, first, (1, end - start, rows), top)

        groups = tuple(tuple(tiers(*pair)) for pair in itertools.pairwise(ends))
        return cls._make((groups, np.int32(ends[-1]), top))

    @classmethod
    def of_shape(
        cls, edges: Edges, size: int, shape: tuple[int, int, int], top: np.integer
    ) -> Self:
        """Makes equal blocks `[blocks, fan, rows]`, so that many posets can share a program."""
        tier = _tier(edges, Edges.rank_within(edges.owner), 0, shape, top)
        return cls._make((((tier,),), np.int32(size), top))

    def row(self, index: Array) -> Block:
        return self._block(self.groups[0], 0, index)._replace(is_wide=False)

    def sweep(
        self,
        update: Callable[[Block, State], State],
        state: State,
        forward: Array | bool = True,
        weighing: object = None,
    ) -> State:
        """Updates each block in turn. `forward` must be static, and `weighing` is not needed."""
        heights = [len(tiers[0].rows) * tiers[0].rows.shape[2] for tiers in self.groups]
        firsts = itertools.accumulate(heights, initial=0)
        for tiers, first in list(zip(self.groups, firsts, strict=False))[:: 1 if forward else -1]:

            def update_block(
                turn: Array, state: State, tiers: tuple = tiers, first: int = first
            ) -> State:
                index = turn if forward else len(tiers[0].rows) - 1 - turn
                return update(self._block(tiers, first, index), state)

            state = fori(len(tiers[0].rows), update_block, state)
        return state

    def _block(self, tiers: Sequence[Tier], first: int, index: Array) -> Block:
        rows = tiers[0].rows.shape[2]

        def bounds(points: Array, radius: Radius) -> NeighbourBounds:
            found = _no_bounds(self.top)
            for tier in tiers:
                own = jax.tree.map(lambda table: at(table, index), tier).bounds(
                    points, self.top, radius
                )
                below = [(0, rows - len(own[0]), 0), (0, 0, 0), (0, 0, 0)]
                own = [
                    lax.pad(*pair, below) for pair in zip(own, _no_bounds(self.top), strict=False)
                ]
                found[: len(own)] = _nearer(own, found)
            return NeighbourBounds(*found)

        return Block(first + index * rows, rows, bounds, is_wide=True)


def _no_bounds(top: Array) -> list[Array]:
    return [jnp.zeros_like(top), top] * 2


def _nearer(first: Sequence[Array], second: Sequence[Array]) -> list[Array]:
    pairs = zip(itertools.cycle([lax.max, lax.min]), first, second, strict=False)
    return [nearer(a, b) for nearer, a, b in pairs]


def _tier_ranks(degree: int) -> Iterator[tuple[int, int]]:
    """Yields ranges of neighbours' ranks up to this degree. None ends past twice its start."""
    start = 0
    while start < max(degree, 1):
        end = max(2 * start, 1) if start < _MOST_UNROLLED or start >= 16 else start + _MOST_UNROLLED
        yield start, min(end, max(degree, 1))
        start = end


def _tier(
    edges: Edges, rank: np.ndarray, first: int, shape: tuple[int, int, int], top: np.integer
) -> Tier:
    """Tabulates the neighbours whose `rank` is from 0 to the fan, for the rows from `first` on."""
    block, row = np.divmod(edges.owner - first, shape[2])
    chosen = (block >= 0) & (block < shape[0]) & (rank >= 0) & (rank < shape[1])

    def table(values: np.ndarray, padding: np.generic) -> np.ndarray:
        cells = np.full(shape + values.shape[1:], padding)
        cells[block[chosen], rank[chosen], row[chosen]] = values[chosen]
        return cells

    is_hard = None if edges.is_hard is None else table(edges.is_hard, np.False_)
    rows, slack = table(edges.neighbour, np.int32(0)), table(edges.slack, top)
    terms = table(edges.terms, np.int8(0))
    return Tier._make((rows, slack, table(edges.is_upper, np.False_), is_hard, terms))
