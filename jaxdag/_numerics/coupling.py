"""The outer loop of coupling from the past (Propp and Wilson 1996)."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

Epochs = Iterable[tuple[np.random.Generator, int]]
Outcome = TypeVar("Outcome")


def from_the_past(
    attempt: Callable[[Epochs], Outcome | None], rng: np.random.Generator, steps: int
) -> tuple[Outcome, int]:
    """Goes further back, with the same random numbers, until `attempt` has an outcome.

    `attempt` runs through the epochs, each with its generator and its number of steps, oldest
    first. Also returns how far back it started. Too few `steps` cost time, never uniformity.
    """
    epochs = [(rng.integers(2**63), steps)]
    while True:
        outcome = attempt((np.random.default_rng(seed), length) for seed, length in epochs[::-1])
        if outcome is not None:
            return outcome, steps
        epochs.append((rng.integers(2**63), steps // 2 + 1))
        steps += epochs[-1][1]
