"""Estimates edge probabilities and their errors from the spread of independent replicas.

Replicas that share their blocks are independent given those blocks, and each has the right
distribution under any blocks. So sharing them adds no covariance.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag.dags.gibbs.replicas import Outcome

_UNCERTAIN = 0.01  # R-hat looks at the edges whose variance is above this


class Agreement(NamedTuple):
    """The arrays have an entry for each possible edge."""

    probability: NDArray[np.float64]
    standard_error: NDArray[np.float64]
    drift: NDArray[np.float64]
    """Half of the difference between the first and the second half of the steps."""
    replicas: int

    @classmethod
    def of(cls, steps: Sequence[Outcome], children: NDArray) -> Self:
        by_replica, middle = _averages(steps, children), len(steps) // 2
        halves = (steps[:middle], steps[middle:]) if middle else (steps, steps)
        early, late = (_averages(own, children).mean(axis=1) for own in halves)
        replicas = by_replica.shape[1]
        errors = by_replica.std(axis=1, ddof=1) / math.sqrt(replicas)
        return cls(by_replica.mean(axis=1).clip(0, 1), errors, abs(late - early) / 2, replicas)

    def error(self, delta: float) -> float:
        """Returns the least error that Student's tails of all edges exceed with chance `delta`."""
        from scipy.special import stdtr

        low, high = 0.0, 1.0
        errors = self.standard_error[self.standard_error > self.standard_error.max(initial=0) / 10]
        for _ in range(20):
            middle = (low + high) / 2
            is_enough = 2 * stdtr(self.replicas - 1, -middle / errors).sum() <= delta
            low, high = (low, middle) if is_enough else (middle, high)
        return max(high, float(self.drift.max(initial=0)))

    def doubtful(self, error: float, delta: float) -> NDArray[np.intp]:
        """Returns the edges whose own estimated error is above `error`, the worst first."""
        doubt = self.standard_error * self.error(delta) / self.standard_error.max(initial=1e-300)
        doubt = np.maximum(doubt, self.drift)
        return np.argsort(-doubt, kind="stable")[: (doubt > error).sum()]

    @property
    def inflation(self) -> float:
        """The largest share of an edge's variance that lies between the replicas."""
        variance = self.probability * (1 - self.probability)
        shares = self.standard_error**2 * (self.replicas - 1) / variance.clip(_UNCERTAIN)
        return float(shares.max(initial=0))

    @property
    def r_hat(self) -> float:
        """Gelman and Rubin's ratio of the total to the within-replica standard deviation."""
        return 1 / math.sqrt(1 - self.inflation) if self.inflation < 1 else math.inf


def _averages(steps: Sequence[Outcome], children: NDArray) -> NDArray[np.float64]:
    weights = np.sum([step.weights for step in steps], axis=0)
    return np.sum([step.sums for step in steps], axis=0, dtype=float) / weights[children]
