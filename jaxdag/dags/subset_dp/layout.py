"""Builds the index tables for the pairs T <= U of sets of inner nodes."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import Array
from jaxdag.dags import subsets
from jaxdag.dags.subsets import Sets


class Level(NamedTuple):
    """The inner sets of one size. A set's slot is its position in the order by size."""

    slots: slice
    free: Sets
    """The inner nodes outside each set, as `[nodes, sets]`."""
    below: Sets
    """The slots of the subsets, as `[sets, subsets]`. The set itself comes last."""
    above: Sets
    """The slots of the supersets, as `[supersets, sets]`. The set itself comes first."""
    below_pairs: Sets
    """The index of each pair in `below` among all levels' `above`."""
    above_pairs: Sets
    """The index of each pair in `above` among all of `Layout.pairs`."""


class Pairs(NamedTuple):
    """Sets U with equally many of their subsets T, which go through one matrix product each."""

    slots: slice | Sets
    below: Sets
    """The slots of the subsets, as `[sets, subsets]`."""
    indices: Sets | None
    """The indices of those pairs among all levels' `below`, or None for a whole level."""


class Layout(NamedTuple):
    """A table has a row for each set of outer nodes, and a column for each slot."""

    inner: int
    outer: int
    sets: Sets
    """The set in each slot."""
    levels: list[Level]
    pairs: Sequence[Pairs] = ()
    """All pairs T <= U, by level or in one table."""

    @property
    def size(self) -> int:
        return self.inner + self.outer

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
    return min((size - 1) // 2, 11)


def low_nodes(free: int) -> int:
    """Returns how many free outer nodes a matrix product sums over. More would round more."""
    return min(free // 2, 6)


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
    pairs = [
        Pairs(own, np.ascontiguousarray(slot[lower]), None)
        for own, lower in zip(slices, below, strict=True)
    ]
    by_level, keys = pairs, keys_below
    if in_one_table:  # a set with few subsets fills its row with itself
        width = 1 << inner // 2
        filled = (np.pad(k, [(0, 0), (0, max(width - k.shape[1], 0))], "edge") for k in keys_below)
        keys = [np.vstack([own.reshape(-1, width) for own in filled])]
        upper, lower = np.divmod(keys[0], 1 << inner)
        pairs = [Pairs(slot[upper[:, 0]], slot[lower], *_indices(keys, keys_below))]
    below_pairs, above_pairs = _indices(keys_below, keys_above), _indices(keys_above, keys)
    levels = [
        Level(
            slices[i],
            free[i],
            by_level[i].below,
            slot[above[i]],
            np.ascontiguousarray(below_pairs[i]),
            above_pairs[i],
        )
        for i in range(inner + 1)
    ]
    return Layout(inner, size - inner, sets, levels, pairs)


def _indices(wanted: list[Sets], among: list[Sets]) -> list[Sets]:
    flat = np.concatenate([keys.ravel() for keys in among])
    order = np.argsort(flat)
    return [order[np.searchsorted(flat, keys, sorter=order)] for keys in wanted]
