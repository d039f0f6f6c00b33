"""Counts a poset with a few hundred ideals in Python ints, sooner than arrays could be set up."""

import math
from typing import NamedTuple, Self

from jaxdag._graphs.dag import Dag
from jaxdag._results import Work
from jaxdag.orders.factor import Factor

_MOST_ELEMENTS, _MOST_IDEALS = 24, 1000
_BYTES_PER_IDEAL = 250


class TinyCount(NamedTuple):
    """A plan that has already run, since its forecast would take longer."""

    number: int
    work: Work
    seconds: float = 0.0

    @classmethod
    def within(cls, dag: Dag, max_memory: float) -> Self | None:
        """Runs the recurrence of the sweep without high leaves, unless it meets too many ideals.

        The values are n! times the volumes, so every division is exact.
        """
        if len(dag) > _MOST_ELEMENTS:
            return None
        below, above = [0] * len(dag), [0] * len(dag)
        for tail, heads in enumerate(dag):
            for head in heads:
                below[head] |= 1 << tail
                above[tail] |= 1 << head
        elements = list(enumerate(below))
        if above.count(0) > below.count(0):  # the dual has more leaves to strip
            elements = list(enumerate(above))[::-1]

        most, core = min(_MOST_IDEALS, max_memory / _BYTES_PER_IDEAL), 0
        values = {0: math.factorial(len(dag))}
        ideals = [(0, 0, 0)]  # each with its maximal elements, and with its low leaves
        for element, covers in elements:
            if not covers:
                continue
            bit, needs = 1 << element, covers & core
            for ideal, maximal, whole in [own for own in ideals if own[0] & needs == needs]:
                total = values[ideal]
                ideal |= bit
                whole |= covers | bit
                others = maximal & ~needs
                ideals.append((ideal, others | bit, whole))
                while others:
                    total += values[ideal ^ (others & -others)]
                    others &= others - 1
                values[ideal] = total // whole.bit_count()
            if len(ideals) > most:
                return None
            core |= bit
        return cls(values[core], Work(states=len(ideals)))

    def integer_seconds(self, log_count: float) -> float:
        return 0.0

    def log_count(self) -> Factor:
        return Factor.around([math.log(self.number)], work=self.work)

    def integer(self, log_upper: float) -> int:
        return self.number
