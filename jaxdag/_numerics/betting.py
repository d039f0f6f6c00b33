"""A confidence sequence for ln Z from forward and reverse importance weights.

docs/annealing.md has the proof. If w F = Z R for the laws F and R of the two directions, then at
z = Z the balance w_F / (w_F + z) - z / (w_R + z) has mean 0. A gambler who bets on its sign
multiplies their wealth by 2 / delta with probability at most delta / 2, ever.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

_LARGEST_STAKE = 0.9
_FAR = 40.0  # this many nats from every weight, the balances no longer change


def best_stake(noise: float, log_error: float) -> float:
    """Returns the stake that gains fastest against a value `log_error` off.

    `noise` is N times the variance of an estimate of ln Z from N pairs.
    """
    return min(_LARGEST_STAKE, log_error * (2 + noise) / (noise + log_error**2))


def growth_per_pair(noise: float, log_error: float) -> float:
    """Forecasts the log wealth that `best_stake` gains with each pair."""
    slope = best_stake(noise, log_error) / (2 + noise)
    return slope * log_error - slope**2 * (noise + log_error**2) / 2


class Bets:
    """Independent pairs of log weights, each with a stake chosen before it was drawn."""

    def __init__(self, delta: float, total_variation: float = 0.0) -> None:
        """The law of each forward weight may be `total_variation` away from F."""
        self._allowance = 2.0**-44 + total_variation  # for each pair, with the rounding
        self._log_bar = math.log(2) - math.log(delta)
        self._pairs = np.empty((3, 0))  # one array, so that Ctrl-C cannot leave half an update

    @property
    def _stakes(self) -> NDArray[np.float64]:
        return self._pairs[2]

    def __len__(self) -> int:
        return len(self._stakes)

    def add(self, forward: NDArray, reverse: NDArray, stake: float) -> None:
        if not ((forward < np.inf).all() and np.isfinite(reverse).all()):
            raise FloatingPointError("an annealing run returned an impossible weight")
        self._pairs = np.hstack([self._pairs, np.broadcast_arrays(forward, reverse, stake)])

    def estimate(self) -> float:
        """Returns Bennett's estimate of ln Z, at which the stakes' balances cancel."""
        return self._crossing(lambda log_z: self._stakes @ self._balance(log_z) > 0)[0]

    def shortfall(self, log_error: float) -> float:
        """Returns the log wealth still needed to rule out values `log_error` from the estimate."""
        if not len(self):
            return self._log_bar
        centre = self.estimate()
        return -min(self._surplus(centre - log_error, 1), self._surplus(centre + log_error, -1))

    def interval(self) -> tuple[float, float]:
        """Encloses ln Z with probability 1 - delta, at all times. An end may be infinite."""
        if not len(self):
            return -math.inf, math.inf
        lower, _ = self._crossing(lambda log_z: self._surplus(log_z, 1) >= 0)
        _, upper = self._crossing(lambda log_z: self._surplus(log_z, -1) < 0)
        return (
            lower if self._surplus(lower, 1) >= 0 else -math.inf,
            upper if self._surplus(upper, -1) >= 0 else math.inf,
        )

    def recent_noise(self, pairs: int) -> float:
        """Estimates from the latest pairs the variance of an estimate of ln Z from one pair."""
        forward, reverse = (share[-pairs:] for share in self._shares(self.estimate()))
        slope = (forward * (1 - forward) + reverse * (1 - reverse)).mean()
        return float((forward.var() + reverse.var()) / max(slope, 1e-3) ** 2)

    def _shares(self, log_z: float) -> tuple[NDArray, NDArray]:
        forward, reverse, _ = self._pairs
        return _logistic(forward - log_z), _logistic(log_z - reverse)

    def _balance(self, log_z: float) -> NDArray:
        return np.subtract(*self._shares(log_z))

    def _surplus(self, log_z: float, side: int) -> float:
        wealth = np.log1p(side * self._stakes * self._balance(log_z)).sum()
        return float(wealth - len(self) * self._allowance - self._log_bar)

    def _crossing(self, holds: Callable[[float], bool]) -> tuple[float, float]:
        """Brackets the value up to which a monotone condition holds."""
        weights = self._pairs[:2][np.isfinite(self._pairs[:2])]
        low, high = float(weights.min()) - _FAR, float(weights.max()) + _FAR
        while high - low > 1e-9 * max(1, abs(low) / 1e3):
            middle = (low + high) / 2
            low, high = (middle, high) if holds(middle) else (low, middle)
        return low, high


def _logistic(x: NDArray) -> NDArray:
    return (1 + np.tanh(x / 2)) / 2
