"""Advances independent replicas of a chain, in chunks, and counts events among them.

The states stay on the device, and only the counts come back.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxdag._numerics.pair_counts import inverted
from jaxdag._numerics.random_bits import Stream, new_stream
from jaxdag._runtime import placement, progress
from jaxdag._runtime.compiling import as_one_function, compiled
from jaxdag._runtime.hardware import Device
from jaxdag._runtime.loops import Steps, if_due, repeat
from jaxdag._runtime.run import Run
from jaxdag.mixing.chain import BuiltInStep, Chain, Move, Relations

LANES_IN_CACHE = 1024

_STEPS_PER_CALL = 2**13
_TASKS_PER_DEVICE = 16


class Chunks(NamedTuple):
    """An even number of chunks of equal width, whose lanes past `replicas` are not read."""

    number: int
    lanes: int
    replicas: int
    """An even number, so that the even and the odd chunks hold equally many."""

    @classmethod
    def of(cls, replicas: int, elements: int, device: Device) -> Self:
        half = -(-replicas // 2)
        lanes = min(device.lanes(LANES_IN_CACHE, elements // 4 + 1, half), half)
        return cls(2 * -(-half // lanes), lanes, 2 * half)

    @classmethod
    def of_format_1(cls, replicas: int) -> Iterator[Self]:
        """The layouts that a checkpoint of format 1 may have, by the device that made it."""
        for lanes in (2**bits for bits in range(6, 17)):
            count = 2 * -(-replicas // (2 * lanes))
            yield cls(count, lanes, count * lanes)

    def width(self, chunk: int) -> int:
        """The lanes of that chunk that are read."""
        return min(self.lanes, self.replicas // 2 - chunk // 2 * self.lanes)


class Replicas:
    """Replicas from one start, which can be read at the steps in `stops`.

    A stretch of steps has random numbers by its chunk and its first step. So a chunk's states are
    only a cache, which any host can make again.
    """

    def __init__(
        self,
        chain: Chain,
        start: NDArray,
        chunks: Chunks,
        stops: list[int],
        seed: int,
        run: Run,
        check: Callable[[Any], None] = lambda _: None,
    ) -> None:
        """`check` is shown the orders `[lanes, places]` of a user's chain before they are read."""
        self._chain, self._chunks, self._check = chain, chunks, check
        self._stops, self._seed, self._run = stops, seed, run
        self._device, self.count = placement.current(), chunks.replicas
        axis = -1 if isinstance(chain.step, BuiltInStep) else 0
        self._first = jax.tree.map(
            lambda leaf: np.repeat(np.expand_dims(np.asarray(leaf), axis), chunks.lanes, axis),
            chain.init(start.astype(np.int32)),
        )
        self._states: list[tuple[int, Any]] = [(0, self._first)] * chunks.number
        for chunk in range(chunks.number):
            if (stashed := run.stashed(f"chunk {chunk}")) and stashed[0] == seed:
                states = jax.tree.unflatten(jax.tree.structure(self._first), stashed[2:])
                self._states[chunk] = (stashed[1], states)

    def observe(self, step: int, count: Callable[[Any], NDArray]) -> NDArray:
        """The sums of `count(places)` over the even and the odd chunks.

        `places[elements, replicas]` is on the device, and may have further rows of padding.
        """
        chunks = range(len(self._states))
        tasks = min(len(chunks), _TASKS_PER_DEVICE * self._run.width)

        def task(own: range, _: object) -> tuple[Any]:
            return (sum(count(self._places_at(step, chunk)) for chunk in own),)

        groups, unused = [chunks[first::tasks] for first in range(tasks)], np.random.default_rng(0)
        found = self._run.spread(f"step {step}", task, groups, unused, keep=False)
        return np.array([sum(record[0] for record in found[parity::2]) for parity in (0, 1)])

    def _places_at(self, step: int, chunk: int) -> Any:
        done, states = self._states[chunk]
        if done > step:  # a checkpoint's states may be ahead of its readings
            done, states = 0, self._first
        while done < step:
            steps = min(self._stops[bisect_right(self._stops, done)] - done, _STEPS_PER_CALL)
            rng = np.random.default_rng([self._seed, chunk, done])
            done, states = done + steps, jax.block_until_ready(self._moved(states, steps, rng))
            self._states[chunk] = done, states
            self._run.stash(f"chunk {chunk}", (self._seed, done, *jax.tree.leaves(states)))
            progress.advance(steps * self._chunks.lanes)

        if not isinstance(self._chain.step, BuiltInStep):
            self._check(orders := _own_orders(self._chain, states))
            places = inverted(orders.T.astype(np.int16))
        else:
            places = states if self._chain.step.move.holds_places else inverted(states)
        width = self._chunks.width(chunk)
        return places if width == self._chunks.lanes else places[:, :width]

    def _moved(self, states: Any, steps: int, rng: np.random.Generator) -> Any:
        step, lanes = self._chain.step, self._chunks.lanes
        if not isinstance(step, BuiltInStep):
            seed = rng.integers(2**32, size=2, dtype=np.uint32)
            return _run_own(self._chain, states, seed, Steps.on(self._device, steps))
        # A lazy chain's idle steps need only be counted.
        moves = rng.binomial(steps, 0.5 if step.move.is_lazy else 1, lanes).astype(np.int32)
        stream, most = new_stream(rng, (lanes,), np.uint32), Steps.on(self._device, moves.max())
        return _run_built_in(step.move, step.relations, states, stream, moves, most)


@compiled(static=["move"])
def _run_built_in(
    move: Move, relations: Relations, states: Array, stream: Stream, moves: Array, most: Steps
) -> Array:
    return as_one_function(move.run, most.is_wide)(relations, states, stream, moves, most)


@jax.jit(static_argnums=0)
def _run_own(chain: Chain, states: Any, seed: Array, steps: Steps) -> Any:
    key = jax.random.wrap_key_data(seed, impl="threefry2x32")

    def step(index: Array, states: Any, is_due: Any) -> Any:
        keys = jax.random.split(jax.random.fold_in(key, index), len(jax.tree.leaves(states)[0]))
        return if_due(is_due, jax.vmap(chain.step)(keys, states), states)

    return repeat(steps, step, states)


@jax.jit(static_argnums=0)
def _own_orders(chain: Chain, states: Any) -> Array:
    return jax.vmap(chain.order)(states)
