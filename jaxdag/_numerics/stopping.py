"""Says how many draws give an (epsilon, delta)-guarantee. docs/methods.md has the proofs."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np


def poisson_at_least(count: float, mean: float) -> float:
    """Bounds P(X >= count) for a Poisson X, nearly as tightly as the normal approximation."""
    return _normal_tail(count - 1, mean) if count - 1 > mean else 1.0


def poisson_at_most(count: float, mean: float) -> float:
    """Bounds P(X <= count) for a Poisson X."""
    return _normal_tail(count + 1, mean) if count + 1 < mean else 1.0


def _normal_tail(count: float, mean: float) -> float:
    excess = (count - mean) / mean
    divergence = mean * ((1 + excess) * math.log1p(excess) - excess)
    return math.erfc(math.sqrt(max(divergence, 0))) / 2


def poisson_ceiling(observed: int, delta: float) -> int:
    """Bounds the mean of an observed Poisson variable from above, with probability 1 - delta."""
    return _least(lambda mean: poisson_at_most(observed, mean) <= delta)


def poisson_interval(observed: int, delta: float) -> tuple[int, int]:
    """Encloses the mean, or a gamma variable of shape `observed`, with probability 1 - delta."""
    floor = _least(lambda mean: poisson_at_least(observed, mean) > delta / 2) - 1
    return floor, poisson_ceiling(observed, delta / 2)


def poisson_band(observed: np.ndarray, delta: float) -> tuple[np.ndarray, np.ndarray]:
    """Bounds the times at which a Poisson process of rate 1 had these counts, all at once.

    For each tilt t, exp(t N(s) - s (e^t - 1)) is a martingale, to which Ville's inequality applies.
    """
    tilts = 4 * 0.5 ** np.arange(20)[:, None]
    log_bar = math.log(2 * len(tilts)) - math.log(delta)
    lower = ((tilts * observed - log_bar) / np.expm1(tilts)).max(axis=0)
    return lower.clip(min=0), ((tilts * observed + log_bar) / -np.expm1(-tilts)).min(axis=0)


def poisson_runs(largest_mean: float, error: float, delta: float) -> int:
    """Returns how many draws average to within `error` of any mean up to `largest_mean`."""

    def suffices(runs: int) -> bool:
        # The upper tail's bound grows with the mean, and also covers the lower tail.
        return 2 * poisson_at_least(runs * (largest_mean + error), runs * largest_mean) <= delta

    return _least(suffices)


def hoeffding_error(samples: int, means: int, delta: float) -> float:
    """Bounds the errors of that many means of values in [0, 1], all at once."""
    return math.sqrt((math.log(2 * means) - math.log(delta)) / (2 * samples))


def successes_needed(log_error: float, delta: float) -> int:
    """Returns the k for which (k - 1/2) / G is within `log_error` of the success rate.

    G is a gamma variable whose shape is the number of trials up to the k-th success. This is the
    stopping rule of Dagum, Karp, Luby and Ross with Huber's smoothing, which makes rate * G a
    gamma variable of shape k whatever the rate, and so needs a third of the successes.
    """
    factor = math.exp(min(log_error, 30))

    def suffices(k: int) -> bool:
        too_high = poisson_at_least(k, (k - 0.5) / factor)
        return too_high + poisson_at_most(k - 1, (k - 0.5) * factor) <= delta

    return _least(suffices)


def log_success_rate(successes: int, trials: int, rng: np.random.Generator) -> float:
    """Returns the estimate to which the guarantee of `successes_needed` applies."""
    return math.log((successes - 0.5) / rng.gamma(trials))


def _least(suffices: Callable[[int], bool]) -> int:
    low, high = 0, 1
    while not suffices(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high


class _Sums(NamedTuple):
    """The orders of all rounds, and the logarithms of their products of powers."""

    order: int = 0
    rising: float = 0.0
    central: float = 0.0
    falling: float = 0.0


class RateProduct:
    """A confidence sequence for -ln of a product of success rates.

    If N trials bring s successes at rate p, then the rising power N^(m) has mean s^(m) / p**m,
    and a like identity gives p**m. Their products over rates and rounds are martingales.
    """

    def __init__(self, delta: float) -> None:
        self._log_bar = math.log(2) - math.log(delta)
        self._sums = _Sums()  # replaced as a whole, so that Ctrl-C cannot leave half a round in it

    def next_round(self, failure_rates: float, log_error: float) -> tuple[int, int] | None:
        """Plans the successes and the order m, or returns None if the interval is narrow enough.

        `failure_rates` is a guess at the sum of 1 - p.
        """
        total, rising, central, falling = self._sums
        shortfall = self._log_bar + max(falling - central, central - rising) - total * log_error
        if shortfall <= 0:
            return None
        order = math.ceil(2.2 * shortfall / log_error)
        return order + math.ceil(order * max(failure_rates, 0.5) / log_error), order

    def add(self, trials: Sequence[int], successes: int, order: int) -> None:
        steps, (total, rising, central, falling) = np.arange(order), self._sums
        for failures in np.subtract(trials, successes):
            rising += np.log1p(failures / (successes + steps)).sum()
            central += order * math.log1p(failures / (successes - 0.5))
            falling += np.log1p(failures / (successes - 1 - steps)).sum()
        rounding = 2.0**-44 * (len(trials) + order) * falling / order
        self._sums = _Sums(total + order, rising - rounding, central, falling + rounding)

    def estimate(self) -> float:
        """Returns a nearly unbiased estimate. The middle of the interval would be too high."""
        return self._sums.central / self._sums.order

    def interval(self) -> tuple[float, float]:
        order, rising, _, falling = self._sums
        if not order:
            return -math.inf, math.inf
        return float((rising - self._log_bar) / order), float((falling + self._log_bar) / order)


def trials_until(successes: int, draw: Callable[[int], np.ndarray]) -> int:
    """Counts the trials up to that success. `draw(missing)` gives more outcomes, in order."""
    trials = 0
    while True:
        outcomes = draw(successes)
        hits = np.flatnonzero(outcomes)
        if len(hits) >= successes:
            return trials + int(hits[successes - 1]) + 1
        trials, successes = trials + len(outcomes), successes - len(hits)
