"""What the two layouts of constraints take from the host, and what they give the sweep kernel."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np
from jax import Array
from numpy.typing import NDArray

State = TypeVar("State")

Radius = Callable[[Array], Array] | None
"""From neighbours' rows to the slack that they add to their soft edges."""


class Edges(NamedTuple):
    """Each constraint twice, once as each of its ends sees it. The arrays are `[2 * edges]`."""

    owner: NDArray[np.intp]
    neighbour: NDArray[np.intp]
    is_upper: NDArray[np.bool_]
    """Whether the neighbour bounds the owner from above."""
    slack: NDArray[np.integer]
    is_hard: NDArray[np.bool_] | None

    @classmethod
    def of(cls, pairs: NDArray, slack: NDArray, is_hard: NDArray | None) -> Self:
        """`pairs[edges, 2]` holds the lower and the upper row."""
        return cls(
            pairs[:, ::-1].T.ravel(),
            pairs.T.ravel(),
            np.repeat([False, True], len(pairs)),
            np.tile(slack, 2),
            None if is_hard is None else np.tile(is_hard, 2),
        )

    @staticmethod
    def rank_within(keys: NDArray) -> NDArray[np.intp]:
        """For each entry, the number of earlier entries with the same key."""
        order = np.argsort(keys, kind="stable")
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
        return rank


class NeighbourBounds(NamedTuple):
    """The bounds that a block's neighbours put on it: `[rows, copies, lanes]`, or scalars."""

    low: Array
    high: Array
    floor: Array
    """Like `ceiling`, it comes from the hard edges and the ends of the lattice."""
    ceiling: Array

    def interval(self, slack: Array) -> tuple[Array, Array]:
        """The room that is left when the block adds `slack` to its soft edges."""
        return (self.low - slack).clip(min=self.floor), (self.high + slack).clip(max=self.ceiling)


class Block(NamedTuple):
    """Adjacent rows with no edge between them, which can be updated together."""

    first: Array
    rows: int
    bounds: Callable[[Array, Radius], NeighbourBounds]
    """From the points and the neighbours' radii."""
    is_wide: bool = False
    """Whether it is a part of an accelerator's sweep, whose random words come from a counter."""
    ceiling: Callable[[Array, Sequence[Array]], Array] | None = None
    """Where the density is not uniform: a random upper bound, from the old values and 4 words."""
