"""Samplers of linear extensions that swap neighbours: by a bounding chain, or by a mixing bound.

All replicas try the same positions in the same steps, each with a coin of its own, so that a step
touches two whole rows. docs/methods.md shows why the samples are independent all the same.
"""

import math
from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._numerics.coupling import from_the_past
from jaxdag._numerics.random_bits import Stream, new_stream, next_words
from jaxdag._runtime import placement, progress
from jaxdag._runtime.compiling import as_one_function, compiled, where_the_data_is
from jaxdag._runtime.loops import Steps, repeat
from jaxdag._runtime.shapes import padded
from jaxdag.orders.swap_rule import swap_mask

_STEPS_PER_CALL = 2**15


class _Bound(NamedTuple):
    """Huber's bounding chain: no element lies later in any order than it does in `positions`."""

    positions: Array  # [positions, lanes], an element or `_nobody`
    entered: Array  # [lanes], elements enter at the last position, along a linear extension


def _swap(is_below: Array, pair: Array, coin: Array) -> Array:
    return pair ^ swap_mask(is_below, pair[0], pair[1], coin)


def _steps(
    is_below: Array,
    size: Array,
    orders: Array,
    bound: _Bound | None,
    stream: Stream,
    positions: Array,
    steps: Steps,
) -> tuple[Array, _Bound | None]:
    nobody = len(is_below) - 1

    def step(index: Array, state: tuple, is_due: Any) -> tuple:
        orders, bound, stream = state
        read = partial(lax.dynamic_slice_in_dim, start_index=positions[index], slice_size=2)
        write = partial(lax.dynamic_update_slice_in_dim, start_index=positions[index], axis=0)
        word, stream = next_words(stream)
        coin, pair = word >> 31 == 1, read(orders)
        if bound is not None:
            bounding = read(bound.positions)
            moved = _swap(is_below, bounding, coin & is_due)
            enters = (
                (positions[index] == size - 2)
                & (moved[1] == nobody)
                & (bound.entered < size)
                & is_due
            )
            moved = jnp.stack([moved[0], jnp.where(enters, bound.entered, moved[1])])
            bound = _Bound(write(bound.positions, moved), bound.entered + enters)
            coin ^= pair[0] == bounding[1]  # keeps that element from passing its bound
        return write(orders, _swap(is_below, pair, coin & is_due)), bound, stream

    return repeat(steps, step, (orders, bound, stream))[:2]


@compiled()
def _run_steps(*arguments: Any) -> tuple[Array, _Bound | None]:
    return as_one_function(_steps, arguments[-1].is_wide)(*arguments)


class SwapChain:
    """Replicas of the lazy Karzanov-Khachiyan chain, all from the order 0, 1, ...

    A batch of samples is `[padded positions, samples]` of elements, and stays on the device.
    """

    def __init__(self, dag: Dag, wanted: int) -> None:
        self._size, self._device = len(dag), placement.current()
        rows = padded(self._size + 1, 40, 4)
        self._lanes = self._device.lanes(256, rows, wanted)
        is_below = np.pad(dag.closure(), (0, rows - self._size))
        orders = np.repeat(np.arange(rows, dtype=np.int32)[:, None], self._lanes, 1)
        positions = np.full_like(orders, rows - 1)
        positions[self._size - 1] = 0
        bound = _Bound._make([positions, np.ones(self._lanes, np.int32)])
        self._is_below, self._first_orders, self._first_bound = jax.device_put(
            (is_below, orders, bound)
        )

    def perfect(self, rng: np.random.Generator) -> Iterator[Array]:
        """Batches of exactly uniform extensions (Huber 2006)."""

        def run_epoch(state: tuple, rng: np.random.Generator, steps: int) -> tuple[Array, NDArray]:
            # An epoch in which all elements enter the bound leaves one order, whatever came before.
            orders, bound = self._run(state[0], self._first_bound, rng, steps)
            assert bound is not None
            return orders, state[1] | (np.asarray(bound.entered) == self._size)

        start = (self._first_orders, np.array(False))
        steps = math.ceil(self._size**3 * (math.log(self._size) + 8) / 4)
        while True:
            yield from_the_past(
                lambda: start, run_epoch, lambda own: bool(own[1].all()), rng, steps
            )[0][0]

    def mixed(self, rng: np.random.Generator, log_distance: float) -> Iterator[Array]:
        """Like `perfect`, but each sample adds up to exp(log_distance) of total variation."""
        steps = mixing_steps(self._size, log_distance)
        while True:
            yield self._run(self._first_orders, None, rng, steps)[0]

    def _run(
        self, orders: Array, bound: _Bound | None, rng: np.random.Generator, steps: int
    ) -> tuple[Array, _Bound | None]:
        for done in range(0, steps, _STEPS_PER_CALL):
            count = min(_STEPS_PER_CALL, steps - done)
            positions = np.zeros(_STEPS_PER_CALL, np.int32)
            positions[:count] = rng.integers(self._size - 1, size=count)
            draws = (
                new_stream(rng, (self._lanes,), np.uint32),
                positions,
                Steps.on(self._device, count),
            )
            state = _run_steps(self._is_below, np.int32(self._size), orders, bound, *draws)
            orders, bound = jax.block_until_ready(state)
            progress.advance(count * self._lanes)
        return orders, bound


def positions(orders: Array, size: int) -> NDArray[np.intp]:
    """From a batch of `SwapChain` to each element's position, as `[elements, samples]`."""
    return np.asarray(orders)[:size].argsort(axis=0)


@where_the_data_is
def comes_before(xp: ModuleType, orders: Array, pair: Array) -> Array:
    return (orders == pair[0]).argmax(axis=0) < (orders == pair[1]).argmax(axis=0)


def mixing_steps(size: int, log_distance: float) -> int:
    """Steps that bring the chain within this total variation of uniform (Wilson 2004)."""
    log_diameter = math.log(math.comb(size, 2) / math.sin(math.pi / size))
    return math.ceil((log_diameter - log_distance) * (size - 1) / (1 - math.cos(math.pi / size)))
