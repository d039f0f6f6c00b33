"""Runs the recurrence over the sizes of root layers. Nodes are numbered layer after layer.

docs/dag-methods.md derives the bounds on its rounding.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError, TooLargeError
from jaxdag._numerics.extended import ROUNDING, ZERO_EXPONENT, ExtendedFloat, divisor
from jaxdag._runtime import progress

_FIRST_WIDTH = 16
_NEGLIGIBLE = 2.0**-70
_MOST_TERMS, _MOST_CELLS = 3e10, 5e7
_MOST_TRIAL_CELLS = 2e6
_MOST_NATS = 1e14  # of all nodes together; binary exponents stay exact in float64


@dataclass(frozen=True)
class LastParents:
    """Describes a node's parent sets by the position s of their last member."""

    weight: ExtendedFloat
    """The total of the parent sets that end at s."""
    mean: NDArray[np.float64]
    """Their mean size."""
    cumulative: NDArray[np.float64] | None
    """The running sums of their weights, as `[s, size - 1]`, or None if all weigh the same."""

    @classmethod
    def of(cls, nodes: int, log2_weights: NDArray[np.float64]) -> Self:
        positions, sizes = np.arange(nodes), max(len(log2_weights) - 1, 1)
        if len(log2_weights) == nodes and not log2_weights.any():
            return cls(ExtendedFloat(np.full(nodes, 0.5), positions + 1), 1 + positions / 2, None)
        if nodes * sizes > _MOST_CELLS:
            raise TooLargeError(f"nodes times the most parents may be {_MOST_CELLS:.0e}")
        terms, binomial = ExtendedFloat.zeros((sizes, nodes)), ExtendedFloat.of(np, np.ones(nodes))
        for others, log in enumerate(log2_weights[1:]):
            terms.put(others, binomial.times(ExtendedFloat.of_log2(log)))
            factor = np.maximum(positions - others, 0) / (others + 1)
            binomial = ExtendedFloat.of(np, binomial.mantissa * factor, binomial.exponent)
        unit = terms.exponent.max(axis=0)
        plain = terms.in_unit(np, unit).T
        cumulative = np.ascontiguousarray(plain.cumsum(axis=1))
        mean = plain @ np.arange(1, sizes + 1) / divisor(np, cumulative[:, -1])
        return cls(ExtendedFloat.of(np, cumulative[:, -1], unit), mean, cumulative)


def largest_finite(logs: NDArray[np.float64]) -> float:
    """Returns the largest absolute value, with -inf left out."""
    return float(abs(logs[logs > -math.inf]).max(initial=0))


class _TooNarrow(Exception):
    pass


