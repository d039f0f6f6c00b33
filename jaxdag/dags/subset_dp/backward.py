"""Computes g(T), the total weight of the ways to give all nodes outside T their parents."""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from jaxdag._numerics.extended import ZERO_EXPONENT, Array, ExtendedFloat, divisor, power_of_two
from jaxdag.dags import subsets
from jaxdag.dags.subset_dp import terms
from jaxdag.dags.subset_dp.layout import Batch, Layout, Pairs, low_nodes


class BackwardState(NamedTuple):
    """The tables, as `[outer set, slot]`. The last two are None unless the gradient is wanted."""

    g: ExtendedFloat
    sole_root: Array
    """The share of g(T) in which v is the only root outside T. It is flat, like z."""
    spread: Array
    """The absolute terms of the matrix products at T, times their lengths, over g(T)."""


class _Roots(NamedTuple):
    """The ways in which some outer nodes are roots, over 2 ** `unit`."""

    exactly: Array
    """The weight for each set of outer roots, as `[batch, slots, high subsets, low subsets]`."""
    total: tuple[Array, Array]
    unit: Array


def from_larger_sets(
    xp: ModuleType, layout: Layout, z: ExtendedFloat, tables: BackwardState, batch: Batch, _: None
) -> tuple:
    """The first stage finds what the rows of all larger outer sets contribute to the batch."""
    sums, has_gradient = terms.outer_sums(layout, batch, z), tables.sole_root is not None
    roots = _outer_roots(xp, batch, sums, tables.g)
    # The shape is [derivatives and value, batch, pairs T <= U].
    blocked = xp.concatenate(
        [_blocked(xp, roots, sums, pairs, has_gradient) for pairs in layout.pairs], axis=-1
    )
    return roots._replace(exactly=None), blocked


def recurrence(
    xp: ModuleType,
    layout: Layout,
    z: ExtendedFloat,
    tables: BackwardState,
    batch: Batch,
    earlier: tuple,
) -> tuple:
    """The second stage fills the rows of the batch, from the largest inner set down."""
    roots, blocked = earlier
    shape, is_last_row = roots.unit.shape, batch.rows == (1 << layout.outer) - 1
    rootless, rescale, unit = xp.zeros(shape), xp.zeros(shape), xp.full(shape, ZERO_EXPONENT)
    by_level, products = [], terms.inner_products(xp, layout, batch, z)
    for level in reversed(layout.levels):
        factors = products(level)
        exponent = factors.exponent + xp.take(unit, level.above, axis=1)
        own_unit = xp.maximum(exponent.max(axis=1), roots.unit[:, level.slots])
        if level is layout.levels[-1]:  # where g of all nodes is 1
            own_unit = xp.where(is_last_row[:, None], 0, own_unit)
        own = (slice(None), level.slots)
        rescale = terms.assign(rescale, own, power_of_two(xp, roots.unit[own] - own_unit))
        unit = terms.assign(unit, own, own_unit)

        weights = ExtendedFloat(factors.mantissa, exponent).in_unit(xp, own_unit[:, None])
        scale = xp.take(rescale, level.above, axis=1)
        ahead = xp.take(blocked[-1], level.above_pairs, axis=-1) * scale
        signed = weights * (ahead + xp.take(rootless, level.above, axis=1))
        own_rootless = -subsets.evaluate(signed.swapaxes(0, 1))
        if level is layout.levels[-1]:
            own_rootless += is_last_row[:, None]
        rootless = terms.assign(rootless, own, own_rootless)
        by_level += [(weights, scale, ahead, signed)] * (tables.sole_root is not None)

    coarse, fine = roots.total
    g = coarse * rescale + (fine * rescale + rootless)
    for_gradient = (
        (divisor(xp, g), blocked, by_level[::-1]) if tables.sole_root is not None else None
    )
    return ExtendedFloat.of(xp, g, unit), for_gradient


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
        share = -subsets.gradient(xp, signed.swapaxes(0, 1))[:-1] / whole[:, level.slots]
        shares.append(share.swapaxes(0, 1).reshape(len(whole), -1))
        indices.append(
            terms.inner_indices(layout, batch, level).swapaxes(0, 1).reshape(len(whole), -1)
        )
    is_row = batch.rows[:, None] < 1 << layout.outer
    where = xp.where(is_row, xp.concatenate(indices, axis=1), len(z.mantissa))
    return rows, for_gradient, [(where, xp.concatenate(shares, axis=1))]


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
        outer = xp.take(blocked[:-1], level.above_pairs, axis=-1) * scale
        magnitude = abs(weights * ahead)
        outer *= terms.assign(weights, (slice(None), 0), 1.0)
        shares.append(subsets.evaluate(xp.moveaxis(outer, 2, 0)))
        lengths = (1 << np.bitwise_count(layout.sets[level.above]).astype(int)) + longest
        derivative = abs(outer).max(axis=0) if len(outer) > 1 else 0
        spreads.append(((magnitude + derivative) * lengths).sum(axis=1))
    indices = xp.where(
        batch.is_real[..., None], terms.outer_indices(layout, batch), len(z.mantissa)
    )
    writes = [*writes, (indices, xp.concatenate(shares, axis=-1) / whole)]
    return rows, writes, xp.concatenate(spreads, axis=1) / whole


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


