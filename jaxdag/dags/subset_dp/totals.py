"""Computes the normalising constant and the edge probabilities, with bounds on their rounding."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import ROUNDING, ZERO_EXPONENT, ExtendedFloat, divisor
from jaxdag._runtime import placement, progress
from jaxdag._runtime.hardware import CPU, Device
from jaxdag._runtime.workers import run_all
from jaxdag.dags import subsets
from jaxdag.dags.parent_sums import ParentSums, scaled_weights
from jaxdag.dags.subset_dp import backward, forward, passes, terms
from jaxdag.dags.subset_dp.layout import Layout, inner_nodes, layout_of, low_nodes

_ALWAYS_IN_NUMPY = 1.0  # seconds; a shorter job could not repay any compilation


@dataclass(frozen=True)
class Totals:
    """The tables that the backward pass leaves. The weights must allow some DAG."""

    sums: ParentSums
    layout: Layout
    tables: backward.BackwardState
    """They stay on the device, as `z` does."""
    z: ExtendedFloat
    device: Device
    log_scaled_total: float

    @classmethod
    def of(cls, sums: ParentSums, *, gradient: bool = False, device: Device | None = None) -> Self:
        layout = layout_of(sums.size, inner_nodes(sums.size))
        shape, entries = (1 << layout.outer, 1 << layout.inner), len(sums.table.mantissa)
        table_bytes = (16 + 8 * gradient) * entries + (16 + 32 * gradient) * math.prod(shape)
        needed = table_bytes / (1 - passes.SHARE_FOR_BATCHES)
        if device is None:
            cost = passes.cost(layout, gradient, needed)
            device = placement.choose(cost) if cost.core_seconds > _ALWAYS_IN_NUMPY else CPU
        progress.expect(passes.work(layout) * (1 + gradient))
        with _arrays_on(device) as xp:
            if device.is_accelerator:
                placement.require_room(f"the sums over {sums.size} nodes", needed)
            extras = [xp.zeros(entries), xp.zeros(shape)] if gradient else [None] * 2
            z = sums.table if xp is np else _on_device(xp, sums.table)
            g = ExtendedFloat.zeros(shape, z.exponent.dtype, xp)
            tables = backward.BackwardState(g, *extras)
            tables = passes.run(backward, layout, z, tables, backwards=True, device=device)
            return cls(sums, layout, tables, z, device, tables.g.at((0, 0)).log())

    @property
    def log_total(self) -> float:
        return self.sums.log_scale + self.log_scaled_total

    @property
    def log_error(self) -> float:
        """Bounds what the scores' rounding, and taking the logarithm, add to the error of ln Z."""
        scaled = self.log_scaled_total
        return self.sums.score_error(scaled) + 4 * ROUNDING * self.sums.distance(scaled)

    @property
    def error(self) -> float:
        """Bounds the relative error of the normalising constant, whatever the weights."""
        own = rounding_error(self.layout.inner, self.layout.outer)
        return own + self.sums.error(self.log_scaled_total)

    def run_forward(self) -> forward.ForwardState:
        g = self.tables.g
        with _arrays_on(self.device) as xp:
            coarse, fine, h = (xp.zeros(g.mantissa.shape) for _ in range(3))
            fine = terms.assign(fine, (0, 0), 1 / g.mantissa[0, 0])
            start = forward.ForwardState((coarse, fine), h, xp.zeros(()), xp.zeros(()))
            return passes.run(
                forward, self.layout, (self.z, g), start, backwards=False, device=self.device
            )

    def edge_probabilities(self) -> tuple[NDArray[np.float64], float]:
        """Returns `[parent, child]` and a bound on the error of each. It needs the `gradient`."""
        columns, error = self._for_each_node(self._edges_into)
        return np.column_stack(columns).clip(0, 1), error

    def set_probabilities(self) -> tuple[list[NDArray[np.float64]], float]:
        """Returns the probability of each listed parent set, and the error of any node's sums."""
        found, error = self._for_each_node(self._sets_of)
        return found, error + 8 * self.layout.size * ROUNDING

    def _for_each_node(self, summary: Callable) -> tuple[list[NDArray[np.float64]], float]:
        """Given the set T of a node's non-descendants, its parents are drawn freely within T.

        `summary` gets the node, its z, and the probability of each T over the mantissa of z(T).
        """
        layout, ahead = self.layout, self.run_forward()
        h, g, sole_root, spread, outer_terms = map(
            np.asarray, (ahead.h, self.tables.g.mantissa, *self.tables[1:], ahead.outer_terms)
        )
        closed = h * g
        by_mask, size = layout.in_mask_order(closed), layout.size

        def of_node(node: int) -> NDArray[np.float64]:
            z = self.sums.table.at(own := slice(node << (size - 1), (node + 1) << (size - 1)))
            chances = by_mask.reshape(-1, 2, 1 << node)[:, 0].ravel() * sole_root[own]
            chances /= divisor(np, z.mantissa)
            return summary(node, z, chances)

        with subsets.large_tables():
            found = run_all([partial(of_node, node) for node in range(size)], small=size < 16)

        roundings = (
            4 * _inner_roundings(layout.inner, layout.outer) * 3**layout.inner
            + (abs(closed) * (spread + 2)).sum()
            + outer_terms
        )
        error = 1.02 * ROUNDING * float(roundings) + 4 * self.sums.error(self.log_scaled_total)
        return found, min(error + self.sums.score_variation(self.log_scaled_total), 1.0)

    def _sets_of(self, node: int, z: ExtendedFloat, chances: NDArray) -> NDArray[np.float64]:
        for bit in range(self.layout.size - 1):
            for lower, upper, *exponents in subsets.pairs(bit, chances, z.exponent):
                lower += ExtendedFloat(upper, exponents[0]).in_unit(np, exponents[1])
            progress.advance()
        indices, weights = scaled_weights(self.sums.scores, node)
        return weights.in_unit(np, z.exponent[indices]) * chances[indices]

    def _edges_into(self, node: int, z: ExtendedFloat, chances: NDArray) -> NDArray[np.float64]:
        probabilities = np.zeros((size := self.layout.size) - 1)
        for bit in range(size - 1):
            for _, chance, lower, upper, *exponents in subsets.pairs(bit, chances, *z):
                rest = upper - ExtendedFloat(lower, exponents[0]).in_unit(np, exponents[1])
                rest *= chance
                probabilities[bit] += rest.sum()
            progress.advance()
        return np.insert(probabilities, node, 0)


