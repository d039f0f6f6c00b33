"""Posets whose Hasse diagram is a tree, in O(n^2) operations (Atkinson 1990).

Given an element's coordinate t, the volume of the subtree that hangs from it is a polynomial. In
the basis t^i (1 - t)^(d - i) its coefficients are positive, so nothing cancels.
"""

import decimal
import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._results import Work
from jaxdag._runtime import progress
from jaxdag._runtime.tally import tally
from jaxdag.orders.factor import Factor

_GUARD_DIGITS = 36  # n^2 roundings in a row leave far more than a float's digits


@dataclass(frozen=True)
class TreePlan:
    dag: Dag

    @staticmethod
    def suits(dag: Dag) -> bool:
        """Whether a connected poset is a tree."""
        return sum(map(len, dag)) == len(dag) - 1

    @property
    def seconds(self) -> float:
        return 2e-7 * len(self.dag) ** 2

    def integer_seconds(self, log_count: float) -> float:
        return self.seconds * (1 + (log_count / 600) ** 2)

    def log_count(self) -> Factor:
        with _precision(_GUARD_DIGITS), tally() as work:
            value = float(self._count().ln())
        return Factor.around([value], work=Work(states=work.total))

    def integer(self, log_upper: float) -> int:
        with _precision(_GUARD_DIGITS + math.ceil(log_upper / math.log(10))):
            return round(self._count())

    def _count(self) -> Decimal:
        size = len(self.dag)
        neighbours = self.dag.neighbours
        parent, order = {0: -1}, [0]
        for node in order:
            children = [other for other in neighbours[node] if other != parent[node]]
            parent.update(dict.fromkeys(children, node))
            order += children

        progress.expect(size**2 / 2)
        volumes: dict[int, NDArray] = {}
        for node in reversed(order):
            own = volumes.pop(node, np.array([Decimal(1)]))
            above = parent[node]
            is_below = above < 0 or above > node  # the numbering is a linear extension
            integral = _integral(own) if is_below else _integral(own[::-1])[::-1]
            earlier = volumes.get(above)
            volumes[above] = integral if earlier is None else np.convolve(earlier, integral)
            progress.advance(len(own) * (1 if earlier is None else len(earlier)))
        return volumes[-1][-1] * math.prod(map(Decimal, range(1, size + 1)))


def _integral(coefficients: NDArray) -> NDArray:
    """The integral from 0 to t, one degree higher."""
    degree, total = len(coefficients), Decimal(0)
    integral = [total]
    for index, coefficient in enumerate(coefficients):
        total = (coefficient + (degree - index) * total) / (index + 1)
        integral.append(total)
    return np.array(integral)


def _precision(digits: int) -> "decimal._ContextManager":
    context = decimal.Context(digits, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
    return decimal.localcontext(context)
