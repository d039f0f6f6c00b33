"""The schedule of coupling from the past (Propp and Wilson 1996).

Time before 0 is cut into epochs, numbered backwards from 0, and each has random numbers of its own.
An attempt runs from some epoch to time 0. If its outcome is still open, the next attempt starts
further back and reuses those numbers. Too recent a start costs time, never uniformity.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

import numpy as np

State = TypeVar("State")


class Past(NamedTuple):
    """Where an attempt stands. The fields are ints, or arrays with an attempt in each lane."""

    depth: Any
    """The number of epochs from the attempt's start to time 0."""
    epoch: Any
    """The epoch that runs next."""

    @classmethod
    def starting(cls, depth: Any) -> "Past":
        return cls(depth, depth - 1)

    @property
    def is_at_start(self) -> Any:
        return self.epoch == self.depth - 1

    @property
    def is_last(self) -> Any:
        return self.epoch == 0

    def following(self, xp: ModuleType, is_settled: Any = False, fresh_depth: Any = 0) -> "Past":
        """The state after the epoch. An attempt that `is_settled` gives way to a new sample's."""
        retried = xp.where(self.is_last, self.depth * 3 // 2 + 1, self.depth)
        depth = xp.where(is_settled, fresh_depth, retried)
        return Past(depth, xp.where(self.is_last | is_settled, depth, self.epoch) - 1)


def from_the_past(
    start: Callable[[], State],
    run: Callable[[State, np.random.Generator, int], State],
    is_settled: Callable[[State], bool],
    rng: np.random.Generator,
    steps: int,
) -> tuple[State, int]:
    """Runs the attempts for a whole batch from the host, the first over that many `steps`.

    `run(state, generator, steps)` runs an epoch. The result is the state that was settled at time
    0, and the number of steps before time 0 at which it started.
    """
    past, epochs = Past.starting(1), list[tuple[int, int]]()
    while True:
        if past.is_at_start:
            state = start()
            # Earlier epochs are longer, since a bounding chain must settle within a single one.
            for number in range(len(epochs), past.depth):
                length = steps * (1 + number) // 4 + 1 if number else steps
                epochs.append((int(rng.integers(2**63)), length))
        seed, length = epochs[past.epoch]
        state = run(state, np.random.default_rng(seed), length)
        if past.is_last and is_settled(state):
            return state, sum(length for _, length in epochs)
        past = past.following(np)
