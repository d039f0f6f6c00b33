"""Computes z_v(S), the total weight of the parent sets of v within S, for all v and S."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from jaxdag._errors import InputError
from jaxdag._numerics.extended import ROUNDING, Array, ExtendedFloat, power_of_two
from jaxdag._runtime import progress
from jaxdag._runtime.memory import reuse_freed_memory
from jaxdag._runtime.workers import run_all
from jaxdag.dags import subsets
from jaxdag.dags.score_error import total_log_weight
from jaxdag.dags.scores import Scores

_FARTHEST = 1e12  # nats; smaller weights are raised to this, so that exponents cannot overflow


@dataclass(frozen=True)
class ParentSums:
    """Each node's weights are divided by their largest, and `log_scale` makes up for that."""

    scores: Scores
    table: ExtendedFloat
    """The sums in one flat array, with z_v(S) at `table_index(size, v, S)`."""
    log_scale: float

    @classmethod
    def of(cls, scores: Scores) -> Self:
        reuse_freed_memory()
        size = len(scores)
        table = ExtendedFloat(
            *(np.empty((size, 1 << size >> 1), kind) for kind in (float, np.int64))
        )

        def fill(node: int) -> None:
            *_, last = stages(scores, node)
            table.put(node, ExtendedFloat.of(np, *last))
            progress.advance()

        run_all([partial(fill, node) for node in range(size)], small=size < 16)
        scale = total_log_weight(logs.max() for logs in scores.log_weights)
        return cls(scores, table.map(np.ravel), scale)

    @property
    def size(self) -> int:
        return len(self.scores)

    def at(self, node: Array, sets: Array) -> ExtendedFloat:
        return self.table.at(table_index(self.size, node, sets))

    def error(self, log_scaled_total: float) -> float:
        """Bounds what rounding in this table does to a normalising constant, relatively.

        A weight loses digits in proportion to its distance from the node's largest. The argument
        leaves out `log_scale`, which could swamp it.
        """
        return ROUNDING * (4 * self.distance(log_scaled_total) + 2 * self.size * (self.size + 4))

    def score_error(self, log_scaled_total: float) -> float:
        """Bounds what the rounding of the scores themselves does to ln Z."""
        absolute, relative = self.scores.error
        of_largest = sum(relative * abs(float(logs.max())) for logs in self.scores.log_weights)
        return absolute + of_largest + relative * self.distance(log_scaled_total)

    def score_variation(self, log_scaled_total: float) -> float:
        """Bounds what it does to the probability of any event."""
        return math.expm1(min(self.score_error(log_scaled_total), 1))

    def distance(self, log_scaled_total: float) -> float:
        """Bounds how many nats a DAG's parent sets lie below their nodes' best, on average."""
        distance = max(-log_scaled_total, 0) + self.size**2
        if distance > _FARTHEST / 10:
            raise InputError(
                f"every DAG needs a parent set over {_FARTHEST / 10:.0e} nats below a node's best, "
                "which float64 cannot resolve; for a weight of zero, use -inf"
            )
        return distance


def table_index(size: int, node: Array, sets: Array) -> Array:
    return (node << (size - 1)) + subsets.without(sets, node)


def scaled_weights(scores: Scores, node: int) -> tuple[Array, ExtendedFloat]:
    """Returns the indices of a node's parent sets in its table, and their weights over the best."""
    logs = scores.log_weights[node]
    with np.errstate(over="ignore"):
        logs = np.maximum(logs - logs.max(), -_FARTHEST) * math.log2(math.e)
    return subsets.without(scores.parent_sets[node], node), ExtendedFloat.of_log2(logs)


def stages(scores: Scores, node: int) -> Iterator[ExtendedFloat]:
    """Yields one node's weights, and then their sums over the first 1, 2, ... other nodes.

    The mantissas are updated in place. The exponents are the final ones throughout.
    """
    others = len(scores) - 1
    indices, weights = scaled_weights(scores, node)
    sums = ExtendedFloat.zeros(1 << others)
    sums.exponent[indices] = weights.exponent
    spread_maxima(sums.exponent)
    sums.mantissa[indices] = weights.in_unit(np, sums.exponent[indices])
    yield sums
    for bit in range(others):
        for lower, upper, lower_exponent, upper_exponent in subsets.pairs(bit, *sums):
            term = power_of_two(np, lower_exponent - upper_exponent)
            term *= lower
            upper += term
        progress.advance()
        yield sums


def spread_maxima(table: Array) -> None:
    """Replaces each entry by the largest among its subsets'."""
    for bit in range(len(table).bit_length() - 1):
        for lower, upper in subsets.pairs(bit, table):
            np.maximum(lower, upper, out=upper)
        progress.advance()
