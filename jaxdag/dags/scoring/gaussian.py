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
from jaxdag.dags.score_error import summation_roundings
from jaxdag.dags.scoring.determinants import log_determinants, normalise


class SetValues(NamedTuple):
    values: NDArray[np.float64]
    error: float
    """Bounds the absolute error of each value."""


class Model(NamedTuple):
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


def set_values(model: Model, sets: Bitmasks, labels: Sequence[Hashable]) -> SetValues:
    """Evaluates each set of columns, and overwrites the model's columns."""
    logs, is_singular, log_error = log_determinants(model.columns, model.column_error, sets)
    members = bitmasks.sizes(sets).astype(int)
    if model.needs_full_rank and is_singular.any():
        smallest = int(sets[is_singular][members[is_singular].argmin()])
        raise InputError(
            f"the columns {listed([labels[i] for i in graphs.members(smallest)])} are linearly "
            "dependent, which makes the likelihood infinite; use the score bge"
        )
    error = model.error(int(members.max()), abs(logs).max(), log_error)
    return SetValues(model.values(members, logs), error)


def bge(numbers: NDArray, ess: float, means: NDArray | None, standardize: bool) -> Model:
    """A set's value is ln p(its columns), with alpha_mu = `ess` and alpha_w = n + `ess` + 1."""
    (size, rows), centred = numbers.shape, _centred(numbers, means)
    lengths, offsets = centred.lengths, centred.offsets
    if standardize:
        lengths = np.full(size, math.sqrt(rows - 1))
        with np.errstate(over="ignore"):
            offsets = offsets / centred.lengths * lengths
        if not (abs(offsets) < 1e300).all():
            raise InputError("prior_mean is too many standard deviations from the data")
    freedom, shrinkage = ess + 1, ess / (rows + ess)
    columns = np.empty((size, rows + size + 1))
    np.multiply(centred.directions, lengths[:, None], out=columns[:, :rows])
    columns[:, rows:-1] = ess / math.sqrt(freedom) * np.eye(size)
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

    return Model(columns, centred.error, values, error, needs_full_rank=False)


def bic(numbers: NDArray) -> Model:
    """Each node has an intercept, a variance and a coefficient for each parent."""
    rows, centred = numbers.shape[1], _centred(numbers, None)
    columns = centred.directions
    columns *= centred.lengths[:, None] / math.sqrt(rows)

    def penalty(members: Any) -> Any:
        return members * (members + 3) / 4 * math.log(rows)

    def values(members: Any, logs: NDArray) -> NDArray:
        return -rows / 2 * (logs + members * (math.log(2 * math.pi) + 1)) - penalty(members)

    def error(most: int, largest: float, log_error: float) -> float:
        magnitude = rows / 2 * (largest + 3 * most) + penalty(most)
        return rows / 2 * log_error + 10 * ROUNDING * magnitude

    return Model(columns, centred.error, values, error, needs_full_rank=True)


def _centred(numbers: NDArray, prior_means: NDArray | None) -> _Centred:
    """The second pass removes what rounding left of a mean that dwarfs the deviations."""
    rows = numbers.shape[1]
    # A rounded mean may lie outside the column's range, and a constant column must become 0.
    means = numbers.mean(axis=1).clip(numbers.min(axis=1), numbers.max(axis=1))
    deviations = np.subtract(numbers, means[:, None], order="C")
    remainders = deviations.mean(axis=1)
    deviations -= remainders[:, None]
    lengths = normalise(deviations)
    offsets = np.zeros(len(means)) if prior_means is None else means - prior_means + remainders
    growth = 1 + math.sqrt(rows) * (abs(remainders) / lengths).max()
    error = (4 * summation_roundings(rows) + 16) * growth * ROUNDING
    return _Centred(deviations, lengths, offsets, error)
