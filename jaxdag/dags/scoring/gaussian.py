"""BGe and Gaussian BIC, as functions of sets of columns."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError
from jaxdag._graphs import graphs
from jaxdag._graphs.labels import listed
from jaxdag._numerics.extended import ROUNDING
from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.scoring.determinants import centring_error, log_determinants, normalise


class SetValues(NamedTuple):
    values: NDArray[np.float64]
    error: float
    """Bounds the absolute error of each value."""


class Formula(NamedTuple):
    """A score as a function of the Gram determinants of some columns."""

    columns: NDArray[np.float64]
    column_error: float
    """A bound on the error of each column, relative to its length."""
    values: Callable[[Any, NDArray], NDArray]
    """Takes the sizes of sets and the logarithms of their determinants."""
    error: Callable[[int, float, float], float]
    """Takes the largest size, the largest absolute logarithm, and the error of each logarithm."""
    needs_full_rank: bool


class _Centred(NamedTuple):
    directions: NDArray[np.float64]
    """`[columns, rows]`: the deviations from the means, scaled to unit length."""
    lengths: NDArray[np.float64]
    offsets: NDArray[np.float64]
    """The sample means less the prior's."""
    error: float
    """Bounds the error of each column, relative to its length."""
    total: float
    """The number of observations that the rows stand for."""


class NormalWishart(NamedTuple):
    """The posterior of the BGe model, without that of the mean."""

    root: NDArray[np.float64]
    """A matrix whose Gram matrix is the scale matrix."""
    freedom: float
    """A set of k columns has so many degrees of freedom plus k."""


class NormalWishartPrior(NamedTuple):
    """The prior of the BGe model, with alpha_mu = `ess` and alpha_w = n + `ess` + 1."""

    ess: float
    means: NDArray[np.float64] | None
    """By default they are the sample means."""
    scales: NDArray[np.float64] | None = None
    """The unit of each column, if they are standardised."""
    is_unscaled: NDArray[np.bool_] | None = None
    """Whether each column was to be standardised but is constant."""
    is_shared: bool = False
    """Whether it will be used on other rows than those that it was fitted to."""

    def fitted(
        self, numbers: NDArray, weights: NDArray | None, standardize: bool, is_shared: bool
    ) -> "NormalWishartPrior":
        """Takes the scales from the data, and the default means too if it will be shared."""
        prior = self._replace(is_shared=is_shared)
        if is_shared and self.means is None:
            prior = prior._replace(means=np.average(numbers, axis=1, weights=weights))
        if not standardize:
            return prior
        centred = _centred(numbers, weights, None)
        scales = centred.lengths / math.sqrt(max(centred.total - 1, 1))
        return prior._replace(scales=scales, is_unscaled=(numbers == numbers[:, :1]).all(axis=1))

    def of_columns(self, columns: NDArray) -> "NormalWishartPrior":
        means, scales = (None if own is None else own[columns] for own in (self.means, self.scales))
        return self._replace(means=means, scales=scales, is_unscaled=None)

    def posterior(self, numbers: NDArray, weights: NDArray | None) -> NormalWishart:
        if not numbers.size:
            root = self.ess / math.sqrt(self.ess + 1) * np.eye(len(numbers))
            return NormalWishart(root, self.ess + 1)
        total = numbers.shape[1] if weights is None else weights.sum()
        root = np.asarray(np.linalg.qr(bge(numbers, weights, self).columns.T, "r"))
        return NormalWishart(root, total + self.ess + 1)


def prior_means(prior_mean: Any, labels: Sequence[Hashable]) -> NDArray[np.float64] | None:
    """Returns one mean for each column. A dict or a Series is read by its labels."""
    if prior_mean is None:
        return None
    if hasattr(prior_mean, "keys"):
        by_label: Mapping = dict(prior_mean.items())
        if len(prior_mean) != len(labels) or set(by_label) != set(labels):
            raise InputError(
                f"prior_mean has the labels {listed(list(prior_mean.keys()))}, but the columns "
                f"are {listed(labels)}; a list would be read by position"
            )
        prior_mean = [by_label[label] for label in labels]
    try:
        means = np.broadcast_to(np.asarray(prior_mean, float), len(labels))
    except (TypeError, ValueError):
        means = np.array([math.nan])
    if not (abs(means) <= 1e150).all():
        raise InputError("prior_mean must be a finite number, or one for each column")
    return means


