"""Weighs the DAGs past a set that have roots among the outer nodes. These are the 3^n terms."""

from types import ModuleType

import numpy as np

from jaxdag._numerics.extended import Array, ExtendedFloat, scaled, zero_exponent
from jaxdag.dags import subsets
from jaxdag.dags.subset_dp import terms
from jaxdag.dags.subset_dp.layout import Batch, Layout, Pairs, low_nodes

_CACHE_WAYS = 8  # more rows than this, a power of 2 apart, would evict each other


def weigh(
    xp: ModuleType,
    layout: Layout,
    z: ExtendedFloat,
    g: ExtendedFloat,
    batch: Batch,
    has_gradient: bool,
) -> tuple[ExtendedFloat, Array]:
    """Needs g for all larger sets of outer nodes.

    It returns the weight past each set U of the DAGs with an outer root, as `[slots, batch]`, and
    in U's unit what `_blocked` gives, as `[derivatives and value, pairs T <= U, batch]`.
    """
    sums = terms.outer_sums(layout, batch, z)
    roots, (free, count) = _Weights(xp, batch, sums, g), batch.free.shape
    rooted = xp.empty(roots.unit.shape)
    blocked = xp.empty((1 + has_gradient * free, count, layout.pairs[-1].place.stop))
    comparison = terms.Comparison(xp, sums)
    length = count if layout.in_one_table else layout.rows_in_cache(free)
    for some in (slice(first, first + length) for first in range(0, count, length)):
        exactly, total = roots.by_roots(some)
        rooted = terms.assign(rooted, some, total)
        for pairs in layout.pairs:
            found = _blocked(xp, exactly, comparison, pairs, some, has_gradient)
            blocked = terms.assign(blocked, np.s_[:, some, pairs.place], found)
            del found  # so that the next piece reuses its memory, which is in the cache
        del exactly
    return ExtendedFloat(rooted.T, roots.unit.T), blocked.swapaxes(1, 2).copy()


class _Weights:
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

    def by_roots(self, some: slice) -> tuple[Array, Array]:
        """Returns the weights of nonempty sets, as `[rows, slots, high, low]`, and their total."""
        # The row itself is still 0 in g, so the transform leaves minus the total at the empty set.
        by_roots = subsets.exactly(self._at_least(some))
        total = -by_roots[0]
        by_roots = terms.assign(by_roots, 0, 0.0).reshape(*self._rows.shape[:2], *total.shape)
        return _as_matrices(by_roots), total

    def _at_least(self, some: slice) -> Array:
        """Returns g(U + S) times the product of z_v(U) over S, as `[subsets S, rows, slots]`."""
        rows = self._rows[..., some]
        mantissa, exponent = (table.take(rows, axis=0, mode="clip") for table in self._g)
        for factors in self._low, self._high:
            mantissa *= factors.mantissa[:, :, some]
            exponent += factors.exponent[:, :, some]
        return scaled(self._xp, mantissa, exponent, overwrite=True).reshape(-1, *mantissa.shape[2:])


def _as_matrices(table: Array) -> Array:
    """Turns `[high, low, rows, slots]` into `[rows, slots, high, low]`, in a form for BLAS.

    BLAS takes any matrix that is contiguous along one axis, so only the low axis has to move.
    """
    moved = table.transpose(0, 2, 3, 1)
    if isinstance(table, np.ndarray):
        moved, source = np.empty(moved.shape), moved
        for first in range(0, table.shape[1], _CACHE_WAYS):
            moved[..., first : first + _CACHE_WAYS] = source[..., first : first + _CACHE_WAYS]
    return moved.transpose(1, 2, 0, 3)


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
