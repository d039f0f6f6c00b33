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

_CELLS_PER_CHUNK, _MOST_SUMS = 2**16, 2**16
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
        logs, stems = np.empty((len(stems), self.size)), np.sort(stems, axis=1)
        is_state, is_varying = ~self._data.is_measured[stems], self._is_varying[stems]
        kinds = [
            (*stem[own], -count)
            for stem, own, count in zip(stems, is_state, is_varying.sum(1), strict=True)
        ]
        for rows in graphs.group(range(len(stems)), kinds):
            given = list(kinds[rows[0]][:-1])
            cells = min(self._data.arities[given].prod(dtype=float), self._data.states.shape[1])
            length = max(int(_MOST_SUMS / (cells * self._features[0].shape[1])), 1)
            for some in (rows[start : start + length] for start in range(0, len(rows), length)):
                measured = stems[some][is_varying[some]].reshape(len(some), -1)
                with np.errstate(all="ignore"):
                    logs[some] = self._extended(node, given, measured)
        return logs[:, first:]

    def _extended(self, node: int, given: list[int], measured: Members) -> NDArray[np.float64]:
        """Scores stems that have the same columns of states with each other column.

        One matrix product for each configuration gives all the sums that this needs. It multiplies
        the products of two columns of a family by all indicators and measurements.
        """
        data, (features, starts, units) = self._data, self._features
        cells, varying = Cells.of(data, given), np.flatnonzero(self._is_varying)
        logs, size = np.full((len(measured), self.size), -np.inf), measured.shape[1] + 2
        if cells.lengths.min() < size:
            return logs
        # The column -1 stands for the intercept.
        families = np.pad(measured, ((0, 0), (1, 1)), constant_values=((0, 0), (-1, node))).T
        used, families = np.unique(families, return_inverse=True)
        columns = units[used].take(cells.order, axis=1)
        columns -= cells.spread(cells.means(columns))
        columns[0] = 1
        low, high = (pick(families[:, None], families) for pick in (np.minimum, np.maximum))
        pairs, which = np.unique(low * len(used) + high, return_inverse=True)
        weighted = columns if cells.weights is None else columns * cells.weights
        sums = np.zeros((len(pairs), len(cells.starts), features.shape[1]))
        length = max(_CELLS_PER_CHUNK // max(len(pairs), features.shape[1]), 64)
        for cell, (start, end) in enumerate(zip(cells.starts, cells.lengths.cumsum(), strict=True)):
            for rows in (slice(a, min(a + length, end)) for a in range(start, end, length)):
                products = columns[pairs // len(used), rows] * weighted[pairs % len(used), rows]
                sums[:, cell] += products @ features[cells.order[rows]]

        indicators = features.shape[1] - 2 * len(varying) - 1
        of_states, of_numbers, of_squares, of_ones = np.split(
            sums, [indicators, indicators + len(varying), -1], axis=2
        )
        if len(starts):
            by_state = _log_likelihoods(of_states[which]).sum(axis=1)
            logs[:, ~data.is_measured] = np.add.reduceat(by_state, starts, axis=1)
        # An added measurement becomes the first regressor, beside the family's own sums.
        bordered = np.empty((size + 1, size + 1, len(measured), *of_numbers.shape[1:]))
        own = [0, *range(2, size + 1)]
        bordered[np.ix_(own, own)] = of_ones[which]
        bordered[own, 1] = bordered[1, own] = of_numbers[which[0]]
        bordered[1, 1] = of_squares[0]
        logs[:, varying] = _log_likelihoods(bordered).sum(axis=1)

        possible = data.arities[given].prod(dtype=float) * data.arities
        logs -= self._penalty * possible * (size + self._is_varying)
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
