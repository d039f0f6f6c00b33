"""The log likelihoods of linear regressions within each configuration of some columns of states."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.score_error import summation_roundings
from jaxdag.dags.scoring import determinants
from jaxdag.dags.scoring.observations import Observations

_CELLS_PER_CHUNK = 2**17
_LOG_2_PI_E = math.log(2 * math.pi) + 1


class Cells(NamedTuple):
    """The rows, sorted by their configuration."""

    order: NDArray[np.intp]
    starts: NDArray[np.intp]
    lengths: NDArray[np.intp]
    weights: NDArray[np.float64] | None
    totals: NDArray
    """The number of observations in each configuration that occurs."""

    @classmethod
    def of(cls, data: Observations, columns: list[int]) -> "Cells":
        keys = data.cells(columns)
        lengths = np.bincount(keys)
        order = np.argsort(keys.astype(np.min_scalar_type(len(lengths))), kind="stable")
        lengths = lengths[lengths > 0]
        starts = lengths.cumsum() - lengths
        if data.weights is None:
            return cls(order, starts, lengths, None, lengths)
        weights = data.weights[order]
        return cls(order, starts, lengths, weights, np.add.reduceat(weights, starts))

    def sums(self, values: NDArray) -> NDArray:
        return np.add.reduceat(values, self.starts, axis=-1)

    def means(self, values: NDArray) -> NDArray:
        return self.sums(values if self.weights is None else values * self.weights) / self.totals

    def spread(self, values: NDArray) -> NDArray:
        """Gives each row the value of its configuration."""
        return values.repeat(self.lengths, axis=-1)

    def log_likelihood(self, log_variances: NDArray, members: int = 1) -> NDArray:
        """Takes the log determinants of the covariances of so many columns, as `[..., cells]`."""
        return -((log_variances + members * _LOG_2_PI_E) * self.totals).sum(axis=-1) / 2


def set_values(cells: Cells, numbers: NDArray, sets: Bitmasks) -> tuple[NDArray, float]:
    """Returns the highest log likelihood of each set of columns, and a bound on its rounding.

    It is -inf for a set that is linearly dependent within some configuration. The determinants
    come from modified Gram-Schmidt, as in `determinants`, for all configurations side by side.
    """
    sizes, values = bitmasks.sizes(sets), np.full(len(sets), -np.inf)
    values[sizes == 0] = 0
    most = min(int(sizes.max()), int(cells.lengths.min()) - 1)
    if not most:
        return values, 0.0
    columns, log_variances, column_errors = _unit_columns(cells, numbers)
    factor = (
        _triangular_factors(cells, columns) if most > 1 else np.isfinite(log_variances)[None] * 1.0
    )
    count, depth, error = len(numbers), summation_roundings(len(cells.order)), 0.0
    backward = column_errors + determinants.elimination_error(count, columns.shape[1], most)
    for size in range(1, most + 1):
        group = np.flatnonzero(sizes == size)
        length = max(_CELLS_PER_CHUNK // (size * len(factor) * len(cells.starts)), 1)
        for chunk in np.split(group, range(length, len(group), length)) if len(group) else ():
            members = bitmasks.as_members(sets[chunk], count).T
            squares = determinants.squared_residuals(factor, members)
            is_sound = squares.min(axis=(0, 2)) > determinants.DEPENDENT**2
            of_unit_columns = np.log(squares[:, is_sound]).sum(axis=0)
            scales = log_variances[members[:, is_sound]]
            values[chunk[is_sound]] = cells.log_likelihood(
                of_unit_columns + scales.sum(axis=0), size
            )

            # The least singular value is at least the root of the determinant over e.
            shift = backward[members[:, is_sound]].max(axis=0)
            shift *= 1.02 * size * np.exp(((1 - of_unit_columns) / 2).clip(max=200))
            magnitude = abs(scales).sum(axis=0) - of_unit_columns + 4 * size
            errors = np.where(shift < 0.5, 4 * shift, np.inf)
            errors += (size + 2 * depth + 8) * ROUNDING * magnitude
            error = max(error, float((errors @ cells.totals).max(initial=0)) / 2)
            progress.advance()
    return values, error


def _unit_columns(cells: Cells, numbers: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Centres and scales each column within each configuration.

    Also returns the log variances and the relative errors, both as `[columns, cells]`.
    """
    columns = numbers.take(cells.order, axis=1)
    columns -= cells.spread(columns[:, cells.starts])  # so that a constant becomes exactly 0
    columns -= cells.spread(shifts := cells.means(columns))
    if cells.weights is not None:
        columns *= np.sqrt(cells.weights)
    variances = cells.sums(np.square(columns)) / cells.totals
    is_constant = variances < 1e-290
    variances[is_constant] = 1
    columns *= cells.spread(~is_constant / np.sqrt(variances * cells.totals))
    growth = 1 + abs(shifts) / np.sqrt(variances)
    errors = determinants.centring_error(len(cells.order)) * growth
    return columns, np.where(is_constant, -np.inf, np.log(variances)), errors


def _triangular_factors(cells: Cells, columns: NDArray) -> NDArray[np.float64]:
    """Returns R of each configuration's QR factorisation, as `[rows, columns, cells]`."""
    factors = np.zeros((len(columns), len(columns), len(cells.starts)))
    for index, column in enumerate(columns):
        products = cells.sums(terms := columns[index:] * column)
        squares = np.where(products[0] > determinants.NEGLIGIBLE_SQUARE, products[0], np.inf)
        factors[index, index:] = products / np.sqrt(squares)
        columns[index + 1 :] -= np.multiply(cells.spread(products[1:] / squares), column, terms[1:])
    return factors
