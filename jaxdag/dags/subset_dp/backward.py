"""Computes g(T), the total weight of the ways to give all nodes outside T their parents."""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from jaxdag._numerics.extended import Array, ExtendedFloat, divisor, power_of_two, scaled
from jaxdag.dags import subsets
from jaxdag.dags.subset_dp import outer_roots, terms
from jaxdag.dags.subset_dp.layout import Batch, Layout

_PAIRS_PER_BATCH = 2**19


class BackwardState(NamedTuple):
    """The tables, as `[outer set, slot]`. The last two are None unless the gradient is wanted."""

    g: ExtendedFloat
    sole_root: Array
    """The share of g(T) in which v is the only root outside T. It is flat, like z."""
    spread: Array
    """The absolute terms of the matrix products at T, times their lengths, over g(T)."""


def rows_per_batch(layout: Layout, tables: BackwardState) -> int:
    """Returns the most sets that a CPU takes at a time. The recurrence is faster for many."""
    return _PAIRS_PER_BATCH // 3**layout.inner // (1 if tables.sole_root is None else 3)


def from_larger_sets(
    xp: ModuleType, layout: Layout, z: ExtendedFloat, tables: BackwardState, batch: Batch, _: None
) -> tuple:
    """The first stage finds what the rows of all larger outer sets contribute to the batch."""
    return outer_roots.weigh(xp, layout, z, tables.g, batch, tables.sole_root is not None)


def recurrence(
    xp: ModuleType,
    layout: Layout,
    z: ExtendedFloat,
    tables: BackwardState,
    batch: Batch,
    earlier: tuple,
) -> tuple:
    """The second stage fills the rows of the batch, from the largest inner set down.

    `rootless` is the weight past each set of the DAGs with no outer root. Rows are the last axis.
    """
    rooted, blocked = earlier
    shape, is_last_row = rooted.exponent.shape, batch.rows == (1 << layout.outer) - 1
    rootless, unit = ExtendedFloat.zeros(shape, rooted.exponent.dtype, xp)
    rescale, by_level, products = xp.zeros(shape), [], terms.inner_products(xp, layout, batch, z)
    for level in reversed(layout.levels):
        factors, exponent = products(level)
        exponent += unit.take(level.above, axis=0)
        own_unit = xp.maximum(exponent.max(axis=0), rooted.exponent[own := level.slots])
        if level is layout.levels[-1]:  # where g of all nodes is 1
            own_unit = xp.where(is_last_row, 0, own_unit)
        rescale = terms.assign(rescale, own, power_of_two(xp, rooted.exponent[own] - own_unit))
        unit = terms.assign(unit, own, own_unit)

        exponent -= own_unit
        weights = scaled(xp, factors, exponent, overwrite=True)
        scale = rescale.take(level.above, axis=0)
        ahead = blocked[-1].take(level.above_pairs, axis=0)
        ahead *= scale
        signed = rootless.take(level.above, axis=0)
        signed += ahead
        signed *= weights
        own_rootless = -subsets.evaluate(signed)
        if level is layout.levels[-1]:
            own_rootless += is_last_row
        rootless = terms.assign(rootless, own, own_rootless)
        by_level += [(weights, scale, ahead, signed)] * (tables.sole_root is not None)

    g = rooted.mantissa * rescale + rootless
    for_gradient = (
        (divisor(xp, g), blocked, by_level[::-1]) if tables.sole_root is not None else None
    )
    return ExtendedFloat.of(xp, g.T, unit.T), for_gradient


def inner_shares(
    xp: ModuleType,
    layout: Layout,
    z: ExtendedFloat,
    tables: BackwardState,
    batch: Batch,
    earlier: tuple,
) -> tuple:
    """The third stage finds the entries of `sole_root` for inner nodes, with their indices."""
    rows, for_gradient = earlier
    if for_gradient is None:
        return rows, None, []
    whole, _, by_level = for_gradient
    indices, shares = [], []
    for level, (*_, signed) in zip(layout.levels, by_level, strict=True):
        share = -xp.stack(subsets.gradient(signed))[:-1] / whole[level.slots]
        shares.append(share.reshape(-1, len(batch.rows)))
        indices.append(terms.inner_indices(layout, batch, level).reshape(-1, len(batch.rows)))
    where = xp.where(batch.rows < 1 << layout.outer, xp.concatenate(indices), len(z.mantissa))
    return rows, for_gradient, [(where, xp.concatenate(shares))]


def outer_shares(
    xp: ModuleType,
    layout: Layout,
    z: ExtendedFloat,
    tables: BackwardState,
    batch: Batch,
    earlier: tuple,
) -> tuple:
    """The last stage finds those for outer nodes, and `spread`."""
    rows, for_gradient, writes = earlier
    if for_gradient is None:
        return rows, writes, None
    whole, blocked, by_level = for_gradient
    shares, spreads, longest = [], [], sum(terms.halves_of(len(batch.free)))
    for level, (weights, scale, ahead, _) in zip(layout.levels, by_level, strict=True):
        magnitude = abs(weights * ahead)
        outer = blocked[:-1].take(level.above_pairs, axis=1)
        outer *= scale * terms.assign(weights, 0, 1.0)
        shares.append(subsets.evaluate(outer.swapaxes(0, 1)))
        lengths = (1 << np.bitwise_count(layout.sets[level.above]).astype(int)) + longest
        magnitude += abs(outer).max(axis=0) if len(outer) > 1 else 0
        spreads.append((magnitude * lengths[..., None]).sum(axis=0))
    indices = xp.where(
        batch.is_real[..., None], terms.outer_indices(layout, batch), len(z.mantissa)
    )
    writes = [*writes, (indices, (xp.concatenate(shares, axis=1) / whole).swapaxes(1, 2))]
    return rows, writes, (xp.concatenate(spreads) / whole).T


STAGES = (from_larger_sets, recurrence, inner_shares, outer_shares)


def store(tables: BackwardState, batch: Batch, result: tuple) -> BackwardState:
    rows, writes, spread = result
    g = ExtendedFloat(
        *(terms.assign(t, batch.rows, part) for t, part in zip(tables.g, rows, strict=True))
    )
    if tables.sole_root is None:
        return BackwardState(g, None, None)
    sole_root = tables.sole_root
    for indices, shares in writes:
        sole_root = terms.assign(sole_root, indices, shares)
    return BackwardState(g, sole_root, terms.assign(tables.spread, batch.rows, spread))
