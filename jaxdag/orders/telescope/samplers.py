"""The samplers that a telescopic product can use, behind one function."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._runtime.progress import Meter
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
    meter: Meter

    def positions(
        self,
        successors: graphs.Adjacency,
        rng: np.random.Generator,
        wanted: int,
        pair: tuple[int, int] | None = None,
    ) -> Iterator[NDArray]:
        """Batches `[elements, samples]` of numbers that rise along uniform linear extensions.

        With a `pair`, only whether its first number is at most its second has to be right.
        """
        if self.sampler == "bounding":
            return swaps.perfect_positions(successors, rng, self.meter)
        if self.sampler == "swap":
            return swaps.mixed_positions(successors, rng, self.meter, self.log_distance)

        edges = graphs.edge_array(successors)
        points = PerfectSampler(
            len(successors), edges, self.lattice, 0, self.sampler, wanted=wanted
        )
        sweeps = relaxation_sweeps(graphs.height(successors)) * (1 + (self.sampler == "gibbs"))
        if pair is None:
            return points.batches(rng, self.meter, math.ceil(self.lattice.bits * sweeps))
        first, second = pair

        def is_decided(lowest: NDArray, highest: NDArray) -> bool:
            return ((highest[first] <= lowest[second]) | (highest[second] < lowest[first])).all()

        return points.batches(rng, self.meter, math.ceil(6 * sweeps), is_decided)
