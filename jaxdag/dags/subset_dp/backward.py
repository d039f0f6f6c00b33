"""Computes g(T), the total weight of the ways to give all nodes outside T their parents."""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from jaxdag._numerics.extended import (
    Array,
    ExtendedFloat,
    divisor,
    power_of_two,
    scaled,
    zero_exponent,
)
from jaxdag.dags import subsets
from jaxdag.dags.subset_dp import terms
from jaxdag.dags.subset_dp.layout import Batch, Layout, Pairs, low_nodes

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
    """The first stage finds what the rows of all larger outer sets contribute to the batch.

    It returns the weight past each set of the DAGs with an outer root, as `[slots, batch]`, and
    what `_blocked` gives, as `[derivatives and value, pairs T <= U, batch]`.
    """
    sums, has_gradient = terms.outer_sums(layout, batch, z), tables.sole_root is not None
    roots, (free, count) = _OuterRoots(xp, batch, sums, tables.g), batch.free.shape
    rooted = xp.empty(roots.unit.shape)
    blocked = xp.empty((1 + has_gradient * free, count, layout.pairs[-1].place.stop))
    comparison = terms.Comparison(xp, sums)
    length = count if layout.in_one_table else layout.rows_in_cache(free)
    for some in (slice(first, first + length) for first in range(0, count, length)):
        exactly, total = roots.weights(some)
        rooted = terms.assign(rooted, some, total)
        for pairs in layout.pairs:
            found = _blocked(xp, exactly, comparison, pairs, some, has_gradient)
            blocked = terms.assign(blocked, np.s_[:, some, pairs.place], found)
            del found  # so that the next piece reuses its memory, which is in the cache
        del exactly
    return ExtendedFloat(rooted.T, roots.unit.T), blocked.swapaxes(1, 2).copy()


def recurrence(
    xp: ModuleType,
    layout: Layout,
    z: ExtendedFloat,
    tables: BackwardState,
    batch: Batch,
    earlier: tuple,
) -> tuple:
    """The second stage fills the rows of the batch, from the largest inner set down."""
    rooted, blocked = earlier
    shape, is_last_row = rooted.exponent.shape, batch.rows == (1 << layout.outer) - 1
    (rootless, unit), rescale = (
        ExtendedFloat.zeros(shape, rooted.exponent.dtype, xp),
        xp.zeros(shape),
    )
    by_level, products = [], terms.inner_products(xp, layout, batch, z)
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


class _OuterRoots:
    """Weighs the DAGs past each set of a batch by their outer roots, over 2 ** `unit`."""

    def __init__(self, xp: ModuleType, batch: Batch, sums: ExtendedFloat, g: ExtendedFloat) -> None:
        single = sums.exponent + g.exponent[batch.rows + (batch.is_real << batch.free)]
        self.unit = single.max(axis=0, initial=zero_exponent(single.dtype))
        half = low_nodes(free := len(batch.free))
        low, high = (subsets.extended_products(xp, sums.at(own)) for own in np.s_[:half, half:])
        self._low = low.at(None)
        self._high = ExtendedFloat(high.mantissa, high.exponent - self.unit).at(np.s_[:, None])
        self._rows = terms.later_rows(xp, batch).reshape(*terms.halves_of(free), -1)
        self._xp, self._g = xp, g

    def weights(self, some: slice) -> tuple[Array, Array]:
        """Returns those of the nonempty sets of roots, `[rows, slots, high, low]`, and a total."""
        # The row itself is still 0 in g, so the transform leaves minus the total at the empty set.
        by_roots = subsets.exactly(self._at_least(some))
        total = -by_roots[0]
        by_roots = terms.assign(by_roots, 0, 0.0).reshape(*self._rows.shape[:2], *total.shape)
        return terms.as_matrices(by_roots), total

    def _at_least(self, some: slice) -> Array:
        """Returns g(U + S) times the product of z_v(U) over S, as `[subsets S, rows, slots]`."""
        rows = self._rows[..., some]
        mantissa, exponent = (table.take(rows, axis=0, mode="clip") for table in self._g)
        for factors in self._low, self._high:
            mantissa *= factors.mantissa[:, :, some]
            exponent += factors.exponent[:, :, some]
        return scaled(self._xp, mantissa, exponent, overwrite=True).reshape(-1, *mantissa.shape[2:])


def _blocked(
    xp: ModuleType,
    exactly: Array,
    comparison: terms.Comparison,
    pairs: Pairs,
    some: slice,
    has_gradient: bool,
) -> Array:
    """Weighs the DAGs outside U that have outer roots, each with a parent in U but outside T."""
    part, whole = comparison.of(pairs, some)
    stays = part / whole if has_gradient else None
    escapes = terms.escapes(xp, part, whole)
    del whole
    low, high = escapes[: low_nodes(len(escapes))], escapes[low_nodes(len(escapes)) :]

    def summed(matrices: Array, factors: Array) -> Array:
        """Sums over the subsets of one half of the nodes, as `[other subsets, batch, pairs]`."""
        products = subsets.products(xp, factors).swapaxes(0, 1)
        shape = (matrices.shape[2], *factors.shape[1:])
        if xp is not np:
            (block,) = pairs.blocks
            result = matrices[:, block.slots] @ block.of(products)
            return result.transpose(2, 0, 1, 3).reshape(shape)
        result = np.empty(shape).swapaxes(0, 1)
        for block in pairs.blocks:
            np.matmul(matrices[:, block.slots], block.of(products), out=block.of(result))
        return result.swapaxes(0, 1)

    if stays is None:
        return subsets.evaluate(summed(exactly, low), high, overwrite=True)[None]
    by_low = subsets.gradient(summed(exactly.swapaxes(2, 3), high), low)[:-1]
    result = xp.stack(by_low + subsets.gradient(summed(exactly, low), high))
    stays *= result[:-1]
    return terms.assign(result, np.s_[:-1], stays)
