"""Confidence sequences for many means of values in [0, 1], from two sums for each.

For independent X >= 0 with mean m and any t > 0, the product of (X + t) / (m + t) is a martingale.
Ville's inequality turns it into a lower bound on m. docs/orders.md has the proof.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

_OFFSET_RATIO = 2.5
_ROUNDING = 1e-12


class Moments(NamedTuple):
    """The sums of whole numbers from 0 to `scale` and of their squares, for an array of means."""

    sums: NDArray
    squares: NDArray
    scale: int

    @classmethod
    def of(cls, values: NDArray, scale: int) -> Self:
        """Sums over the last axis."""
        floats = values.astype(np.float64)
        return cls(floats.sum(axis=-1), (floats * floats).sum(axis=-1), scale)

    def plus(self, other: "Moments") -> "Moments":
        sums, squares = (
            np.add(*pair, dtype=float) for pair in zip(self[:2], other[:2], strict=True)
        )
        return Moments(sums, squares, self.scale)

    def worst_cases(self, count: int) -> "Moments":
        """Keeps for each sum only the largest sum of squares, which has the widest interval."""
        sums, squares = self.sums.ravel(), self.squares.ravel()
        if len(sums) <= count * self.scale:
            return Moments(sums, squares, self.scale)
        largest = np.full(count * self.scale + 1, -1.0)
        np.maximum.at(largest, sums.astype(np.intp), squares.astype(float, copy=False))
        return Moments(np.flatnonzero(largest >= 0), largest[largest >= 0], self.scale)


@dataclass(frozen=True)
class MeanBounds:
    """Bounds that hold for all `means` at all times, except with probability `delta`."""

    means: int
    delta: float
    target: float
    """The error for which the bounds should be sharp."""

    @property
    def offsets(self) -> NDArray[np.float64]:
        """The values of t. The best is small for a low variance, and at most 1 / (4 target)."""
        count = math.ceil(math.log(8 / self.target**2, _OFFSET_RATIO))
        return 0.3 / self.target / _OFFSET_RATIO ** np.arange(count)

    @property
    def log_bar(self) -> float:
        return math.log(2 * max(self.means, 1) * len(self.offsets)) - math.log(self.delta)

    @property
    def fewest(self) -> float:
        """About how many values the target takes if they do not vary."""
        return self.log_bar / self.target

    @property
    def most(self) -> float:
        """About how many values the target takes if they vary as much as they can."""
        return max(self.log_bar / (2 * self.target**2), self.fewest)

    def error(self, moments: Moments, count: int) -> float:
        """Bounds the distance of each average of `count` values from its mean."""
        sums, squares, scale = moments.worst_cases(count)
        mean, square = sums / (count * scale), squares / (count * float(scale) ** 2)
        sides = (mean, square), (1 - mean, 1 - 2 * mean + square)
        below = (own - self._lowest(own, second + _ROUNDING, count) for own, second in sides)
        return max(float(side.max(initial=0)) for side in below) + _ROUNDING

    def _lowest(self, mean: NDArray, square: NDArray, count: int) -> NDArray:
        """With these two moments, the product is least if all values are 0 or one `height`."""
        height = square / np.maximum(mean, _ROUNDING)
        share, lowest = mean / height, np.zeros(len(mean))
        for offset in self.offsets:
            growth = share * np.log1p(height / offset) - self.log_bar / count
            np.maximum(lowest, offset * np.expm1(growth), out=lowest)
        return lowest
