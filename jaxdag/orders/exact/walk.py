"""Draws linear extensions by tracing the tables of the exact count back, from the last element.

Only the choice of each step is rounded, so the error grows linearly with the size.
docs/exact-counting.md derives the bound.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag.orders.exact.ideals import IdealPlan
from jaxdag.orders.exact.kept import Component, KeptLayer


def total_variation(plan: IdealPlan) -> float:
    """Bounds the distance of a sample from uniform."""
    return plan.value_error + 3 * plan.core.whole_size * len(plan.chains) * ROUNDING


class Walk:
    """A sampler for the connected poset that the plan was made for."""

    def __init__(self, plan: IdealPlan, most_ideals: float) -> None:
        core, self._plan = plan.core, plan
        component = Component.counted(range(core.whole_size), plan, most_ideals)
        self._table = _joined(component, plan)
        in_core = [core.kept[node] for chain in plan.chains for node in chain]
        row_of = {node: row for row, node in enumerate(in_core)}
        neighbours = core.source.neighbours
        leaves = [node for node in range(core.whole_size) if node not in row_of]
        low, high = ([v for v in leaves if bool(core.source[v]) == is_low] for is_low in (1, 0))
        self._low_covers, self._high_covers = (
            [[row_of[cover] for cover in neighbours[leaf]] for leaf in side] for side in (low, high)
        )
        self._twins = [[row_of[core.kept[node]] for node in same] for same in core.twins]
        # Arrays have a column for each element: the core chain by chain, then high and low leaves.
        self._elements = np.array(component.elements, np.int32)[[*in_core, *high, *low]]

    def draw(self, samples: int, rng: np.random.Generator) -> NDArray[np.int32]:
        """Returns `[samples, positions]`."""
        positions = self.trace(samples, rng)
        for same in self._twins:
            positions[:, same] = rng.permuted(positions[:, same], axis=1)
        if self._high_covers:
            self._name_high_leaves(positions, rng)
        if self._low_covers:
            positions = self._with_low_leaves(positions, rng)
        orders = np.empty(positions.shape, np.int32)
        np.put_along_axis(orders, positions, self._elements, axis=1)
        return orders[:, ::-1] if self._plan.core.is_dual else orders

    def trace(self, samples: int, rng: np.random.Generator) -> NDArray[np.intp]:
        """Returns the positions of the core, chain by chain, and then those for high leaves."""
        steps = np.array(list(self._steps(samples, rng)))[::-1].T
        return np.argsort(steps, axis=1, kind="stable")

    def _steps(self, samples: int, rng: np.random.Generator) -> Iterator[NDArray[np.uint8]]:
        """Yields the chain at each position from the last, or one more for a high leaf."""
        (below, value, free), numbers = self._table, self._plan.floats
        chains, stages = len(self._plan.chains), self._plan.core.stages
        ideal, stage = np.full(samples, len(below) - 1), np.full(samples, stages - 1)
        for _ in range(len(self._plan.core.kept) + stages - 1):
            own = ideal * stages + stage
            cells = below.take(ideal, axis=0)[:, :chains].T.astype(np.intp, order="C")
            if stages > 1:
                cells = np.vstack([cells * stages + stage, own - (stage > 0)])
            totals = numbers.beside(np, value.take(cells, axis=0), value.take(own, axis=0))
            if stages > 1:
                totals[-1] *= (free.take(ideal) - stage + 1) * (stage > 0)
            for option in range(1, len(totals)):
                totals[option] += totals[option - 1]
            # The target is above 0, so that a term of 0 is never taken.
            step = (totals < (1 - rng.random(samples)) * totals[-1]).sum(axis=0, dtype=np.uint8)
            ideal = cells[step, np.arange(samples)] // stages
            stage -= step == chains
            progress.advance()
            yield step

    def _name_high_leaves(self, positions: NDArray[np.intp], rng: np.random.Generator) -> None:
        """Lets the leaves pick positions after their covers, starting with the last to be free."""
        first, rows = len(self._plan.core.kept), np.arange(len(positions))
        floors = np.column_stack([positions[:, own].max(axis=1) for own in self._high_covers])
        leaves, slots = (
            np.argsort(-floors, axis=1, kind="stable"),
            positions[:, : first - 1 : -1].copy(),
        )
        # How many of the positions for leaves come after each position.
        after = np.zeros(positions.shape, np.int32)
        np.put_along_axis(after, slots, 1, axis=1)
        after = slots.shape[1] - after.cumsum(axis=1, dtype=np.int32)
        for taken, leaf in enumerate(leaves.T):
            picked = rng.integers(taken, after[rows, floors[rows, leaf]])
            positions[rows, first + leaf] = slots[rows, picked]
            slots[rows, picked] = slots[:, taken]

    def _with_low_leaves(self, positions: NDArray[np.intp], rng: np.random.Generator) -> NDArray:
        """Inserts each leaf anywhere before its covers, starting with the one that is due first."""
        ceilings = np.column_stack([positions[:, own].min(axis=1) for own in self._low_covers])
        leaves, count = np.argsort(ceilings, axis=1, kind="stable"), ceilings.shape[1]
        gaps = np.take_along_axis(ceilings, leaves, axis=1) + np.arange(1, count + 1)
        inserted = rng.integers(gaps).T.astype(np.int32, order="C")
        for later in range(1, count):
            inserted[:later] += inserted[:later] >= inserted[later]
            progress.advance()
        is_left = np.ones((len(positions), positions.shape[1] + count), bool)
        np.put_along_axis(is_left, inserted.T, False, axis=1)
        np.put_along_axis(ceilings, leaves, inserted.T, axis=1)
        left = is_left.nonzero()[1].reshape(positions.shape)
        return np.hstack([np.take_along_axis(left, positions, axis=1), ceilings])


def _joined(component: Component, plan: IdealPlan) -> KeptLayer:
    """Joins the layers into one table, in which `value` has a row for each ideal and stage."""
    ideals = 1 + sum(len(layer.below) for layer in component.layers)
    below, free = np.zeros((ideals, len(plan.masks.unit)), np.int32), np.zeros(ideals, np.int32)
    value = np.empty((ideals, plan.core.stages, len(plan.floats.zero)))
    value[0] = plan.floats.zero
    component.move_layers((below, value, free), 1)
    return KeptLayer(below, value.reshape(-1, value.shape[-1]), free)
