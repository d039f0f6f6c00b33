"""The kernel for g(T): the total weight of the ways to give all nodes outside T their parents."""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from jaxdag._numerics.wide import ZERO_EXPONENT, Array, Wide, divisor, power_of_two
from jaxdag.dags import subsets
from jaxdag.dags.halves import terms
from jaxdag.dags.halves.layout import Batch, Layout, Level, low_nodes


class Tables(NamedTuple):
    """The last two are None unless the gradient is wanted."""

    g: Wide
    sole_root: Array
    """Laid out like z: the share of g(T) in which v is the only root outside T."""
    spread: Array
    """The absolute terms of the matrix products at T, times their lengths, over g(T)."""


class _Roots(NamedTuple):
    """The ways in which some outer nodes are roots, over 2 ** `unit`."""

    exactly: Array
    """`[batch, slots, high subsets, low subsets]`, by the set of outer roots."""
    total: tuple[Array, Array]
    unit: Array


def step(
    xp: ModuleType, layout: Layout, z: Wide, tables: Tables, batch: Batch
) -> tuple[Wide, list[tuple[Array, Array]], Array | None]:
    """The rows of the batch, from the rows of all larger outer sets."""
    sums, has_gradient = terms.outer_sums(layout, batch, z), tables.sole_root is not None
    roots = _outer_roots(xp, batch, sums, tables.g)
    # [derivatives and value, batch, pairs T <= U]
    blocked = xp.concatenate(
        [_blocked(xp, roots, sums, level, has_gradient) for level in layout.levels], axis=-1
    )

    shape, is_last_row = roots.unit.shape, batch.rows == (1 << layout.outer) - 1
    rootless, rescale, unit = xp.zeros(shape), xp.zeros(shape), xp.full(shape, ZERO_EXPONENT)
    shares, spreads, longest = [], [], sum(terms.halves_of(len(batch.free)))
    for level in reversed(layout.levels):
        factors = terms.inner_products(xp, layout, batch, level, z)
        exponent = factors.exponent + xp.take(unit, level.above, axis=1)
        own_unit = xp.maximum(exponent.max(axis=1), roots.unit[:, level.slots])
        if level is layout.levels[-1]:  # where g of all nodes is 1
            own_unit = xp.where(is_last_row[:, None], 0, own_unit)
        own = (slice(None), level.slots)
        rescale = terms.assign(rescale, own, power_of_two(xp, roots.unit[own] - own_unit))
        unit = terms.assign(unit, own, own_unit)

        weights = Wide(factors.mantissa, exponent).in_unit(xp, own_unit[:, None])
        ahead = xp.take(blocked, level.above_pairs, axis=-1) * xp.take(rescale, level.above, axis=1)
        signed = weights * (ahead[-1] + xp.take(rootless, level.above, axis=1))
        own_rootless = -subsets.evaluate(signed.swapaxes(0, 1))
        if level is layout.levels[-1]:
            own_rootless += is_last_row[:, None]
        rootless = terms.assign(rootless, own, own_rootless)

        if has_gradient:
            outer = terms.assign(weights, (slice(None), 0), 1.0) * ahead[:-1]
            inner = -subsets.gradient(xp, signed.swapaxes(0, 1))[:-1]
            shares.append((subsets.evaluate(xp.moveaxis(outer, 2, 0)), inner))
            lengths = (1 << np.bitwise_count(layout.sets[level.above]).astype(int)) + longest
            derivative = abs(outer).max(axis=0) if len(outer) > 1 else 0
            spreads.append(((abs(weights * ahead[-1]) + derivative) * lengths).sum(axis=1))

    coarse, fine = roots.total
    g = coarse * rescale + (fine * rescale + rootless)
    if not has_gradient:
        return Wide.of(xp, g, unit), [], None
    whole = divisor(xp, g)
    outer = xp.concatenate([share for share, _ in reversed(shares)], axis=-1)
    nowhere, is_row = len(z.mantissa), batch.rows[:, None] < 1 << layout.outer
    places = xp.where(batch.is_real[..., None], terms.outer_places(layout, batch), nowhere)
    writes = [(places, outer / whole)]
    for level, (_, inner) in zip(reversed(layout.levels), shares, strict=True):
        places = xp.where(is_row, terms.inner_places(layout, batch, level), nowhere)
        writes.append((places, inner / whole[:, level.slots]))
    return Wide.of(xp, g, unit), writes, xp.concatenate(spreads[::-1], axis=1) / whole


def store(tables: Tables, batch: Batch, result: tuple) -> Tables:
    rows, writes, spread = result
    g = Wide(*(terms.assign(t, batch.rows, part) for t, part in zip(tables.g, rows, strict=True)))
    if tables.sole_root is None:
        return Tables(g, None, None)
    sole_root = tables.sole_root
    for places, shares in writes:
        sole_root = terms.assign(sole_root, places, shares)
    return Tables(g, sole_root, terms.assign(tables.spread, batch.rows, spread))


def _outer_roots(xp: ModuleType, batch: Batch, sums: Wide, g: Wide) -> _Roots:
    """Inverts "these nodes are roots" to "exactly these are", with no rounding to speak of."""
    free, shape = len(batch.free), sums.mantissa.shape[1:]
    single = sums.times(g.at(batch.rows + (batch.is_real << batch.free)))
    unit = single.exponent.max(axis=0, initial=ZERO_EXPONENT)
    # The row itself is still 0, which leaves the empty set out.
    at_least = subsets.wide_products(xp, sums).times(g.at(terms.later_rows(xp, batch)))
    largest = single.in_unit(xp, unit).max(axis=0, initial=0)
    ceiling = power_of_two(xp, Wide.of(xp, largest).exponent + free)

    high, low = terms.halves_of(free)
    parts = []
    for part in terms.two_parts(at_least.in_unit(xp, unit), ceiling):
        for length in (high, low):  # each product also moves its axis to the end
            part = part.reshape(length, -1).T @ terms.alternating(length)
        parts.append(part.reshape(*shape, high, low))
    total = (-parts[0][..., 0, 0], -parts[1][..., 0, 0])
    return _Roots(terms.assign(parts[0] + parts[1], (..., 0, 0), 0.0), total, unit)


def _blocked(xp: ModuleType, roots: _Roots, sums: Wide, level: Level, has_gradient: bool) -> Array:
    """For T <= U, the ways past U in which there are outer roots, each with a parent outside T."""
    escapes, exactly = terms.escapes(xp, sums, level), roots.exactly[:, level.slots]
    low, high = escapes[: low_nodes(len(escapes))], escapes[low_nodes(len(escapes)) :]

    def summed(matrices: Array, factors: Array) -> Array:
        return xp.moveaxis(matrices @ xp.moveaxis(subsets.products(xp, factors), 0, 2), 2, 0)

    if has_gradient:
        by_low = subsets.gradient(xp, summed(exactly.swapaxes(2, 3), high), low)[:-1]
        by_high = subsets.gradient(xp, summed(exactly, low), high)
        whole = sums.at((..., level.slots, None))
        stays = sums.map(lambda table: xp.take(table, level.below, axis=-1)).over(xp, whole)
        result = xp.concatenate(
            [by_low * stays[: len(low)], by_high[:-1] * stays[len(low) :], by_high[-1:]]
        )
    else:
        result = subsets.evaluate(summed(exactly, low), high)[None]
    return result.reshape(*result.shape[:2], np.size(level.below))
