"""BDeu, K2 and BIC for rows whose weights are fractions, or too large to repeat the rows."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.score_error import ScoreError, summation_roundings
from jaxdag.dags.scoring import discrete
from jaxdag.dags.scoring.interface import LocalScore, ScoredLists
from jaxdag.dags.scoring.needed_sets import NeededSets
from jaxdag.dags.scoring.observations import Observations

_CELLS_PER_CHUNK = 2**17


class WeightedStateScore(LocalScore):
    """The formulas are those of `StateScore`, with sums of weights for counts."""

    def __init__(self, name: str, data: Observations, ess: float) -> None:
        self._name, self._data, self._ess, self.size = name, data, ess, len(data.labels)

    def of_lists(self, parent_sets: Sequence[Bitmasks]) -> ScoredLists:
        data, needed = self._data, NeededSets(parent_sets)
        arities = data.arities[needed.columns]
        possible = discrete.configurations(arities, needed.sets)
        # K2 gives a cell of a family the parameter 1, and one of the parents the node's arity.
        starts = sorted({1, *data.arities.tolist()}) if self._name == "k2" else [1]
        values = np.empty((len(starts), len(needed.sets)))
        length = max(_CELLS_PER_CHUNK // data.states.shape[1], 1)
        progress.expect(len(needed.sets))
        for some in (slice(first, first + length) for first in range(0, len(possible), length)):
            counts = [self._counts(needed.columns, bits) for bits in needed.sets[some].tolist()]
            lengths, flat = np.array(list(map(len, counts))), np.concatenate(counts)
            for own, start in zip(values, starts, strict=True):
                terms = self._terms(flat, start, possible[some].repeat(lengths))
                own[some] = np.add.reduceat(terms, lengths.cumsum() - lengths)
            progress.advance(len(counts))

        logs = []
        for node, arity in enumerate(data.arities.tolist()):
            families, parents = needed.indices(node)
            of_parents = values[starts.index(arity) if self._name == "k2" else 0]
            logs.append(values[0][families] - of_parents[parents])
            if self._name == "bic":
                logs[-1] -= possible[parents] * (arity - 1) * math.log(data.total) / 2
        return ScoredLists(
            logs, self._error(possible.max(), int(bitmasks.sizes(needed.sets).max()))
        )

    def _counts(self, columns: NDArray, bits: int) -> NDArray[np.float64]:
        cells = self._data.cells(columns[list(graphs.members(bits))].tolist())
        counts = np.bincount(cells, self._data.weights)
        return counts[counts > 0]  # type: ignore[return-value]

    def _terms(self, counts: NDArray, start: float, possible: NDArray) -> NDArray:
        if self._name == "bic":
            return counts * np.log(counts)
        return discrete.log_rising(self._ess / possible if self._name == "bdeu" else start, counts)

    def _error(self, possible: float, most_members: int) -> ScoreError:
        """docs/studies.md derives this bound."""
        data, rows = self._data, self._data.states.shape[1]
        weights = np.asarray(data.weights)
        is_exact = not (weights % 1).any() and data.total < 2**53
        least = min(self._ess / possible if self._name == "bdeu" else 1, weights.min(), 1)
        log_range = math.log(data.total + max(self._ess, data.arities.max()) + 16) - math.log(least)
        cells = min(rows, possible)
        magnitude = (data.total + 32 * cells) * (log_range + 2)
        roundings = most_members + 24 + summation_roundings(cells) + (0 if is_exact else rows)
        absolute = 2.02 * self.size * roundings * magnitude * ROUNDING
        return ScoreError(absolute, (most_members + 9) * ROUNDING)
