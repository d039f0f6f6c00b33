"""BGe and Gaussian BIC, as functions of sets of columns."""

import math
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxdag._core.errors import InputError
from jaxdag._graphs import graphs
from jaxdag._graphs.labels import listed
from jaxdag._runtime.progress import Meter
from jaxdag.dags import subsets
from jaxdag.dags.subsets import Sets

_CELLS_PER_CHUNK = 2**16
_DEPENDENT = 1e-11


def bge(
    numbers: NDArray, sets: Sets, ess: float, prior_mean: ArrayLike | None, meter: Meter
) -> NDArray[np.float64]:
    """ln p(the columns of each set), with alpha_mu = `ess` and alpha_w = columns + `ess` + 1."""
    (size, rows), mean = numbers.shape, numbers.mean(axis=1)
    try:
        offset = mean - np.broadcast_to(mean if prior_mean is None else prior_mean, size)
    except (TypeError, ValueError):
        offset = np.full(size, np.nan)
    if not np.isfinite(offset).all():
        raise InputError("prior_mean must be a finite number, or one for each column")
    scale, freedom = ess * ess / (ess + 1), ess + 1
    prior_rows = [math.sqrt(scale) * np.eye(size), math.sqrt(rows * ess / (rows + ess)) * offset]
    logs, _ = _log_determinants(np.vstack([numbers.T - mean, *prior_rows]), sets, meter)

    each = (math.log(ess / (rows + ess)) - rows * math.log(math.pi)) / 2
    steps = [
        each + math.lgamma((rows + freedom + i) / 2) - math.lgamma((freedom + i) / 2)
        for i in range(1, size + 1)
    ]
    members = np.bitwise_count(sets).astype(int)
    prior = (freedom + members) * members / 2 * math.log(scale)
    return np.cumsum([0, *steps])[members] + prior - (rows + freedom + members) / 2 * logs


def bic(
    numbers: NDArray, sets: Sets, labels: Sequence[Hashable], meter: Meter
) -> NDArray[np.float64]:
    """Each node has an intercept, a variance and a coefficient for each parent."""
    rows = numbers.shape[1]
    centred = (numbers.T - numbers.mean(axis=1)) / math.sqrt(rows)
    logs, is_singular = _log_determinants(centred * (np.ptp(numbers, axis=1) > 0), sets, meter)
    members = np.bitwise_count(sets).astype(int)
    if is_singular.any():
        smallest = int(sets[is_singular][members[is_singular].argmin()])
        raise InputError(
            f"the columns {listed([labels[i] for i in graphs.members(smallest)])} are constant or "
            "linearly dependent, which makes the likelihood infinite; use the score bge"
        )
    penalty = members * (members + 3) / 4 * math.log(rows)
    return -rows / 2 * (logs + members * (math.log(2 * math.pi) + 1)) - penalty


def _log_determinants(
    matrix: NDArray, sets: Sets, meter: Meter
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Of the Gram matrix of each set of columns, and whether it is singular.

    By Gram and Schmidt: forming the matrix would lose twice the digits to collinear columns.
    """
    factor = np.linalg.qr(matrix, mode="r")
    lengths = np.linalg.norm(factor, axis=0)
    lengths[lengths == 0] = 1
    factor /= lengths
    logs, is_singular = np.zeros(len(sets)), np.zeros(len(sets), bool)
    sizes = np.bitwise_count(sets)
    meter.expect(len(sets))
    for size in range(1, int(sizes.max()) + 1):
        group, length = np.flatnonzero(sizes == size), _CELLS_PER_CHUNK // (size * len(factor)) + 64
        for first in range(0, len(group), length):
            chunk = group[first : first + length]
            nodes = subsets.members(sets[chunk], size)
            columns, squares = factor.take(nodes, axis=1), np.empty(nodes.shape)
            for i in range(size):
                height = nodes[i].max() + 1  # the factor is triangular
                column, later = columns[:height, i], columns[:height, i + 1 :]
                squares[i] = np.maximum(np.einsum("rs,rs->s", column, column), 1e-300)
                later -= column[:, None] * (np.einsum("rs,rcs->cs", column, later) / squares[i])
            logs[chunk] = (np.log(squares) + 2 * np.log(lengths)[nodes]).sum(axis=0)
            is_singular[chunk] = squares.min(axis=0) < _DEPENDENT**2
            meter.advance(len(chunk))
    return logs, is_singular
