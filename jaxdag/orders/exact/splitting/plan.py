"""The forecast and the run of a count by splitting."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from jaxdag._errors import TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.extended import ROUNDING
from jaxdag._numerics.residues import from_residues
from jaxdag._results import Work
from jaxdag._runtime import progress
from jaxdag._runtime.blas import single_threaded_blas
from jaxdag._runtime.memory import reuse_freed_memory
from jaxdag.orders.bounds import rough_bounds
from jaxdag.orders.exact.numbers import Plain, Residues, large_primes, primes_needed
from jaxdag.orders.exact.splitting.forecast import connected_ideals
from jaxdag.orders.exact.splitting.skeleton import Skeleton
from jaxdag.orders.exact.splitting.states import Chunk, explore
from jaxdag.orders.exact.splitting.volumes import volume
from jaxdag.orders.factor import Factor

_MOST_FOR_FLOATS = 170  # volumes are at least 1 / n!, which must not underflow
_MOST_ELEMENTS, _MOST_IN_SKELETON = 5000, 512
_STATES_PER_CONNECTED = 2.5
_MOST_PER_SECOND, _FEWEST_BYTES = 4e6, 64  # of connected ideals; these end a forecast early
_CELLS_FOR_ALL_PRIMES = 2**24


@dataclass(frozen=True)
class SplittingPlan:
    """A skeleton, with a forecast of its states. Times are forecasts for one core of a CPU."""

    skeleton: Skeleton
    max_memory: float
    connected: float
    """The number of connected ideals."""
    maxima: float
    """Their mean number of maximal elements."""

    @classmethod
    def within(cls, skeleton: Skeleton, max_seconds: float, max_memory: float) -> Self | None:
        """Returns the plan if it is forecast to keep within both limits."""
        if len(skeleton) > _MOST_IN_SKELETON or cls(skeleton, 0, 0, 1).seconds >= max_seconds:
            return None
        most = min(max_seconds * _MOST_PER_SECOND, max_memory / _FEWEST_BYTES)
        plan = cls(skeleton, max_memory, *connected_ideals(skeleton, most))
        return plan if plan.connected <= most and plan.seconds < max_seconds and plan.fits else None

    @property
    def seconds(self) -> float:
        size, words = len(self.skeleton), -(-len(self.skeleton) // 64)
        per_removal = 45 if words == 1 else 120 * words
        search = 1e-5 * size**2 + 1e-9 * self.connected * (self.maxima * per_removal + 8 * size)
        if self.has_floats:
            return search + self._pass_seconds(1)
        return search + self._residue_seconds(self._log_upper)

    def integer_seconds(self, log_count: float) -> float:
        return self._residue_seconds(log_count) if self.has_floats else 0.0

    @property
    def fits(self) -> bool:
        states = _STATES_PER_CONNECTED * self.connected
        return self._bytes(states, self.maxima * self.connected) <= self.max_memory

    def log_count(self) -> Factor:
        work = Work(states=self.states)
        if not self.has_floats:
            return Factor.around([math.log(self._integer)], work=work)
        coefficients, numerator, denominator = self.skeleton.pendant_volumes()
        # Scaled as volumes, the coefficients keep every value of the recurrence within range.
        scales = [
            math.factorial(size - 1) if len(own) > 1 else own[0]
            for own, size in zip(coefficients, self.skeleton.sizes, strict=True)
        ]
        pendants = [
            np.array([[c / scale] for c in own])
            for own, scale in zip(coefficients, scales, strict=True)
        ]
        progress.expect(self.states)
        (value,) = volume(self.chunks, pendants, self.skeleton.stages, Plain(one=np.ones(1)))
        size = len(self.skeleton.source)
        numerator *= math.factorial(size) * math.prod(scales)
        terms = [math.log(value), math.log(numerator), -math.log(denominator)]
        return Factor.around(terms, 4 * (size + 2) ** 2 * ROUNDING, work)

    def integer(self, log_upper: float) -> int:
        return self._from_residues(log_upper) if self.has_floats else self._integer

    @cached_property
    def _integer(self) -> int:
        return self._from_residues(self._log_upper)

    def _from_residues(self, log_upper: float) -> int:
        size, stages = len(self.skeleton.source), self.skeleton.stages
        coefficients, numerator, denominator = self.skeleton.pendant_volumes()
        numerator *= math.factorial(size) * math.prod(c[0] for c in coefficients if len(c) == 1)
        primes = large_primes(primes_needed(log_upper))
        cells = min(_CELLS_FOR_ALL_PRIMES, self.max_memory / 32)
        columns = max(int(cells / (self.states * stages)), 1)
        if columns < 8:  # NumPy is slow on a short last axis
            columns = 1
        progress.expect(self.states * -(-len(primes) // columns))
        residues: list[float] = []
        for first in range(0, len(primes), columns):
            own = primes[first : first + columns]
            pendants = [np.array([[c % p for p in own] for c in cs], float) for cs in coefficients]
            values = volume(self.chunks, pendants, stages, Residues.modulo(own, 2 * size + 1))
            residues += [int(v) * pow(denominator, -1, p) for v, p in zip(values, own, strict=True)]
        return from_residues(residues, primes, numerator)

    @cached_property
    def chunks(self) -> list[Chunk]:
        chunks, states, removals = [], 0, 0
        reuse_freed_memory()
        progress.expect(_STATES_PER_CONNECTED * self.connected * self._passes)
        with single_threaded_blas():
            for chunk in explore(self.skeleton):
                chunks.append(chunk)
                found = len(chunk.connected) + len(chunk.split)
                states, removals = states + found, removals + len(chunk.owners)
                if self._bytes(states, removals) > self.max_memory or states > 2**30:
                    raise TooLargeError("the connected ideals do not fit in the memory limit")
                progress.advance(found)
        return chunks

    @property
    def _passes(self) -> int:
        return 2 if self.has_floats else 1 + primes_needed(self._log_upper)

    @property
    def states(self) -> int:
        return sum(len(chunk.connected) + len(chunk.split) for chunk in self.chunks)

    @property
    def has_floats(self) -> bool:
        return len(self.skeleton.source) <= _MOST_FOR_FLOATS

    @cached_property
    def _log_upper(self) -> float:
        return rough_bounds(self.skeleton.source).log_upper

    def _bytes(self, states: float, removals: float) -> float:
        """Returns the table, the references, and the sets of a wide layer while they are sorted."""
        return states * (8 * self.skeleton.stages + 20) + removals * (12 + len(self.skeleton) / 32)

    def _residue_seconds(self, log_count: float) -> float:
        return self._pass_seconds(4 * primes_needed(log_count))

    def _pass_seconds(self, columns: int) -> float:
        skeleton, stages = self.skeleton, self.skeleton.stages
        counts = zip(skeleton.sizes, skeleton.below, skeleton.above, strict=True)
        spread = sum(size - 1 - below - above for size, below, above in counts) / len(skeleton)
        per_cell = self.maxima * (1.2 + 0.8 * spread) + 8 + 0.1 * stages
        nanoseconds = columns * (15 * self.maxima + 40 + stages * per_cell)
        pendants = 2e-7 * len(skeleton.source) ** 2 * (1 + (len(skeleton.source) / 200) ** 2)
        return pendants + 2e-5 * len(skeleton) * stages + 1e-9 * self.connected * nanoseconds


def plan_splitting(dag: Dag, max_seconds: float, max_memory: float) -> SplittingPlan | None:
    """Returns the fastest skeleton of a poset with a cycle, if any keeps within both
    limits.
    """
    if len(dag) > _MOST_ELEMENTS:
        return None
    best = None
    for source in (dag, dag.dual):
        stripped = Skeleton.of(source, True)
        for skeleton in [stripped, Skeleton.of(source, False)][: 1 + bool(stripped.high_leaves)]:
            if plan := SplittingPlan.within(skeleton, max_seconds, max_memory):
                best, max_seconds = plan, plan.seconds
    return best
