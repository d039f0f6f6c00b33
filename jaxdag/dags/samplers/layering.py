"""Draws the roots of a DAG, then the roots of the rest, and so on."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import ExtendedFloat, divisor
from jaxdag._runtime import progress
from jaxdag.dags import subsets
from jaxdag.dags.parent_sums import ParentSums
from jaxdag.dags.samplers.parents import UNBOUND, ParentBounds
from jaxdag.dags.subsets import Sets

NextLayer = Callable[[Sets, Sets, Sets, np.random.Generator], NDArray]
"""Draws next layers, given the placed sets, those without their last layers, and the free nodes.

A layer is numbered among the subsets of the free nodes, and 0 means a dead end.
"""


def draw_bounds(
    size: int, next_layer: NextLayer, samples: int, rng: np.random.Generator
) -> ParentBounds:
    """Samples that have placed equally many nodes go on together."""
    bounds = ParentBounds(*(np.empty((samples, size), np.int64) for _ in range(2)))
    placed, before = np.zeros(samples, np.int64), np.full(samples, UNBOUND)
    progress.expect_items(samples * size)
    while (placed != (1 << size) - 1).any():
        for count in range(size):
            if not len(rows := np.flatnonzero(np.bitwise_count(placed) == count)):
                continue
            sets, earlier = placed[rows], before[rows]
            free = subsets.members(~sets, size - count)
            layers = next_layer(sets, earlier, free, rng)
            columns, which = (layers >> np.arange(len(free))[:, None] & 1).nonzero()
            cells = (rows[which], free[columns, which])
            bounds.within[cells], bounds.beyond[cells] = sets[which], earlier[which]
            added = np.bincount(which, 1 << cells[1], len(rows)).astype(np.int64)
            # Only rounding leads to a dead end, and the sample then starts again.
            placed[rows], before[rows] = np.where(added, [sets | added, sets], [[0], [UNBOUND]])
            progress.advance()
            progress.tick(len(which))
    return bounds


def escapes(sums: ParentSums, free: Sets, sets: Sets, before: Sets) -> NDArray[np.float64]:
    """Returns the chance that a node's parents within each set meet that set's last layer."""
    z: ExtendedFloat = sums.at(free, sets)
    excluded = sums.at(free, np.maximum(before, 0)).in_unit(np, z.exponent)
    excluded *= before != UNBOUND
    return (z.mantissa - excluded) / divisor(np, z.mantissa)


def at_least(
    sums: ParentSums, sets: Sets, free: Sets, onward: ExtendedFloat, unit: NDArray
) -> NDArray:
    """Multiplies `onward` by the z of each subset R of the free nodes, as `[R, sets]` in `unit`."""
    return subsets.extended_products(np, sums.at(free, sets)).times(onward).in_unit(np, unit)
