"""Counts a poset whose cover graph is a tree, in O(n^2) operations (Atkinson 1990)."""

import math
from collections import deque
from dataclasses import dataclass
from decimal import Decimal

from jaxdag._graphs.dag import Dag
from jaxdag._results import Work
from jaxdag._runtime import progress
from jaxdag._runtime.tally import tally
from jaxdag.orders.exact import pendants
from jaxdag.orders.factor import Factor


@dataclass(frozen=True)
class TreePlan:
    dag: Dag

    @staticmethod
    def suits(dag: Dag) -> bool:
        """Tells whether a connected poset is a tree."""
        return sum(map(len, dag)) == len(dag) - 1

    @property
    def seconds(self) -> float:
        return 2e-7 * len(self.dag) ** 2

    def integer_seconds(self, log_count: float) -> float:
        return self.seconds * (1 + (log_count / 600) ** 2)

    def log_count(self) -> Factor:
        with pendants.precision(), tally() as work:
            value = float(self._count().ln())
        return Factor.around([value], work=Work(states=work.total))

    def integer(self, log_upper: float) -> int:
        with pendants.precision(log_upper):
            return round(self._count())

    def _count(self) -> Decimal:
        size = len(self.dag)
        progress.expect(sum(b * (a + 1) for a, b in pendants.sides(self.dag, to_centre=False)))
        last = deque(pendants.merges(pendants.peeled(self.dag, to_centre=False)), maxlen=1)
        volume = pendants.integral(last[0].after if last else pendants.ONE, from_below=True)[-1]
        return volume * math.prod(map(Decimal, range(1, size + 1)))
