"""The BIC of conditional Gaussian networks, for tables of both states and measurements.

A column of states has only such parents, and the discrete BIC. A measured column has a linear
regression on its measured parents for each configuration of the others. A parent set weighs 0 if
some configuration fits without a residual, since its likelihood would be infinite.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks, Members
from jaxdag.dags.score_error import ScoreError
from jaxdag.dags.scoring import discrete, regressions
from jaxdag.dags.scoring.interface import LocalScore, ScoredLists
from jaxdag.dags.scoring.needed_sets import NeededSets
from jaxdag.dags.scoring.observations import Observations
from jaxdag.dags.scoring.regressions import Cells

_NEARLY_DEPENDENT = 1e-10  # of a sum of squares; below it, a Gram matrix has too few digits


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

    def of_extensions(self, node: int, stems: Members, first: int = 0) -> NDArray[np.float64]:
        if not self._data.is_measured[node]:
            return self._of_states.of_extensions(node, stems, first)
        if not self._is_varying[node]:
            return np.zeros((len(stems), self.size - first))
        with np.errstate(all="ignore"):
            return np.array([self._extended(node, stem) for stem in stems])[:, first:]

    def _extended(self, node: int, stem: NDArray) -> NDArray[np.float64]:
        """Scores a stem with each other column, from one matrix product for each configuration.

        It multiplies the family's products of two columns by all indicators and measurements.
        """
        data, (features, starts, unit_numbers) = self._data, self._features
        given, measured = stem[~data.is_measured[stem]], stem[self._is_varying[stem]]
        cells, varying = Cells.of(data, given.tolist()), np.flatnonzero(self._is_varying)
        logs = np.full(self.size, -np.inf)
        if cells.lengths.min() < len(measured) + 2:
            return logs
        family = unit_numbers[[*measured, node]].take(cells.order, axis=1)
        family = np.vstack([np.ones(family.shape[1]), family - cells.spread(cells.means(family))])
        left, right = np.triu_indices(size := len(family))
        products = family[left] * family[right] * (1 if cells.weights is None else cells.weights)
        spans = [slice(a, a + b) for a, b in zip(cells.starts, cells.lengths, strict=True)]
        sums = np.array([products[:, own] @ features[cells.order[own]] for own in spans])
        moments = np.empty((size, size, len(spans), features.shape[1]))
        moments[left, right] = moments[right, left] = sums.swapaxes(0, 1)

        indicators = features.shape[1] - 2 * len(varying) - 1
        by_state = _log_likelihoods(moments[..., :indicators]).sum(axis=0)
        logs[~data.is_measured] = np.add.reduceat(by_state, starts) if len(starts) else 0
        # An added measurement becomes the first regressor, beside the family's own moments.
        bordered = np.empty((size + 1, size + 1, len(spans), len(varying)))
        own = [0, *range(2, size + 1)]
        bordered[np.ix_(own, own)] = moments[..., -1:]
        bordered[own, 1] = bordered[1, own] = moments[
            0, ..., indicators : indicators + len(varying)
        ]
        bordered[1, 1] = moments[0, 0, :, indicators + len(varying) : -1]
        logs[varying] = _log_likelihoods(bordered).sum(axis=0)

        possible = data.arities[given].prod(dtype=float) * data.arities
        logs -= self._penalty * possible * (len(measured) + 2 + self._is_varying)
        return logs - data.total * math.log(data.numbers[node].std())

    @functools.cached_property
    def _features(self) -> tuple[NDArray, NDArray, NDArray]:
        """Returns `[rows, features]`, the first indicator of each column, and the unit columns.

        The features are the indicators of all states, the measurements, their squares, and 1.
        """
        data = self._data
        deviations = np.where(self._is_varying, data.numbers.std(axis=1), 1)
        units = (data.numbers - data.numbers.mean(axis=1, keepdims=True)) / deviations[:, None]
        indicators = [own == np.unique(own)[:, None] for own in data.states[~data.is_measured]]
        varying = units[self._is_varying]
        features = np.vstack([*indicators, varying, varying**2, np.ones(units.shape[1])])
        starts = np.cumsum([0, *map(len, indicators)])[:-1]
        return np.ascontiguousarray(features.T), starts, units


def _log_likelihoods(moments: NDArray) -> NDArray[np.float64]:
    """Regresses the last column on the others, given their sums of products `[a, b, ...]`.

    The first column is the constant 1.
    """
    totals, is_sound = moments[0, 0], np.ones(moments.shape[2:], bool)
    for square in [moments[i, i] for i in range(1, len(moments))]:
        moments = moments[1:, 1:] - moments[1:, :1] * (moments[:1, 1:] / moments[0, 0])
        is_sound &= moments[0, 0] > _NEARLY_DEPENDENT * square + 1e-24 * totals
    logs = -totals / 2 * (np.log(2 * math.pi * moments[0, 0] / totals) + 1)
    return np.where(totals == 0, 0, np.where(is_sound, logs, -np.inf))