def set_values(formula: Formula, sets: Bitmasks, labels: Sequence[Hashable]) -> SetValues:
    """Evaluates each set of columns, and overwrites the formula's columns."""
    logs, is_singular, log_error = log_determinants(formula.columns, formula.column_error, sets)
    members = bitmasks.sizes(sets).astype(int)
    if formula.needs_full_rank and is_singular.any():
        smallest = int(sets[is_singular][members[is_singular].argmin()])
        raise InputError(
            f"the columns {listed([labels[i] for i in graphs.members(smallest)])} are linearly "
            "dependent, which makes the likelihood infinite; use the score bge"
        )
    error = formula.error(int(members.max()), abs(logs).max(), log_error)
    return SetValues(formula.values(members, logs), error)


def bge(numbers: NDArray, weights: NDArray | None, prior: NormalWishartPrior) -> Formula:
    """A set's value is the logarithm of the marginal likelihood of its columns."""
    size, ess, centred = len(numbers), prior.ess, _centred(numbers, weights, prior.means)
    rows, lengths, offsets = centred.total, centred.lengths, centred.offsets
    if prior.scales is not None:
        with np.errstate(over="ignore"):
            lengths, offsets = np.minimum(lengths / prior.scales, 1e300), offsets / prior.scales
        if not (abs(offsets) < 1e300).all():
            raise InputError("prior_mean is too many standard deviations from the data")
    freedom, shrinkage = ess + 1, ess / (rows + ess)
    columns = np.empty((size, numbers.shape[1] + size + 1))
    np.multiply(centred.directions, lengths[:, None], out=columns[:, : -size - 1])
    columns[:, -size - 1 : -1] = ess / math.sqrt(freedom) * np.eye(size)
    columns[:, -1] = math.sqrt(rows * shrinkage) * offsets

    each = (math.log(shrinkage) - rows * math.log(math.pi)) / 2
    steps = [
        each + math.lgamma((rows + freedom + i) / 2) - math.lgamma((freedom + i) / 2)
        for i in range(1, size + 1)
    ]
    log_scale, totals = 2 * math.log(ess / math.sqrt(freedom)), np.cumsum([0, *steps])

    def values(members: Any, logs: NDArray) -> NDArray:
        prior = (freedom + members) * members / 2 * log_scale
        return totals[members] + prior - (rows + freedom + members) / 2 * logs

    def error(most: int, largest: float, log_error: float) -> float:
        power = (rows + freedom + most) / 2
        of_a_column = abs(each) + power * (2 * math.log(power) + abs(log_scale) + 4)
        return power * log_error + (most + 16) * ROUNDING * (most * of_a_column + power * largest)

    return Formula(
        columns, centred.error * (1 + prior.is_shared), values, error, needs_full_rank=False
    )


def bic(numbers: NDArray, weights: NDArray | None) -> Formula:
    """Each node has an intercept, a variance and a coefficient for each parent."""
    centred = _centred(numbers, weights, None)
    rows, columns = centred.total, centred.directions
    columns *= centred.lengths[:, None] / math.sqrt(rows)

    def penalty(members: Any) -> Any:
        return members * (members + 3) / 4 * math.log(rows)

    def values(members: Any, logs: NDArray) -> NDArray:
        return -rows / 2 * (logs + members * (math.log(2 * math.pi) + 1)) - penalty(members)

    def error(most: int, largest: float, log_error: float) -> float:
        magnitude = rows / 2 * (largest + 3 * most) + penalty(most)
        return rows / 2 * log_error + 10 * ROUNDING * magnitude

    return Formula(columns, centred.error, values, error, needs_full_rank=True)


def _centred(numbers: NDArray, weights: NDArray | None, prior_means: NDArray | None) -> _Centred:
    """The second pass removes what rounding left of a mean that dwarfs the deviations."""
    rows = numbers.shape[1]
    total = rows if weights is None else math.fsum(weights.tolist())
    # A rounded mean may lie outside the column's range, and a constant column must become 0.
    means = np.average(numbers, 1, weights).clip(numbers.min(axis=1), numbers.max(axis=1))
    deviations = np.subtract(numbers, means[:, None], order="C")
    remainders = np.average(deviations, 1, weights)
    deviations -= remainders[:, None]
    if weights is not None:
        deviations *= np.sqrt(weights)
    lengths = normalise(deviations)
    offsets = np.zeros(len(means)) if prior_means is None else means - prior_means + remainders
    growth = 1 + (weights is not None) + math.sqrt(total) * (abs(remainders) / lengths).max()
    error = centring_error(rows) * growth
    return _Centred(deviations, lengths, offsets, error, total)
