"""Scores parent sets of measurements in a mixed table, each with every other column added.

All stems that have the same columns of states share one pass over the rows, whatever their node.
In each configuration, a matrix product sums the products of two columns of a family by the states
of every other column, and another sums the family's columns times every measurement.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime import progress
from jaxdag._runtime.workers import in_order
from jaxdag.dags.bitmasks import Members
from jaxdag.dags.scoring.interface import Stems
from jaxdag.dags.scoring.observations import Observations
from jaxdag.dags.scoring.regressions import Cells

_VALUES_PER_CHUNK, _LEAST_ROWS_PER_CHUNK, _MOST_SUMS = 2**16, 128, 2**22
# A Gram matrix has too few digits if a residual is a smaller share of its sum of squares than the
# first of these, or if that share times the least of an earlier column is below the second.
_LEAST_SHARE, _LEAST_PRODUCT_OF_SHARES = 1e-10, 1e-13


class _Sums(NamedTuple):
    """Sums over the rows of each configuration."""

    by_state: NDArray[np.float64]
    """`[pair of columns, configuration, indicator]`. The last indicator takes all rows."""
    with_measurements: NDArray[np.float64]
    """`[column, configuration, measurement]`."""
    squares: NDArray[np.float64]
    """`[configuration, measurement]`."""
    rows: NDArray
    """`[configuration, indicator]`: the numbers of rows, without their weights."""


class RegressionExtender:
    def __init__(self, data: Observations) -> None:
        self._data, self._is_varying = data, data.is_measured & ~data.is_constant
        numbers = data.numbers[self._is_varying]
        deviations, ones = numbers.std(axis=1), np.ones(numbers.shape[1], bool)
        self._log_deviations = np.log(deviations)
        # Both are `[rows, ...]`. The first of the unit columns is that of the intercept.
        units = (numbers - numbers.mean(axis=1, keepdims=True)) / deviations[:, None]
        self._units = np.ascontiguousarray(np.vstack([ones, units]).T)
        indicators = [own == np.unique(own)[:, None] for own in data.states[~data.is_measured]]
        self._indicators = np.ascontiguousarray(np.vstack([*indicators, ones]).T, np.uint8)
        self._first_indicators = np.cumsum([0, *map(len, indicators)])[:-1]
        self._owners = np.flatnonzero(~data.is_measured).repeat(list(map(len, indicators)))

    def scores(self, requests: Sequence[Stems]) -> list[NDArray[np.float64]]:
        """Returns `[stems, columns from first on]` for each request."""
        data, lengths = self._data, [len(own.members) for own in requests]
        nodes = np.repeat([own.node for own in requests], lengths)
        # Each stem becomes a row that is filled up with -1s.
        stems = np.full((len(nodes), max(own.members.shape[1] for own in requests)), -1)
        for own, rows in zip(requests, np.split(stems, np.cumsum(lengths)[:-1]), strict=True):
            rows[:, : own.members.shape[1]] = own.members
        is_state, is_varying = (
            own[stems] & (stems >= 0) for own in (~data.is_measured, self._is_varying)
        )
        kinds = np.column_stack([is_varying.sum(axis=1), np.sort(np.where(is_state, stems, -1))])
        order = np.lexsort(kinds.T)
        groups = np.split(order, np.flatnonzero(np.diff(kinds[order], axis=0).any(axis=1)) + 1)
        unit_of, logs = self._is_varying.cumsum(), np.empty((len(nodes), len(data.labels)))

        def fill(rows: NDArray) -> None:
            regressors = stems[rows][is_varying[rows]].reshape(len(rows), -1)
            families = np.vstack([0 * rows, unit_of[regressors].T, unit_of[nodes[rows]]])
            with np.errstate(all="ignore"):
                logs[rows] = self._extended(stems[rows[0], is_state[rows[0]]].tolist(), families)

        for _ in in_order(fill, groups, small=(nodes == nodes[0]).all()):
            progress.advance()
        logs -= data.total * self._log_deviations[unit_of[nodes] - 1, None]
        pieces = np.split(logs, np.cumsum(lengths)[:-1])
        return [piece[:, own.first :] for piece, own in zip(pieces, requests, strict=True)]

    def _extended(self, given: list[int], families: Members) -> NDArray[np.float64]:
        """Scores the stems that have the `given` columns of states.

        `families` is `[members, stems]`: the unit columns of the intercept, the regressors and the
        node.
        """
        data, cells, (size, stems) = self._data, Cells.of(self._data, given), families.shape
        logs = np.full((stems, len(data.labels)), -np.inf)
        if cells.lengths.min() < size:
            return logs
        used, local = np.unique(families, return_inverse=True)
        low, high = (pick(local[:, None], local) for pick in (np.minimum, np.maximum))
        pairs, which = np.unique(low * len(used) + high, return_inverse=True)
        of_a_pair = len(cells.starts) * (self._indicators.shape[1] + self._units.shape[1])
        if len(pairs) * of_a_pair > _MOST_SUMS and stems > 1:
            return np.vstack([self._extended(given, own) for own in np.array_split(families, 2, 1)])
        sums = self._sums(cells, used, *np.divmod(pairs, len(used)))

        length = max(_VALUES_PER_CHUNK // (size * of_a_pair), 1)
        for some in (slice(first, first + length) for first in range(0, stems, length)):
            moments = [list(sums.by_state[which[a, : a + 1, some]]) for a in range(size)]
            if len(self._first_indicators):
                by_state = _log_likelihoods(moments).sum(axis=1)[:, :-1]
                logs[some, ~data.is_measured] = np.add.reduceat(by_state, self._first_indicators, 1)
            # An added measurement becomes the last regressor.
            *others, of_node = ([own[..., -1:] for own in row] for row in moments)
            *crossed, with_node = sums.with_measurements[local[:, some]]
            bordered = [*others, [*crossed, sums.squares], [*of_node[:-1], with_node, of_node[-1]]]
            logs[some, self._is_varying] = _log_likelihoods(bordered).sum(axis=1)
        # Too few rows always fit exactly, though rounding may leave a residual.
        is_short = ((sums.rows > 0) & (sums.rows < size)).any(axis=0)[:-1]
        logs[:, self._owners[is_short]] = -np.inf
        if cells.lengths.min() == size:
            logs[:, self._is_varying] = -np.inf
        possible = data.arities[given].prod(dtype=float) * data.arities
        return logs - math.log(data.total) / 2 * possible * (size + self._is_varying)

    def _sums(self, cells: Cells, used: NDArray, low: NDArray, high: NDArray) -> _Sums:
        """`low` and `high` are the pairs, as indices into the `used` unit columns."""
        count, indicators, units = (
            len(cells.starts),
            self._indicators.shape[1],
            self._units.shape[1],
        )
        by_state = np.zeros((count, len(low), indicators))
        crossed, squares = np.zeros((count, len(used), units)), np.zeros((count, units))
        length = max(_VALUES_PER_CHUNK // max(len(low), indicators), _LEAST_ROWS_PER_CHUNK)
        all_units = self._units.take(cells.order, axis=0)
        all_indicators = self._indicators.take(cells.order, axis=0)
        columns = all_units.T[used]
        columns[1:] -= cells.spread(cells.means(columns[1:]))
        weighted = columns if cells.weights is None else columns * cells.weights
        ends = cells.starts + cells.lengths
        for cell, (start, end) in enumerate(zip(cells.starts.tolist(), ends.tolist(), strict=True)):
            for rows in (slice(a, min(a + length, end)) for a in range(start, end, length)):
                products = columns[low, rows]
                products *= weighted[high, rows]
                by_state[cell] += products @ all_indicators[rows].astype(float)
                crossed[cell] += weighted[:, rows] @ all_units[rows]
                squares[cell] += weighted[0, rows] @ np.square(all_units[rows])
            progress.advance()
        counts = by_state[:, 0]
        if cells.weights is not None:
            counts = np.add.reduceat(all_indicators, cells.starts, dtype=np.intp)
        return _Sums(
            by_state.swapaxes(0, 1), crossed.swapaxes(0, 1)[..., 1:], squares[:, 1:], counts
        )


def _log_likelihoods(moments: list[list[NDArray]]) -> NDArray[np.float64]:
    """Regresses the last column on the others, given the lower triangle of their sums of products.

    The first column is the constant 1.
    """
    totals, is_sound, least = moments[0][0], np.True_, np.ones(1)
    for square in [row[-1] for row in moments[1:]]:
        ratios = [row[0] / moments[0][0] for row in moments[1:]]
        moments = [
            [own - row[0] * ratio for own, ratio in zip(row[1:], ratios, strict=False)]
            for row in moments[1:]
        ]
        share = moments[0][0] / (square + 1e-14 * totals)  # a constant may leave only noise
        is_sound = is_sound & (share > np.maximum(_LEAST_SHARE, _LEAST_PRODUCT_OF_SHARES / least))
        least = np.minimum(least, share)
    logs = -totals / 2 * (np.log(moments[0][0] * (2 * math.pi / totals)) + 1)
    return np.where(totals == 0, 0, np.where(is_sound, logs, -np.inf))
