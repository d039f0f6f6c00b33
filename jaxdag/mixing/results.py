"""The results of `estimate`."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class Curve(NamedTuple):
    """The distance at each reading, with bounds that hold at all of them at once."""

    steps: NDArray[np.int64]
    distance: NDArray[np.float64]
    lower: NDArray[np.float64]
    upper: NDArray[np.float64]

    @classmethod
    def of(cls, readings: list[tuple]) -> Self:
        steps, *others = np.array(readings, float).reshape(-1, 4).T
        return cls(steps.astype(np.int64), *others)

    def crossing(self, target: float) -> int | None:
        """The step at which the distance first falls to the target, between two readings."""
        if not len(near := np.flatnonzero(self.distance <= target)):
            return None
        pair = [near[0], max(near[0] - 1, 0)]
        return math.ceil(np.interp(target, self.distance[pair], self.steps[pair]))


@dataclass(frozen=True, repr=False, eq=False)
class MixingTime:
    """The number of steps after which a chain from `start` is within `distance` of uniform.

    With probability 1 - `delta`, it is still above at step `lower - 1`, and not at step `upper`.
    """

    curve: Curve
    chain: str
    start: tuple[Hashable, ...]
    starts_tried: int
    """`start` was the slowest of this many. It is 0 if the start was given."""
    replicas: int
    distance: float
    delta: float
    seed: int
    wider_than_asked: bool = False
    """Whether it is the `partial` result of a run that was stopped."""

    @property
    def steps(self) -> int | None:
        """The estimate, or None if the curve did not get there within the step limit."""
        crossing = self.curve.crossing(self.distance)
        return None if crossing is None else max(crossing, self.lower)

    @property
    def lower(self) -> int:
        return int(self.curve.steps[self.curve.lower > self.distance].max(initial=-1)) + 1

    @property
    def upper(self) -> int | None:
        """The first step at which it has surely mixed, or None if the step limit came first."""
        return next(iter(self.curve.steps[self.curve.upper <= self.distance].tolist()), None)

    @property
    def mixed(self) -> bool:
        return self.upper is not None

    def __repr__(self) -> str:
        found = f"steps={self.steps}, lower={self.lower}, upper={self.upper}"
        return f"MixingTime({self.chain!r}, {found}, mixed={self.mixed})"
