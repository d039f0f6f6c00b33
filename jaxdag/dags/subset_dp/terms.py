"""Computes the factors that the backward and the forward kernel share."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from jaxdag._numerics.extended import Array, ExtendedFloat, divisor
from jaxdag.dags import subsets
from jaxdag.dags.parent_sums import table_index
from jaxdag.dags.subset_dp.layout import Batch, Layout, Level, Pairs, low_nodes


def outer_indices(layout: Layout, batch: Batch) -> Array:
    """Returns the indices in the table of z, as `[free nodes, batch, slots]`."""
    sets = batch.rows[:, None] << layout.inner | layout.sets
    return table_index(layout.size, batch.free[..., None] + layout.inner, sets)


def inner_indices(layout: Layout, batch: Batch, level: Level) -> Array:
    """Returns the indices in the table of z, as `[free nodes, batch, sets of the level]`."""
    sets = batch.rows[:, None] << layout.inner | layout.sets[level.slots]
    return table_index(layout.size, level.free[:, None], sets)


def outer_sums(layout: Layout, batch: Batch, z: ExtendedFloat) -> ExtendedFloat:
    sums = z.at(outer_indices(layout, batch))
    return ExtendedFloat(sums.mantissa * batch.is_real[..., None], sums.exponent)


def later_rows(xp: ModuleType, batch: Batch) -> Array:
    """Returns the rows of all supersets, as `[subsets of the free nodes, batch]`."""
    return batch.rows + subsets.sums(xp, batch.is_real << batch.free)


def inner_products(
    xp: ModuleType, layout: Layout, batch: Batch, z: ExtendedFloat
) -> Callable[[Level], ExtendedFloat]:
    """For a level, multiplies -z_v(T) over v in U - T, as `[batch, supersets U, sets T]`."""

    def by_doubling(level: Level) -> ExtendedFloat:
        sums = z.at(inner_indices(layout, batch, level))
        signed = ExtendedFloat(-sums.mantissa, sums.exponent)
        return subsets.extended_products(xp, signed).map(lambda table: table.swapaxes(0, 1))

    if layout.pairs[0].indices is None:
        return by_doubling

    # Taking each product on its own is more arithmetic, but one short kernel serves all levels.
    upper = np.concatenate([layout.sets[level.above].ravel() for level in layout.levels])
    lower = np.concatenate(
        [np.resize(layout.sets[own.slots], own.above.size) for own in layout.levels]
    )
    sets, added = batch.rows[:, None] << layout.inner | lower, xp.asarray(upper - lower)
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
            lambda all_: all_[:, first : first + level.above.size].reshape(-1, *level.above.shape)
        )

    return of_level


def escapes(xp: ModuleType, sums: ExtendedFloat, pairs: Pairs) -> Array:
    """Returns 1 - z_v(T) / z_v(U), as `[free nodes, batch, sets U, subsets T]`."""
    whole = sums.at((..., pairs.slots, None))
    part = sums.map(lambda table: xp.take(table, pairs.below, axis=-1))
    rest = whole.mantissa - part.in_unit(xp, whole.exponent)
    rest /= divisor(xp, whole.mantissa)
    return rest


def two_parts(values: Array, ceiling: Array) -> tuple[Array, Array]:
    """Splits values into a part whose sums are exact up to `ceiling`, and a small remainder."""
    shift = 4 * ceiling
    coarse = values + shift
    if not isinstance(coarse, np.ndarray):
        from jax import lax

        coarse = lax.optimization_barrier(coarse)  # or the compiler cancels the shift
    coarse -= shift
    return coarse, values - coarse


def halves_of(free: int) -> tuple[int, int]:
    """Returns the numbers of subsets of the high and of the low free nodes."""
    return 1 << (free - low_nodes(free)), 1 << low_nodes(free)


def assign(table: Array, index: Any, values: Array) -> Array:
    """Writes in place for NumPy. JAX drops what is out of range, which padding makes use of."""
    if isinstance(table, np.ndarray):
        table[index] = values
        return table
    return table.at[index].set(values, mode="drop")
