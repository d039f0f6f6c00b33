"""Samplers of linear extensions that swap neighbours: by a bounding chain, or by a mixing bound.

All replicas try the same places in the same steps, each with a coin of its own, so that a step
touches two whole rows. docs/methods.md shows why the samples are independent all the same.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._numerics.coupling import Epochs, from_the_past
from jaxdag._numerics.random_bits import Stream, new_stream, next_words
from jaxdag._runtime.compiling import as_one_function, compiled, on_cpu, wide_types
from jaxdag._runtime.devices import lanes_that_fit
from jaxdag._runtime.indexing import gather
from jaxdag._runtime.progress import Meter
from jaxdag._runtime.shapes import padded

_STEPS_PER_CALL = 2**15


class _Bound(NamedTuple):
    """Huber's bounding chain: no element lies later in any order than it does in `places`."""

    places: Array  # [places, lanes], an element or `_nobody`
    entered: Array  # [lanes], elements enter at the last place, along a linear extension


def _swap(is_below: Array, pair: Array, coin: Array) -> Array:
    is_blocked = gather(is_below, pair[0], pair[1])
    return jnp.where(coin & ~is_blocked, pair[::-1], pair)


def _steps(
    is_below: Array,
    size: Array,
    orders: Array,
    bound: _Bound | None,
    stream: Stream,
    places: Array,
    steps: Array,
) -> tuple[Array, _Bound | None]:
    nobody = len(is_below) - 1

    def step(index: Array, state: tuple) -> tuple:
        orders, bound, stream = state
        read = partial(lax.dynamic_slice_in_dim, start_index=places[index], slice_size=2)
        write = partial(lax.dynamic_update_slice_in_dim, start_index=places[index], axis=0)
        word, stream = next_words(stream)
        coin, pair = word >> 31 == 1, read(orders)
        if bound is not None:
            bounding = read(bound.places)
            moved = _swap(is_below, bounding, coin)
            enters = (places[index] == size - 2) & (moved[1] == nobody) & (bound.entered < size)
            moved = jnp.stack([moved[0], jnp.where(enters, bound.entered, moved[1])])
            bound = _Bound(write(bound.places, moved), bound.entered + enters)
            coin ^= pair[0] == bounding[1]  # keeps that element from passing its bound
        return write(orders, _swap(is_below, pair, coin)), bound, stream

    return lax.fori_loop(np.int32(0), steps, step, (orders, bound, stream))[:2]


_compiled_steps = compiled(as_one_function(_steps))


class _Swapper:
    """Replicas of the lazy Karzanov-Khachiyan chain, all from the order 0, 1, ..."""

    def __init__(self, successors: graphs.Adjacency, meter: Meter) -> None:
        self.size, self._meter = len(successors), meter
        rows = padded(self.size + 1, 40, 4)
        self._lanes = 256 if on_cpu() else lanes_that_fit(2**14, 16 * rows)
        is_below = np.pad(graphs.closure_matrix(successors), (0, rows - self.size))
        self._is_below = jax.device_put(is_below)
        self.first_orders = np.repeat(np.arange(rows, dtype=np.int32)[:, None], self._lanes, 1)

    def first_bound(self) -> _Bound:
        places = np.full_like(self.first_orders, len(self.first_orders) - 1)
        places[self.size - 1] = 0
        return _Bound._make([places, np.ones(self._lanes, np.int32)])

    def run(
        self, orders: Array | NDArray, bound: _Bound | None, rng: np.random.Generator, steps: int
    ) -> tuple[Array | NDArray, _Bound | None]:
        for done in range(0, steps, _STEPS_PER_CALL):
            count = min(_STEPS_PER_CALL, steps - done)
            places = np.zeros(_STEPS_PER_CALL, np.int32)
            places[:count] = rng.integers(self.size - 1, size=count)
            draws = (new_stream(rng, (self._lanes,), np.uint32), places, np.int32(count))
            with wide_types():
                state = _compiled_steps(self._is_below, np.int32(self.size), orders, bound, *draws)
            orders, bound = jax.block_until_ready(state)
            self._meter.advance(count * self._lanes)
        return orders, bound

    def positions(self, orders: Array | NDArray) -> NDArray:
        return np.asarray(orders)[: self.size].argsort(axis=0)


def perfect_positions(
    successors: graphs.Adjacency, rng: np.random.Generator, meter: Meter
) -> Iterator[NDArray]:
    """Batches `[elements, samples]` of places in exactly uniform extensions (Huber 2006)."""
    swapper = _Swapper(successors, meter)

    def attempt(epochs: Epochs) -> NDArray | None:
        # An epoch in which every element enters its bound leaves one order, whatever came before.
        orders: Array | NDArray = swapper.first_orders
        is_certain = np.array(False)
        for epoch_rng, steps in epochs:
            orders, bound = swapper.run(orders, swapper.first_bound(), epoch_rng, steps)
            assert bound is not None
            is_certain = is_certain | (np.asarray(bound.entered) == swapper.size)
        return swapper.positions(orders) if is_certain.all() else None

    steps = math.ceil(swapper.size**3 * (math.log(swapper.size) + 8) / 4)
    while True:
        yield from_the_past(attempt, rng, steps)[0]


def mixing_steps(size: int, log_distance: float) -> int:
    """Steps that bring the chain within this total variation of uniform (Wilson 2004)."""
    log_diameter = math.log(math.comb(size, 2) / math.sin(math.pi / size))
    return math.ceil((log_diameter - log_distance) * (size - 1) / (1 - math.cos(math.pi / size)))


def mixed_positions(
    successors: graphs.Adjacency, rng: np.random.Generator, meter: Meter, log_distance: float
) -> Iterator[NDArray]:
    """Like `perfect_positions`, but each sample adds up to exp(log_distance) of total variation."""
    swapper = _Swapper(successors, meter)
    steps = mixing_steps(swapper.size, log_distance)
    while True:
        yield swapper.positions(swapper.run(swapper.first_orders, None, rng, steps)[0])
