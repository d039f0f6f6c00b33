"""The forecast and the run of a count by variable elimination."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jaxdag._graphs.dag import Dag
from jaxdag._numerics.residues import from_residues, primes_below
from jaxdag._results import Work
from jaxdag._runtime import progress
from jaxdag._runtime.blas import single_threaded_blas
from jaxdag._runtime.memory import reuse_freed_memory
from jaxdag.orders.bounds import rough_bounds
from jaxdag.orders.exact.elimination.contraction import count_maps, prime_limit
from jaxdag.orders.exact.elimination.schedule import Step, greedy_schedule
from jaxdag.orders.factor import Factor

_MOST_ELEMENTS = 1000
_CELLS_AT_ONCE = 2**17  # tables of this size stay in the cache
_SECONDS_PER_STEP = 1.2e-5
_MOST_CELLS = 2**26  # a step on a larger table could not be stopped within a second
_MOST_ATTEMPTS, _SHARE_FOR_SEARCH = 24, 0.1


@dataclass(frozen=True)
class EliminationPlan:
    """A schedule for a connected poset. Times are forecasts for one core of a CPU."""

    dag: Dag
    steps: list[Step]
    log_upper: float
    """An upper bound on the logarithm of the count."""

    @property
    def seconds(self) -> float:
        size = len(self.dag)
        batches = sum(-(-self._prime_count // self._primes_at_once(m)) for m in self._points if m)
        arithmetic = 1e-9 * sum(step.nanoseconds(self._largest) for step in self.steps)
        return self._prime_count * arithmetic + _SECONDS_PER_STEP * size * batches

    def integer_seconds(self, log_count: float) -> float:
        return 0.0

    def fits(self, max_memory: float) -> bool:
        """Whether there is room for the results that wait, and for the largest step's copies."""
        cells = self._largest**self._axes
        waiting = sum(self._largest ** len(step.scope) for step in self.steps)
        return cells <= _MOST_CELLS and 8 * (min(waiting, 8 * cells) + 4 * cells) <= max_memory

    def log_count(self) -> Factor:
        cells = sum(abs(m) ** len(step.scope) for m in self._points for step in self.steps)
        return Factor.around([math.log(self._integer)], work=Work(states=cells))

    def integer(self, log_upper: float) -> int:
        return self._integer

    @cached_property
    def _integer(self) -> int:
        """The n-th difference of the order polynomial, which at -m counts the strict maps."""
        size, height = len(self.dag), self.dag.height
        covers = [(tail, head) for tail, heads in enumerate(self.dag) for head in heads]
        primes = primes_below(prime_limit(self._largest), self._prime_count)
        points = [(k, m) for k, m in enumerate(self._points) if not -height < m <= 0]
        progress.expect(len(primes) * sum(abs(m) ** self._axes for _, m in points))
        residues = [0] * len(primes)
        reuse_freed_memory()
        with single_threaded_blas():
            for k, m in sorted(points, key=lambda point: -abs(point[1])):
                weight = (-1) ** (k if m < 0 else size - k) * math.comb(size, k)
                for first in range(0, len(primes), self._primes_at_once(m)):
                    own = np.array(primes[first : first + self._primes_at_once(m)], float)
                    maps = count_maps(covers, self.steps, abs(m), m < 0, own)
                    for index, residue in enumerate(maps, first):
                        residues[index] += weight * int(residue)
                    progress.advance(len(own) * abs(m) ** self._axes)
        return from_residues(residues, primes)

    @property
    def _largest(self) -> int:
        return (len(self.dag) + 1) // 2

    @property
    def _points(self) -> range:
        return range(-self._largest, len(self.dag) - self._largest + 1)

    @cached_property
    def _axes(self) -> int:
        return max(step.axes for step in self.steps)

    @cached_property
    def _prime_count(self) -> int:
        """Enough of the largest primes to pass the bound on the count."""
        limit = prime_limit(self._largest)
        return int(self.log_upper / math.log(limit / 2)) + 1

    def _primes_at_once(self, m: int) -> int:
        return max(_CELLS_AT_ONCE // abs(m) ** self._axes, 1)


def plan_elimination(dag: Dag, max_seconds: float, max_memory: float) -> EliminationPlan | None:
    """Returns the fastest schedule that a short search finds, if any keeps within both limits."""
    size = len(dag)
    if size > _MOST_ELEMENTS or _SECONDS_PER_STEP * size**2 >= max_seconds:
        return None
    best, log_upper = None, rough_bounds(dag).log_upper
    attempt_seconds = 6e-5 * (size + sum(map(len, dag)))
    for attempt in range(_MOST_ATTEMPTS):
        if attempt > 1 and not (
            best and attempt * attempt_seconds < _SHARE_FOR_SEARCH * max_seconds
        ):
            break
        progress.advance()
        # A prime has under 19 nats, and costs a pass over all steps.
        if steps := greedy_schedule(dag, 1e9 * max_seconds / (1 + log_upper // 19), attempt):
            plan = EliminationPlan(dag, steps, log_upper)
            if plan.fits(max_memory) and plan.seconds < max_seconds:
                best, max_seconds = plan, plan.seconds
    return best
