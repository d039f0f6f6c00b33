"""The kernel for h(T), the total weight of the DAGs on T. It is the transpose of `backward`.

h(T) is held times 2 ** (exponent of g(T)) / Z. Times the mantissa of g(T), that is the
probability that no edge enters T, so it needs no exponent of its own.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from jaxdag._numerics.wide import Array, Wide, power_of_two
from jaxdag.dags import subsets
from jaxdag.dags.halves import terms
from jaxdag.dags.halves.layout import Batch, Layout, low_nodes


class Tables(NamedTuple):
    sinkless: tuple[Array, Array]
    """In two parts: the DAGs on each set that have no inner sink, as far as summed up."""
    h: Array
    outer_terms: Array
    """The absolute terms that reached `sinkless`, times their roundings in both passes, over Z."""
    all_terms: Array
    """Bounds the absolute terms of plain inclusion and exclusion, over Z."""


def step(
    xp: ModuleType, layout: Layout, fixed: tuple[Wide, Wide], tables: Tables, batch: Batch
) -> tuple:
    """The rows of the batch, and what they add to the rows of larger outer sets."""
    z, g = fixed
    own = g.at(batch.rows)
    unit = xp.where(own.mantissa > 0, own.exponent, 0)
    sinkless = tables.sinkless[0][batch.rows] + tables.sinkless[1][batch.rows]
    sinkless *= batch.rows[:, None] < 1 << layout.outer  # padding adds nothing

    factors = []
    for level in layout.levels:
        product = terms.inner_products(xp, layout, batch, level, z)
        exponent = product.exponent + xp.take(own.exponent, level.above, axis=1)
        scaled = Wide(product.mantissa, exponent).in_unit(xp, unit[:, None, level.slots])
        factors.append(scaled.reshape(len(unit), -1))
    factor = xp.concatenate(factors, axis=1)

    sums, low = terms.outer_sums(layout, batch, z), low_nodes(len(batch.free))
    h, blocks, absolute = xp.zeros(unit.shape), [], []
    for level in layout.levels:
        signed = xp.take(factor, level.below_pairs, axis=1) * xp.take(h, level.below, axis=1)
        own_h = sinkless[:, level.slots] - subsets.evaluate(xp.moveaxis(signed, 2, 0))
        h = terms.assign(h, (slice(None), level.slots), own_h)
        absolute.append(abs(signed).sum(axis=2) + abs(own_h))
        escapes = terms.escapes(xp, sums, level)
        left = xp.moveaxis(subsets.products(xp, escapes[low:]), 0, 2)
        blocks.append(left @ xp.moveaxis(signed * subsets.products(xp, escapes[:low]), 0, 3))
    escaping = terms.assign(xp.concatenate(blocks, axis=1), (..., 0, 0), sinkless)

    largest = xp.concatenate(absolute, axis=1)
    ceiling = power_of_two(xp, Wide.of(xp, largest).exponent + len(batch.free))
    parts = []
    for part in terms.two_parts(escaping, ceiling[..., None, None]):
        for length in reversed(terms.halves_of(len(batch.free))):
            part = terms.alternating(length) @ part.reshape(-1, length).T
        parts.append(part.reshape(-1, *unit.shape))

    rows = terms.later_rows(xp, batch)
    product, later = subsets.wide_products(xp, sums), g.at(rows)
    onward = Wide(product.mantissa, product.exponent + later.exponent).in_unit(xp, unit)
    pushed = -(parts[0] + parts[1]) * onward
    roundings = 2 * subsets.sums(xp, batch.is_real) + 2
    return (
        h,
        rows,
        terms.two_parts(pushed, 2.0 ** (layout.outer + 2)),
        ((abs(pushed) * later.mantissa).sum(axis=2) * roundings).sum(),
        ((onward * later.mantissa).sum(axis=0) * largest).sum(),
    )


def store(tables: Tables, batch: Batch, result: tuple) -> Tables:
    h, rows, parts, outer_terms, all_terms = result
    coarse, fine = (_add(t, rows, part) for t, part in zip(tables.sinkless, parts, strict=True))
    return Tables(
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
