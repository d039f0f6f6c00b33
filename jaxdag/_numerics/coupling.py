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
    past, seeds, later_steps = Past.starting(1), list[int](), steps // 2 + 1
    while True:
        if past.is_at_start:
            state = start()
            seeds += rng.integers(2**63, size=(int(past.depth) - len(seeds),)).tolist()
        generator = np.random.default_rng(seeds[past.epoch])
        state = run(state, generator, steps if past.is_last else later_steps)
        if past.is_last and is_settled(state):
            return state, steps + int(past.depth - 1) * later_steps
        past = past.following(np)
