"""Chains that start from perfect samples, so that every later reading is uniform too."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._runtime import placement
from jaxdag.orders.chain_costs import coupling_cost
from jaxdag.orders.polytope.lattice import MOST_DRAWS, Lattice
from jaxdag.orders.polytope.perfect import CoupledPoints
from jaxdag.orders.polytope.replicas import readings
from jaxdag.orders.positions import Draw

READINGS = 32

_INDEX_BITS = 18  # of an element, which breaks ties in a sort
_BIAS_SHARE = 0.02  # of the error


class Chains:
    """Runs the `parts` side by side, for a job that needs about `wanted` replicas."""

    def __init__(
        self, parts: Sequence[Dag], wanted: float, error: float, rng: np.random.Generator
    ) -> None:
        self._parts, poset = parts, Dag.side_by_side(parts)
        size, edges = len(poset), poset.edges
        # The lattice moves the law by n h / M, and a given element ties with chance 2 n / M.
        crowding = size * (poset.height + 2)
        lattice = Lattice(30 if crowding / 2**30 <= _BIAS_SHARE * error else 63 - _INDEX_BITS)
        self.bias, self.delta_for_ideal_draws = (
            crowding / 2**lattice.bits,
            lattice.delta_for_ideal_draws,
        )
        self._device = placement.choose(coupling_cost(poset, wanted))
        with placement.placed(self._device):
            starts = CoupledPoints.of(size, edges, lattice, wanted)
            self._starts = replace(starts, sweeps=starts.trial(rng)[0])
        self._constraints = starts.constraints
        # The readings of a replica together take about as many sweeps as its perfect sample.
        between = max(math.ceil(self._starts.sweeps / READINGS), 2)
        self._reflect = np.arange(between) % max(2, round(math.sqrt(poset.height))) != 0
        self.lanes = self._constraints.lanes
        self.work = size * (2 * self._starts.sweeps + READINGS * between)
        if self.bias > _BIAS_SHARE * error or self.work > MOST_DRAWS * error / wanted / 4:
            raise TooLargeError("error is too small to reach by sampling: raise it")

    def orders(self, rng: np.random.Generator) -> Iterator[dict[Dag, Draw]]:
        """Yields each reading, as functions that hand out the orders of each copy of a part."""
        with placement.placed(self._device):
            starts = [self._starts.draw(rng) for _ in range(self.lanes // self._constraints.pairs)]
            found = list(islice(readings(self._constraints, starts, self._reflect, rng), READINGS))
        ends = np.cumsum([len(part) for part in self._parts])[:-1]
        for points in found:
            orders: dict[Dag, list[NDArray]] = {}
            for part, own in zip(self._parts, np.split(points, ends), strict=True):
                keys = own.T.astype(np.int64, order="C") << _INDEX_BITS | np.arange(len(part))
                orders.setdefault(part, []).append(np.sort(keys) & (2**_INDEX_BITS - 1))
            yield {part: _handing_out(own) for part, own in orders.items()}


def _handing_out(orders: list[NDArray]) -> Draw:
    return lambda _, __: orders.pop()
