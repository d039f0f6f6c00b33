"""The CPU's layout of constraints: one row of replicas at a time, with lists of any length.

The tables and the trip counts are arguments, so one program serves all posets of about one size.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxdag._runtime.indexing import at
from jaxdag._runtime.shapes import padded
from jaxdag.orders.polytope.edges import Block, Edges, NeighbourBounds, Radius, State

FEWEST_ROWS = 320  # its multiples fall between the usual sizes, so similar posets share a program
_FAN = 2


class NeighbourLists(NamedTuple):
    """Each row's lower neighbours, then its upper ones, in slots of two."""

    starts: Array  # [2 * rows + 1], the first slot of each side of each row
    rows: Array  # [slots, 2]
    slack: Array  # [slots, 2]

    @classmethod
    def of(cls, edges: Edges, chosen: NDArray[np.bool_], height: int, top: np.integer) -> Self:
        side = (2 * edges.owner + edges.is_upper)[chosen]
        slots = np.maximum(-(-np.bincount(side, minlength=2 * height) // _FAN), 1)
        starts = np.append(0, slots.cumsum()).astype(np.int32)
        rows = np.zeros((padded(int(starts[-1]), 16 * height, 8), _FAN), np.int32)
        slack = np.full(rows.shape, top)  # padding constrains nothing
        cells = starts[side] * _FAN + Edges.rank_within(side)
        rows.flat[cells], slack.flat[cells] = edges.neighbour[chosen], edges.slack[chosen]
        return cls._make((starts, rows, slack))

    def nearest(self, points: Array, row: Array, top: Array, radius: Radius) -> tuple[Array, Array]:
        """The highest bound below the row and the lowest above it."""

        def side(index: Array, start: Array | int, nearer: Callable, shift: Callable) -> Array:
            def read_slot(slot: Array, bound: Array) -> Array:
                neighbours, slack = at(self.rows, slot), at(self.slack, slot)
                if radius is not None:
                    slack = lax.min(slack + radius(neighbours), top)
                for k in range(_FAN):
                    bound = nearer(bound, shift(at(points, neighbours[k])[None], slack[k]))
                return bound

            bound = jnp.full_like(points, start, shape=(1, *points.shape[1:]))
            first, stop = at(self.starts, index), at(self.starts, index + 1)
            return lax.fori_loop(first + 1, stop, read_slot, read_slot(first, bound))

        return side(2 * row, 0, lax.max, lax.sub), side(2 * row + 1, top, lax.min, lax.add)


class RowTable(NamedTuple):
    soft: NeighbourLists
    hard: NeighbourLists | None
    size: Array
    top: Array

    @classmethod
    def of(cls, edges: Edges, size: int, top: np.integer) -> tuple[Self, int]:
        """The tables for rows 0 to `size` - 1, and the height of a state."""
        height = padded(size, FEWEST_ROWS, 4)
        is_hard = np.zeros(len(edges.owner), bool) if edges.is_hard is None else edges.is_hard
        soft = NeighbourLists.of(edges, ~is_hard, height, top)
        hard = None if edges.is_hard is None else NeighbourLists.of(edges, is_hard, height, top)
        return cls._make((soft, hard, np.int32(size), top)), height

    def row(self, index: Array) -> Block:
        def bounds(points: Array, radius: Radius) -> NeighbourBounds:
            low, high = self.soft.nearest(points, index, self.top, radius)
            if self.hard is None:
                return NeighbourBounds(low, high, jnp.zeros_like(self.top), self.top)
            return NeighbourBounds(low, high, *self.hard.nearest(points, index, self.top, None))

        return Block(index, 1, bounds)

    def sweep(
        self,
        update: Callable[[Block, State], State],
        state: State,
        forward: Array | bool = True,
        pause: tuple[int, Callable[[State], State]] | None = None,
    ) -> State:
        """Updates each row in turn. A `pause` gives a function to apply after that many rows."""

        def update_row(turn: Array, state: State) -> State:
            index = turn if forward is True else lax.select(forward, turn, self.size - 1 - turn)
            return update(self.row(index), state)

        if pause is None:
            return lax.fori_loop(np.int32(0), self.size, update_row, state)
        span, tidy = pause

        def update_span(index: Array, state: State) -> State:
            stop = lax.min((index + 1) * span, self.size)
            return tidy(lax.fori_loop(index * span, stop, update_row, state))

        spans = lax.div(self.size + (span - 1), np.int32(span))
        return lax.fori_loop(np.int32(0), spans, update_span, state)
