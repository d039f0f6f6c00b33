"""The lattice of arrival times on which weighted posets are sampled; see docs/strengths.md."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._numerics.extended import ROUNDING
from jaxdag.orders.polytope.lattice import Lattice

_SIZES = [*range(20, 31), *range(34, 53)]  # just past 32 bits, a few bits more cost nothing


@dataclass(frozen=True, eq=False)
class TimeLattice(Lattice):
    """Element v has a mass in proportion to exp(-rates[v] t), where t is rounded down to a step."""

    rates: NDArray[np.float64]
    """The strengths, times the time that one lattice point stands for."""
    shifts: NDArray[np.intp]
    """The steps of element v are 2**shifts[v] points wide."""
    unit: float
    """The time that one lattice point stands for, which is a power of 2."""
    typical_times: NDArray[np.float64] | None = None
    """For annealing, about when each element arrives at the start of the path."""

    @classmethod
    def of(cls, strengths: NDArray, step_bias: float, tie_bias: float, lost: float) -> Self:
        """Returns the coarsest lattice that keeps each part of `bias` within its limit."""
        span = 2.0 ** math.ceil(math.log2(math.log(len(strengths) / lost) / strengths.min()))
        for bits in _SIZES:
            rates = strengths * (unit := span / 2**bits)
            if _tie_bias(rates) <= tie_bias:
                shifts = np.floor(np.log2(step_bias / len(rates) / rates)).clip(min=0)
                return cls(bits, rates, shifts.astype(np.intp), unit)
        raise TooLargeError(
            f"the strengths span a factor of {strengths.max() / strengths.min():.2g}, which is too "
            "much for sampling at this size and accuracy: bring them closer, or raise epsilon"
        )

    @property
    def decay(self) -> NDArray[np.float64]:
        radius_shifts = np.zeros(len(self.rates))
        if self.typical_times is not None:
            shares = 2 * self.typical_times / self.unit * self.rates.min()
            radius_shifts = np.floor(-np.log2(shares)).clip(0, self.bits)
        return np.array([self.shifts, 1 / self._step_rates, radius_shifts])

    def crowding(self, size: int) -> float:
        return self.top * self.rates.sum()

    @property
    def lost(self) -> float:
        """Bounds the chance that a time lies past the lattice, given any order."""
        return len(self.rates) * math.exp(-self.rates.min() * 2**self.bits)

    @property
    def bias(self) -> float:
        """Bounds the error in the logarithm of the ratio of two posets' probabilities."""
        return 1.001 * float(
            self._step_rates.sum() + _tie_bias(self.rates) - math.log1p(-self.lost)
        )

    @property
    def ceiling_error(self) -> float:
        """Bounds the Hellinger distance of each computed ceiling from a geometric one."""
        return 40 * ROUNDING / float(self._step_rates.min())

    @property
    def _step_rates(self) -> NDArray[np.float64]:
        return self.rates * 2.0**self.shifts


def _tie_bias(rates: NDArray) -> float:
    return float(np.sort(rates) @ np.arange(1, len(rates) + 1)) / 2
