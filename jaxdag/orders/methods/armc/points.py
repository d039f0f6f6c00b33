"""Draws uniform points of order polytopes by tracing the tables of the exact count back.

Given an ideal whose N elements all lie below t, the highest lies at t * U**(1 / N), and is v with
probability proportional to v's term in the recurrence. Given the core, the leaves are independent.
Coordinates, unlike orders, need no interleaving across pieces.
"""

from collections.abc import Sequence
from types import ModuleType
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.choices import first_reaching
from jaxdag._numerics.extended import Array
from jaxdag._runtime import progress
from jaxdag.orders.exact.kept import Component


class Tables(NamedTuple):
    """The ideals of all pieces. A cell stands for taking the last element of a chain away."""

    below: Array  # [ideals, chains], the ideal that is left
    thresholds: Array  # [ideals, chains], the chance of this cell or an earlier one
    load: Array  # [ideals], its N: the elements with the leaves below them

    def step_down(
        self, xp: ModuleType, ideal: Array, height: Array, choice: Array, shrink: Array
    ) -> tuple[Array, Array, Array]:
        """Returns the chain of the highest element, the ideal without it, and its height.

        The arrays are `[lanes]`. `choice` and `shrink` are uniform in (0, 1].
        """
        ideal, chains = ideal.astype(np.int64), self.below.shape[1]
        first = ideal * chains
        cell = first_reaching(self.thresholds.ravel(), first, chains, choice)
        height = height * xp.exp(xp.log(shrink) / self.load.take(ideal, mode="clip"))
        return cell - first, self.below.take(cell, mode="clip"), height


class Piece(NamedTuple):
    """A connected poset. Its coordinates are kept in rows: the core chain by chain, then leaves."""

    elements: list[int]
    """The caller's number for the element in each row."""
    whole: int
    """The index in the tables of the ideal that is the whole core."""
    chain_ends: list[int]
    """The row of each chain's last element."""
    leaf_covers: list[list[int]]
    """The rows of each leaf's upper covers. A lone element is a leaf with none."""
    is_dual: bool

    @classmethod
    def of(cls, component: Component, whole: int) -> Self:
        if (plan := component.plan) is None:
            return cls(component.elements, whole, [], [[]], False)
        core = [plan.core.kept[node] for chain in plan.chains for node in chain]
        row_of = {node: row for row, node in enumerate(core)}
        leaves = [node for node in range(plan.core.whole_size) if node not in row_of]
        return cls(
            [component.elements[node] for node in core + leaves],
            whole,
            (np.cumsum(list(map(len, plan.chains))) - 1).tolist(),
            [[row_of[cover] for cover in plan.core.source[leaf]] for leaf in leaves],
            plan.core.is_dual,
        )

    @property
    def core_size(self) -> int:
        return len(self.elements) - len(self.leaf_covers)

    def draw(self, tables: Tables, lanes: int, rng: np.random.Generator) -> NDArray[np.float64]:
        """Returns uniform points as `[rows, lanes]`, on the host."""
        points, columns = np.empty((len(self.elements), lanes)), np.arange(lanes)
        ideal, height = np.full(lanes, self.whole), np.ones(lanes)
        # For each chain and lane, the entry of `points` that its next coordinate goes to.
        entries = (np.array(self.chain_ends, np.intp)[:, None] * lanes + columns).ravel()
        for _ in range(self.core_size):
            choice, shrink = 1 - rng.random((2, lanes))
            chain, ideal, height = tables.step_down(np, ideal, height, choice, shrink)
            entry = entries.take(own := chain * lanes + columns)
            points.reshape(-1)[entry], entries[own] = height, entry - lanes
        for row, covers in enumerate(self.leaf_covers, self.core_size):
            points[row] = rng.random(lanes) * points[covers].min(axis=0, initial=1)
        return np.subtract(1, points, out=points) if self.is_dual else points


def joined(components: Sequence[Component]) -> tuple[Tables, list[Piece]]:
    """Empties the components' layers into one table, so that they are not held twice.

    The cores must have plain floats and no high leaves.
    """
    chains = max((len(own.plan.chains) for own in components if own.plan), default=1)
    ideals = 1 + sum(len(layer.below) for own in components for layer in own.layers)  # 0 is none
    shape = (ideals, chains)
    tables = Tables(np.zeros(shape, np.int32), np.empty(shape), np.ones(ideals, np.uint8))
    tables.thresholds[0], pieces, stop = 1, [], 1
    for component in components:
        older, older_start = np.zeros(0), stop
        while component.layers:
            progress.advance()
            layer, start = component.layers.pop(0), stop
            value, stop = layer.value[:, 0, 0], start + len(layer.below)
            own = Tables(*(array[start:stop] for array in tables))
            own.thresholds.fill(1)  # memory is taken up only here, as the layers give it back
            if len(older):
                _fill(own, layer.below[:, :chains], value, older, older_start)
            older, older_start = np.append(0, value), start
        pieces.append(Piece.of(component, stop - 1))
    return tables, pieces


def _fill(layer: Tables, below: NDArray, value: NDArray, older: NDArray, older_start: int) -> None:
    """`below` has indices into the values of the `older` layer, of which the first is 0."""
    sums = layer.thresholds[:, : below.shape[1]]
    np.cumsum(older.take(below), axis=1, out=sums)
    layer.load[:] = np.rint(sums[:, -1] / value)
    sums /= sums[:, -1:].copy()
    np.add(below, older_start - 1, out=layer.below[:, : below.shape[1]])
