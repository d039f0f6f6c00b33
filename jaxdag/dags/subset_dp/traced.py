"""The exact sums over the DAGs on a few nodes, in pure JAX (Talvitie's thesis, section 4.2).

`dags.log_count`, `dags.draw` and each update of the Gibbs chain are all made of these functions.
Every array has independent problems on its last axis, the lanes. A table `[node, set, lane]` has
an entry for each set of the other nodes, which `subsets.without` numbers.

z_v(T) is the total weight of v's parent sets within T, and g(T) is the weight of all ways to give
the nodes outside T their parents. Each has an exponent of its own, so no range is too wide.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._numerics.extended import ExtendedFloat, zero_exponent
from jaxdag._runtime.indexing import gather
from jaxdag._runtime.loops import fori
from jaxdag.dags import subsets

_MOST_FOR_CONSTANTS = 10  # for more nodes, the index tables are computed on the device
_LONGEST_SCAN = 64


class Sums(NamedTuple):
    z: ExtendedFloat
    """`[node, set of the others, lane]`."""
    g: ExtendedFloat
    """`[set, lane]`. The exponent is that of the heaviest order of the nodes outside the set."""
    coefficients: tuple[Array, ...]
    """For each size of T, `[S, T, lane]` is the factor of g(T + S) in g(T), in their units."""


class _Level(NamedTuple):
    """The index tables for the sets T of one size."""

    sets: np.ndarray
    entries: np.ndarray
    """The index of z_v(T) in the flat table, as `[node v outside T, T]`."""
    bits: np.ndarray
    """Whether each of those nodes is in each of their subsets S, as `[v, S]`."""
    with_one: np.ndarray
    """T + v, as `[v, T]`."""
    with_some: np.ndarray | Array
    """T + S, as `[S, T]`."""


def extended(log2_weights: Array) -> ExtendedFloat:
    """Splits binary logarithms into mantissas and integer exponents."""
    least = zero_exponent(kind := log2_weights.dtype)
    is_positive = log2_weights > -jnp.inf
    logs = jnp.maximum(jnp.where(is_positive, log2_weights, 0), least / 32)
    exponent = lax.stop_gradient(jnp.floor(logs))
    whole = jnp.where(is_positive, exponent.astype(f"i{kind.itemsize}"), least)
    return ExtendedFloat(jnp.where(is_positive, jnp.exp2(logs - exponent), 0), whole)


def scaled(mantissa: Array, exponent: Array) -> Array:
    """Returns mantissa * 2 ** exponent for exponents up to 0, with 0 for what underflows."""
    info = np.finfo(mantissa.dtype)
    bias = exponent.dtype.type(info.maxexp - 1)
    biased = lax.clamp(0 * bias, exponent + bias, bias)
    return mantissa * lax.bitcast_convert_type(biased << info.nmant, mantissa.dtype)


def solve(weights: ExtendedFloat) -> Sums:
    """Computes z and g from a table of weights, by inclusion and exclusion over the roots."""
    z = _subset_sums(weights)
    size, _, lanes = z.mantissa.shape
    flat, least = z.map(lambda own: own.reshape(-1, lanes)), zero_exponent(z.mantissa.dtype)
    g = jnp.zeros((1 << size, lanes), z.mantissa.dtype).at[-1].set(1)
    unit, coefficients = jnp.zeros(g.shape, z.exponent.dtype), []
    for level in reversed(_levels(size)):
        own = flat.map(functools.partial(_rows, index=level.entries))
        own_unit = (own.exponent + _rows(unit, level.with_one)).max(axis=0, initial=least)
        product = _products(ExtendedFloat(-own.mantissa, own.exponent))
        shift = product.exponent + _rows(unit, level.with_some) - own_unit
        terms = jnp.where(
            level.bits.any(axis=0)[:, None, None], -scaled(product.mantissa, shift), 0
        )
        g = _with_rows(g, level.sets, (terms * _rows(g, level.with_some)).sum(axis=0))
        unit = _with_rows(unit, level.sets, own_unit)
        coefficients.append(terms)
    return Sums(z, ExtendedFloat(g, unit), tuple(reversed(coefficients)))


def derivatives(sums: Sums) -> ExtendedFloat:
    """Returns the derivative of ln Z by each weight. Times the weight, that is its probability.

    The transposed recurrence gives the weight h(T) of the DAGs on T. The terms of h(T) g(T) whose
    roots S hold v add up to the probability that T is the set of v's non-descendants.
    """
    g, z = sums.g.mantissa, sums.z
    h = jnp.zeros_like(g).at[0].set(1 / _divisor(g[0]))
    shares, levels = [], _levels(len(z.mantissa))
    for level, coefficients in zip(levels, sums.coefficients, strict=True):
        pushed = coefficients * _rows(h, level.sets)
        terms = (pushed * _rows(g, level.with_some)).reshape(len(pushed), -1)
        shares.append(_product(level.bits, terms).reshape(-1, g.shape[1]))
        if level is not levels[-1]:
            h = h.at[level.with_some].add(pushed, mode="promise_in_bounds")
    order = np.argsort(np.concatenate([level.entries.ravel() for level in levels]))
    chances = _rows(jnp.concatenate(shares), order).reshape(z.mantissa.shape)
    by_z = ExtendedFloat(jnp.maximum(chances, 0) / _divisor(z.mantissa), -z.exponent)
    return _subset_sums(by_z, of_supersets=True)


def draw_sets(weights: ExtendedFloat, sums: Sums, uniforms: Array) -> tuple[Array, Array]:
    """Draws a DAG in each lane, root layer by root layer, from `[2, node, 2, lane]` uniforms.

    Returns the index of each node's parent set, as `[node, lane]`, and whether each lane reached a
    DAG. One that does not has no DAG, or took a layer whose weight was only rounding.
    """
    size, others, lanes = weights.mantissa.shape
    nodes, all_sets = np.arange(size, dtype=np.int32)[:, None], np.arange(1 << size, dtype=np.int32)
    flat = sums.z.map(lambda own: own.reshape(-1, lanes))

    def z_at(sets: Array) -> ExtendedFloat:
        index = nodes * others + subsets.without(sets & ~(1 << nodes), nodes)
        return flat.map(functools.partial(in_lanes, index=index))

    def add_layer(step: Array, state: Any) -> Any:
        placed, before, within, beyond = state
        z, earlier, is_free = z_at(placed), z_at(jnp.maximum(before, 0)), placed >> nodes & 1 == 0
        excluded = jnp.where(before < 0, 0, scaled(earlier.mantissa, earlier.exponent - z.exponent))
        escapes = jnp.maximum(z.mantissa - excluded, 0) / _divisor(z.mantissa)
        product = _products(ExtendedFloat(jnp.where(is_free, z.mantissa, 0), z.exponent))
        onward = sums.g.map(functools.partial(in_lanes, index=placed | all_sets[:, None]))
        shift = product.exponent + onward.exponent - onward.exponent[0]
        exactly = _moebius(scaled(product.mantissa * onward.mantissa, shift))
        chances = jnp.where(all_sets[:, None] > 0, exactly * _products_of(escapes), 0)
        layer = choose(jnp.maximum(chances, 0), uniforms[0, step])
        is_new = layer >> nodes & 1 == 1
        within, beyond = jnp.where(is_new, placed, within), jnp.where(is_new, before, beyond)
        return placed | layer, placed, within, beyond

    # These zeros depend on the inputs, so that `shard_map` sees one type throughout the loop.
    nothing = (uniforms[0, :, 0] * jnp.isnan(sums.g.mantissa[0]).astype(uniforms.dtype)).astype(
        np.int32
    )
    placed, _, within, beyond = fori(
        size, add_layer, (nothing[0], nothing[0] - 1, nothing, nothing)
    )

    sets = np.arange(others, dtype=np.int32)[:, None, None]
    is_allowed = (sets & ~subsets.without(within, nodes) == 0) & (
        (beyond < 0) | (sets & ~subsets.without(beyond, nodes) != 0)
    )
    by_set = weights.map(lambda own: own.swapaxes(0, 1))
    exponent = jnp.where(is_allowed, by_set.exponent, zero_exponent(uniforms.dtype))
    chances = jnp.where(is_allowed, scaled(by_set.mantissa, exponent - exponent.max(axis=0)), 0)
    chosen = choose(chances.reshape(others, -1), uniforms[1].swapaxes(0, 1).reshape(2, -1))
    has_sets = (chances.max(axis=0) > 0).all(axis=0)
    return chosen.reshape(size, lanes), (placed == (1 << size) - 1) & has_sets


def choose(weights: Array, uniforms: Array) -> Array:
    """Draws a row of `[row, lane]` in each lane, from `[2, lane]` uniforms. All zeros give 0."""
    if len(weights) <= _LONGEST_SCAN:
        return passing(weights, uniforms[0] * weights.sum(axis=0))
    width = 1 << len(weights).bit_length() // 2
    totals = weights.reshape(-1, width, weights.shape[1]).sum(axis=1)
    block = passing(totals, uniforms[0] * totals.sum(axis=0))
    own = in_lanes(weights, block * width + np.arange(width, dtype=np.int32)[:, None])
    return block * width + passing(own, uniforms[1] * own.sum(axis=0))


def passing(weights: Array, threshold: Array, otherwise: int = 0) -> Array:
    """Returns the last row of positive weight at which the sum so far is within the threshold."""
    rows = np.arange(len(weights), dtype=np.int32)[:, None]
    before = _product(rows > rows.T, weights)
    return jnp.where((before <= threshold) & (weights > 0), rows, np.int32(otherwise)).max(axis=0)


def in_lanes(table: Array, index: Array) -> Array:
    """Reads `table[index[..., lane], lane]`."""
    lanes = table.shape[-1]
    return gather(table.ravel(), index * lanes + np.arange(lanes, dtype=np.int32))


def _subset_sums(table: ExtendedFloat, of_supersets: bool = False) -> ExtendedFloat:
    """Each pass sums over the lowest bit and moves it to the top, so all passes are alike."""
    size, others, lanes = table.mantissa.shape

    def one_pass(_: Array, table: ExtendedFloat) -> ExtendedFloat:
        pairs = table.map(lambda own: own.reshape(size, others // 2, 2, lanes))
        low, high = (pairs.at((slice(None), slice(None), side)) for side in (0, 1))
        unit = jnp.maximum(low.exponent, high.exponent)
        total = scaled(low.mantissa, low.exponent - unit) + scaled(
            high.mantissa, high.exponent - unit
        )
        both = ExtendedFloat(total, unit)
        halves = zip(*((both, high) if of_supersets else (low, both)), strict=True)
        return ExtendedFloat(*(jnp.concatenate(own, axis=1) for own in halves))

    return fori(size - 1, one_pass, table) if size > 1 else table


def _products(factors: ExtendedFloat) -> ExtendedFloat:
    """Multiplies the factors in each subset of the first axis."""
    return ExtendedFloat(_products_of(factors.mantissa), _products_of(factors.exponent, lax.add, 0))


def _products_of(factors: Array, combine: Callable = lax.mul, neutral: int = 1) -> Array:
    if (count := len(factors)) > 6:
        low, high = (
            _products_of(own, combine, neutral) for own in jnp.split(factors, [count // 2])
        )
        low, high = lax.optimization_barrier((low, high))
        return combine(*jnp.broadcast_arrays(high[:, None], low)).reshape(-1, *factors.shape[1:])
    shape = (1 << count, *factors.shape[1:])
    sets, neutrals = (
        lax.broadcasted_iota(np.int32, shape, 0),
        lax.full(shape, neutral, factors.dtype),
    )
    chosen = (jnp.where(sets & (1 << bit) != 0, factors[bit], neutrals) for bit in range(count))
    return functools.reduce(combine, chosen)


def _moebius(at_least: Array) -> Array:
    """Turns the weights of "these nodes are roots" into those of "exactly these are"."""
    count, lanes = at_least.shape
    if count <= _LONGEST_SCAN:
        return _product(subsets.alternating(count).T, at_least)
    low = 1 << count.bit_length() // 2
    by_high = _product(subsets.alternating(count // low).T, at_least.reshape(count // low, -1))
    by_low = by_high.reshape(-1, low, lanes).swapaxes(0, 1).reshape(low, -1)
    exactly = _product(subsets.alternating(low).T, by_low)
    return exactly.reshape(low, -1, lanes).swapaxes(0, 1).reshape(count, lanes)


def _product(constant: np.ndarray, matrix: Array) -> Array:
    if matrix.dtype == np.float32:  # JAX 0.10 gets some batched float32 products wrong on a CPU
        return (constant.astype(np.float32)[..., None] * matrix).sum(axis=1)
    return lax.dot(constant.astype(matrix.dtype), matrix, precision=lax.Precision.HIGHEST)


def _rows(table: Array, index: np.ndarray | Array) -> Array:
    return gather(table, index)  # type: ignore[arg-type]


def _with_rows(table: Array, index: np.ndarray, rows: Array) -> Array:
    return table.at[index].set(rows, mode="promise_in_bounds", unique_indices=True)


def _divisor(values: Array) -> Array:
    return jnp.where(values > 0, values, 1)


def _levels(size: int) -> list[_Level]:
    levels = []
    for group in subsets.by_size(size)[:-1]:
        free = subsets.outside(group, size)
        indices = (free << size - 1) + subsets.without(group, free)
        bits = np.arange(1 << len(free)) >> np.arange(len(free))[:, None] & 1 == 1
        sets, entries, added = (own.astype(np.int32) for own in (group, indices, 1 << free))
        if size <= _MOST_FOR_CONSTANTS:
            with_some = sets | subsets.sums(np, added)
        else:  # the barrier keeps the compiler from folding millions of constants
            with_some = sets | _products_of(lax.optimization_barrier(added), lax.add, 0)
        levels.append(_Level(sets, entries, bits, sets | added, with_some))
    return levels
