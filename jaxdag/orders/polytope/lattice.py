"""The integer lattice that stands in for the unit cube.

Floats will not do: their rounding makes the two ends of an edge disagree about its constraint.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError

MOST_DRAWS = 2**54

_FEWEST_BITS, _INT32_BITS, _MOST_BITS = 20, 30, 52


@dataclass(frozen=True)
class Lattice:
    """Coordinates 0 .. 2**bits - 1."""

    bits: int

    @classmethod
    def for_accuracy(cls, sizes: Iterable[int], log_error: float) -> Self:
        """Keeps the bias a small share of `log_error`. On a coarser lattice, bounds meet sooner."""
        needed = math.log2(max(_pairs(sizes), 1)) - math.log2(log_error)
        if needed + 3 > _MOST_BITS:
            raise TooLargeError("epsilon is too small to reach by sampling: raise it")
        most = _INT32_BITS if needed + 3 <= _INT32_BITS else _MOST_BITS
        return cls(min(max(math.ceil(needed) + 6, _FEWEST_BITS), most))

    @classmethod
    def for_height(cls, sizes: Sequence[int], height: float, log_error: float) -> Self:
        """Like `for_accuracy`, but stays in 32 bits if the poset is low enough for that."""
        lattice, narrow = cls.for_accuracy(sizes, log_error), cls(_INT32_BITS)
        is_enough = narrow.log_bias(sizes, height) <= log_error / 8
        return narrow if lattice.bits > narrow.bits and is_enough else lattice

    @classmethod
    def fine(cls, sizes: Iterable[int], log_error: float) -> Self:
        """Takes at least all that 32 bits hold, for jobs whose bounds seldom have to meet."""
        return cls(max(cls.for_accuracy(sizes, log_error).bits, _INT32_BITS))

    @property
    def top(self) -> int:
        return 2**self.bits - 1

    @property
    def dtype(self) -> np.dtype:
        """An integer type that holds a coordinate plus a slack."""
        return np.dtype(np.int32 if self.bits <= _INT32_BITS else np.int64)

    @property
    def streams(self) -> int:
        """The streams of a draw. With 64 bits each, it has 34 or more beyond a coordinate's."""
        return 1 if self.bits <= _INT32_BITS else 2

    @property
    def decay(self) -> NDArray[np.float64] | None:
        """`[3, elements]`: the two arrays of a `DecayingTable`, and how often annealing halves each
        radius. It is None for uniform coordinates."""
        return None

    def crowding(self, size: int) -> float:
        """The lattice's length over the typical gap between the coordinates of `size` elements."""
        return size

    def delta_for_ideal_draws(self, delta: float) -> float:
        """Returns a chance of failure for ideal draws that keeps the real one within `delta`.

        It holds for up to `MOST_DRAWS` draws that each use new words; see docs/annealing.md.
        """
        unevenness = 2.0 ** (self.bits - 64 * self.streams)
        margin = 0.72 * math.sqrt(MOST_DRAWS) * unevenness
        return delta * math.exp(-margin * (2 * math.sqrt(-math.log(delta)) + margin))

    def log_bias(self, sizes: Iterable[int], height: float = math.inf) -> float:
        """Bounds |ln(share of lattice points / volume)| for unrelated posets of these sizes.

        No chain in them has more than `height` elements.
        """
        sizes = list(sizes)
        return min(_pairs(sizes) / (2**self.bits - max(sizes)), sum(sizes) * height / 2**self.bits)


def _pairs(sizes: Iterable[int]) -> int:
    return sum(math.comb(size, 2) for size in sizes)
