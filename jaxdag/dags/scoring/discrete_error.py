"""Bounds the rounding of BDeu, K2 and BIC, as docs/dag-methods.md and docs/studies.md derive."""

import math

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import ROUNDING
from jaxdag.dags.score_error import ScoreError, summation_roundings


def of_counts(
    arities: NDArray, rows: int, most_members: int, ess: float | None, additions: int
) -> ScoreError:
    """For sets of at most `most_members` columns. `ess` is None except under BDeu.

    A term goes through a pairwise sum, or through at most so many `additions`.
    """
    possible = _most_configurations(arities, most_members)
    cells = min(rows, possible)
    log_least_parameter = math.log(ess) - math.log(possible) if ess else 0.0
    largest_parameter = ess or float(arities.max())
    magnitude = rows * math.log(rows + largest_parameter) + cells * max(-log_least_parameter, 0)
    roundings = 22 + max(summation_roundings(cells), min(additions, cells))
    return _of_all_nodes(roundings * magnitude + (most_members + 24) * rows, arities, most_members)


def of_weights(
    arities: NDArray, weights: NDArray, most_members: int, ess: float | None
) -> ScoreError:
    """The same for rows with weights."""
    possible, total = _most_configurations(arities, most_members), float(weights.sum())
    cells = min(len(weights), possible)
    least = min(ess / possible if ess else 1, weights.min(), 1)
    log_range = math.log(total + max(ess or 1, arities.max()) + 16) - math.log(least)
    magnitude = (total + 32 * cells) * (log_range + 2)
    are_sums_exact = not (weights % 1).any() and total < 2**53
    roundings = most_members + 24 + summation_roundings(cells) + len(weights) * (not are_sums_exact)
    return _of_all_nodes(roundings * magnitude, arities, most_members)


def _most_configurations(arities: NDArray, members: int) -> int:
    return math.prod(np.sort(arities)[::-1][:members].tolist())


def _of_all_nodes(of_a_set: float, arities: NDArray, most_members: int) -> ScoreError:
    return ScoreError(2.02 * len(arities) * of_a_set * ROUNDING, (most_members + 9) * ROUNDING)
