"""The sum over the linear extensions of a small poset, as a JAX function with a derivative.

A ranking is a path from the set of all elements down to the empty set. It obeys the poset if all
its sets are closed upwards, and its probability has one factor for each set. Tables are indexed by
the sets' bitmasks, and hold logarithms.
"""

import functools
import math
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxdag._runtime.indexing import gather

_IMPOSSIBLE = -1e30  # stands for the logarithm of 0, with finite derivatives
_STEPS_IN_WIDEST_LAYER = 4


@jax.jit
def log_sum(matrix: Array, log_strengths: Array | None) -> Array:
    """Returns the log probability of obeying `matrix[n, n]`, or without strengths the log count."""
    if log_strengths is None:
        offset, log_factors = jnp.zeros(()), jnp.zeros(2 ** len(matrix))
    else:
        log_strengths -= lax.stop_gradient(log_strengths.max(initial=_IMPOSSIBLE))
        offset, log_factors = log_strengths.sum(), -_log_totals(log_strengths)
    total = _log_path_sum(jnp.where(_is_closed_upwards(matrix), log_factors, _IMPOSSIBLE))
    return jnp.where(total < _IMPOSSIBLE / 2, -jnp.inf, offset + total)


def _is_closed_upwards(matrix: Array) -> Array:
    bits = 1 << np.arange(len(matrix), dtype=np.int32)
    rows = jnp.where(matrix, bits, np.int32(0)).sum(axis=1, dtype=np.int32)
    high, low = (jnp.bitwise_or.reduce(half, axis=1) for half in _halves(rows, 0))
    later = (high[:, None] | low[None]).ravel()  # all that one of a set's elements must precede
    return later & ~jnp.arange(len(later), dtype=np.int32) == 0


def _log_totals(log_strengths: Array) -> Array:
    """Returns the logarithm of each set's strength, with 0 for the empty set."""
    high, low = (jax.nn.logsumexp(half, axis=1) for half in _halves(log_strengths, _IMPOSSIBLE))
    return jnp.logaddexp(high[:, None], low[None]).ravel().at[0].set(0)


def _halves(values: Array, absent: float) -> Iterator[Array]:
    """Yields the members' values `[subsets, elements]`, for the high bits and then the low."""
    for own in values[len(values) // 2 :], values[: len(values) // 2]:
        is_member = np.arange(2 ** len(own))[:, None] >> np.arange(len(own) + 1) & 1 == 1
        yield jnp.where(is_member, jnp.pad(own, (0, 1))[None], absent)


@jax.custom_jvp
def _log_path_sum(log_factors: Array) -> Array:
    return _from_the_empty_set(log_factors)[-1]


@_log_path_sum.defjvp
def _log_path_sum_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """The derivative in a set's factor is the chance that the path visits it.

    A pass from each end gives that, without the n tables that differentiating the loop would keep.
    """
    (log_factors,), (tangent,) = primals, tangents
    below, above = _from_the_empty_set(log_factors), _from_the_empty_set(log_factors[::-1])[::-1]
    is_visited = jnp.minimum(below, above) > _IMPOSSIBLE / 2
    log_chance = jnp.where(is_visited, below + above - log_factors - below[-1], _IMPOSSIBLE)
    return below[-1], (jnp.exp(log_chance) * tangent).sum()


def _from_the_empty_set(log_factors: Array) -> Array:
    """Returns, for each set, the sum over the paths that lead to it."""
    size = len(log_factors).bit_length() - 1
    if not size:
        return log_factors
    bits = 1 << np.arange(size, dtype=np.int32)[:, None]

    def fill(table: Array, sets: Array) -> tuple[Array, None]:
        # Flipping the bit of an absent element gives a larger set, which is still impossible.
        sums = jax.nn.logsumexp(gather(table, sets[None] ^ bits), axis=0)
        values = jnp.maximum(sums + gather(log_factors, sets), _IMPOSSIBLE)
        return table.at[sets].set(values, mode="promise_in_bounds"), None

    start = jnp.pad(log_factors[:1], (0, len(log_factors) - 1), constant_values=_IMPOSSIBLE)
    return lax.scan(fill, start, jnp.asarray(_sets_by_size(size)))[0]


@functools.lru_cache(maxsize=4)
def _sets_by_size(size: int) -> NDArray[np.int32]:
    """Returns `[steps, width]`: the nonempty sets from small to large, with one size to a row."""
    sizes = np.bitwise_count(np.arange(2**size))
    width = -(-math.comb(size, size // 2) // _STEPS_IN_WIDEST_LAYER)
    layers = (np.flatnonzero(sizes == own) for own in range(1, size + 1))
    rows = [np.resize(layer, (-(-len(layer) // width), width)) for layer in layers]
    return np.vstack(rows).astype(np.int32)
