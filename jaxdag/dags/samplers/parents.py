"""Draws parent sets, one possible parent at a time."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import ROUNDING, ExtendedFloat
from jaxdag._runtime import progress
from jaxdag._runtime.workers import run_all
from jaxdag.dags import subsets
from jaxdag.dags.parent_sums import stages
from jaxdag.dags.scores import Scores
from jaxdag.dags.subsets import Sets

FREE = -1


class Frame(NamedTuple):
    """Both are `[samples, nodes]`."""

    within: Sets
    """The node's parents lie within this set,"""
    beyond: Sets
    """but not all within this one, unless it is `FREE`."""


def draw(scores: Scores, frame: Frame, rng: np.random.Generator) -> Sets:
    """`[samples, nodes]`: bitmasks of parents."""
    tasks = [
        partial(_of_node, scores, frame, node, own)
        for node, own in enumerate(rng.spawn(len(scores)))
    ]
    # One node's stages take as much memory as the whole table of z, so few may be held at once.
    return np.column_stack(run_all(tasks, small=not 15 < len(scores) < 22))


def error(size: int) -> float:
    """Bounds the total variation from rounding in differences of z, here and in the frames."""
    return 8 * size**2 * (size + 4) * ROUNDING


def _of_node(scores: Scores, frame: Frame, node: int, rng: np.random.Generator) -> Sets:
    """Undoes the sum over subsets, from its last stage to its first."""
    tables = [
        ExtendedFloat(stage.mantissa.copy(), stage.exponent) for stage in stages(scores, node)
    ]
    is_bound = frame.beyond[:, node] != FREE
    chosen = subsets.without(frame.within[:, node], node)
    too_early = subsets.without(frame.beyond[:, node] * is_bound, node)
    for bit in reversed(range(len(scores) - 1)):
        table, mask = tables[bit], 1 << bit
        rows = np.flatnonzero(chosen & mask)
        sets, early, bound = chosen[rows], too_early[rows], is_bound[rows]
        stays_bound = bound & (early & mask != 0)
        unit = table.exponent[sets]
        present = _weight(table, sets, early, stays_bound, unit)
        absent = _weight(table, sets ^ mask, early & ~mask, bound, unit)
        is_absent = rng.random(len(rows)) * (present + absent) < absent
        left_out = rows[is_absent]
        chosen[left_out] ^= mask
        too_early[left_out] &= ~mask
        is_bound[rows] = np.where(is_absent, bound, stays_bound)
    progress.advance()
    return chosen + (chosen >> node << node)


def _weight(
    table: ExtendedFloat, sets: Sets, early: Sets, is_bound: NDArray, unit: NDArray
) -> NDArray:
    excluded = table.at(np.where(is_bound, early, sets)).in_unit(np, unit)
    return table.at(sets).in_unit(np, unit) - excluded * is_bound
