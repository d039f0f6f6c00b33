"""BDeu, K2 and BIC as local scores."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._runtime import progress
from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks, Members
from jaxdag.dags.score_error import ScoreError
from jaxdag.dags.scoring import cell_terms, discrete, discrete_error
from jaxdag.dags.scoring.extension_counts import ExtensionCounter
from jaxdag.dags.scoring.interface import LocalScore, ScoredLists
from jaxdag.dags.scoring.needed_sets import NeededSets
from jaxdag.dags.scoring.observations import Observations
from jaxdag.dags.scoring.rows import Rows

_CACHED_TERMS = 2**23
_WEIGHTED_CELLS_PER_CHUNK = 2**17


class StateScore(LocalScore):
    """Each score is a sum over the cells of the family, less one over the cells of the parents."""

    def __init__(self, name: str, data: Observations, ess: float) -> None:
        self._name, self._data, self._ess = name, data, ess if name == "bdeu" else None
        self.size, rows = data.states.shape
        # K2 gives a cell of a family the parameter 1, and one of the parents the node's arity.
        self._k2_parameters = sorted({1, *data.arities.tolist()})
        self._terms = functools.lru_cache(_CACHED_TERMS // rows + 2)(
            functools.partial(cell_terms.terms_by_count, length=rows + 1)
        )

    def of_lists(self, parent_sets: Sequence[Bitmasks]) -> ScoredLists:
        needed = NeededSets(parent_sets)
        possible = discrete.configurations(self._data.arities[needed.columns], needed.sets)
        of_cells = self._counted_sums if self._data.weights is None else self._weighted_sums
        sums, error = of_cells(needed, possible, int(bitmasks.sizes(needed.sets).max()))
        logs = []
        for node, arity in enumerate(self._data.arities.tolist()):
            families, parents = needed.indices(node)
            of_parents = sums[self._k2_parameters.index(arity) if self._name == "k2" else 0]
            logs.append(sums[0].take(families) - of_parents.take(parents))
            if self._name == "bic":
                logs[-1] -= self._penalty(arity, possible.take(parents))
        return ScoredLists(logs, error)

    def of_extensions(self, node: int, stems: Members, first: int = 0) -> NDArray[np.float64]:
        if self._data.weights is not None:
            return super().of_extensions(node, stems, first)
        logs, arity = np.empty((len(stems), self.size - first)), int(self._data.arities[node])
        for own in self._counter.counts(node, stems, first):
            of_family, of_parents = self._dirichlet_parameters(arity, own.possible)
            terms = self._terms(of_family).take(own.counts).sum(axis=0)
            terms -= self._terms(of_parents).take(own.counts.sum(axis=0, dtype=own.counts.dtype))
            sums = np.add.reduceat(terms.sum(axis=1), own.starts)
            if self._name == "bic":
                sums -= self._penalty(arity, own.possible)
            logs[own.stems[:, None], own.columns - first] = sums
        return logs

    def _counted_sums(
        self, needed: NeededSets, possible: NDArray, most: int
    ) -> tuple[NDArray, ScoreError]:
        """Returns the sums over the cells as `[sums, sets]`, and the error of the scores."""
        rows = Rows.of(self._data.states[needed.columns], self._data.arities[needed.columns])
        kinds = np.unique(possible) if self._ess else np.ones(1)
        terms = cell_terms.CellTerms(self._parameters(kinds), kinds, rows.total)
        sums, additions = discrete.cell_sums(rows, needed.sets, possible, terms)
        return sums, discrete_error.of_counts(rows.arities, rows.total, most, self._ess, additions)

    def _weighted_sums(
        self, needed: NeededSets, possible: NDArray, most: int
    ) -> tuple[NDArray, ScoreError]:
        """Does the same for weights that are fractions, or too large to repeat the rows."""
        data, weights, sums = self._data, np.asarray(self._data.weights), []
        length = max(_WEIGHTED_CELLS_PER_CHUNK // len(weights), 1)
        progress.expect(len(needed.sets))
        for some in (slice(first, first + length) for first in range(0, len(possible), length)):
            counts = []
            for bits in needed.sets[some].tolist():
                cells = data.cells(needed.columns[list(graphs.members(bits))].tolist())
                counts.append((own := np.bincount(cells, weights))[own > 0])
            lengths, flat = np.array(list(map(len, counts))), np.concatenate(counts)
            if (parameters := self._parameters(possible[some].repeat(lengths))) is None:
                terms = cell_terms.entropy_terms(flat)[None]
            else:
                terms = cell_terms.log_rising(parameters, flat)
            sums.append(np.add.reduceat(terms, lengths.cumsum() - lengths, axis=1))
            progress.advance(len(counts))
        error = discrete_error.of_weights(data.arities[needed.columns], weights, most, self._ess)
        return np.hstack(sums), error

    def _parameters(self, possible: NDArray) -> NDArray[np.float64] | None:
        """Returns a cell's Dirichlet parameter in each sum, given its set's configurations."""
        if self._ess:
            return self._ess / possible[None]
        return np.array(self._k2_parameters, float)[:, None] if self._name == "k2" else None

    def _dirichlet_parameters(self, arity: int, possible: float) -> tuple[float | None, ...]:
        """Returns those of a cell of one family and of a cell of its parents. BIC has none."""
        if self._ess:
            return self._ess / (possible * arity), self._ess / possible
        return (1, arity) if self._name == "k2" else (None, None)

    def _penalty(self, arity: int, possible: NDArray | float) -> NDArray | float:
        return possible * ((arity - 1) * math.log(self._data.total) / 2)

    @functools.cached_property
    def _counter(self) -> ExtensionCounter:
        return ExtensionCounter(self._data.states, self._data.arities)
