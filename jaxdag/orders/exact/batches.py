"""Sweeps the ideals of many small posets at once, as the layers of one lattice.

It plans next to nothing: it strips the leaves of one side, and gives each other element a bit of
its own.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np

from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.residues import from_residues
from jaxdag._runtime import placement, progress
from jaxdag._runtime.hardware import Cost
from jaxdag._runtime.progress import watched
from jaxdag._runtime.run import Run
from jaxdag._runtime.shapes import rounded_up
from jaxdag.orders.exact.chains import MOST_CHAINS
from jaxdag.orders.exact.layer import first_layer
from jaxdag.orders.exact.masks import Array
from jaxdag.orders.exact.numbers import Residues, large_primes, primes_needed
from jaxdag.orders.options import Options

_FEWEST_ELEMENTS, _MOST_ELEMENTS, _MOST_LEAVES = 20, 64, 32  # smaller ones are faster one by one
_FEWEST_POSETS, _POSETS_AT_ONCE = 2500, 1024  # fewer do not repay the compilation
_MOST_IDEALS, _IDEALS_AT_ONCE = 2**21, 2**24  # by the bound, which is some ten times the truth
_SECONDS_PER_IDEAL = 5e-9  # of the bound
_FORECAST_WIDEST = 2**17
_BYTES_NEEDED = 1e9


class _Small(NamedTuple):
    position: int
    size: int
    needs: list[int]
    """Each core element's lower covers in the core, as bits."""
    leaves: list[int]
    """Each minimal element's upper covers."""
    most_ideals: int


class StackedMasks(NamedTuple):
    """Serves `layer.grow` as `Masks` does. A mask is the ideal's bits, then its poset's index.

    Each element is a chain with two slots: itself, and its end.
    """

    unit: Array  # [elements, 2]
    number: Array  # [slots]
    needs: Array  # [posets, elements]
    leaves: Array  # [posets, leaves]

    @classmethod
    def of(cls, batch: list[_Small]) -> Self:
        width = rounded_up(len(batch[0].needs), 8)
        needs = np.full((_POSETS_AT_ONCE, width), 1 << MOST_CHAINS, np.uint64)  # never met
        leaves = np.zeros((_POSETS_AT_ONCE, _MOST_LEAVES), np.uint64)
        for row, small in enumerate(batch):
            needs[row, : len(small.needs)] = small.needs
            leaves[row, : len(small.leaves)] = small.leaves
        unit = np.array([[1 << element, 0] for element in range(width)], np.uint64)
        number = np.array([[element, -1] for element in range(width)], np.int32).ravel()
        return cls(unit, number, needs, leaves)

    def next_slots(self, mask: Array) -> Array:
        is_in = (mask[..., :1] & self.unit[:, 0]) != 0
        return 2 * self.number[::2] + is_in

    def addable(self, mask: Array, slots: Array, after: Array = -1) -> Array:
        is_ready = (self.needs.take(self._poset(mask), axis=0) & ~mask[..., :1]) == 0
        return (self.number[::2] > after) & is_ready  # all later elements are still out

    def load(self, mask: Array, size: Array) -> Array:
        due = (self.leaves.take(self._poset(mask), axis=0) & mask[..., :1]) != 0
        return size + due.sum(axis=-1, dtype=np.int32)

    def high_leaves_free(self, mask: Array) -> Array:
        return 0 * self._poset(mask)

    def _poset(self, mask: Array) -> Array:
        return mask[..., 1].astype(np.int32)


def count_small(posets: Mapping[int, Dag], options: Options) -> dict[int, int]:
    """Returns the exact counts of the small posets, if there are enough of them to pay off."""
    if len(posets) < _FEWEST_POSETS:
        return {}
    small = [found for item in posets.items() if (found := _as_small(*item))]
    if len(small) < _FEWEST_POSETS or options.memory < _BYTES_NEEDED:
        return {}
    total = sum(poset.most_ideals for poset in small)
    log_largest = math.lgamma(max(poset.size for poset in small) + 1)
    primes = large_primes(rounded_up(primes_needed(log_largest), 2))
    numbers = Residues.modulo(primes, _MOST_ELEMENTS + 1)

    def sweep(batch: list[_Small], _: object) -> tuple[Array]:
        volumes = _volumes(batch, numbers)
        progress.advance(sum(poset.most_ideals for poset in batch))
        return (volumes,)

    counts, batches = {}, list(_batches(small))
    cost = Cost(_SECONDS_PER_IDEAL * total, 1000 * len(batches), programs=4, tasks=len(batches))
    with (
        Run(("orders.count_many", small), 0) as run,
        watched("counting", options.progress),
        placement.placed(placement.choose(cost)),
    ):
        progress.expect(total)
        swept = run.spread("small posets", sweep, batches, np.random.default_rng(0))
    for batch, (volumes,) in zip(batches, swept, strict=True):
        for poset, volume in zip(batch, volumes.tolist(), strict=True):
            counts[poset.position] = from_residues(volume, primes, math.factorial(poset.size))
    return counts


def _as_small(position: int, dag: Dag) -> _Small | None:
    if not _FEWEST_ELEMENTS <= len(dag) <= _MOST_ELEMENTS:
        return None
    above: graphs.Adjacency = dag
    below: graphs.Adjacency = dag.predecessors
    order = range(len(dag))
    if sum(map(bool, above)) < sum(map(bool, below)):
        above, below, order = below, above, order[::-1]  # the dual has more leaves to strip
    bit = {node: 1 << index for index, node in enumerate(node for node in order if below[node])}
    leaves = [sum(map(bit.__getitem__, above[v])) for v in order if above[v] and not below[v]]

    needs = []
    path_length = dict[int, int]()  # of the paths that cover the core, by their last elements
    for node in bit:
        needs.append(sum(bit.get(tail, 0) for tail in below[node]))
        extended = next((tail for tail in below[node] if tail in path_length), -1)
        path_length[node] = path_length.pop(extended, 0) + 1
    most_ideals = math.prod(length + 1 for length in path_length.values())
    if 0 < len(bit) <= MOST_CHAINS and len(leaves) <= _MOST_LEAVES and most_ideals <= _MOST_IDEALS:
        return _Small(position, len(dag), needs, leaves, most_ideals)
    return None


def _batches(small: list[_Small]) -> Iterator[list[_Small]]:
    """Groups posets by the size of their cores, so that all of a batch end in the same layer."""
    for same in graphs.group(range(len(small)), (len(poset.needs) for poset in small)):
        batch: list[_Small] = []
        ideals = 0
        for poset in map(small.__getitem__, same):
            if len(batch) == _POSETS_AT_ONCE or ideals + poset.most_ideals > _IDEALS_AT_ONCE:
                yield batch
                batch, ideals = [], 0
            batch.append(poset)
            ideals += poset.most_ideals
        yield batch


def _volumes(batch: list[_Small], numbers: Residues) -> Array:
    from jaxdag.orders.exact.on_device import DeviceSweep  # imports JAX, which takes a while

    masks = StackedMasks.of(batch)
    empty_ideals = np.array([[0, row] for row in range(len(batch))], np.uint64)
    first = first_layer(masks, numbers, 1, empty_ideals)
    sweep = DeviceSweep(masks, numbers, first, _FORECAST_WIDEST)
    for size in range(1, len(batch[0].needs) + 1):
        for _ in sweep.grow(size):
            pass
    return sweep.layer().value[1:, 0].copy()