class Layers:
    """Layers wider than `width` are left out, once their total weight is shown to be negligible."""

    def __init__(
        self, nodes: int, log_weights: NDArray[np.float64], log_error: float = 0.0
    ) -> None:
        """Each of the `log_weights` may be off by `log_error`."""
        self.nodes, self._log_weights, self._log_error = nodes, log_weights, log_error
        self._spread = largest_finite(log_weights - log_weights[0])
        if nodes * self._spread > _MOST_NATS:
            raise InputError(
                "the log weights are too far apart for float64 at so many nodes; for a weight of "
                "zero, use -inf"
            )
        self.last_parents = LastParents.of(
            max(nodes, 1), (log_weights - log_weights[0]) / math.log(2)
        )
        self._z = self._running_totals()
        self.width = min(_FIRST_WIDTH, nodes)
        while True:
            try:
                self._fill()
                return
            except _TooNarrow:
                is_hopeless = self.width > min(nodes / 8, _MOST_TRIAL_CELLS / nodes)
                self.width = nodes if is_hopeless else 2 * self.width

    @property
    def log_total(self) -> float:
        start = self._onward.at((0, 0)).log()
        return math.fsum([start, math.lgamma(self.nodes + 1), self.nodes * self._log_weights[0]])

    @property
    def mean_edges(self) -> float:
        return float(self._edges[0, 0])

    @property
    def error(self) -> float:
        """Bounds the error in the logarithm of the weight of any layering, and so of the total."""
        steepest = abs(self._reach_exponent).max() + math.log2(2 * self.width + 2)
        each = 5 * steepest + 11 * math.log(self.nodes + 1) + 2 * self.width + 120
        if self.last_parents.cumulative is not None:
            each += 3 * self._spread + 3 * len(self._log_weights) + 6
        return self.nodes * (1.01 * float(each) * ROUNDING + self._log_error) + 2 * _NEGLIGIBLE

    @property
    def log_total_error(self) -> float:
        """Bounds the error of `log_total`, except for its own last places."""
        of_terms = 3 * abs(self._onward.at((0, 0)).log()) + self.nodes * abs(self._log_weights[0])
        of_factorial = 8 * (math.lgamma(self.nodes + 1) + self.nodes + 1)
        return self.error + float(of_terms + of_factorial) * ROUNDING

    @property
    def choice_error(self) -> float:
        """Bounds the total variation from the cut-off and from drawing by running sums."""
        sizes = 0 if self.last_parents.cumulative is None else len(self._log_weights)
        return 3 * self.nodes * (2 * self.width + sizes) * ROUNDING + 2 * _NEGLIGIBLE

    def next_sizes(self, placed: NDArray, last: NDArray, most: int) -> tuple[NDArray, NDArray]:
        """Weighs the next layer's sizes, as `[states, size - 1]` with a binary exponent for each.

        `last` is the size of the last layer, or 0 for none.
        """
        base, share = self._base.at((placed, slice(most))), self.reach[placed, last]
        log_share = np.log2(divisor(np, share)) + self._reach_exponent[placed] * (last > 0)
        logs = log_share[:, None] * np.arange(1, most + 1)
        unit = np.floor((logs + base.exponent).max(axis=1))
        logs += base.exponent - unit[:, None]
        weights = np.exp2(np.maximum(logs, -1000, out=logs), out=logs)
        weights *= base.mantissa
        weights[share == 0] = 0
        return weights, unit.astype(np.int64)

    def _running_totals(self) -> ExtendedFloat:
        """Returns z(t), the weight of all parent sets within the first t nodes. A root weighs 1."""
        mantissas, exponents = [0.5], [1]
        for mantissa, exponent in zip(*(p.tolist() for p in self.last_parents.weight), strict=True):
            unit = max(exponent, exponents[-1])
            terms = ((mantissa, exponent), (mantissas[-1], exponents[-1]))
            total, carry = math.frexp(sum(math.ldexp(m, max(e - unit, -2000)) for m, e in terms))
            mantissas.append(total)
            exponents.append(unit + carry)
        return ExtendedFloat(np.array(mantissas), np.array(exponents))

    def _fill(self) -> None:
        nodes, width, z = self.nodes, self.width, self._z
        positions = np.arange(nodes + 1)
        work = np.minimum(positions, width) * np.minimum(nodes - positions, width)
        if work.sum() > _MOST_TERMS or nodes * width > _MOST_CELLS:
            raise TooLargeError("sparse DAGs take cubic time, and at most about 5,000 nodes")
        progress.expect(int(work.sum()))

        # reach[t, r] is the share of z(t) with a parent among the last r nodes, or 1 for r = 0.
        # For r > 0 it has a binary exponent for each t, since it may be too small for a float.
        back = positions[:, None] - np.arange(1, width + 1)
        ending = self.last_parents.weight.at(back.clip(0))
        exponent = np.where(back >= 0, ending.exponent, ZERO_EXPONENT)
        nearest = self.last_parents.weight.at((positions - 1).clip(0))
        is_reached = (positions > 0) & (nearest.mantissa > 0)
        self._reach_exponent = np.where(is_reached, nearest.exponent - z.exponent[positions], 0)
        whole = ExtendedFloat(z.mantissa[positions], z.exponent[positions] + self._reach_exponent)
        shares = ExtendedFloat(ending.mantissa, exponent).over(np, whole.at((..., None)))
        self.reach = np.column_stack([np.ones(nodes + 1), shares.cumsum(axis=1)])
        parents = np.zeros(self.reach.shape)
        parents[:, 1:] = (shares * self.last_parents.mean[back.clip(0)]).cumsum(axis=1)
        parents /= divisor(np, self.reach)

        # Entry [t, size - 1] is z(t) ** size / size!, and later times what follows such a layer.
        sizes = np.arange(1, width + 2)
        factorials = np.array([math.lgamma(size + 1) for size in sizes]) / math.log(2)
        powers = ExtendedFloat.of_log2(np.log2(z.mantissa)[:, None] * sizes - factorials)
        powers.exponent[...] += z.exponent[:, None] * sizes
        # Entry [t, r] weighs what follows t nodes that end in a layer of r, over (nodes - t)!.
        self._base, self._onward = (
            ExtendedFloat.zeros((nodes, width)),
            ExtendedFloat.zeros(self.reach.shape),
        )
        self._onward.put(nodes, ExtendedFloat(0.5, 1))
        self._edges = np.zeros(self.reach.shape)
        for placed in reversed(range(nodes)):
            most, last = min(width, nodes - placed), positions[: min(width, placed) + 1]
            after = (placed + sizes[:most], sizes[:most])
            own = (placed, slice(most))
            self._base.put(own, powers.at(own).times(self._onward.at(after)))
            weights, unit = self.next_sizes(placed, last, most)  # type: ignore[arg-type]
            total, states = weights.sum(axis=1), (placed, slice(len(last)))
            self._onward.put(states, ExtendedFloat.of(np, total, unit))
            edges = weights @ sizes[:most] * parents[states] + weights @ self._edges[after]
            self._edges[states] = edges / divisor(np, total)
            if placed + width < nodes:
                wider = (
                    powers.exponent[placed, width] + self._onward.exponent[placed + width + 1, 0]
                )
                least = self._onward.exponent[placed, min(placed, 1)] - 1
                if wider - least > math.log2(_NEGLIGIBLE / nodes):
                    raise _TooNarrow
            progress.advance(int(work[placed]))
