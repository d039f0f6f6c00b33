"""BDeu, K2 and BIC as local scores."""

import functools
import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks, Members
from jaxdag.dags.scoring import discrete, discrete_error
from jaxdag.dags.scoring.extension_counts import ExtensionCounter
from jaxdag.dags.scoring.interface import LocalScore, ScoredLists
from jaxdag.dags.scoring.needed_sets import NeededSets

_CACHED_TERMS = 2**23


class StateScore(LocalScore):
    """Each score is a sum over the cells of the family, less one over the cells of the parents."""

    def __init__(self, name: str, states: NDArray, arities: NDArray, ess: float) -> None:
        """Takes the states as `[columns, rows]`."""
        self._name, self._states, self._arities, self._ess = name, states, arities, ess
        self.size, self._rows = states.shape
        self._terms = functools.lru_cache(_CACHED_TERMS // self._rows + 2)(self._terms_by_count)

    def of_lists(self, parent_sets: Sequence[Bitmasks]) -> ScoredLists:
        needed = NeededSets(parent_sets)
        arities, most = self._arities[needed.columns], int(bitmasks.sizes(needed.sets).max())
        error = discrete_error.bound(self._name, arities, self._rows, most, self._ess)
        sums = partial(discrete.cell_sums, self._states[needed.columns], arities, needed.sets)
        if self._name == "bdeu":
            return ScoredLists(
                needed.differences(sums([partial(discrete.bdeu_cell, self._ess)])[0]), error
            )
        indices = enumerate(map(needed.indices, range(self.size)))
        if self._name == "k2":
            starts = sorted({1, *arities.tolist()})
            found = dict(
                zip(starts, sums([partial(discrete.rising_cell, s) for s in starts]), strict=True)
            )
            # A node whose arity is missing here has no parent sets.
            logs = [found[1][f] - found.get(self._arities[v], found[1])[p] for v, (f, p) in indices]
            return ScoredLists(logs, error)
        fit = sums([discrete.entropy_cell])[0]
        penalty = discrete.configurations(arities, needed.sets) * math.log(self._rows) / 2
        logs = [fit[f] - fit[p] - penalty[p] * (self._arities[v] - 1) for v, (f, p) in indices]
        return ScoredLists(logs, error)

    def of_extensions(self, node: int, stems: Members, first: int = 0) -> NDArray[np.float64]:
        logs, arity = np.empty((len(stems), self.size - first)), int(self._arities[node])
        for own in self._counter.counts(node, stems, first):
            of_family, of_parents = self._dirichlet_parameters(arity, own.possible)
            terms = self._terms(of_family).take(own.counts).sum(axis=0)
            terms -= self._terms(of_parents).take(own.counts.sum(axis=0, dtype=own.counts.dtype))
            sums = np.add.reduceat(terms.sum(axis=1), own.starts)
            if self._name == "bic":
                sums -= own.possible * (arity - 1) * math.log(self._rows) / 2
            logs[own.stems[:, None], own.columns - first] = sums
        return logs

    @functools.cached_property
    def _counter(self) -> ExtensionCounter:
        return ExtensionCounter(self._states, self._arities)

    def _dirichlet_parameters(self, arity: int, possible: float) -> tuple[float | None, ...]:
        """Returns those of a cell of the family and of a cell of the parents. BIC has none."""
        if self._name == "bdeu":
            return self._ess / (possible * arity), self._ess / possible
        return (1, arity) if self._name == "k2" else (None, None)

    def _terms_by_count(self, parameter: float | None) -> NDArray[np.float64]:
        counts = np.arange(self._rows + 1)
        if parameter is None:
            return discrete.entropy_cell(counts, 0)
        return discrete.rising_cell(parameter, counts, 0)
