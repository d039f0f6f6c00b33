"""Computes the factors that the backward and the forward kernel share."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from jaxdag._numerics.extended import Array, ExtendedFloat, scaled
from jaxdag.dags import subsets
from jaxdag.dags.parent_sums import table_index
from jaxdag.dags.subset_dp.layout import Batch, Layout, Level, Pairs, low_nodes


def outer_indices(layout: Layout, batch: Batch) -> Array:
    """Returns the indices in the table of z, as `[free nodes, batch, slots]`."""
    sets = batch.rows[:, None] << layout.inner | layout.sets
    return table_index(layout.size, batch.free[..., None] + layout.inner, sets)


def inner_indices(layout: Layout, batch: Batch, level: Level) -> Array:
    """Returns the indices in the table of z, as `[free nodes, sets of the level, batch]`."""
    # An inner node's bit lies below those of the row, so leaving it out halves the row's part.
    first = table_index(layout.size, level.free, layout.sets[level.slots])
    return first[..., None] + (batch.rows << layout.inner >> 1)


def outer_sums(layout: Layout, batch: Batch, z: ExtendedFloat) -> ExtendedFloat:
    sums = z.at(outer_indices(layout, batch))
    return ExtendedFloat(sums.mantissa * batch.is_real[..., None], sums.exponent)


def later_rows(xp: ModuleType, batch: Batch) -> Array:
    """Returns the rows of all supersets, as `[subsets of the free nodes, batch]`."""
    return batch.rows + subsets.sums(xp, batch.is_real << batch.free)


def inner_products(
    xp: ModuleType, layout: Layout, batch: Batch, z: ExtendedFloat
) -> Callable[[Level], ExtendedFloat]:
    """For a level, multiplies -z_v(T) over v in U - T, as `[supersets U, sets T, batch]`."""

    def by_doubling(level: Level) -> ExtendedFloat:
        sums = z.at(inner_indices(layout, batch, level))
        return subsets.extended_products(xp, ExtendedFloat(-sums.mantissa, sums.exponent))

    if not layout.in_one_table:
        return by_doubling

    # Taking each product on its own is more arithmetic, but one short kernel serves all levels.
    upper = np.concatenate([layout.sets[level.above].ravel() for level in layout.levels])
    lower = np.concatenate(
        [np.resize(layout.sets[own.slots], own.above.size) for own in layout.levels]
    )
    sets, added = batch.rows << layout.inner | lower[:, None], xp.asarray(upper - lower)[:, None]
    products = ExtendedFloat(xp.ones(sets.shape), xp.zeros(sets.shape, np.int64))
    for node in range(layout.inner):
        sums, is_added = (
            z.at(table_index(layout.size, node, sets & ~(1 << node))),
            added >> node & 1 == 1,
        )
        products = products.times(
            ExtendedFloat(xp.where(is_added, -sums.mantissa, 1), sums.exponent * is_added)
        )

    def of_level(level: Level) -> ExtendedFloat:
        first = sum(own.above.size for own in layout.levels if own.slots.start < level.slots.start)
        return products.map(
            lambda all_: all_[first : first + level.above.size].reshape(*level.above.shape, -1)
        )

    return of_level


def compared(xp: ModuleType, sums: ExtendedFloat, pairs: Pairs) -> tuple[Array, Array]:
    """Returns z_v(T) and z_v(U) in the latter's unit, as `[free nodes, batch, pairs]`.

    Where z_v(U) is 0 it gives a positive divisor instead. NumPy's fastest mode is "wrap".
    """
    exponent = sums.exponent.take(pairs.lower, axis=-1, mode="wrap")
    exponent -= sums.exponent.take(pairs.upper, axis=-1, mode="wrap")
    part = scaled(
        xp, sums.mantissa.take(pairs.lower, axis=-1, mode="wrap"), exponent, overwrite=True
    )
    del exponent
    return part, xp.maximum(sums.mantissa, 0.5).take(pairs.upper, axis=-1, mode="wrap")


def escapes(xp: ModuleType, part: Array, whole: Array) -> Array:
    """Returns 1 - z_v(T) / z_v(U), to two roundings. It may overwrite `part`."""
    rest = np.subtract(whole, part, out=part) if xp is np else whole - part
    rest /= whole
    return rest


def halves_of(free: int) -> tuple[int, int]:
    """Returns the numbers of subsets of the high and of the low free nodes."""
    return 1 << (free - low_nodes(free)), 1 << low_nodes(free)


def assign(table: Array, index: Any, values: Array) -> Array:
    """Writes in place for NumPy. JAX drops what is out of range, which padding makes use of."""
    if isinstance(table, np.ndarray):
        table[index] = values
        return table
    return table.at[index].set(values, mode="drop")
