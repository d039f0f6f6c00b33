"""The CPU's layout of constraints: one row of replicas at a time, with lists of any length.

The tables and the trip counts are arguments, so one program serves all posets of about one size.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxdag._runtime.indexing import at
from jaxdag._runtime.shapes import padded
from jaxdag.orders.polytope.edges import Block, Edges, NeighbourBounds, Radius, State, Weighing

FEWEST_ROWS = 320  # its multiples fall between the usual sizes, so similar posets share a program
_FAN = 2


class NeighbourLists(NamedTuple):
    """Each row's lower neighbours, then its upper ones, in slots of two."""

    starts: Array  # [2 * rows + 1], the first slot of each side of each row
    rows: Array  # [slots, 2]
    slack: Array  # [slots, 2]
    terms: Array  # [slots, 2, 2, 2]

    @classmethod
    def of(cls, edges: Edges, chosen: NDArray[np.bool_], height: int, top: np.integer) -> Self:
        side = (2 * edges.owner + edges.is_upper)[chosen]
        slots = np.maximum(-(-np.bincount(side, minlength=2 * height) // _FAN), 1)
        starts = np.append(0, slots.cumsum()).astype(np.int32)
        rows = np.zeros((padded(int(starts[-1]), 16 * height, 8), _FAN), np.int32)
        slack = np.full(rows.shape, top)  # padding constrains nothing
        cells = starts[side] * _FAN + Edges.rank_within(side)
        rows.flat[cells], slack.flat[cells] = edges.neighbour[chosen], edges.slack[chosen]
        terms = np.zeros((*rows.shape, 2, 2), np.int8)
        terms.reshape(-1, 2, 2)[cells] = edges.terms[chosen]
        return cls._make((starts, rows, slack, terms))

    def nearest(self, points: Array, row: Array, top: Array, radius: Radius) -> tuple[Array, Array]:
        """Returns the highest bound below the row and the lowest above it."""

        def side(
            index: Array, bound: Array | np.ndarray, nearer: Callable, shift: Callable
        ) -> Array:
            def read_slot(slot: Array, bound: Any) -> Array:
                neighbours, slack = at(self.rows, slot), at(self.slack, slot)
                if radius is not None:
                    further = radius(at(self.terms, slot))
                    slack = lax.min(slack[:, None] + further, top)[:, None, :, None]
                for k in range(_FAN):
                    bound = nearer(bound, shift(at(points, neighbours[k])[None], slack[k]))
                return bound

            first, stop = at(self.starts, index), at(self.starts, index + 1)
            return lax.fori_loop(first + 1, stop, read_slot, read_slot(first, bound))

        zero = np.zeros((), points.dtype)
        return side(2 * row, zero, lax.max, lax.sub), side(2 * row + 1, top, lax.min, lax.add)


class RowTable(NamedTuple):
    soft: NeighbourLists
    hard: NeighbourLists | None
    size: Array
    top: Array
    holding: Array | None
    """If given, no row from this one on holds a radius."""

    @classmethod
    def of(
        cls, edges: Edges, size: int, top: np.integer, holding: int | None = None
    ) -> tuple[Self, int]:
        """Returns the tables for rows 0 to `size` - 1, and the height of a state."""
        height = padded(size, FEWEST_ROWS, 4)
        is_hard = np.zeros(len(edges.owner), bool) if edges.is_hard is None else edges.is_hard
        soft = NeighbourLists.of(edges, ~is_hard, height, top)
        hard = None if edges.is_hard is None else NeighbourLists.of(edges, is_hard, height, top)
        first_free = None if holding is None else np.int32(holding)
        return cls._make((soft, hard, np.int32(size), top, first_free)), height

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
        weighing: Weighing | None = None,
    ) -> State:
        """Updates each row in turn. Only a sweep with `weighing` can go backwards."""
        zero = np.int32(0)
        if weighing is None:
            return lax.fori_loop(zero, self.size, lambda i, own: update(self.row(i), own), state)
        span, rescale, reflect, is_reflecting = weighing
        weighed = self.size
        if self.holding is not None:
            weighed = lax.select(is_reflecting, self.holding, self.size)

        def turns(rule: Callable, first: Array, stop: Array, mirror: Array, state: State) -> State:
            def update_row(turn: Array, state: State) -> State:
                return rule(self.row(lax.select(forward, turn, mirror - turn)), state)

            return lax.fori_loop(first, stop, update_row, state)

        def weigh_span(index: Array, state: State) -> State:
            stop = lax.min((index + 1) * span, weighed)
            return rescale(turns(update, index * span, stop, weighed - 1, state))

        spans = lax.div(weighed + (span - 1), np.int32(span))
        if self.holding is None:
            return lax.fori_loop(zero, spans, weigh_span, state)

        def half(index: Array, state: State) -> State:
            # Each loop is empty in one half, so both directions share one copy of its code.
            is_weighing = (index == 0) == forward
            state = lax.fori_loop(zero, lax.select(is_weighing, spans, zero), weigh_span, state)
            stop = lax.select(is_weighing, weighed, self.size)
            return turns(reflect, weighed, stop, weighed + self.size - 1, state)

        return lax.fori_loop(zero, jnp.int32(2), half, state)
