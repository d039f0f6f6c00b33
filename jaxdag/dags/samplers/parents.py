"""Draws parent sets, one possible parent at a time."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import ROUNDING, ExtendedFloat
from jaxdag._runtime import progress
from jaxdag._runtime.memory import fits
from jaxdag._runtime.workers import run_all
from jaxdag.dags import subsets
from jaxdag.dags.parent_sums import Stage, exponents_for, stages
from jaxdag.dags.scores import Scores
from jaxdag.dags.subsets import Sets

UNBOUND = -1
_ROOM_TO_KEEP = 20  # bytes for each of n^2 2^n, of which the kept tables take 4


class ParentBounds(NamedTuple):
    """What an order or a layering says about the parents. Both fields are `[samples, nodes]`."""

    within: Sets
    """The node's parents all lie within this set."""
    beyond: Sets
    """They do not all lie within this one, unless it is `UNBOUND`."""


class ParentSampler:
    """Draws parent sets within bounds. From its second call it keeps its tables, if they fit."""

    def __init__(self, scores: Scores, max_memory: float | None) -> None:
        self._scores, self._has_drawn = scores, False
        self._may_keep = fits(_ROOM_TO_KEEP * len(scores) ** 2 * 2.0 ** len(scores), max_memory)
        self._kept: dict[int, list[Stage]] = {}
        self._kind = exponents_for(scores)

    def draw(self, bounds: ParentBounds, rng: np.random.Generator) -> Sets:
        """Returns the bitmasks of the parents, as `[samples, nodes]`."""
        size = len(self._scores)

        def of_node(node: int, rng: np.random.Generator) -> Sets:
            return _of_node(self._tables(node), bounds, node, rng)

        progress.expect(size)
        tasks = [partial(of_node, node, own) for node, own in enumerate(rng.spawn(size))]
        # One node's tables take as much memory as all of z, so few may be held at once.
        with subsets.large_tables():
            drawn, self._has_drawn = run_all(tasks, small=not 15 < size < 22), True
        return np.column_stack(drawn)

    def _tables(self, node: int) -> list[Stage]:
        tables = self._kept.get(node) or [
            Stage(ExtendedFloat(sums.mantissa.flatten(), sums.exponent.ravel()), locate)
            for sums, locate in stages(self._scores, node, self._kind)
        ]
        if self._has_drawn and self._may_keep:
            self._kept[node] = tables
        return tables


def error(size: int) -> float:
    """Bounds the total variation from rounding in differences of z, here and in the bounds."""
    return 8 * size**2 * (size + 4) * ROUNDING


def _of_node(
    tables: list[Stage], bounds: ParentBounds, node: int, rng: np.random.Generator
) -> Sets:
    """Undoes the sum over subsets, from its last stage to its first."""
    is_bound = bounds.beyond[:, node] != UNBOUND
    chosen = subsets.without(bounds.within[:, node], node)
    too_early = subsets.without(bounds.beyond[:, node] * is_bound, node)
    for bit in reversed(range(len(tables) - 1)):
        table, mask = tables[bit], 1 << bit
        rows = np.flatnonzero(chosen & mask)
        sets, early, bound = chosen[rows], too_early[rows], is_bound[rows]
        stays_bound = bound & (early & mask != 0)
        unit = table.sums.exponent[table.locate(sets)]
        present = _weight(table, sets, early, stays_bound, unit)
        absent = _weight(table, sets ^ mask, early & ~mask, bound, unit)
        is_absent = rng.random(len(rows)) * (present + absent) < absent
        left_out = rows[is_absent]
        chosen[left_out] ^= mask
        too_early[left_out] &= ~mask
        is_bound[rows] = np.where(is_absent, bound, stays_bound)
    progress.advance(1)
    return subsets.with_gap(chosen, node)


def _weight(table: Stage, sets: Sets, early: Sets, is_bound: NDArray, unit: NDArray) -> NDArray:
    excluded = table.sums.at(table.locate(np.where(is_bound, early, sets))).in_unit(np, unit)
    return table.sums.at(table.locate(sets)).in_unit(np, unit) - excluded * is_bound
