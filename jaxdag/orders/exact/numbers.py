"""Three kinds of number for the sweep, each a last axis of float64 columns.

`xp` is `numpy` or `jax.numpy`. `total` sums over the chains' axis, and `step` computes
(value + times * earlier) / divisor.
"""

import math
from collections.abc import Sequence
from types import ModuleType
from typing import NamedTuple, Self

import numpy as np

from jaxdag._numerics.extended import power_of_two
from jaxdag._numerics.residues import primes_below
from jaxdag.orders.exact.masks import Array

MOST_FOR_PLAIN = 250

_CHAINS = -3  # the axis before the stages and the columns
_START_EXPONENT = 700
_ZERO_EXPONENT = -(2.0**40)
_PRIME_LIMIT = 2**25  # a product of two residues stays exact in float64


class Plain(NamedTuple):
    """One float. The values lie between 1 / n! and 2**n, so it serves up to `MOST_FOR_PLAIN`."""

    zero: Array = np.zeros(1)
    one: Array = np.array([2.0**_START_EXPONENT])

    def total(self, xp: ModuleType, terms: Array) -> Array:
        return terms.sum(axis=_CHAINS)

    def step(self, xp: ModuleType, value: Array, times: Array, earlier: Array, by: Array) -> Array:
        return (value + _column(times) * earlier) / _column(by)

    def reduced(self, xp: ModuleType, value: Array) -> Array:
        return value

    def beside(self, xp: ModuleType, value: Array, other: Array) -> Array:
        """Returns the value in the unit of the other's first column."""
        return value[..., 0]

    def logs(self, value: Array) -> Array:
        return _log(value[..., 0]) - _START_EXPONENT * math.log(2)

    def log_terms(self, value: Array) -> list[float]:
        mantissa, exponent = math.frexp(value[0])
        return [math.log(mantissa), (exponent - _START_EXPONENT) * math.log(2)]


class Extended(NamedTuple):
    """A mantissa and an exponent of its own, which never underflows."""

    zero: Array = np.array([0, _ZERO_EXPONENT])
    one: Array = np.array([1.0, 0])

    def total(self, xp: ModuleType, terms: Array) -> Array:
        exponent = terms[..., 1:].max(axis=_CHAINS, keepdims=True)
        mantissa = _aligned(xp, terms, exponent).sum(axis=_CHAINS)
        return xp.concatenate([mantissa, exponent.squeeze(_CHAINS)], axis=-1)

    def step(self, xp: ModuleType, value: Array, times: Array, earlier: Array, by: Array) -> Array:
        exponent = xp.maximum(value[..., 1:], earlier[..., 1:])
        total = _aligned(xp, value, exponent) + _column(times) * _aligned(xp, earlier, exponent)
        mantissa, carry = xp.frexp(total / _column(by))
        exponent = xp.where(mantissa > 0, exponent + carry.astype(np.float64), _ZERO_EXPONENT)
        return xp.concatenate([mantissa, exponent], axis=-1)

    def beside(self, xp: ModuleType, value: Array, other: Array) -> Array:
        return _aligned(xp, value, other[..., 1:])[..., 0]

    def logs(self, value: Array) -> Array:
        return _log(value[..., 0]) + value[..., 1] * math.log(2)

    def log_terms(self, value: Array) -> list[float]:
        return [math.log(value[0]), value[1] * math.log(2)]


class Residues(NamedTuple):
    """Integers modulo primes, held exactly, though not always as the least residue."""

    zero: Array
    one: Array
    primes: Array
    inverses: Array  # [divisor, prime]

    @classmethod
    def modulo(cls, primes: Sequence[int], divisors: int) -> Self:
        moduli, columns = np.array(primes), np.arange(len(primes))
        inverses = np.ones((divisors, len(primes)), np.int64)
        for k in range(2, divisors):
            inverses[k] = -(moduli // k) * inverses[moduli % k, columns] % moduli
        ones = np.ones(len(primes))
        return cls(0 * ones, ones, moduli.astype(float), inverses.astype(float))

    def total(self, xp: ModuleType, terms: Array) -> Array:
        return terms.sum(axis=_CHAINS)

    def step(self, xp: ModuleType, value: Array, times: Array, earlier: Array, by: Array) -> Array:
        total = self.reduced(xp, value + _column(times) * earlier)
        return self.reduced(xp, total * self.inverses[by])

    def reduced(self, xp: ModuleType, value: Array) -> Array:
        return value - xp.floor(value / self.primes) * self.primes


Numbers = Plain | Extended | Residues


def primes_needed(log_count: float) -> int:
    return int(log_count / math.log(_PRIME_LIMIT / 2)) + 1


def large_primes(count: int) -> list[int]:
    """Returns the largest primes that `Residues` can take."""
    return primes_below(_PRIME_LIMIT, count)


def _log(values: Array) -> Array:
    return np.log(values, out=np.full(values.shape, -np.inf), where=values > 0)


def _column(integers: Array) -> Array:
    return integers.astype(np.float64)[..., None]


def _aligned(xp: ModuleType, wide: Array, exponent: Array) -> Array:
    """Returns the mantissa under a larger exponent."""
    return wide[..., :1] * power_of_two(xp, (wide[..., 1:] - exponent).astype(np.int64))
