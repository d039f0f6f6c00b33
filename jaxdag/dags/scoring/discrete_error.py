"""Bounds the rounding of BDeu, K2 and BIC. docs/dag-methods.md derives it."""

import math

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import ROUNDING
from jaxdag.dags.score_error import ScoreError, summation_roundings


def bound(score: str, arities: NDArray, rows: int, most_members: int, ess: float) -> ScoreError:
    """For parent sets and families of at most `most_members` columns."""
    possible = math.prod(np.sort(arities)[::-1][:most_members].tolist())
    cells = min(rows, possible)
    # The range of the Dirichlet parameters, as logarithms.
    log_least = math.log(ess) - math.log(possible) if score == "bdeu" else 0.0
    largest = ess if score == "bdeu" else float(arities.max())
    magnitude = rows * math.log(rows + largest) + cells * max(-log_least, 0)
    of_a_set = (21 + summation_roundings(cells)) * magnitude + (most_members + 24) * rows
    absolute = 2.02 * len(arities) * of_a_set * ROUNDING
    return ScoreError(absolute, (most_members + 9) * ROUNDING)
