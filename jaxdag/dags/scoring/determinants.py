"""Gram determinants of sets of columns, with a bound on their rounding.

They come from modified Gram-Schmidt, since forming the Gram matrix would lose twice the digits to
collinear columns. docs/dag-methods.md derives the bound.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag.dags import bitmasks, subsets
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.score_error import summation_roundings
from jaxdag.dags.subsets import Sets

_CELLS_PER_CHUNK = 2**16
DEPENDENT = 1e-11
"""A unit column that is closer than this to the span of some others counts as dependent."""
NEGLIGIBLE_SQUARE = 1e-200


class LogDeterminants(NamedTuple):
    logs: NDArray[np.float64]
    is_singular: NDArray[np.bool_]
    error: float
    """Bounds the absolute error of each logarithm."""


def normalise(columns: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scales `[columns, rows]` to unit length in place, and returns the lengths, with 1 for 0."""
    # Powers of two scale exactly, and keep the squares from overflowing or underflowing.
    _, exponents = np.frexp(np.maximum(columns.max(axis=1), -columns.min(axis=1)))
    scales = np.ldexp(1.0, -exponents.clip(-1000, 1000))
    lengths = np.ones(len(columns))
    for index, column in enumerate(columns):
        column *= scales[index]
        if length := math.sqrt(np.square(column).sum()):
            column /= length
            lengths[index] = length / scales[index]
    return lengths


def log_determinants(
    columns: NDArray[np.float64], column_error: float, sets: Bitmasks
) -> LogDeterminants:
    """Overwrites `columns`, each of which may be off by `column_error` times its length."""
    log_lengths = np.log(normalise(columns))
    factor = _triangular_factor(columns)
    logs, is_singular = np.zeros(len(sets)), np.zeros(len(sets), bool)
    sizes, log_least = bitmasks.sizes(sets), 0.0
    most = int(sizes.max())
    progress.expect(len(sets))
    for size in range(1, most + 1):
        group, length = np.flatnonzero(sizes == size), _CELLS_PER_CHUNK // (size * len(factor)) + 64
        for first in range(0, len(group), length):
            chunk = group[first : first + length]
            nodes = subsets.members(sets[chunk], size)
            squares = squared_residuals(factor, nodes)
            of_unit_columns = np.log(squares).sum(axis=0)
            log_least = min(log_least, of_unit_columns.min())
            logs[chunk] = of_unit_columns + 2 * log_lengths[nodes].sum(axis=0)
            is_singular[chunk] = squares.min(axis=0) < DEPENDENT**2
            progress.advance(len(chunk))

    count = len(factor)
    backward = column_error + elimination_error(count, columns.shape[1], most)
    used = bitmasks.as_matrix(np.bitwise_or.reduce(sets, keepdims=True), count)[0]
    singular_value = max(
        np.linalg.svd(factor[:, used], compute_uv=False).min(initial=1) - count * backward,
        math.exp((log_least - 1) / 2),
        NEGLIGIBLE_SQUARE,
    )
    shift = 1.02 * backward * most / singular_value
    magnitude = 1 - log_least + 2 * most * (abs(log_lengths).max() + 1)
    error = 2 * shift / (1 - shift) if shift < 1 else math.inf
    return LogDeterminants(logs, is_singular, float(error + (most + 6) * ROUNDING * magnitude))


def centring_error(rows: int) -> float:
    """Bounds what centring and scaling change in a column, before the growth by its mean."""
    return (4 * summation_roundings(rows) + 16) * ROUNDING


def elimination_error(columns: int, rows: int, most_members: int) -> float:
    """Bounds what the factorisation and `squared_residuals` change in a unit column."""
    of_the_factor = columns * (3 * summation_roundings(rows) + 5)
    return ROUNDING * (of_the_factor + most_members * (2 * columns + 6))


def _triangular_factor(columns: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns R of a QR factorisation. Unlike LAPACK's, its sums have a known, small depth."""
    count, length = len(columns), _CELLS_PER_CHUNK // columns.shape[1] + 1
    factor = np.zeros((count, count))
    for index, column in enumerate(columns):
        square = np.square(column).sum()
        if square < NEGLIGIBLE_SQUARE:
            continue
        factor[index, index] = norm = math.sqrt(square)
        for first in range(index + 1, count, length):
            later = columns[first : first + length]
            terms = later * column
            products = terms.sum(axis=1)
            factor[index, first : first + length] = products / norm
            later -= np.multiply((products / square)[:, None], column, out=terms)
    return factor


def squared_residuals(factor: NDArray[np.float64], nodes: Sets) -> NDArray[np.float64]:
    """Returns each member's squared distance from the span of those before it.

    The triangular factor is `[rows, columns, ...]`, the nodes are `[members, sets]`, and the result
    is `[members, sets, ...]`.
    """
    columns = factor.take(nodes, axis=1)
    squares = np.empty(columns.shape[1:])
    for i in range(len(nodes)):
        height = nodes[i].max() + 1
        column, later = columns[:height, i], columns[:height, i + 1 :]
        squares[i] = np.maximum(np.einsum("r...,r...->...", column, column), 1e-300)
        later -= column[:, None] * (np.einsum("r...,rm...->m...", column, later) / squares[i])
    return squares
