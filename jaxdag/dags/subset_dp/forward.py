"""Computes h(T), the total weight of the DAGs on T. It is the transpose of `backward`.

h(T) is held times 2 ** (exponent of g(T)) / Z. Times the mantissa of g(T), that is the
probability that no edge enters T, so it needs no exponent of its own.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from jaxdag._numerics.extended import Array, ExtendedFloat, scaled
from jaxdag.dags import subsets
from jaxdag.dags.subset_dp import terms
from jaxdag.dags.subset_dp.layout import Batch, Layout, low_nodes


class ForwardState(NamedTuple):
    """The first two fields are `[outer set, slot]`, and the others are scalars."""

    sinkless: tuple[Array, Array]
    """The weight so far of the DAGs on each set that have no inner sink, in two parts."""
    h: Array
    outer_terms: Array
    """The absolute terms that reached `sinkless`, times their roundings in both passes, over Z."""
    all_terms: Array
    """Bounds the absolute terms of plain inclusion and exclusion, over Z."""


def rows_per_batch(layout: Layout, tables: ForwardState) -> int:
    """Returns the most sets that a CPU takes at a time, beyond those that fit its cache."""
    return 0  # the results are as large as the work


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
    own = g.at(batch.rows).map(lambda table: table.T.copy())
    unit = xp.where(own.mantissa > 0, own.exponent, 0)
    sinkless = tables.sinkless[0][batch.rows] + tables.sinkless[1][batch.rows]
    sinkless *= batch.rows[:, None] < 1 << layout.outer  # padding adds nothing

    factors, products = [], terms.inner_products(xp, layout, batch, z)
    for level in layout.levels:
        product, exponent = products(level)
        exponent += own.exponent.take(level.above, axis=0)
        exponent -= unit[level.slots]
        factors.append(scaled(xp, product, exponent, overwrite=True).reshape(-1, len(batch.rows)))
    factor = xp.concatenate(factors)

    h, by_pair, absolute = xp.zeros(unit.shape), [], []
    for level in layout.levels:
        signed = factor.take(level.below_pairs, axis=0) * h.take(level.below, axis=0)
        own_h = sinkless.T[level.slots] - subsets.evaluate(signed)
        h = terms.assign(h, level.slots, own_h)
        absolute.append(abs(signed).sum(axis=0) + abs(own_h))
        by_pair.append(signed.transpose(2, 1, 0).reshape(len(batch.rows), -1))
    return h.T, unit.T, sinkless, xp.concatenate(by_pair, axis=1), xp.concatenate(absolute).T


def push(
    xp: ModuleType,
    layout: Layout,
    fixed: tuple[ExtendedFloat, ExtendedFloat],
    tables: ForwardState,
    batch: Batch,
    earlier: tuple,
) -> tuple:
    """The second stage finds what the batch adds to the rows of larger outer sets."""
    (z, g), (h, unit, sinkless, signed, absolute) = fixed, earlier
    sums, rows = terms.outer_sums(layout, batch, z), terms.later_rows(xp, batch)
    escaping = terms.assign(_escaping(xp, layout, sums, -signed), 0, -sinkless)

    (product, exponent), later = subsets.extended_products(xp, sums), g.at(rows)
    exponent += later.exponent
    exponent -= unit
    onward = scaled(xp, product, exponent, overwrite=True)
    pushed = subsets.exactly(escaping, of_subsets=True)
    pushed *= onward
    added = subsets.sums(xp, batch.is_real)  # the last subset has all free nodes
    roundings = added + (3 + (added == 0)) * added[-1] + 4
    coarse, fine = _two_parts(pushed, 2.0 ** (layout.outer + 2))
    if xp is not np:
        # An accelerator adds to a row in any order. On a fixed grid, the fine sums are exact too.
        fine, _ = _two_parts(fine, 2.0 ** (2 * layout.outer - 49))
    return (
        h,
        rows,
        (coarse, fine),
        (xp.vecdot(abs(pushed), later.mantissa) * roundings).sum(),
        (xp.einsum("sbu,sbu->bu", onward, later.mantissa) * absolute).sum(),
    )


STAGES = (recurrence, push)


def _escaping(xp: ModuleType, layout: Layout, sums: ExtendedFloat, signed: Array) -> Array:
    """Sums the terms by their outer nodes with a new parent, as `[those nodes, batch, slots]`."""
    half, comparison, blocks = low_nodes(len(sums.mantissa)), terms.Comparison(xp, sums), []
    for pairs in layout.pairs:
        escapes = terms.escapes(xp, *comparison.of(pairs))
        low, high = (subsets.products(xp, own) for own in (escapes[:half], escapes[half:]))
        low *= signed[:, pairs.indices]  # a pair T = U that fills a row has the term 0
        low, high = low.swapaxes(0, 1), high.swapaxes(0, 1)
        blocks += [block.of(high) @ block.of(low).swapaxes(2, 3) for block in pairs.blocks]
    if layout.in_one_table:  # a set with many subsets has several rows
        (by_row,), first, blocks = blocks, 0, []
        for subsets_of_each, sets in (level.below.shape for level in layout.levels):
            rows = sets * max(subsets_of_each // layout.pairs[0].blocks[0].width, 1)
            own = by_row[:, first : (first := first + rows)]
            blocks.append(own.reshape(len(own), sets, -1, *own.shape[2:]).sum(axis=2))
    by_set = xp.concatenate(blocks, axis=1)
    return by_set.transpose(2, 3, 0, 1).copy().reshape(-1, *by_set.shape[:2])


def _two_parts(values: Array, ceiling: float) -> tuple[Array, Array]:
    """Splits values into a part whose sums are exact up to `ceiling`, and a small remainder."""
    shift = 4 * ceiling
    coarse = values + shift
    if not isinstance(coarse, np.ndarray):
        from jax import lax

        coarse = lax.optimization_barrier(coarse)  # or the compiler cancels the shift
    coarse -= shift
    return coarse, values - coarse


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
