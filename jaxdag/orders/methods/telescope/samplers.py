"""The samplers that a telescopic product can use, behind one interface."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag.orders import swaps
from jaxdag.orders.chain_costs import relaxation_sweeps
from jaxdag.orders.methods.telescope import SamplerName
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.perfect import PerfectSampler


@dataclass(frozen=True)
class Source:
    sampler: SamplerName
    lattice: Lattice
    log_distance: float
    """ln of the total variation that one sample of the swap chain may be off."""

    def positions(self, dag: Dag, rng: np.random.Generator, wanted: int) -> Iterator[NDArray]:
        """Yields `[elements, samples]`: numbers that rise along uniform linear extensions."""
        if self.sampler in ("bounding", "swap"):
            return map(swaps.positions, self._orders(dag, rng, wanted), repeat(len(dag)))
        points, sweeps = self._points(dag, wanted)
        return points.batches(rng, math.ceil(self.lattice.bits * sweeps))

    def comparisons(
        self,
        dag: Dag,
        pair: tuple[int, int],
        rng: np.random.Generator,
        wanted: int,
    ) -> Iterator[NDArray[np.bool_]]:
        """Yields `[samples]`: whether the first of the pair comes before the second."""
        if self.sampler in ("bounding", "swap"):
            batches = self._orders(dag, rng, wanted)
            return (np.asarray(swaps.comes_before(orders, np.array(pair))) for orders in batches)
        points, sweeps = self._points(dag, wanted)
        return points.comparisons(*pair, rng, math.ceil(6 * sweeps))

    def _orders(self, dag: Dag, rng: np.random.Generator, wanted: int) -> Iterator[Any]:
        chain = swaps.SwapChain(dag, wanted)
        return (
            chain.perfect(rng)
            if self.sampler == "bounding"
            else chain.mixed(rng, self.log_distance)
        )

    def _points(self, dag: Dag, wanted: int) -> tuple[PerfectSampler, float]:
        """Returns a sampler, and the sweeps in which its bounds come a factor e closer."""
        size, edges = len(dag), dag.edges
        points = PerfectSampler(
            size, edges, self.lattice, 0, self.sampler, wanted=wanted, blocks="shared"
        )
        return points, relaxation_sweeps(dag) * (1 + (self.sampler == "gibbs"))
