"""How the radii fall from the cube to the polytope. Any schedule is right; a good one is fast."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

WINDOWS = 32


@dataclass(frozen=True)
class Schedule:
    knots: NDArray[np.float64]
    """The radius at the ends of `WINDOWS` equally long windows; it is linear in between."""
    sweeps: int
    redraw_every: int
    """The other sweeps reflect, which carries a change along a tall poset much faster."""

    @classmethod
    def first_guess(cls, top: int, size: float, height: int) -> Self:
        knots = np.append(np.geomspace((top + 1) // 2, top / (50 * size), WINDOWS), 0)
        return cls(knots, WINDOWS * 2, max(2, round(math.sqrt(height) / 1.5)))

    def lasting(self, sweeps: float) -> Self:
        return replace(self, sweeps=WINDOWS * max(1, math.ceil(sweeps / WINDOWS)))

    def steps(self) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Returns the radii before, between and after the sweeps, and which sweeps reflect."""
        ends = np.arange(WINDOWS + 1) * (self.sweeps // WINDOWS)
        radii = np.interp(np.arange(self.sweeps + 1), ends, self.knots.round()).round()
        return radii.astype(np.int64), np.arange(self.sweeps) % self.redraw_every != 0

    def evened(self, batches: Sequence[tuple[int, NDArray]]) -> Self:
        """Moves the knots so that the windows vary equally, given each batch's `variation`."""
        survivors = sum(count for count, _ in batches)
        if survivors < 8:
            return self
        spread = np.sqrt(sum(squares for _, squares in batches) / survivors)
        # The floor and the power keep a noisy window from taking or losing too much.
        length = np.append(0, np.cumsum((spread + spread.mean() / 20 + 1e-12) ** 0.8))
        knots = np.interp(np.linspace(0, length[-1], WINDOWS + 1), length, self.knots)
        return replace(self, knots=knots)


def variation(log_weights: NDArray) -> tuple[int, NDArray[np.float64]]:
    """Returns the runs that survived, and the squared deviations of their gains in each window.

    `log_weights[windows, runs]` has the totals after each window.
    """
    survivors = np.diff(log_weights[:, np.isfinite(log_weights[-1])], axis=0, prepend=0)
    means = survivors.sum(axis=1, keepdims=True) / max(survivors.shape[1], 1)
    return survivors.shape[1], ((survivors - means) ** 2).sum(axis=1)
