"""What a cell of a contingency table adds to BDeu, K2 or BIC."""

import numpy as np
from numpy.typing import NDArray

_STIRLING_FROM = 16  # from here, the series below is right to the last place
_MOST_TABULATED_COUNTS, _MOST_TABULATED_TERMS = 1024, 2**20


class CellTerms:
    """Looks up the terms of small counts, and computes those of the few large ones."""

    def __init__(self, parameters: NDArray | None, possible: NDArray, rows: int) -> None:
        """Takes the Dirichlet parameters as `[sums, kinds of sets]`, or None for BIC.

        The sets of one kind have the same number of possible configurations. `possible` lists
        those numbers in increasing order, or has a single entry if they do not matter.
        """
        self._parameters, self._possible = parameters, possible
        self.sums = 1 if parameters is None else len(parameters)
        room = min(_MOST_TABULATED_TERMS // len(possible), _MOST_TABULATED_COUNTS, rows + 1)
        self._length = max(room, _STIRLING_FROM + 1)
        self._is_complete = rows < self._length
        self._table = terms_by_count(parameters, self._length).reshape(self.sums, -1)

    def offsets(self, possible: NDArray) -> NDArray[np.intp]:
        """Returns where the terms start for sets with so many possible configurations."""
        return self._possible[:-1].searchsorted(possible) * self._length

    def of(self, counts: NDArray, offsets: NDArray) -> NDArray[np.float64]:
        """Returns the terms as `[sums, *counts.shape]`. The offsets are broadcast."""
        indices = counts.astype(np.intp)
        indices += offsets
        # "wrap" is the fastest mode. The terms that it gets wrong are replaced.
        terms = self._table.take(indices, axis=1, mode="wrap")
        if not self._is_complete and len(large := np.flatnonzero(counts >= self._length)):
            counts = counts.take(large)
            if self._parameters is None:
                found = entropy_terms(counts)
            else:
                offsets = indices.take(large) - counts
                found = _past_the_first(self._parameters[:, offsets // self._length], counts)
                found += self._table[:, offsets + _STIRLING_FROM]
            terms.reshape(self.sums, -1)[:, large] = found
        return terms


def terms_by_count(parameters: NDArray | float | None, length: int) -> NDArray[np.float64]:
    """Returns the terms of the counts below `length`, as `[*parameters.shape, count]`.

    With the parameter a, the term of c is ln Gamma(a + c) - ln Gamma(a). Without, it is c ln c.
    SciPy's `gammaln` would lose digits in the difference, and is slow to import.
    """
    if parameters is None:
        return entropy_terms(np.arange(length))
    parameters = np.asarray(parameters, float)[..., None]
    first = np.log(parameters + np.arange(_STIRLING_FROM)).cumsum(axis=-1)
    later = first[..., -1:] + _past_the_first(parameters, np.arange(_STIRLING_FROM + 1, length))
    return np.concatenate([np.zeros_like(parameters), first, later], axis=-1)[..., :length]


def entropy_terms(counts: NDArray) -> NDArray[np.float64]:
    return counts * np.log(np.where(counts > 0, counts, 1.0))


def log_rising(parameters: NDArray, counts: NDArray) -> NDArray[np.float64]:
    """Returns ln Gamma(parameter + count) - ln Gamma(parameter) for counts that are not whole."""
    logs = _stirling_difference(parameters + _STIRLING_FROM, counts)
    logs += np.log(parameters) - np.log(parameters + counts)
    for step in range(1, _STIRLING_FROM):
        logs -= np.log1p(counts / (parameters + step))
    return logs


def _past_the_first(parameters: NDArray, counts: NDArray) -> NDArray[np.float64]:
    return _stirling_difference(parameters + _STIRLING_FROM, counts - float(_STIRLING_FROM))


def _stirling_difference(base: NDArray, steps: NDArray) -> NDArray[np.float64]:
    """Returns ln Gamma(base + steps) - ln Gamma(base)."""
    end = base + steps
    growth = (base - 0.5) * np.log1p(steps / base) + steps * (np.log(end) - 1)
    return growth + (_stirling_series(end) - _stirling_series(base))


def _stirling_series(x: NDArray) -> NDArray[np.float64]:
    square = (1 / x) ** 2
    return (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))) / x
