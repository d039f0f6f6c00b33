"""A factor of a count, as the counters hand it to `count`."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._results import Count, TpaRuns, Work


@dataclass(frozen=True)
class Factor:
    """A positive number, by its logarithm and bounds on that."""

    log_value: float
    log_lower: float
    log_upper: float
    work: Work = field(default_factory=Work)
    runs: TpaRuns | None = None

    @classmethod
    def around(cls, log_terms: Iterable[float], error: float = 0, work: Work | None = None) -> Self:
        """A sum of logarithms, each good to a few last places, with a further `error`."""
        terms = list(log_terms)
        value = math.fsum(terms)
        error += 2.0**-48 * math.fsum(map(abs, terms))
        return cls(value, value - error, value + error, work or Work())

    @classmethod
    def of_factorials(cls, powers: Mapping[int, int] | Iterable[int]) -> Self:
        """The product of k! ** powers[k], or of k! over a list."""
        return cls.around(power * math.lgamma(k + 1) for k, power in Counter(powers).items())

    @classmethod
    def product(cls, factors: Iterable["Factor"]) -> Self:
        factors = list(factors)
        return cls(
            math.fsum(factor.log_value for factor in factors),
            math.nextafter(math.fsum(factor.log_lower for factor in factors), -math.inf),
            math.nextafter(math.fsum(factor.log_upper for factor in factors), math.inf),
            Work(*map(sum, zip(*(astuple(factor.work) for factor in factors), strict=True))),
            next((factor.runs for factor in factors if factor.runs), None),
        )

    @classmethod
    def between(cls, lower: float, upper: float) -> Self:
        """Either bound may be infinite, and the value is then the other."""
        finite = [bound for bound in (lower, upper) if math.isfinite(bound)]
        return cls(sum(finite) / max(len(finite), 1), lower, upper)

    def as_count(self, method: str, seed: int, epsilon: float = 0.0, delta: float = 0.0) -> Count:
        bounds = (self.log_value, self.log_lower, self.log_upper)
        return Count(*bounds, None, method, seed, epsilon, delta, self.work, self.runs)

    @property
    def epsilon(self) -> float:
        """The relative error that the bounds allow."""
        return math.expm1(self.radius) if self.radius < 700 else math.inf

    @property
    def radius(self) -> float:
        return max(self.log_upper - self.log_value, self.log_value - self.log_lower)


def log_factorials(largest: int) -> NDArray[np.float64]:
    """ln k! for k from 0 to `largest`."""
    return np.array([math.lgamma(k + 1) for k in range(largest + 1)])
