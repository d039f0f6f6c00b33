"""Computes z_v(S), the total weight of the parent sets of v within S, for all v and S."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from jaxdag._errors import InputError
from jaxdag._numerics.extended import ROUNDING, Array, ExtendedFloat, exponent_type
from jaxdag._runtime import progress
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
        size, kind = len(scores), exponents_for(scores)
        table = ExtendedFloat(*(np.empty((size, 1 << size >> 1), own) for own in (float, kind)))

        def fill(node: int) -> None:
            *_, last = stages(scores, node, kind)
            table.put(node, ExtendedFloat.of(np, *last.sums.map(np.ravel)))
            progress.advance()

        with subsets.large_tables():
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


def exponents_for(scores: Scores) -> type[np.signedinteger]:
    """Returns a type that holds the exponent of any sum of products of the scaled weights."""
    nats = sum(float(logs.max()) - float(logs.min()) for logs in scores.log_weights)
    return exponent_type(nats * math.log2(math.e) + len(scores) ** 2)


class Stage(NamedTuple):
    """One node's weights, summed over the subsets of the first few other nodes."""

    sums: ExtendedFloat
    locate: Callable[[Array], Array]
    """Finds sets of the other nodes in the flattened `sums`."""


def stages(scores: Scores, node: int, kind: type[np.signedinteger]) -> Iterator[Stage]:
    """Yields the sums over the first 0, 1, 2, ... other nodes. Later ones overwrite mantissas.

    A set has a low and a high half, and the half that is being summed lies on the first axis, so
    that NumPy works on long rows. High halves that no parent set has share one column of zeros.
    """
    low, high = (len(scores) - 1) // 2, len(scores) // 2
    indices, weights = scaled_weights(scores, node)
    occurs = np.bincount(indices >> low, minlength=1 << high) > 0
    column = occurs.cumsum() * occurs
    width = int(column.max()) + 1

    def by_low_half(sets: Array) -> Array:
        return (sets & (1 << low) - 1) * width + column[sets >> low]

    listed = ExtendedFloat.zeros((1 << low, width), kind)
    listed.map(np.ravel).put(by_low_half(indices), weights)
    for bit, sums in enumerate(_partial_sums(listed)):
        if bit < low:
            yield Stage(sums, by_low_half)
    by_high_half = sums.map(lambda table: table.T.copy().take(column, axis=0))
    yield from (Stage(own, lambda sets: sets) for own in _partial_sums(by_high_half))


def _partial_sums(terms: ExtendedFloat) -> Iterator[ExtendedFloat]:
    """Sums over the subsets on the first axis, bit by bit, in the units of the complete sums."""
    spread_maxima(unit := terms.exponent.copy())
    yield (sums := ExtendedFloat(terms.in_unit(np, unit), unit))
    for bit in range(len(unit).bit_length() - 1):
        for lower, upper, lower_unit, upper_unit in subsets.pairs(bit, *sums):
            upper += ExtendedFloat(lower, lower_unit).in_unit(np, upper_unit)
        progress.advance()
        yield sums


def spread_maxima(table: Array) -> None:
    """Replaces each entry by the largest among its subsets', which lie on the first axis."""
    for bit in range(len(table).bit_length() - 1):
        for lower, upper in subsets.pairs(bit, table):
            np.maximum(lower, upper, out=upper)
        progress.advance()
