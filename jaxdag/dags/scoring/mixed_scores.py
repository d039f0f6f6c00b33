"""The BIC of conditional Gaussian networks, for tables of both states and measurements.

A column of states has only such parents, and the discrete BIC. A measured column has a linear
regression on its measured parents for each configuration of the others. A parent set weighs 0 if
some configuration fits without a residual, since its likelihood would be infinite.
"""

import functools
import math
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.score_error import ScoreError
from jaxdag.dags.scoring import discrete, regressions
from jaxdag.dags.scoring.interface import LocalScore, ScoredLists, Stems
from jaxdag.dags.scoring.needed_sets import NeededSets
from jaxdag.dags.scoring.observations import Observations
from jaxdag.dags.scoring.regression_extensions import RegressionExtender
from jaxdag.dags.scoring.regressions import Cells


class MixedScore(LocalScore):
    def __init__(self, data: Observations, of_states: LocalScore) -> None:
        """`of_states` is the discrete BIC on the same rows."""
        self._data, self._of_states, self.size = data, of_states, len(data.labels)
        self._is_varying = data.is_measured & ~data.is_constant
        self._penalty = math.log(data.total) / 2

    def of_lists(self, parent_sets: Sequence[Bitmasks]) -> ScoredLists:
        logs, error = [np.zeros(len(own)) for own in parent_sets], ScoreError()
        for is_own, score in (
            (~self._data.is_measured, self._of_states.of_lists),
            (self._is_varying, self._of_measurements),
        ):
            lists = [own if is_own[node] else own[:0] for node, own in enumerate(parent_sets)]
            if any(map(len, lists)):
                found, (absolute, relative) = score(lists)
                logs = [found[node] if is_own[node] else own for node, own in enumerate(logs)]
                error = ScoreError(error.absolute + absolute, max(error.relative, relative))
        return ScoredLists(logs, error)

    def _of_measurements(self, parent_sets: Sequence[Bitmasks]) -> ScoredLists:
        """The sets that have the same columns of states share one pass over the rows."""
        data, needed = self._data, NeededSets(parent_sets)
        count, error = len(needed.columns), 0.0
        states, measured = (
            needed.sets & graphs.bitset(np.flatnonzero(is_own[needed.columns]).tolist())
            for is_own in (~data.is_measured, self._is_varying)
        )
        values, order = np.empty(len(needed.sets)), np.argsort(states, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(states[order]) != 0) + 1)
        progress.expect(len(groups))
        for group in groups:
            given = needed.columns[list(graphs.members(int(states[group[0]])))]
            used = list(graphs.members(bitmasks.union(measured[group])))
            rank = np.full(count + 1, -1)
            rank[used] = range(len(used))
            sets = bitmasks.of_members(rank[bitmasks.as_members(measured[group], count)], len(used))
            cells, numbers = Cells.of(data, given.tolist()), data.numbers[needed.columns[used]]
            values[group], own = regressions.set_values(cells, numbers, sets)
            error = max(error, own)
            progress.advance(1)

        parameters = discrete.configurations(data.arities[needed.columns], needed.sets)
        parameters *= bitmasks.sizes(measured) + 2.0
        logs = []
        for families, parents in map(needed.indices, range(self.size)):
            fit = values[families] - np.nan_to_num(values[parents], neginf=np.inf)
            logs.append(fit - self._penalty * parameters[parents])
        most = int(bitmasks.sizes(needed.sets).max())
        return ScoredLists(logs, ScoreError(3 * self.size * error, (most + 9) * ROUNDING))

    def of_many_extensions(self, requests: Sequence[Stems]) -> Iterator[NDArray[np.float64]]:
        if self._is_varying[node := requests[0].node]:
            return iter(self._extender.scores(requests))
        if not self._data.is_measured[node]:
            return self._of_states.of_many_extensions(requests)
        return (np.zeros((len(own.members), self.size - own.first)) for own in requests)

    def team(self, node: int) -> Hashable:
        return "measurements" if self._is_varying[node] else node

    @functools.cached_property
    def _extender(self) -> RegressionExtender:
        return RegressionExtender(self._data)
