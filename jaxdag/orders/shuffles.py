"""What interleaving with unrelated elements does to the rank of an element."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime.progress import advance

_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Shuffles:
    """Vectors are indexed by rank, from 0. The operations on them take linear memory."""

    log_factorial: NDArray[np.float64]

    def error(self, size: int) -> float:
        """Bounds the relative error of an operation on that many elements in all."""
        return float(48 * self.log_factorial[size] + 52 * size) * ROUNDING

    def others_ahead(self, count: int, others: int) -> NDArray[np.float64]:
        """Returns `[k, j]`: the chance that j of the others precede element k of `count`."""
        return self._chances(np.arange(count)[:, None], count, np.arange(others + 1), others)

    def after(self, ranks: NDArray, size: int) -> NDArray[np.float64]:
        """Takes the law of a rank within a sequence to that among `size` elements."""
        found, others = np.zeros(size), size - len(ranks)
        for rows, ahead in self._ahead(np.flatnonzero(ranks), len(ranks), others, others + 1):
            cells = rows[:, None] + np.arange(others + 1)
            found += np.bincount(cells.ravel(), (ranks[rows, None] * ahead).ravel(), size)
        return found

    def before(self, values: NDArray, count: int, size: int) -> NDArray[np.float64]:
        """Takes a function of the rank among `size` to its mean, given the rank among `count`.

        Both vectors leave out their trailing zeros.
        """
        found, columns = np.zeros(min(len(values), count)), min(len(values), size - count + 1)
        padded = np.pad(values, (0, columns))
        for rows, ahead in self._ahead(np.arange(len(found)), count, size - count, columns):
            found[rows] = (ahead * padded[rows[:, None] + np.arange(columns)]).sum(axis=1)
        return found

    def precedes(self, first: NDArray, second: NDArray) -> float:
        """Returns P(a before b), given the laws of their ranks in two unrelated sequences."""
        at_least = second[::-1].cumsum()[::-1]
        blocks = self._ahead(np.flatnonzero(first), len(first), len(second), len(second))
        return float(sum(first[rows] @ ahead @ at_least for rows, ahead in blocks))

    def _ahead(
        self, ranks: NDArray, count: int, others: int, columns: int
    ) -> Iterator[tuple[NDArray, NDArray]]:
        """Yields some `ranks` of `count`, and for each the chance that 0, 1, ... others precede."""
        height = _CELLS_AT_ONCE // max(columns, 1) + 1
        for first in range(0, len(ranks), height):
            rows = ranks[first : first + height]
            yield rows, self._chances(rows[:, None], count, np.arange(columns), others)
            advance()

    def _chances(self, rank: NDArray, count: int, ahead: NDArray, others: int) -> NDArray:
        log = self.log_factorial
        sides = (rank, ahead), (count - 1 - rank, others - ahead)
        ways = sum(log[own + other] - log[own] - log[other] for own, other in sides)
        return np.exp(ways - (log[count + others] - log[count] - log[others]))