@contextmanager
def _arrays_on(device: Device) -> Iterator[ModuleType]:
    """Yields `numpy` for a CPU, without importing JAX, and `jax.numpy` for an accelerator."""
    if not device.is_accelerator:
        with subsets.large_tables():
            yield np
        return
    import jax.numpy as jnp

    from jaxdag._runtime.compiling import x64

    with placement.placed(device), x64():
        yield jnp


def _on_device(xp: ModuleType, table: ExtendedFloat) -> ExtendedFloat:
    """The compiled kernels take int64 exponents."""
    mantissa, exponent = table.map(xp.asarray)
    return ExtendedFloat(mantissa, xp.where(mantissa > 0, exponent.astype(np.int64), ZERO_EXPONENT))


def rounding_error(inner: int, outer: int) -> float:
    """Bounds the relative error that the backward pass leaves in Z, as docs/dag-methods.md does."""
    terms = (_inner_roundings(inner, outer) + (1 << low_nodes(outer))) * 3**inner
    inputs = 2 * outer * 3**outer / 3 + (outer / 2 + 1) * 2**outer
    return 1.02 * ROUNDING * (terms + inputs)


def _inner_roundings(inner: int, outer: int) -> int:
    """Bounds the roundings of one term of a sum over inner nodes, matrix products aside."""
    return 3 * outer + (outer - low_nodes(outer)) + 2 * inner + 4
