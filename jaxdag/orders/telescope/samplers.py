"""The samplers that a telescopic product can use, behind one interface."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag.orders import swaps
from jaxdag.orders.chain_costs import relaxation_sweeps
from jaxdag.orders.options import Sampler
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.perfect import PerfectSampler


@dataclass(frozen=True)
class Source:
    sampler: Sampler
    lattice: Lattice
    log_distance: float
    """ln of the total variation that one sample of the swap chain may be off."""

    def positions(
        self, successors: graphs.Adjacency, rng: np.random.Generator, wanted: int
    ) -> Iterator[NDArray]:
        """Batches `[elements, samples]` of numbers that rise along uniform linear extensions."""
        if self.sampler in ("bounding", "swap"):
            return map(
                swaps.positions, self._orders(successors, rng, wanted), repeat(len(successors))
            )
        points, sweeps = self._points(successors, wanted)
        return points.batches(rng, math.ceil(self.lattice.bits * sweeps))

    def comparisons(
        self,
        successors: graphs.Adjacency,
        pair: tuple[int, int],
        rng: np.random.Generator,
        wanted: int,
    ) -> Iterator[NDArray[np.bool_]]:
        """Batches `[samples]`: whether the first of the pair comes before the second."""
        if self.sampler in ("bounding", "swap"):
            batches = self._orders(successors, rng, wanted)
            return (np.asarray(swaps.comes_before(orders, np.array(pair))) for orders in batches)
        points, sweeps = self._points(successors, wanted)
        return points.comparisons(*pair, rng, math.ceil(6 * sweeps))

    def _orders(
        self, successors: graphs.Adjacency, rng: np.random.Generator, wanted: int
    ) -> Iterator[Any]:
        chain = swaps.SwapChain(successors, wanted)
        return (
            chain.perfect(rng)
            if self.sampler == "bounding"
            else chain.mixed(rng, self.log_distance)
        )

    def _points(self, successors: graphs.Adjacency, wanted: int) -> tuple[PerfectSampler, float]:
        """A sampler, and the sweeps in which its bounds come a factor e closer."""
        size, edges = len(successors), graphs.edge_array(successors)
        points = PerfectSampler(
            size, edges, self.lattice, 0, self.sampler, wanted=wanted, blocks="shared"
        )
        return points, relaxation_sweeps(graphs.height(successors)) * (
            1 + (self.sampler == "gibbs")
        )
