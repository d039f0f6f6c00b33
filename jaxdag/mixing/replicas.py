"""Advances independent replicas of a chain, in chunks, and counts events among them."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxdag._numerics.pair_counts import places_of
from jaxdag._numerics.random_bits import new_stream
from jaxdag._runtime.compiling import Kernel, as_one_function, compiled, on_cpu, wide_types
from jaxdag._runtime.devices import lanes_that_fit
from jaxdag._runtime.progress import Meter
from jaxdag._runtime.run import Run
from jaxdag.mixing.chain import BuiltInStep, Chain, Move

_STEPS_PER_CALL = 2**13
_TASKS_PER_DEVICE = 16


def chunk_size(elements: int) -> int:
    return 1024 if on_cpu() else lanes_that_fit(2**16, 16 * elements)


class Replicas:
    """`chunks` chunks of replicas from one start, which can be read at the steps in `stops`.

    A stretch of steps has random numbers by its chunk and its first step. So a chunk's states are
    only a cache, which any host can make again.
    """

    def __init__(
        self,
        chain: Chain,
        start: NDArray,
        chunks: int,
        stops: list[int],
        seed: int,
        run: Run,
        meter: Meter,
    ) -> None:
        self._chain, self._size, self._lanes = chain, len(start), chunk_size(len(start))
        self._stops, self._seed, self._run, self._meter = stops, seed, run, meter
        self.count = chunks * self._lanes
        axis = -1 if isinstance(chain.step, BuiltInStep) else 0
        first = jax.tree.map(
            lambda leaf: np.repeat(np.expand_dims(np.asarray(leaf), axis), self._lanes, axis),
            chain.init(start.astype(np.int32)),
        )
        self._states: list[tuple[int, Any]] = [(0, first)] * chunks
        for chunk in range(chunks):
            if (stashed := run.stashed(f"chunk {chunk}")) and stashed[0] == seed:
                self._states[chunk] = (
                    stashed[1],
                    jax.tree.unflatten(jax.tree.structure(first), stashed[2:]),
                )

    def observe(self, step: int, count: Callable[[NDArray], NDArray]) -> NDArray:
        """The sums of `count(places[elements, replicas])` over the even and the odd chunks."""
        chunks = range(len(self._states))
        tasks = min(len(chunks), _TASKS_PER_DEVICE * self._run.width)
        groups, task = (
            [chunks[first::tasks] for first in range(tasks)],
            partial(self._observe, step, count),
        )
        unused = np.random.default_rng(0)
        found = self._run.spread(f"step {step}", task, groups, unused, self._meter, keep=False)
        return np.array([sum(record[0] for record in found[parity::2]) for parity in (0, 1)])

    def _observe(self, step: int, count: Callable, chunks: range, _: object) -> tuple[Any]:
        total = 0
        for chunk in chunks:
            done, states = self._states[chunk]
            while done < step:
                steps = min(self._stops[bisect_right(self._stops, done)] - done, _STEPS_PER_CALL)
                rng = np.random.default_rng([self._seed, chunk, done])
                done, states = done + steps, jax.block_until_ready(self._moved(states, steps, rng))
                self._states[chunk] = done, states
                self._run.stash(f"chunk {chunk}", (self._seed, done, *jax.tree.leaves(states)))
                self._meter.advance(steps * self._lanes)
            total += count(self._places(states))
        return (total,)

    def _moved(self, states: Any, steps: int, rng: np.random.Generator) -> Any:
        step = self._chain.step
        if not isinstance(step, BuiltInStep):
            return _run_own(
                self._chain, states, rng.integers(2**32, size=2, dtype=np.uint32), np.int32(steps)
            )
        # A lazy chain's idle steps need only be counted.
        moves = rng.binomial(steps, 0.5 if step.move.is_lazy else 1, self._lanes).astype(np.int32)
        stream = new_stream(rng, (self._lanes,), np.uint32)
        with wide_types():
            return _built_in_kernel(step.move)(step.relations, states, stream, moves, moves.max())

    def _places(self, states: Any) -> NDArray[np.int16]:
        if not isinstance(self._chain.step, BuiltInStep):
            return places_of(np.asarray(_own_orders(self._chain, states)))
        rows = np.asarray(states)[: self._size]
        return rows if self._chain.step.move.holds_places else places_of(rows.T)


@cache
def _built_in_kernel(move: Move) -> Kernel:
    return compiled(as_one_function(move.run))


@partial(jax.jit, static_argnums=0)
def _run_own(chain: Chain, states: Any, seed: Array, steps: Array) -> Any:
    key = jax.random.wrap_key_data(seed, impl="threefry2x32")

    def step(index: Array, states: Any) -> Any:
        keys = jax.random.split(jax.random.fold_in(key, index), len(jax.tree.leaves(states)[0]))
        return jax.vmap(chain.step)(keys, states)

    return lax.fori_loop(np.int32(0), steps, step, states)


@partial(jax.jit, static_argnums=0)
def _own_orders(chain: Chain, states: Any) -> Array:
    return jax.vmap(chain.order)(states)
