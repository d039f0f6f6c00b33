"""Computes h(T), the total weight of the DAGs on T. It is the transpose of `backward`.

h(T) is held times 2 ** (exponent of g(T)) / Z. Times the mantissa of g(T), that is the
probability that no edge enters T, so it needs no exponent of its own.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from jaxdag._numerics.extended import Array, ExtendedFloat, power_of_two
from jaxdag.dags import subsets
from jaxdag.dags.subset_dp import terms
from jaxdag.dags.subset_dp.layout import Batch, Layout, Pairs, low_nodes


class ForwardState(NamedTuple):
    """The first two fields are `[outer set, slot]`, and the others are scalars."""

    sinkless: tuple[Array, Array]
    """The weight so far of the DAGs on each set that have no inner sink, in two parts."""
    h: Array
    outer_terms: Array
    """The absolute terms that reached `sinkless`, times their roundings in both passes, over Z."""
    all_terms: Array
    """Bounds the absolute terms of plain inclusion and exclusion, over Z."""


def recurrence(
    xp: ModuleType,
    layout: Layout,
    fixed: tuple[ExtendedFloat, ExtendedFloat],
    tables: ForwardState,
    batch: Batch,
    _: None,
) -> tuple:
    """The first stage fills the rows of the batch, from the smallest inner set up."""
    z, g = fixed
    own = g.at(batch.rows)
    unit = xp.where(own.mantissa > 0, own.exponent, 0)
    sinkless = tables.sinkless[0][batch.rows] + tables.sinkless[1][batch.rows]
    sinkless *= batch.rows[:, None] < 1 << layout.outer  # padding adds nothing

    factors, products = [], terms.inner_products(xp, layout, batch, z)
    for level in layout.levels:
        product = products(level)
        exponent = product.exponent + xp.take(own.exponent, level.above, axis=1)
        scaled = ExtendedFloat(product.mantissa, exponent).in_unit(xp, unit[:, None, level.slots])
        factors.append(scaled.reshape(len(unit), -1))
    factor = xp.concatenate(factors, axis=1)

    h, by_level, absolute = xp.zeros(unit.shape), [], []
    for level in layout.levels:
        signed = xp.take(factor, level.below_pairs, axis=1) * xp.take(h, level.below, axis=1)
        own_h = sinkless[:, level.slots] - subsets.evaluate(xp.moveaxis(signed, 2, 0))
        h = terms.assign(h, (slice(None), level.slots), own_h)
        absolute.append(abs(signed).sum(axis=2) + abs(own_h))
        by_level.append(signed)
    return h, unit, sinkless, by_level, xp.concatenate(absolute, axis=1)


def push(
    xp: ModuleType,
    layout: Layout,
    fixed: tuple[ExtendedFloat, ExtendedFloat],
    tables: ForwardState,
    batch: Batch,
    earlier: tuple,
) -> tuple:
    """The second stage finds what the batch adds to the rows of larger outer sets."""
    (z, g), (h, unit, sinkless, by_level, largest) = fixed, earlier
    sums = terms.outer_sums(layout, batch, z)
    escaping = terms.assign(_escaping(xp, layout, sums, by_level), (..., 0, 0), sinkless)
    ceiling = power_of_two(xp, ExtendedFloat.of(xp, largest).exponent + len(batch.free))
    parts = []
    for part in terms.two_parts(escaping, ceiling[..., None, None]):
        for length in reversed(terms.halves_of(len(batch.free))):
            part = subsets.alternating(length) @ part.reshape(-1, length).T
        parts.append(part.reshape(-1, *unit.shape))

    rows = terms.later_rows(xp, batch)
    product, later = subsets.extended_products(xp, sums), g.at(rows)
    onward = ExtendedFloat(product.mantissa, product.exponent + later.exponent).in_unit(xp, unit)
    pushed = -(parts[0] + parts[1]) * onward
    roundings = 2 * subsets.sums(xp, batch.is_real) + 2
    coarse, fine = terms.two_parts(pushed, 2.0 ** (layout.outer + 2))
    if xp is not np:
        # An accelerator adds to a row in any order. On a fixed grid, the fine sums are exact too.
        fine, _ = terms.two_parts(fine, 2.0 ** (2 * layout.outer - 49))
    return (
        h,
        rows,
        (coarse, fine),
        ((abs(pushed) * later.mantissa).sum(axis=2) * roundings).sum(),
        ((onward * later.mantissa).sum(axis=0) * largest).sum(),
    )


STAGES = (recurrence, push)


def _escaping(xp: ModuleType, layout: Layout, sums: ExtendedFloat, by_level: list[Array]) -> Array:
    """Sums the terms by their outer nodes with a new parent, as `[batch, slots, high, low]`."""
    low = low_nodes(len(sums.mantissa))

    def summed(pairs: Pairs, signed: Array) -> Array:
        escapes = terms.escapes(xp, sums, pairs)
        left = xp.moveaxis(subsets.products(xp, escapes[low:]), 0, 2)
        return left @ xp.moveaxis(signed * subsets.products(xp, escapes[:low]), 0, 3)

    if (pairs := layout.pairs[0]).indices is None:
        return xp.concatenate(list(map(summed, layout.pairs, by_level)), axis=1)
    # A pair T = U that fills a row has the term 0.
    flat = xp.concatenate([signed.reshape(len(signed), -1) for signed in by_level], axis=1)
    by_row, first, blocks = summed(pairs, xp.take(flat, pairs.indices, axis=1)), 0, []
    for batch, sets, subsets_of_each in (signed.shape for signed in by_level):
        rows = sets * max(subsets_of_each // pairs.below.shape[1], 1)
        own = by_row[:, first : (first := first + rows)]
        blocks.append(own.reshape(batch, sets, -1, *own.shape[2:]).sum(axis=2))
    return xp.concatenate(blocks, axis=1)


def store(tables: ForwardState, batch: Batch, result: tuple) -> ForwardState:
    h, rows, parts, outer_terms, all_terms = result
    coarse, fine = (_add(t, rows, part) for t, part in zip(tables.sinkless, parts, strict=True))
    return ForwardState(
        (coarse, fine),
        terms.assign(tables.h, batch.rows, h),
        tables.outer_terms + outer_terms,
        tables.all_terms + all_terms,
    )


def _add(table: Array, rows: Array, values: Array) -> Array:
    if not isinstance(table, np.ndarray):
        return table.at[rows].add(values, mode="drop")
    for column in range(rows.shape[1]):  # rows repeat between columns, but not within one
        table[rows[1:, column]] += values[1:, column]
    return table
