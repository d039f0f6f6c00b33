"""Averages a feature over all DAGs, or over samples."""

import math
from collections.abc import Callable, Hashable, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag.dags import bitmasks
from jaxdag.dags.graph_features import relations
from jaxdag.dags.graph_features.results import Feature, Features
from jaxdag.dags.results import Dags, WeightedDags
from jaxdag.dags.scores import Scores
from jaxdag.io.knowledge import node_groups
from jaxdag.io.named_edges import LabelIndex

_CELLS_PER_CHUNK = 2**22
_MOST_COMBINATIONS = 2**20  # all of 5 nodes


class Indicator:
    """Evaluates a feature on DAGs. It gives one matrix, or two for "cpdag"."""

    def __init__(self, feature: Feature, labels: tuple[Hashable, ...], targets: Any) -> None:
        self.feature, self.labels = feature, labels
        groups = list(map(set, node_groups("targets", targets, LabelIndex(labels))))
        marks = [tuple(node in group for group in groups) for node in range(len(labels))]
        numbers = {mark: number for number, mark in enumerate(marks)}
        experiments = np.array([numbers[mark] for mark in marks], np.intp)
        self._of_dags: Callable[[NDArray], Sequence[NDArray]] = {
            "adjacent": lambda packed: [relations.adjacent(packed)],
            "ancestor": lambda packed: [relations.ancestors(packed)],
            "blanket": lambda packed: [relations.blanket(packed)],
            "cpdag": lambda packed: relations.essential(packed, experiments),
        }[feature]

    @property
    def events(self) -> int:
        """The number of different probabilities."""
        pairs = max(math.comb(len(self.labels), 2), 1)
        return pairs * {"cpdag": 3, "ancestor": 2}.get(self.feature, 1)

    def sums(self, packed: NDArray, weights: NDArray | None = None) -> NDArray[np.float64]:
        """Returns the weighted sums over the DAGs, as `[matrices, a, b]`."""
        size = len(self.labels)
        sums = np.zeros((1 + (self.feature == "cpdag"), size, size))
        length = max(_CELLS_PER_CHUNK // max(size**2, 1), 1)
        for some in (slice(first, first + length) for first in range(0, len(packed), length)):
            for total, holds in zip(sums, self._of_dags(packed[some]), strict=True):
                if weights is None:
                    total += holds.sum(axis=0, dtype=np.int32)
                else:
                    total += np.einsum("d,dab->ab", weights[some], holds)
            progress.advance(len(packed[some]))
        return sums

    def result(self, shares: NDArray, error: float, method: str, **more: Any) -> Features:
        undirected = shares[1].clip(0, 1) if len(shares) > 1 else None
        shown = shares[0].clip(0, 1), undirected, min(error, 1.0), method
        return Features(self.feature, self.labels, *shown, **more)


def samples_needed(events: int, error: float, delta: float) -> int:
    """Hoeffding's inequality and a union bound make so many independent samples enough."""
    return math.ceil(math.log(2 * events / delta) / (2 * error**2))


def sampling_error(events: int, samples: float, delta: float) -> float:
    return math.sqrt(math.log(2 * events / delta) / (2 * samples))


def over_samples(indicator: Indicator, drawn: Dags, delta: float) -> Features:
    """Independent samples get a proven bound. Those of a chain are compared across replicas."""
    progress.expect(len(drawn))
    replicas = drawn.diagnostics.replicas if drawn.diagnostics else len(drawn)
    is_weighted = isinstance(drawn, WeightedDags)
    if replicas < len(drawn):
        groups = [drawn.packed[replica::replicas] for replica in range(replicas)]
        sums, sizes = np.array(list(map(indicator.sums, groups))), list(map(len, groups))
        shares = sums.sum(axis=0) / len(drawn)
        squares = ((sums - np.multiply.outer(sizes, shares)) ** 2).sum(axis=0)
        standard_error = np.sqrt(squares * replicas / (replicas - 1)) / len(drawn)
        # Only the probabilities that are far from 0 and 1 can have the largest error.
        rivals = max(int((standard_error > standard_error.max() / 2).sum()), 1)
        error = _student(delta / 2 / rivals, replicas - 1) * float(standard_error.max())
        error = max(error, math.log(indicator.events / delta) / len(drawn))
    else:
        weights = drawn.weights * len(drawn) if isinstance(drawn, WeightedDags) else None
        shares, size = indicator.sums(drawn.packed, weights) / len(drawn), drawn.effective_size
        standard_error = np.sqrt((shares * (1 - shares)).clip(0) / size)
        error = sampling_error(indicator.events, size, delta)
        error += 0 if drawn.diagnostics else drawn.total_variation
    return indicator.result(
        shares,
        error,
        drawn.method,
        delta=delta,
        samples=len(drawn),
        proven=drawn.proven and not is_weighted,
        standard_error=standard_error[0],
        diagnostics=drawn.diagnostics,
        seed=drawn.seed,
    )


def _student(tail: float, freedom: int) -> float:
    """Returns about the upper quantile of Student's t, by Wallace's approximation."""
    normal = -NormalDist().inv_cdf(tail) * (8 * freedom + 3) / (8 * freedom + 1)
    return math.sqrt(freedom * math.expm1(normal**2 / freedom))


def can_list(scores: Scores) -> bool:
    combinations = math.prod(map(len, scores.parent_sets))
    return combinations * len(scores) ** 2 <= 25 * _MOST_COMBINATIONS


def over_all_dags(indicator: Indicator, scores: Scores, proven: bool) -> Features:
    """Tries every combination of parent sets, and keeps those that have no cycle."""
    size, lengths = len(scores), list(map(len, scores.parent_sets))
    packed, logs = np.zeros((1, size, -(-size // 8)), np.uint8), np.zeros(1)
    for node in np.argsort(lengths).tolist():
        own = scores.log_weights[node] - scores.log_weights[node].max()
        packed = packed.repeat(lengths[node], axis=0)
        packed[:, node] = np.tile(
            bitmasks.as_octets(scores.parent_sets[node], size), (len(logs), 1)
        )
        is_dag = ~relations.ancestors(packed)[:, node, node]
        packed, logs = packed[is_dag], (logs[:, None] + own).ravel()[is_dag]
        progress.advance()
    weights = np.exp(logs - logs.max())
    # A DAG whose weight does not underflow lies at most this far below the nodes' best scores.
    distance = 750 - float(logs.max())
    magnitude = distance + sum(abs(float(own.max())) for own in scores.log_weights)
    log_error = scores.error.absolute + scores.error.relative * magnitude
    log_error += ROUNDING * ((size + 2) * distance + len(logs) + 8)
    shares = indicator.sums(packed, weights / weights.sum())
    return indicator.result(shares, math.expm1(min(2 * log_error, 1)), "exact", proven=proven)
