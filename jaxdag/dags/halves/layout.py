"""Index tables for the pairs T <= U of sets of inner nodes."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.wide import Array
from jaxdag.dags import subsets
from jaxdag.dags.subsets import Sets


class Level(NamedTuple):
    """The inner sets of one size. A set's slot is its place in the order by size."""

    slots: slice
    free: Sets
    """`[nodes, sets]`: the inner nodes outside each set."""
    below: Sets
    """`[sets, subsets]`: the slots of the subsets, the set itself last."""
    above: Sets
    """`[supersets, sets]`: the slots of the supersets, the set itself first."""
    below_pairs: Sets
    """Like `below`: the places of those pairs among all levels' `above`."""
    above_pairs: Sets
    """Like `above`: the places of those pairs among all levels' `below`."""


class Layout(NamedTuple):
    """A table has a row for each set of outer nodes, and a column for each slot."""

    inner: int
    outer: int
    sets: Sets
    """The set in each slot."""
    levels: list[Level]

    @property
    def size(self) -> int:
        return self.inner + self.outer

    def in_mask_order(self, table: NDArray) -> NDArray:
        """Flat, with each set's entry at its bitmask."""
        return table.take(np.argsort(self.sets), axis=1).ravel()


class Batch(NamedTuple):
    """Sets of outer nodes of one size, numbered from the first outer node."""

    rows: Array
    """`[sets]`."""
    free: Array
    """`[nodes, sets]`: the outer nodes outside each set."""
    is_real: Array
    """Like `free`. False for padding."""


def inner_nodes(size: int) -> int:
    return min((size - 1) // 2, 11)


def low_nodes(free: int) -> int:
    """The free outer nodes that a matrix product sums over; a longer sum would round more."""
    return min(free // 2, 6)


@functools.lru_cache(maxsize=4)
def layout_of(size: int, inner: int) -> Layout:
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
    below_pairs, above_pairs = _places(keys_below, keys_above), _places(keys_above, keys_below)
    levels = [
        Level(
            slice(ends[i], ends[i + 1]),
            free[i],
            np.ascontiguousarray(slot[below[i]]),
            slot[above[i]],
            np.ascontiguousarray(below_pairs[i]),
            above_pairs[i],
        )
        for i in range(inner + 1)
    ]
    return Layout(inner, size - inner, sets, levels)


def _places(wanted: list[Sets], among: list[Sets]) -> list[Sets]:
    flat = np.concatenate([keys.ravel() for keys in among])
    order = np.argsort(flat)
    return [order[np.searchsorted(flat, keys, sorter=order)] for keys in wanted]
