"""Makes many weighted random choices at once."""

from collections.abc import Callable, Iterable
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import Array

_BITS = 63


def choose(
    cumulative: NDArray, rows: NDArray, rng: np.random.Generator, totals: NDArray | None = None
) -> NDArray[np.intp]:
    """Draws a column for each of `rows`, by weights whose running sums are `cumulative[row]`.

    With `totals`, it draws only among the columns up to where the running sum reaches that.
    """
    width = cumulative.shape[1]
    # Above 0, so that a weight of 0 is never taken.
    target = (1 - rng.random(len(rows))) * (cumulative[rows, -1] if totals is None else totals)
    if len(rows) * width < 4096:
        return (cumulative[rows] < target[:, None]).sum(axis=1)
    return first_reaching(cumulative.ravel(), rows * width, width, target) - rows * width


def first_reaching(flat: Array, first: Array, width: int, target: Array) -> Array:
    """Returns the index of the first entry of `flat[first : first + width]` to reach each target.

    The entries must rise, and the last must reach it. It is a binary search with no branches.
    """
    while half := width // 2:
        first = first + half * (flat.take(first + (half - 1), mode="clip") < target)
        width -= half
    return first


class ExactChoice:
    """Chooses among integer weights of any length, with no rounding.

    The first bits of a uniform number nearly always settle it; if not, the rest is drawn too.
    `weights` is called again for that, so that the long integers need not be kept.
    """

    def __init__(self, weights: Callable[[], Iterable[int]], total: int, bits: int = _BITS) -> None:
        self._weights, self._total, self._bits = weights, total, bits
        self._bounds = np.array([(c << bits) // total for c in accumulate(weights())], np.uint64)

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
        words = rng.bit_generator.random_raw(count) >> np.uint64(64 - self._bits)
        chosen = self._bounds.searchsorted(words)
        for tie in np.flatnonzero(self._bounds[chosen] == words):
            point = int(words[tie]) * self._total + below(self._total, rng)
            sums = accumulate(self._weights())
            chosen[tie] = next(i for i, c in enumerate(sums) if point < c << self._bits)
        return chosen


def below(limit: int, rng: np.random.Generator) -> int:
    """Draws a uniform integer below the limit, however long that is."""
    bits = limit.bit_length()
    while (value := int.from_bytes(rng.bytes(bits // 8 + 1)) & (1 << bits) - 1) >= limit:
        pass
    return value
