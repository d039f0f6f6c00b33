"""Counts by a sweep over the ideals of the core, in layers of equal size."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxdag._errors import TooLargeError
from jaxdag._numerics.residues import from_residues
from jaxdag._results import Work
from jaxdag._runtime import placement, progress
from jaxdag._runtime.hardware import Cost
from jaxdag._runtime.shapes import padded, rounded_up
from jaxdag._runtime.tally import tally
from jaxdag.orders.exact.chains import few_chains
from jaxdag.orders.exact.core import Core
from jaxdag.orders.exact.forecast import forecast
from jaxdag.orders.exact.layer import Layer, first_layer
from jaxdag.orders.exact.masks import Array, Masks, encode
from jaxdag.orders.exact.numbers import (
    MOST_FOR_PLAIN,
    Extended,
    Numbers,
    Plain,
    Residues,
    large_primes,
    primes_needed,
)
from jaxdag.orders.exact.on_host import HostSweep
from jaxdag.orders.factor import Factor

if TYPE_CHECKING:
    from jaxdag.orders.exact.on_device import DeviceSweep

_PRIMES_AT_ONCE = 16
_MOST_IDEALS_IN_A_LAYER = 2**30  # indices are int32
_NOT_WORTH_COMPARING = 0.01  # seconds


@dataclass(frozen=True)
class IdealPlan:
    """A core, with a forecast of its ideals. Times are forecasts for one core of a CPU."""

    core: Core
    chains: list[list[int]]
    masks: Masks
    max_memory: float
    ideals: float
    widest: float

    @property
    def seconds(self) -> float:
        return min(self._engine_seconds(len(self.floats.one)))

    def integer_seconds(self, log_count: float) -> float:
        primes = primes_needed(log_count)
        columns = self._primes_at_once(primes)
        return math.ceil(primes / columns) * min(self._engine_seconds(columns))

    def fits(self, widest: float, columns: int) -> bool:
        return self._bytes(widest, columns) <= self.max_memory and widest <= _MOST_IDEALS_IN_A_LAYER

    def _bytes(self, widest: float, columns: int) -> float:
        """Returns the bytes for two layers of this many ideals, with padding and the moves."""
        arrays = (
            8 * len(self.masks.guard) + 4 * len(self.masks.unit) + 8 * self.padded_stages * columns
        )
        return widest * (2.5 * arrays + 80)

    def log_count(self, keep: Callable[[Layer], None] | None = None) -> Factor:
        """Runs the sweep in floats, and shows each layer to `keep`."""
        numbers = self.floats
        progress.expect(self.ideals)
        with tally() as ideals:
            terms = numbers.log_terms(self._sweep(numbers, keep))
        work = Work(states=ideals.total * self.core.stages)
        return Factor.around(terms + self.log_factors, 2 * self.value_error, work)

    @property
    def log_factors(self) -> list[float]:
        """The logarithms of the factors that turn the sweep's last value into the result."""
        return [math.lgamma(k + 1) for k in (self.core.whole_size, *map(len, self.core.twins))]

    @property
    def value_error(self) -> float:
        """Bounds the relative error of every value of the sweep."""
        return self.core.value_error(len(self.chains))

    def integer(self, log_upper: float) -> int:
        columns = self._primes_at_once(primes_needed(log_upper))
        primes = large_primes(rounded_up(primes_needed(log_upper), columns))
        divisors = padded(self.core.whole_size + 4, 320, 4)
        progress.expect(self.ideals * len(primes) / columns)
        volumes: list[float] = []
        for first in range(0, len(primes), columns):
            numbers = Residues.modulo(primes[first : first + columns], divisors)
            volumes.extend(self._sweep(numbers))
        return from_residues(volumes, primes, self.core.scale)

    def _sweep(self, numbers: Numbers, keep: Callable[[Layer], None] | None = None) -> Array:
        """Returns the volume of the order polytope."""
        columns, empty_ideal = len(numbers.one), np.zeros((1, len(self.masks.guard)), np.uint64)
        on_host, compiled = self._engine_seconds(columns)
        if on_host <= compiled:
            first = first_layer(self.masks, numbers, self.core.stages, empty_ideal)
            return self._run(HostSweep(self.masks, numbers, first), columns, keep)
        from jaxdag.orders.exact.on_device import DeviceSweep  # imports JAX, which takes a while

        launches = 30 * len(self.core.dag) * self.core.stages
        cost = Cost(compiled, launches, 2, self._bytes(self.widest, columns), tasks=1)
        with placement.placed(placement.choose(cost)):
            first = first_layer(self.masks, numbers, self.padded_stages, empty_ideal)
            sweep = DeviceSweep(self.masks, numbers, first, self.widest)
            return self._run(sweep, columns, keep)

    def _run(
        self,
        sweep: "HostSweep | DeviceSweep",
        columns: int,
        keep: Callable[[Layer], None] | None,
    ) -> Array:
        for size in range(1, len(self.core.dag) + 1):
            if keep:
                keep(sweep.layer())
            if not self.fits(sweep.next_size, columns):
                raise too_large(self.core.whole_size, self.max_memory)
            for ideals in sweep.grow(size):
                progress.advance(ideals)
        if keep:
            keep(sweep.layer())
        return sweep.layer().value[1, self.core.stages - 1].copy()

    @property
    def floats(self) -> Plain | Extended:
        return Plain() if self.core.whole_size <= MOST_FOR_PLAIN else Extended()

    @property
    def padded_stages(self) -> int:
        return 1 if self.core.stages == 1 else rounded_up(self.core.stages, 4)

    def _primes_at_once(self, primes: int) -> int:
        columns = min(padded(primes, 2, 2), _PRIMES_AT_ONCE)
        while columns > 1 and not self.fits(1.5 * self.widest, columns):
            columns //= 2
        return columns

    def _engine_seconds(self, columns: int) -> tuple[float, float]:
        layers, stages, chains = len(self.core.dag), self.core.stages, len(self.masks.unit)
        leaves = (len(self.masks.low_count) + len(self.masks.high_count)) * len(self.masks.guard)
        cells = stages * columns
        host_ns = chains * (25 + 3 * cells) + 10 * cells + 4 * leaves
        device_ns = chains * (5 + 0.7 * cells) + 3 * cells + 0.5 * leaves
        return (
            layers * (1e-4 + 1e-5 * stages) + 1e-9 * self.ideals * host_ns,
            0.8 + layers * 1e-4 + 1e-9 * self.ideals * device_ns,
        )


def best_plan(
    cores: Iterable[Core],
    max_seconds: float,
    max_memory: float,
    seconds: Callable[[IdealPlan], float] = lambda plan: plan.seconds,
) -> IdealPlan | None:
    """Returns the fastest of the cores, if any is forecast to keep within both limits."""
    best = None
    for core in sorted(cores, key=lambda core: len(core.dag)):
        if (chains := few_chains(core.dag)) is None:
            continue
        masks, sizes = encode(core, chains), forecast(core.dag, chains)
        plan = IdealPlan(core, chains, masks, max_memory, *sizes)
        if seconds(plan) < max_seconds and plan.fits(plan.widest, len(plan.floats.one)):
            best, max_seconds = plan, seconds(plan)
            if max_seconds < _NOT_WORTH_COMPARING:
                break
    return best


def too_large(size: int, max_memory: float) -> TooLargeError:
    return TooLargeError(
        f"an exact count of a part with {size} elements needs more than the memory limit of "
        f"{max_memory / 1e9:.3g} GB: use method 'anneal' or 'auto' for an estimate with an error "
        "bound, or raise the limit (max_memory, --max-memory)"
    )
