"""Splits scores into the strongly connected parts of their graph of possible edges.

Every cycle lies within one part, so the parts are independent. Within a part, the parent sets that
differ only in nodes outside it act as one set, whose weight is their sum.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.score_error import ScoreError
from jaxdag.dags.scores import Scores


class _Merged(NamedTuple):
    """The parent sets of one node, grouped by their members within the part."""

    inner_sets: Bitmasks
    log_largest: NDArray[np.float64]
    totals: NDArray[np.float64]
    """Each group's weight, relative to its largest."""
    group: NDArray[np.intp]
    shares: NDArray[np.float64]
    """Each listed set's share of its group's weight."""


class Part:
    def __init__(self, whole: Scores, nodes: Sequence[int]) -> None:
        self.nodes, self._whole = list(nodes), whole
        bits = np.zeros(len(whole) + 1, np.int64)
        bits[self.nodes] = 1 << np.arange(len(nodes))
        self._merged = [self._merge(node, bits) for node in nodes]

    def summed(self) -> Scores:
        """Returns the part's own scores, with the rounding of the sums in their error."""
        logs = (own.log_largest + np.log(own.totals) for own in self._merged)
        lengths, (absolute, relative) = [len(own.group) for own in self._merged], self._whole.error
        absolute += sum(2 * relative * math.log(n) + (4 * n + 16) * ROUNDING for n in lengths)
        error = ScoreError(absolute, relative + 2 * ROUNDING)
        return self._scores(tuple(logs), self._summed_integers(), error)

    def maximised(self) -> Scores:
        """Returns the part's own scores with maxima in place of the sums."""
        return self._scores(tuple(own.log_largest for own in self._merged), None, ScoreError())

    def edge_probabilities(self, of_inner_sets: Sequence[NDArray]) -> NDArray[np.float64]:
        """Returns `[any parent, child in the part]`, given the probabilities of the part's sets."""
        columns = []
        for node, own, chances in zip(self.nodes, self._merged, of_inner_sets, strict=True):
            members = self._whole.members(node) + 1
            weights = np.repeat(chances[own.group] * own.shares, members.shape[1])
            columns.append(np.bincount(members.ravel(), weights, len(self._whole) + 1)[1:])
        return np.column_stack(columns)

    def completed(self, inner_sets: Bitmasks, rng: np.random.Generator | None) -> Bitmasks:
        """Adds the parents outside the part to `[samples, nodes]`: at random, or the heaviest."""
        sets: Bitmasks = np.zeros(inner_sets.shape, bitmasks.dtype_for(len(self._whole)))
        for index, (node, own) in enumerate(zip(self.nodes, self._merged, strict=True)):
            groups = own.inner_sets.searchsorted(inner_sets[:, index])
            for group in np.unique(groups):
                rows, listed = np.flatnonzero(groups == group), np.flatnonzero(own.group == group)
                shares = own.shares[listed]
                taken = (
                    shares.argmax() if rng is None else rng.choice(len(listed), len(rows), p=shares)
                )
                sets[rows, index] = self._whole.parent_sets[node][listed[taken]]
                progress.advance()
        return sets

    def _merge(self, node: int, bits: NDArray[np.int64]) -> _Merged:
        progress.advance()
        logs, inner = self._whole.log_weights[node], bits[self._whole.members(node)].sum(axis=1)
        inner_sets, group = np.unique(inner, return_inverse=True)
        log_largest = np.full(len(inner_sets), -np.inf)
        np.maximum.at(log_largest, group, logs)
        weights = np.exp(logs - log_largest[group])
        totals: NDArray = np.bincount(group, weights)
        return _Merged(inner_sets, log_largest, totals, group, weights / totals[group])

    def _summed_integers(self) -> tuple[NDArray[np.object_], ...] | None:
        if not self._whole.is_whole:
            return None
        sums, listed = (
            [np.zeros(len(own.totals), object) for own in self._merged],
            self._whole.integers,
        )
        for node, own, total in zip(self.nodes, self._merged, sums, strict=True):
            np.add.at(total, own.group, np.ones(1, object) if listed is None else listed[node])
        return tuple(sums)

    def _scores(self, logs: tuple, integers: tuple | None, error: ScoreError) -> Scores:
        labels = tuple(self._whole.labels[node] for node in self.nodes)
        return Scores(labels, tuple(own.inner_sets for own in self._merged), logs, integers, error)
