"""Advances independent replicas of a chain, in chunks, and counts events among them.

The states stay on the device, and only the counts come back.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime import placement, progress
from jaxdag._runtime.hardware import Device
from jaxdag._runtime.run import Run
from jaxdag.mixing.chain import Chain
from jaxdag.orders import Poset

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
        poset: Poset,
        start: NDArray,
        chunks: Chunks,
        stops: list[int],
        seed: int,
        run: Run,
    ) -> None:
        self._chain, self._poset, self._chunks = chain, poset, chunks
        self._stops, self._seed, self._run = stops, seed, run
        self._device, self.count = placement.current(), chunks.replicas
        self._first = chain.replicated(start.astype(np.int32), chunks.lanes)
        self._states: list[tuple[int, Any]] = [(0, self._first)] * chunks.number
        for chunk in range(chunks.number):
            if (stashed := run.stashed(f"chunk {chunk}")) and stashed[0] == seed:
                states = jax.tree.unflatten(jax.tree.structure(self._first), stashed[2:])
                self._states[chunk] = (stashed[1], states)

    def observe(
        self, step: int, count: Callable[[Any], NDArray], number: int | None = None
    ) -> NDArray:
        """Sums `count(positions)` over the even and the odd chunks, or the first `number` chunks.

        `positions[elements, replicas]` is on the device, and may have further rows of padding.
        """
        chunks = range(number or len(self._states))
        tasks = min(len(chunks), _TASKS_PER_DEVICE * self._run.width)

        def task(own: range, _: object) -> tuple[Any]:
            return (sum(count(self._positions_at(step, chunk)) for chunk in own),)

        groups, unused = [chunks[first::tasks] for first in range(tasks)], np.random.default_rng(0)
        found = self._run.spread(f"step {step}", task, groups, unused, keep=False)
        return np.array([sum(record[0] for record in found[parity::2]) for parity in (0, 1)])

    def _positions_at(self, step: int, chunk: int) -> Any:
        done, states = self._states[chunk]
        if done > step:  # a checkpoint's states may be ahead of its readings
            done, states = 0, self._first
        while done < step:
            steps = min(self._stops[bisect_right(self._stops, done)] - done, _STEPS_PER_CALL)
            rng = np.random.default_rng([self._seed, chunk, done])
            states = jax.block_until_ready(self._chain.advanced(states, steps, rng, self._device))
            done += steps
            self._states[chunk] = done, states
            self._run.stash(f"chunk {chunk}", (self._seed, done, *jax.tree.leaves(states)))
            progress.advance(steps * self._chunks.lanes)

        positions, width = self._chain.positions(states, self._poset), self._chunks.width(chunk)
        return positions if width == self._chunks.lanes else positions[:, :width]
