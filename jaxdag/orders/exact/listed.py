"""Counts from a list of all ideals of a small core, which takes no forecast and no compilation.

The sweep over layers saves memory and suits any height. Where all ideals fit in a few megabytes,
listing them at once takes far fewer steps. docs/exact-counting.md has the recurrence.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._numerics.residues import from_residues
from jaxdag._results import Work
from jaxdag._runtime import progress
from jaxdag._runtime.memory import reuse_freed_memory
from jaxdag.orders.exact.core import Core
from jaxdag.orders.exact.numbers import MOST_FOR_PLAIN, Plain, large_primes, primes_needed
from jaxdag.orders.factor import Factor

_MOST_IN_CORE, _MOST_IDEALS = 64, 2**21
_BYTES_PER_IDEAL = 300  # a step takes 16, and m ideals have at most m log2(m) / 2 steps
_NOT_WORTH_COMPARING, _SAMPLED = 4000, 500  # ideals
_ONE = float(Plain().one[0])


class _HasseDiagram(NamedTuple):
    """The ideals in order of size, and the steps between them in order of their upper ends."""

    layers: list[int]  # where the ideals of each size begin, and where the last end
    steps: list[int]  # the same for the steps that lead up to the ideals of each size
    lower: NDArray[np.intp]  # [steps]
    upper: NDArray[np.intp]  # [steps]
    low_leaves: NDArray[np.intp]  # [ideals], the number of low leaves below the ideal
    last_length: NDArray[np.intp]  # [ideals], its size with all the high leaves that are free


@dataclass(frozen=True)
class ListedPlan:
    """A core with its ideals as bitmasks, in increasing order. Times are forecasts for one core."""

    core: Core
    ideals: NDArray[np.unsignedinteger]

    @classmethod
    def within(cls, core: Core, most: float) -> Self | None:
        """Lists the ideals, unless they are over `most`. Each element extends the list."""
        if len(core.dag) > _MOST_IN_CORE or core.whole_size > MOST_FOR_PLAIN:
            return None
        ideals: NDArray = np.zeros(1, np.uint32 if len(core.dag) <= 32 else np.uint64)
        for element, needs in enumerate(map(graphs.bitset, core.dag.predecessors)):
            extended = ideals.compress(ideals & needs == needs) | 1 << element
            if len(ideals := np.concatenate([ideals, extended])) > most:
                return None
        return cls(core, ideals)

    @cached_property
    def mean_stages(self) -> tuple[float, float]:
        """About how many values an ideal has, and how many it would have in the mirrored core."""
        some = self.ideals[:: len(self.ideals) // _SAMPLED + 1]
        free = _covered(self.core.high_leaves, some), _covered(self.core.low_leaves, ~some)
        return 1 + free[0].mean(), 1 + free[1].mean()

    @property
    def seconds(self) -> float:
        return 1e-9 * len(self.ideals) * 3 * len(self.core.dag) + self._pass_seconds

    def integer_seconds(self, log_count: float) -> float:
        return 1.4 * self._pass_seconds * _moduli_needed(log_count + math.log(4 * self._error))

    @property
    def _pass_seconds(self) -> float:
        return 1e-5 * self.core.whole_size + 1e-9 * len(self.ideals) * 18 * self.mean_stages[0]

    def log_count(self) -> Factor:
        terms = [*Plain().log_terms([self._rounded_volume]), math.log(self.core.scale)]
        work = Work(states=len(self.ideals) * self.core.stages)
        return Factor.around(terms, 2 * self._error, work)

    def integer(self, log_upper: float) -> int:
        """The floats give the leading digits, so that the residues need only give the others."""
        rounded = Fraction(self._rounded_volume) / int(_ONE) * self.core.scale
        radius = math.ceil(rounded * Fraction(2 * self._error))
        least = math.floor(rounded) - radius
        primes = large_primes(2 * _moduli_needed(math.log(2 * radius + 2)))
        moduli = [a * b for a, b in zip(primes[::2], primes[1::2], strict=True)]
        progress.expect(len(moduli) * self._work)
        volumes = [self._volume(1, _division(own, self.core.whole_size)) for own in moduli]
        return least + (from_residues(volumes, moduli, self.core.scale) - least) % math.prod(moduli)

    @property
    def _error(self) -> float:
        """Bounds the relative error of the volume, as for a sweep with a chain for each element."""
        return self.core.value_error(len(self.core.dag))

    @property
    def _work(self) -> int:
        return len(self.core.dag) + self.core.stages - 1

    @cached_property
    def _rounded_volume(self) -> float:
        progress.expect(self._work)
        return self._volume(_ONE, np.divide)

    def _volume(self, one: float, divide: Callable[[NDArray, NDArray], NDArray]) -> float:
        """Applies the recurrence to all states (J, j) with the same |J| + j at once."""
        layers, steps, lower, upper, low_leaves, last_length = self._diagram
        last_lengths = np.maximum.reduceat(last_length, layers[:-1])
        lengths = np.arange(1, self._work + 1)
        values, sums = np.zeros((2, len(self.ideals)), type(one))
        values[0], start = one, 0
        for length, least in zip(lengths.tolist(), last_lengths.searchsorted(lengths), strict=True):
            after = min(length, len(self.core.dag)) + 1
            own, moves = slice(layers[least], layers[after]), slice(steps[least], steps[after])
            np.multiply(last_length[own] - (length - 1), values[own], sums[own])
            np.add.at(sums, upper[moves], values.take(lower[moves]))
            values[own] = divide(sums[own], low_leaves[own] + length)
            values[start : own.start], start = 0, own.start
            progress.advance(1)
        return values[-1].item()

    @cached_property
    def _diagram(self) -> _HasseDiagram:
        """Adding an element keeps the order of the masks, so the ideals that can take it and those
        that can lose it stand in the same order, and no step needs a search."""
        reuse_freed_memory()
        dag, sizes = self.core.dag, np.bitwise_count(self.ideals)
        ideals = self.ideals.take(np.argsort(sizes, kind="stable"))
        widths = np.bincount(sizes)
        layers = [0, *widths.cumsum().tolist()]
        bits, needs, above = np.array(
            [
                [[1 << element] for element in range(len(dag))],
                [[graphs.bitset(tails)] for tails in dag.predecessors],
                [[graphs.bitset(heads)] for heads in dag],
            ],
            ideals.dtype,
        )

        def where(size: int, looked_at: NDArray, wanted: NDArray, out: NDArray) -> int:
            layer = ideals[layers[size] : layers[size + 1]]
            cells = np.flatnonzero(layer & looked_at == wanted)
            np.subtract(cells, cells // len(layer) * len(layer) - layers[size], out[: len(cells)])
            return len(cells)

        first = np.array([own.bit_count() for own in dag.ancestors])
        last = np.array([len(dag) - 1 - own.bit_count() for own in dag.descendants])
        # The diagram is a subgraph of a hypercube, which bounds its edges.
        lower, upper = np.empty((2, len(ideals) * len(ideals).bit_length() // 2), np.intp)
        steps = [0, 0]
        for size in range(len(dag)):
            own = np.flatnonzero((first <= size) & (size <= last))
            found = where(size, (needs | bits)[own], needs[own], lower[steps[-1] :])
            where(size + 1, (above | bits)[own], bits[own], upper[steps[-1] :])
            steps.append(steps[-1] + found)
            progress.advance()

        low_leaves = self.core.low_leaves.total() - _covered(self.core.low_leaves, ~ideals)
        last_length = np.arange(len(widths)).repeat(widths) + _covered(
            self.core.high_leaves, ideals
        )
        return _HasseDiagram(layers, steps, lower, upper, low_leaves, last_length)


def plan_listing(cores: Iterable[Core], max_memory: float) -> ListedPlan | None:
    """Returns the core with the fewest ideals, the cheaper way up, if any has few enough."""
    best, most = None, min(_MOST_IDEALS, max_memory / _BYTES_PER_IDEAL)
    for core in sorted(cores, key=lambda core: len(core.dag))[:2]:
        if plan := ListedPlan.within(core, most):
            best, most = plan, len(plan.ideals) - 1
            if most < _NOT_WORTH_COMPARING:
                return best
    if best and best.mean_stages[1] < best.mean_stages[0]:
        return ListedPlan.within(best.core.mirrored(), math.inf)
    return best


def _moduli_needed(log_range: float) -> int:
    return (primes_needed(log_range) + 1) // 2


def _division(modulus: int, largest: int) -> Callable[[NDArray, NDArray], NDArray]:
    """Divides int64 by 1 to `largest`, modulo a number below 2^50, to between -1 and 2 times that.

    A float finds the quotient to within 1, and the products may overflow, since their difference
    does not (Shoup's multiplication).
    """
    inverses = np.array([0, *(pow(divisor, -1, modulus) for divisor in range(1, largest + 1))])

    def divide(values: NDArray, divisors: NDArray) -> NDArray:
        values, by = values - values // modulus * modulus, inverses.take(divisors)
        return values * by - (values * (by / modulus)).astype(np.int64) * modulus

    return divide


def _covered(leaves: Counter[tuple[int, ...]], sets: NDArray) -> NDArray[np.intp]:
    """Counts for each set the leaves that have all of their neighbours in it."""
    total = np.zeros(len(sets), np.uint8)
    for neighbours, copies in leaves.items():
        mask = graphs.bitset(neighbours)
        total += (sets & mask == mask) * np.uint8(copies)
    return total.astype(np.intp)
