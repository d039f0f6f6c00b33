"""The factors that the backward and the forward kernel share."""

import functools
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.wide import Array, Wide, divisor
from jaxdag.dags import subsets
from jaxdag.dags.halves.layout import Batch, Layout, Level, low_nodes
from jaxdag.dags.parent_sums import place


def outer_places(layout: Layout, batch: Batch) -> Array:
    """`[free nodes, batch, slots]`, into the table of z."""
    sets = batch.rows[:, None] << layout.inner | layout.sets
    return place(layout.size, batch.free[..., None] + layout.inner, sets)


def inner_places(layout: Layout, batch: Batch, level: Level) -> Array:
    """`[free nodes, batch, sets of the level]`, into the table of z."""
    sets = batch.rows[:, None] << layout.inner | layout.sets[level.slots]
    return place(layout.size, level.free[:, None], sets)


def outer_sums(layout: Layout, batch: Batch, z: Wide) -> Wide:
    sums = z.at(outer_places(layout, batch))
    return Wide(sums.mantissa * batch.is_real[..., None], sums.exponent)


def later_rows(xp: ModuleType, batch: Batch) -> Array:
    """`[subsets of the free nodes, batch]`."""
    return batch.rows + subsets.sums(xp, batch.is_real << batch.free)


def inner_products(xp: ModuleType, layout: Layout, batch: Batch, level: Level, z: Wide) -> Wide:
    """`[batch, supersets U, sets T]`: the product of -z_v(T) over v in U - T."""
    sums = z.at(inner_places(layout, batch, level))
    signed = Wide(-sums.mantissa, sums.exponent)
    return subsets.wide_products(xp, signed).map(lambda table: table.swapaxes(0, 1))


def escapes(xp: ModuleType, sums: Wide, level: Level) -> Array:
    """`[free nodes, batch, sets U, subsets T]`: 1 - z_v(T) / z_v(U)."""
    whole = sums.at((..., level.slots, None))
    part = sums.map(lambda table: xp.take(table, level.below, axis=-1))
    rest = whole.mantissa - part.in_unit(xp, whole.exponent)
    rest /= divisor(xp, whole.mantissa)
    return rest


def two_parts(values: Array, ceiling: Array) -> tuple[Array, Array]:
    """A part whose sums are exact while they stay within `ceiling`, and the small remainder."""
    shift = 4 * ceiling
    coarse = values + shift
    if not isinstance(coarse, np.ndarray):
        from jax import lax

        coarse = lax.reduce_precision(coarse, 11, 52)  # or the compiler cancels the shift
    coarse -= shift
    return coarse, values - coarse


def halves_of(free: int) -> tuple[int, int]:
    """The numbers of subsets of the high and of the low free nodes."""
    return 1 << (free - low_nodes(free)), 1 << low_nodes(free)


@functools.cache
def alternating(subsets_in_all: int) -> NDArray[np.float64]:
    """`[S, R]`: (-1) ** |S - R| where R lies within S."""
    sets = np.arange(subsets_in_all)
    return (sets[:, None] & sets == sets) * (-1.0) ** np.bitwise_count(sets[:, None] ^ sets)


def assign(table: Array, index: Any, values: Array) -> Array:
    """In place for NumPy. JAX drops what is out of range, which padding makes use of."""
    if isinstance(table, np.ndarray):
        table[index] = values
        return table
    return table.at[index].set(values, mode="drop")
