"""BGe and Gaussian BIC as local scores."""

import functools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._numerics.extended import ROUNDING
from jaxdag.dags.bitmasks import Bitmasks, Members
from jaxdag.dags.score_error import ScoreError
from jaxdag.dags.scoring import gaussian
from jaxdag.dags.scoring.determinants import normalise
from jaxdag.dags.scoring.interface import LocalScore, ScoredLists
from jaxdag.dags.scoring.needed_sets import NeededSets

_NEARLY_DEPENDENT = 1e-7  # of a column's variance; below it, a Gram matrix has too few digits


@dataclass
class GaussianScore(LocalScore):
    """Each score is a function of the family, less the same function of the parents."""

    name: str
    numbers: NDArray[np.float64]
    """`[columns, rows]`."""
    weights: NDArray[np.float64] | None
    labels: Sequence[Hashable]
    prior: gaussian.NormalWishartPrior

    def __post_init__(self) -> None:
        self.size = len(self.numbers)
        # A constant column has no scale, so it scores 0 unless the prior supplies one.
        self._is_ignored = (self.numbers == self.numbers[:, :1]).all(axis=1)
        if self.name == "bge":
            self._is_ignored &= False if self.prior.is_unscaled is None else self.prior.is_unscaled

    def of_lists(self, parent_sets: Sequence[Bitmasks]) -> ScoredLists:
        needed = NeededSets(parent_sets)
        ignored = graphs.bitset(np.flatnonzero(self._is_ignored[needed.columns]).tolist())
        labels = [self.labels[column] for column in needed.columns.tolist()]
        found = gaussian.set_values(self._formula(needed.columns), needed.sets & ~ignored, labels)
        error = ScoreError(2 * self.size * float(found.error), ROUNDING)
        return ScoredLists(needed.differences(found.values), error)

    def of_extensions(self, node: int, stems: Members, first: int = 0) -> NDArray[np.float64]:
        """Eliminates each stem from the Gram matrix, which leaves all partial covariances."""
        (gram, log_squares, formula), rows = self._gram, np.arange(len(stems))
        variances, with_node = (
            np.tile(own, (len(stems), 1)) for own in (gram.diagonal(), gram[node])
        )
        log_stem, pivots = log_squares[stems].sum(axis=1, keepdims=True), []  # type: ignore[var-annotated]
        is_doubtful = self._is_ignored[stems].any(axis=1) | self._is_ignored[node]
        with np.errstate(all="ignore"):
            for members in stems.T:
                left = variances[rows, members][:, None]
                row = gram[members] - sum(own[rows, members][:, None] * own for own in pivots)
                pivots.append(row := row / np.sqrt(left))
                variances -= row**2
                with_node -= row * row[:, node, None]
                log_stem += np.log(left)
                is_doubtful |= ~(left[:, 0] > _NEARLY_DEPENDENT)
            residuals = variances[:, node, None] - with_node**2 / variances
            of_parents = log_stem + np.log(variances) + log_squares
            of_family = of_parents + np.log(residuals) + log_squares[node]
            size = stems.shape[1] + 1
            logs = formula.values(size + 1, of_family) - formula.values(size, of_parents)
        is_new = (stems[..., None] != np.arange(self.size)).all(axis=1) & ~self._is_ignored
        is_new[:, node] = is_new[:, :first] = False
        is_sound = (np.minimum(variances, residuals) > _NEARLY_DEPENDENT) & ~is_doubtful[:, None]
        if len((again := (is_new & ~is_sound).nonzero())[0]):
            logs[again] = self.of_sets(node, np.column_stack([stems[again[0]], again[1]]))
        return logs[:, first:]

    @functools.cached_property
    def _gram(self) -> tuple[NDArray, NDArray, gaussian.Formula]:
        """The Gram matrix of the unit columns, the logarithms of their squares, and the formula."""
        formula = self._formula(np.arange(self.size))
        log_squares = 2 * np.log(normalise(formula.columns))
        return formula.columns @ formula.columns.T, log_squares, formula

    def _formula(self, columns: NDArray) -> gaussian.Formula:
        if self.name != "bge":
            return gaussian.bic(self.numbers[columns], self.weights)
        return gaussian.bge(self.numbers[columns], self.weights, self.prior.of_columns(columns))
