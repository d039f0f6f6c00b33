"""Builds the index tables for the pairs T <= U of sets of inner nodes."""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import Array
from jaxdag.dags import subsets
from jaxdag.dags.subsets import Sets

_PAIRS_IN_A_PIECE = 2**13
_CELLS_IN_CACHE = 3 * 2**17  # smaller arrays would leave the threads waiting for the GIL


class Level(NamedTuple):
    """The inner sets of one size. A set's slot is its position in the order by size."""

    slots: slice
    free: Sets
    """The inner nodes outside each set, as `[nodes, sets]`."""
    below: Sets
    """The slots of the subsets, as `[subsets, sets]`. The set itself comes last."""
    above: Sets
    """The slots of the supersets, as `[supersets, sets]`. The set itself comes first."""
    below_pairs: Sets
    """The index of each pair in `below` among all levels' `above`."""
    above_pairs: Sets
    """The index of each pair in `above` among all of `Layout.pairs`."""


class Block(NamedTuple):
    """Sets U with equally many of their subsets T. Each U takes one matrix product."""

    slots: slice | Sets
    pairs: slice
    """Where the pairs lie within their `Pairs`."""
    width: int
    """The number of subsets of each set."""

    def of(self, table: Array) -> Array:
        """Views the block's part of `[batch, any, pairs]` as `[batch, sets, any, subsets]`."""
        own = table[..., self.pairs]
        return own.reshape(*own.shape[:2], -1, self.width).swapaxes(1, 2)


class Pairs(NamedTuple):
    """Pairs T <= U that are computed together. Those of one U are adjacent."""

    blocks: list[Block]
    lower: Sets
    """The slot of each T."""
    upper: slice | Sets
    widths: Sets | int
    """The slots of the sets U, and how many pairs each has."""
    place: slice
    """Where they lie among all of `Layout.pairs`."""
    indices: slice | Sets
    """The indices of the pairs when all are listed by the slot of U."""


class Layout(NamedTuple):
    """A table has a row for each set of outer nodes, and a column for each slot."""

    inner: int
    outer: int
    sets: Sets
    """The set in each slot."""
    levels: list[Level]
    pairs: list[Pairs]
    """All pairs T <= U, in pieces that fit a CPU's cache or in one table."""
    in_one_table: bool

    @property
    def size(self) -> int:
        return self.inner + self.outer

    def cells(self, free: int) -> int:
        """Counts the entries of the largest arrays for a set with so many free outer nodes."""
        return (3**self.inner << (free + 1) // 2) // 2 + (2 << self.inner << free)

    def rows_in_cache(self, free: int) -> int:
        """Returns how many such sets a CPU should take at a time."""
        pairs = len(self.pairs[0].lower) * max(1 << low_nodes(free), free)
        rows = max(_CELLS_IN_CACHE // max(pairs, 1 << self.inner << free), 1)
        return rows - 1 | 1  # strides that are powers of 2 would compete for few lines of the cache

    def in_mask_order(self, table: NDArray) -> NDArray:
        """Flattens a table, with each set's entry at its bitmask."""
        return table.take(np.argsort(self.sets), axis=1).ravel()


class Batch(NamedTuple):
    """Sets of outer nodes of one size, numbered from the first outer node."""

    rows: Array
    """Their bitmasks, as `[sets]`."""
    free: Array
    """The outer nodes outside each set, as `[nodes, sets]`."""
    is_real: Array
    """It has the shape of `free`, and is false for padding."""


def inner_nodes(size: int) -> int:
    """Balances the 3^inner 2^outer pairs and the 2^inner 3^outer terms, in time and in rounding."""
    return max(min((size - 1) // 2, 6), size // 2 - 2, size - 14)


def low_nodes(free: int) -> int:
    """Returns how many free outer nodes a matrix product sums over. More would round more."""
    return min((free + 1) // 2, 6)


@functools.lru_cache(maxsize=4)
def layout_of(size: int, inner: int, in_one_table: bool = False) -> Layout:
    """`in_one_table` cuts the pairs into rows of one length, which makes a far shorter program."""
    groups = subsets.by_size(inner)
    sets = np.concatenate(groups)
    slot, ends = np.argsort(sets), np.cumsum([0, *map(len, groups)]).tolist()
    free = [subsets.members(g ^ (len(sets) - 1), inner - i) for i, g in enumerate(groups)]
    below = [subsets.sums(np, 1 << subsets.members(g, i)).T for i, g in enumerate(groups)]
    above = [
        group | subsets.sums(np, 1 << nodes) for group, nodes in zip(groups, free, strict=True)
    ]
    keys_below = [g[:, None] << inner | lower for g, lower in zip(groups, below, strict=True)]
    keys_above = [upper << inner | g for g, upper in zip(groups, above, strict=True)]
    slices = [slice(*pair) for pair in itertools.pairwise(ends)]
    if in_one_table:  # a set with few subsets fills its row with itself
        width = 1 << inner // 2
        filled = (np.pad(k, [(0, 0), (0, max(width - k.shape[1], 0))], "edge") for k in keys_below)
        keys = [np.vstack([own.reshape(-1, width) for own in filled])]
        (indices,) = _indices([keys[0].ravel()], keys_below)
        upper, lower = slot[keys[0][:, 0] >> inner], slot[keys[0].ravel() % len(sets)]
        block = Block(upper, slice(0, len(lower)), width)
        pairs = [Pairs([block], lower, upper, width, block.pairs, indices)]
    else:
        keys = keys_below
        pairs = list(_in_pieces(sets, slot[np.concatenate([own.ravel() for own in below])]))
    below_pairs, above_pairs = _indices(keys_below, keys_above), _indices(keys_above, keys)
    levels = [
        Level(
            slices[i],
            free[i],
            np.ascontiguousarray(slot[below[i].T]),
            slot[above[i]],
            np.ascontiguousarray(below_pairs[i].T),
            above_pairs[i],
        )
        for i in range(inner + 1)
    ]
    return Layout(inner, size - inner, sets, levels, pairs, in_one_table)


def _in_pieces(sets: Sets, lower: Sets) -> Iterator[Pairs]:
    """Cuts all levels' pairs into pieces of about one length, between two sets U."""
    widths = 1 << np.bitwise_count(sets).astype(np.int64)
    starts = [0, *widths.cumsum().tolist()]
    targets = np.linspace(0, len(lower), -(-len(lower) // _PAIRS_IN_A_PIECE) + 1)
    for first, last in itertools.pairwise(np.unique(np.searchsorted(starts, targets)).tolist()):
        blocks, cuts = [], np.flatnonzero(np.diff(widths[first:last], prepend=0, append=0)) + first
        for a, b in itertools.pairwise(cuts.tolist()):
            within = slice(starts[a] - starts[first], starts[b] - starts[first])
            blocks.append(Block(slice(a, b), within, int(widths[a])))
        own = slice(starts[first], starts[last])
        yield Pairs(blocks, lower[own], slice(first, last), widths[first:last], own, own)


def _indices(wanted: list[Sets], among: list[Sets]) -> list[Sets]:
    flat = np.concatenate([keys.ravel() for keys in among])
    order = np.argsort(flat)
    return [order[np.searchsorted(flat, keys, sorter=order)] for keys in wanted]
