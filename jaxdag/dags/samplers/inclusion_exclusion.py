"""Draws root layers after O(3^n) signed sums (Talvitie's thesis, section 4.2)."""

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.choices import choose
from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime.hardware import CPU
from jaxdag.dags import subsets
from jaxdag.dags.parent_sums import ParentSums
from jaxdag.dags.samplers import layering
from jaxdag.dags.subset_dp.totals import Totals
from jaxdag.dags.subsets import Sets

_CELLS_PER_CHUNK = 2**17


def seconds(size: int, samples: int) -> float:
    return 2e-3 * size + 1e-8 * 2.7**size + 1e-8 * min(samples * 2**size / 8, 3**size)


class SignedLayers:
    """Keeps only g, and derives the weights of the layers after a set when a sample gets there."""

    def __init__(self, sums: ParentSums) -> None:
        # This can run within a callback, where JAX must not.
        totals, size = Totals.of(sums, device=CPU), sums.size
        self._sums, self._g = sums, totals.tables.g.map(totals.layout.in_mask_order)
        self.log_scaled_total = totals.log_scaled_total
        terms = min(float(totals.run_forward().all_terms), 3**size)
        self.error = size * (totals.error + (totals.layout.outer + 4) * ROUNDING * terms)

    def next_layer(self, sets: Sets, before: Sets, free: Sets, rng: np.random.Generator) -> NDArray:
        keys = sets << self._sums.size + 1 | before + 1
        _, first, state = np.unique(keys, return_index=True, return_inverse=True)
        order, layers = np.argsort(state, kind="stable"), np.zeros(len(sets), np.int64)
        length = max(_CELLS_PER_CHUNK >> len(free), 1)
        ends = np.searchsorted(state[order], np.arange(length, len(first), length))
        for chunk, rows in enumerate(np.split(order, ends)):
            some = first[chunk * length :][:length]
            weights = self._layers(sets[some], free[:, some])
            weights *= subsets.products(
                np, layering.escapes(self._sums, free[:, some], sets[some], before[some])
            )
            layers[rows] = choose(weights.T.cumsum(axis=1), state[rows] - chunk * length, rng)
        return layers

    def _layers(self, sets: Sets, free: Sets) -> NDArray[np.float64]:
        """Weighs the DAGs outside each set whose roots are exactly R, as `[subsets R, sets]`."""
        onward = self._g.at(sets | subsets.sums(np, 1 << free))
        weights = layering.at_least(self._sums, sets, free, onward, self._g.exponent[sets])
        weights = subsets.exactly(weights)
        weights[0] = 0
        return np.maximum(weights, 0, out=weights)