def _outer_roots(xp: ModuleType, batch: Batch, sums: ExtendedFloat, g: ExtendedFloat) -> _Roots:
    """Inverts "these nodes are roots" to "exactly these are", with no rounding to speak of."""
    free, shape = len(batch.free), sums.mantissa.shape[1:]
    single = sums.times(g.at(batch.rows + (batch.is_real << batch.free)))
    unit = single.exponent.max(axis=0, initial=ZERO_EXPONENT)
    # The row itself is still 0, which leaves the empty set out.
    at_least = subsets.extended_products(xp, sums).times(g.at(terms.later_rows(xp, batch)))
    largest = single.in_unit(xp, unit).max(axis=0, initial=0)
    ceiling = power_of_two(xp, ExtendedFloat.of(xp, largest).exponent + free)

    high, low = terms.halves_of(free)
    parts = []
    for part in terms.two_parts(at_least.in_unit(xp, unit), ceiling):
        for length in (high, low):  # each product also moves its axis to the end
            part = part.reshape(length, -1).T @ subsets.alternating(length)
        parts.append(part.reshape(*shape, high, low))
    total = (-parts[0][..., 0, 0], -parts[1][..., 0, 0])
    return _Roots(terms.assign(parts[0] + parts[1], (..., 0, 0), 0.0), total, unit)


def _blocked(
    xp: ModuleType, roots: _Roots, sums: ExtendedFloat, pairs: Pairs, has_gradient: bool
) -> Array:
    """Weighs the DAGs outside U that have outer roots, each with a parent in U but outside T."""
    escapes, exactly = terms.escapes(xp, sums, pairs), roots.exactly[:, pairs.slots]
    low, high = escapes[: low_nodes(len(escapes))], escapes[low_nodes(len(escapes)) :]

    def summed(matrices: Array, factors: Array) -> Array:
        return xp.moveaxis(matrices @ xp.moveaxis(subsets.products(xp, factors), 0, 2), 2, 0)

    if has_gradient:
        by_low = subsets.gradient(xp, summed(exactly.swapaxes(2, 3), high), low)[:-1]
        by_high = subsets.gradient(xp, summed(exactly, low), high)
        whole = sums.at((..., pairs.slots, None))
        stays = sums.map(lambda table: xp.take(table, pairs.below, axis=-1)).over(xp, whole)
        result = xp.concatenate(
            [by_low * stays[: len(low)], by_high[:-1] * stays[len(low) :], by_high[-1:]]
        )
    else:
        result = subsets.evaluate(summed(exactly, low), high)[None]
    return result.reshape(*result.shape[:2], np.size(pairs.below))
