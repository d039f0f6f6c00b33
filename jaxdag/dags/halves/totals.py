"""The normalising constant and the edge probabilities, with bounds on their rounding."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.wide import ROUNDING, Wide, divisor
from jaxdag._runtime.progress import Meter
from jaxdag._runtime.workers import run_all
from jaxdag.dags import subsets
from jaxdag.dags.halves import backward, forward, passes
from jaxdag.dags.halves.layout import Layout, inner_nodes, layout_of, low_nodes
from jaxdag.dags.parent_sums import ParentSums


@dataclass(frozen=True)
class Totals:
    """What the backward pass leaves. The weights must allow some DAG."""

    sums: ParentSums
    layout: Layout
    tables: backward.Tables
    with_jax: bool

    @classmethod
    def of(
        cls, sums: ParentSums, meter: Meter, *, gradient: bool = False, with_jax: bool | None = None
    ) -> Self:
        layout = layout_of(sums.size, inner_nodes(sums.size))
        shape = (1 << layout.outer, 1 << layout.inner)
        extras = [np.zeros(len(sums.table.mantissa)), np.zeros(shape)] if gradient else [None] * 2
        if with_jax is None:
            with_jax = passes.suits_accelerator(sums.size)
        meter.expect(passes.work(layout) * (1 + gradient))
        tables = backward.Tables(Wide.zeros(shape), *extras)
        tables = passes.run(
            backward, layout, sums.table, tables, meter, backwards=True, with_jax=with_jax
        )
        return cls(sums, layout, tables, with_jax)

    @property
    def log_total(self) -> float:
        return self.sums.log_scale + self.log_scaled_total

    @property
    def log_scaled_total(self) -> float:
        return self.tables.g.at((0, 0)).log()

    @property
    def log_error(self) -> float:
        """Bounds what the scores' rounding, and taking the logarithm, add to the error of ln Z."""
        scaled = self.log_scaled_total
        return self.sums.score_error(scaled) + 4 * ROUNDING * self.sums.distance(scaled)

    @property
    def error(self) -> float:
        """Bounds the relative error of the normalising constant, whatever the weights."""
        inner, outer = self.layout.inner, self.layout.outer
        steps = _inner_roundings(self.layout) + (1 << low_nodes(outer))
        bound = ROUNDING * (steps * 3**inner + outer * 3**outer / 3 + 2**self.layout.size)
        return 1.02 * bound + self.sums.error(self.log_scaled_total)

    def run_forward(self, meter: Meter) -> forward.Tables:
        g = self.tables.g
        coarse, fine, h = (np.zeros(g.mantissa.shape) for _ in range(3))
        fine[0, 0] = 1 / g.mantissa[0, 0]
        start = forward.Tables((coarse, fine), h, np.zeros(()), np.zeros(()))
        fixed = (self.sums.table, g)
        return passes.run(
            forward, self.layout, fixed, start, meter, backwards=False, with_jax=self.with_jax
        )

    def edge_probabilities(self, meter: Meter) -> tuple[NDArray[np.float64], float]:
        """`[parent, child]`, and a bound on the error of each. It needs the `gradient`."""
        layout, ahead = self.layout, self.run_forward(meter)
        closed = ahead.h * self.tables.g.mantissa
        column = partial(self._into, layout.in_mask_order(closed))
        tasks = [partial(column, node) for node in range(layout.size)]
        table = np.column_stack(run_all(tasks, meter, small=layout.size < 16))

        roundings = (
            4 * _inner_roundings(layout) * 3**layout.inner
            + (abs(closed) * (self.tables.spread + 2)).sum()
            + ahead.outer_terms
        )
        error = 1.02 * ROUNDING * float(roundings) + 4 * self.sums.error(self.log_scaled_total)
        return table.clip(0, 1), min(error + self.sums.score_variation(self.log_scaled_total), 1.0)

    def _into(self, closed: NDArray, node: int) -> NDArray[np.float64]:
        """Given the set T of a node's non-descendants, its parents are drawn freely within T."""
        size = self.layout.size
        own = slice(node << (size - 1), (node + 1) << (size - 1))
        z = self.sums.table.at(own)
        chances = closed.reshape(-1, 2, 1 << node)[:, 0].ravel() * self.tables.sole_root[own]
        chances /= divisor(np, z.mantissa)
        probabilities = np.zeros(size - 1)
        for bit in range(size - 1):
            for _, chance, lower, upper, *exponents in subsets.pairs(bit, chances, *z):
                rest = upper - Wide(lower, exponents[0]).in_unit(np, exponents[1])
                rest *= chance
                probabilities[bit] += rest.sum()
        return np.insert(probabilities, node, 0)


def _inner_roundings(layout: Layout) -> int:
    """The most that one term of a sum over inner nodes goes through, matrix products aside."""
    return 3 * layout.outer + (layout.outer - low_nodes(layout.outer)) + 2 * layout.inner + 4
