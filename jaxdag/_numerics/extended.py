"""Numbers as a float64 mantissa and an integer exponent, which span any range at full precision.

`xp` is `numpy` or `jax.numpy`. Exponents are int64, or int32 where `exponent_type` says so.
"""

import functools
import math
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

Array: TypeAlias = Any  # of NumPy or of JAX

ROUNDING = 2.0**-53
ZERO_EXPONENT = -(2**50)  # far below any true exponent, yet a thousand of them can be added
_ZERO_IN_INT32, _RANGE_IN_INT32 = -(2**26), 2**24  # thirty of these zeros can be added


class ExtendedFloat(NamedTuple):
    mantissa: Array
    exponent: Array

    @classmethod
    def of(cls, xp: ModuleType, value: Array, exponent: Array = 0) -> Self:
        """Normalises value * 2 ** exponent, so that the mantissa is 0 or from 0.5 to 1."""
        mantissa, carry = xp.frexp(value)
        kind = getattr(exponent, "dtype", np.int64)
        return cls(
            mantissa, xp.where(value > 0, exponent + carry.astype(kind), zero_exponent(kind))
        )

    @classmethod
    def of_log2(cls, logs: Array) -> Self:
        exponent = np.floor(np.maximum(logs, ZERO_EXPONENT)) + 1
        return cls(np.exp2(logs - exponent), exponent.astype(np.int64))

    @classmethod
    def zeros(cls, shape: int | tuple[int, ...], kind: Any = np.int64, xp: ModuleType = np) -> Self:
        return cls(xp.zeros(shape), xp.full(shape, zero_exponent(kind), kind))

    def map(self, function: Callable[[Array], Array]) -> "ExtendedFloat":
        return ExtendedFloat(function(self.mantissa), function(self.exponent))

    def at(self, index: Any) -> "ExtendedFloat":
        return ExtendedFloat(self.mantissa[index], self.exponent[index])

    def put(self, index: Any, value: "ExtendedFloat") -> None:
        self.mantissa[index], self.exponent[index] = value

    def times(self, other: "ExtendedFloat") -> "ExtendedFloat":
        return ExtendedFloat(self.mantissa * other.mantissa, self.exponent + other.exponent)

    def in_unit(self, xp: ModuleType, unit: Array) -> Array:
        """Divides by 2 ** unit into a float64, which must not overflow. An underflow gives 0."""
        return scaled(xp, self.mantissa, self.exponent - unit)

    def over(self, xp: ModuleType, larger: "ExtendedFloat") -> Array:
        """Returns the quotient as a float64, with 0 / 0 = 0."""
        return self.in_unit(xp, larger.exponent) / divisor(xp, larger.mantissa)

    def log(self) -> float:
        if self.mantissa <= 0:
            return -math.inf
        return math.log(self.mantissa) + int(self.exponent) * math.log(2)


def exponent_type(widest: float) -> type[np.signedinteger]:
    """Chooses NumPy's type for exponents of at most this size.

    With int32, `ldexp` scales numbers in one pass. That pays only where it has vector instructions.
    """
    return np.int32 if widest < _RANGE_IN_INT32 and _has_fast_ldexp() else np.int64


@functools.cache
def _has_fast_ldexp() -> bool:
    from numpy.lib.introspect import opt_func_info

    loops = opt_func_info("^ldexp$").get("ldexp", {})
    return any(own["current"] in ("AVX512_SKX", "X86_V4") for own in loops.values())


def zero_exponent(kind: Any) -> int:
    """Returns the exponent of 0 for exponents as wide as this type."""
    return _ZERO_IN_INT32 if np.dtype(kind).itemsize == 4 else ZERO_EXPONENT


def scaled(xp: ModuleType, mantissa: Array, exponent: Array, *, overwrite: bool = False) -> Array:
    """Returns mantissa * 2 ** exponent. It may `overwrite` the mantissa, to save memory traffic."""
    if exponent.dtype == np.int32:
        return np.ldexp(mantissa, exponent, out=mantissa if overwrite else None)
    scale = power_of_two(xp, exponent)
    scale *= mantissa
    return scale


def power_of_two(xp: ModuleType, exponent: Array) -> Array:
    """Builds 2 ** exponent from its bits, which is faster than `ldexp` on most processors."""
    biased = xp.maximum(exponent, np.int64(-1023))
    biased += 1023
    biased <<= 52
    return biased.view(np.float64)


def divisor(xp: ModuleType, values: Array) -> Array:
    """Replaces 0 by 1, for quotients whose dividend is 0 wherever their divisor is."""
    return xp.where(values > 0, values, 1.0)
