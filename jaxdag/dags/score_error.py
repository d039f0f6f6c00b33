"""Bounds how far computed log weights are from the true ones, as docs/dag-methods.md derives."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from jaxdag._errors import InputError
from jaxdag._numerics.extended import ROUNDING

LOG_ROUNDINGS = 4
"""Logarithms and exponentials are taken to be right to two units in the last place."""


class ScoreError(NamedTuple):
    """A DAG's log weight is off by at most `absolute + relative * sum(|its local scores|)`."""

    absolute: float = 0.0
    relative: float = 0.0

    @classmethod
    def of_logarithms(cls, nodes: int) -> "ScoreError":
        """Returns the error of the logarithms of exact weights."""
        return cls(nodes * ROUNDING, LOG_ROUNDINGS * ROUNDING)

    def after_adding(self, largest: float, roundings: int) -> "ScoreError":
        """Adds terms that each took so many roundings, and that sum to at most `largest`."""
        if not largest:
            return self
        absolute = self.absolute + (self.relative + 1.01 * roundings * ROUNDING) * largest
        return ScoreError(absolute, self.relative + 1.01 * ROUNDING)


def summation_roundings(terms: float) -> float:
    """Bounds the additions that one term goes through in NumPy's pairwise summation."""
    return min(terms, 22 + math.log2(terms))


def total_log_weight(logs: Iterable[float]) -> float:
    try:
        return math.fsum(logs)
    except OverflowError:
        raise overflow_error() from None


def overflow_error() -> InputError:
    return InputError(
        "the log weights add up to more than float64 holds; for a weight of zero, use -inf"
    )
