"""Runs the traced sums on a dense array of log weights, `[node, bitmask]`."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._errors import InputError, TooLargeError
from jaxdag._numerics.extended import ExtendedFloat
from jaxdag._runtime.indexing import gather
from jaxdag.dags import subsets
from jaxdag.dags.subset_dp import traced

MOST_NODES, MOST_NODES_IN_FLOAT32 = 16, 8
_MOST_TRIES = 8


def most_nodes() -> int:
    """Returns the limit under the current setting of x64."""
    return MOST_NODES if jnp.result_type(float) == np.float64 else MOST_NODES_IN_FLOAT32


def checked(log_weights: Any) -> Array:
    """Converts to the widest float that JAX has at present."""
    array = jnp.asarray(log_weights, jnp.result_type(float))
    if array.ndim != 2 or array.shape[1] != 1 << len(array) or not len(array):
        raise InputError(f"log_weights must have the shape (n, 2 ** n), got {array.shape}")
    if len(array) > MOST_NODES:
        raise TooLargeError(f"the traced sums take at most {MOST_NODES} nodes: use dags.count")
    if len(array) > most_nodes():
        raise TooLargeError(
            f"float32 is too coarse for the sums over more than {MOST_NODES_IN_FLOAT32} nodes: "
            "set jax_enable_x64, or call this within jax.enable_x64(True)"
        )
    return array


@jax.custom_jvp
def _log_count(logs: Array) -> Array:
    weights, log_scale = _weights(logs)
    return _log_total(traced.solve(weights), log_scale)


@_log_count.defjvp
def _with_derivative(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    weights, log_scale = _weights(*primals)
    sums = traced.solve(weights)
    chances = traced.scaled(*weights.times(traced.derivatives(sums)))[..., 0]
    return _log_total(sums, log_scale), (chances * tangents[0]).sum()


@jax.jit
def log_count(log_weights: Array) -> Array:
    return _log_count(_of_other_nodes(log_weights))


@jax.jit
def draw(key: Array, log_weights: Array) -> Array:
    weights, _ = _weights(_of_other_nodes(lax.stop_gradient(log_weights)))
    sums, nodes = traced.solve(weights), np.arange(len(log_weights), dtype=np.int32)

    def attempt(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        shape = (2, 2, len(nodes), 2, 1)
        words = jax.random.bits(jax.random.fold_in(key, state[0]), shape, np.uint32)
        high, low = words.astype(log_weights.dtype)
        sets, is_done = traced.draw_sets(weights, sums, high * 2.0**-32 + low * 2.0**-64)
        return state[0] + 1, sets[:, 0], is_done[0]

    # Rounding can lead a try into a dead end. The zeros vary as the inputs do, for `shard_map`.
    zero = (
        jax.random.bits(key, (), np.uint32).astype(np.int32)
        & 0
        & sums.g.exponent[0, 0].astype(np.int32)
    )
    start = (zero, zero + 0 * nodes, zero != 0)
    _, sets, is_done = lax.while_loop(lambda s: ~s[2] & (s[0] < _MOST_TRIES), attempt, start)
    return (subsets.with_gap(sets, nodes)[None] >> nodes[:, None] & 1 == 1) | ~is_done


def _of_other_nodes(log_weights: Array) -> Array:
    size = len(log_weights)
    nodes = np.arange(size, dtype=np.int32)[:, None]
    sets = subsets.with_gap(np.arange(1 << size - 1, dtype=np.int32), nodes)
    return gather(log_weights.ravel(), (nodes << size) + sets)  # type: ignore[arg-type]


def _weights(logs: Array) -> tuple[ExtendedFloat, Array]:
    """Divides each node's weights by their largest. A NaN or +inf reaches the scale."""
    largest = lax.stop_gradient(logs.max(axis=1, keepdims=True))
    largest = jnp.where(largest == -jnp.inf, 0, largest)
    return traced.extended((logs - largest)[..., None] * math.log2(math.e)), largest.sum()


def _log_total(sums: traced.Sums, log_scale: Array) -> Array:
    mantissa, exponent = sums.g.at((0, 0))
    return log_scale + (
        jnp.log(jnp.maximum(mantissa, 0)) + exponent.astype(mantissa.dtype) * math.log(2)
    )
