"""Draws root layers after O(4^n) sums of positive terms (Talvitie's thesis, section 4.1)."""

import math

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.choices import choose
from jaxdag._numerics.extended import ROUNDING, ExtendedFloat
from jaxdag._runtime import progress
from jaxdag._runtime.workers import in_order
from jaxdag.dags import subsets
from jaxdag.dags.parent_sums import ParentSums
from jaxdag.dags.samplers import layering, orders
from jaxdag.dags.samplers.parents import UNBOUND
from jaxdag.dags.subsets import Sets

_LOW = 8  # a step searches among blocks of layers, and then weighs the 2 ** _LOW in one block
_CELLS_PER_CHUNK, _SAMPLES_PER_CHUNK = 2**18, 256


def memory(size: int) -> float:
    return 8 * (3**size + 4**size / 2**_LOW)


def seconds(size: int, samples: int) -> float:
    return 1e-3 * size + 1e-7 * 3**size + 1e-10 * 4**size + 1e-6 * size * samples


class MonotoneLayers:
    """Tabulates the weight that follows each set and last layer, so a sample is cheap."""

    def __init__(self, sums: ParentSums) -> None:
        size = sums.size
        self._sums, self._unit = sums, orders.units(sums)
        # A pair Q <= T is at the sum of these: its digits in base 3 are 2 in Q, and 1 in T - Q.
        self._ternary = subsets.sums(np, 3 ** np.arange(size))
        # This holds the weight of what follows T when its last layer is T - Q, in the unit of T.
        self._onward = np.zeros(3**size)
        self._onward[self._ternary[-1] + self._ternary] = 1
        self._row = np.zeros(1 << size, np.int64)
        self._blocks: dict[int, NDArray] = {}  # running sums, by the number of free nodes
        progress.expect(3**size)
        for count, group in reversed(list(enumerate(subsets.by_size(size)[:-1]))):
            free = size - count
            self._row[group] = np.arange(len(group))
            if free > _LOW:
                self._blocks[free] = np.empty((len(group), 1 << count, 1 << (free - _LOW)))
            cells = len(group) * (2**free + (2**count << max(min(free, _LOW), 4)))
            chunks = np.array_split(group, min(math.ceil(cells / _CELLS_PER_CHUNK), len(group)))
            for done in in_order(self._fill, chunks, small=size < 14):
                progress.advance(done << count)

    @property
    def error(self) -> float:
        """Each layer's chance comes from a sum within blocks and a sum over blocks."""
        size = self._sums.size
        return 4 * ROUNDING * size * (2**_LOW + 2 ** max(size - _LOW, 0) + 4 * size)

    @property
    def log_scaled_total(self) -> float:
        return ExtendedFloat(self._onward[0], self._unit[0]).log()

    def next_layer(self, sets: Sets, before: Sets, free: Sets, rng: np.random.Generator) -> NDArray:
        layers = np.zeros(len(sets), np.int64)
        if len(free) > _LOW:
            members = subsets.members(sets, self._sums.size - len(free))
            packed = ((np.maximum(before, 0) >> members & 1).T << np.arange(len(members))).sum(1)
            blocks = self._blocks[len(free)]
            rows = self._row[sets] * blocks.shape[1] + packed
            layers = choose(blocks.reshape(-1, blocks.shape[2]), rows, rng) << _LOW
        for first in range(0, len(sets), _SAMPLES_PER_CHUNK):
            some = slice(first, first + _SAMPLES_PER_CHUNK)
            weights = self._block(sets[some], before[some], free[:, some], layers[some])
            layers[some] |= choose(weights.T.cumsum(axis=1), np.arange(weights.shape[1]), rng)
        return layers

    def _block(self, sets: Sets, before: Sets, free: Sets, layers: NDArray) -> NDArray:
        """Weighs the layers that add low nodes to these, up to a factor for each set."""
        high = (layers >> np.arange(len(free))[:, None] & 1) << free
        low = free[:_LOW]
        onward = self._after(sets, high.sum(axis=0) | subsets.sums(np, 1 << low))
        z = self._sums.at(low, sets)
        escaping = ExtendedFloat(
            z.mantissa * layering.escapes(self._sums, low, sets, before), z.exponent
        )
        terms = subsets.extended_products(np, escaping).times(onward)
        terms = ExtendedFloat.of(np, *terms)
        return terms.in_unit(np, terms.exponent.max(axis=0))

    def _after(self, sets: Sets, layers: Sets) -> ExtendedFloat:
        longer = sets | layers
        onward = self._onward[self._ternary[longer] + self._ternary[sets]]
        return ExtendedFloat(np.where(layers, onward, 0), self._unit[longer])

    def _fill(self, sets: Sets) -> int:
        count = int(sets[0]).bit_count()
        free = subsets.members(~sets, self._sums.size - count)
        onward = self._after(sets, subsets.sums(np, 1 << free))
        layers = layering.at_least(self._sums, sets, free, onward, self._unit[sets])
        before = subsets.sums(np, 1 << subsets.members(sets, count)).T
        escapes = layering.escapes(
            self._sums, free[..., None], sets[:, None], before if count else before + UNBOUND
        )
        low = _LOW if len(free) > _LOW else len(free) // 2
        matrices = np.ascontiguousarray(layers.T).reshape(len(sets), -1, 1 << low)
        blocks = matrices @ subsets.products(np, escapes[:low]).swapaxes(0, 1)
        blocks *= subsets.products(np, escapes[low:]).swapaxes(0, 1)
        if len(free) > _LOW:
            self._blocks[len(free)][self._row[sets]] = blocks.cumsum(axis=1).swapaxes(1, 2)
        self._onward[self._ternary[sets, None] + self._ternary[before]] = blocks.sum(axis=1)
        return len(sets)
