"""Computes the factors that the backward and the forward kernel share."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from jaxdag._numerics.extended import Array, ExtendedFloat, scaled
from jaxdag.dags import subsets
from jaxdag.dags.parent_sums import table_index
from jaxdag.dags.subset_dp.layout import Batch, Layout, Level, Pairs, low_nodes

_HALF_RANGE = 950  # of the exponents of normal numbers, with room for exact differences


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
    """Returns z at the `outer_indices`, which fill whole rows of its table."""
    rows = (batch.free + layout.inner << layout.outer - 1) + subsets.without(batch.rows, batch.free)
    sums = z.map(
        lambda table: (
            table.reshape(-1, len(layout.sets)).take(rows, 0, mode="clip").take(layout.sets, -1)
        )
    )
    return ExtendedFloat(sums.mantissa * batch.is_real[..., None], sums.exponent)


def later_rows(xp: ModuleType, batch: Batch) -> Array:
    """Returns the rows of all supersets, as `[subsets of the free nodes, batch]`."""
    return batch.rows + subsets.sums(xp, batch.is_real << batch.free)


def inner_products(
    xp: ModuleType, layout: Layout, batch: Batch, z: ExtendedFloat
) -> Callable[[Level], ExtendedFloat]:
    """For a level, multiplies -z_v(T) over v in U - T, as `[supersets U, sets T, batch]`."""

    def by_doubling(level: Level) -> ExtendedFloat:
        indices = inner_indices(layout, batch, level)
        sums = z.map(lambda table: table.take(indices))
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


class Comparison:
    """Puts z_v(T) and z_v(U) in one unit, for the outer nodes v that are free in a batch."""

    def __init__(self, xp: ModuleType, sums: ExtendedFloat) -> None:
        self._xp, self._sums, self._exponent = xp, sums.mantissa, sums.exponent
        least = 0.5
        if xp is np:
            # Most often float64 spans a row. Then one unit serves it, and pairs need no exponents.
            shift = sums.exponent - sums.exponent[..., -1:]
            if shift.min(where=sums.mantissa > 0, initial=0) > -2 * _HALF_RANGE:
                self._sums, self._exponent = scaled(np, sums.mantissa, shift + _HALF_RANGE), None
                least = 2.0 ** (-_HALF_RANGE - 1)
        self._divisors = xp.maximum(self._sums, least)

    def of(self, pairs: Pairs, some: slice = slice(None)) -> tuple[Array, Array]:
        """Returns both as `[free nodes, rows, pairs]`, with a positive z_v(U) in place of 0."""

        def at_lower(table: Array) -> Array:  # the mode "wrap" is NumPy's fastest
            return table[:, some].take(pairs.lower, axis=-1, mode="wrap")

        def at_upper(table: Array) -> Array:
            return table[:, some, pairs.upper].repeat(pairs.widths, axis=-1)

        part = at_lower(self._sums)
        if self._exponent is not None:
            shift = at_lower(self._exponent)
            shift -= at_upper(self._exponent)
            part = scaled(self._xp, part, shift, overwrite=True)
        return part, at_upper(self._divisors)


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
