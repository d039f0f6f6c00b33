"""What the two layouts of constraints take from the host, and what they give the sweep kernel."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from jax import Array
from numpy.typing import NDArray

State = TypeVar("State")

Radius = Callable[[Array], Array] | None
"""From the `terms[..., 2, 2]` of some edges to their further slack `[..., copies]`."""

NO_HOLDER = -1
MOST_HALVINGS = 30


class Edges(NamedTuple):
    """Each constraint twice, once as each of its ends sees it. The arrays are `[2 * edges]`."""

    owner: NDArray[np.intp]
    neighbour: NDArray[np.intp]
    is_upper: NDArray[np.bool_]
    """Whether the neighbour bounds the owner from above."""
    slack: NDArray[np.integer]
    is_hard: NDArray[np.bool_] | None
    terms: NDArray[np.int32]
    """`[2 * edges, 2, 2]`: the two radii that annealing adds to the slack, before and after the
    owner's step. 0 stands for none, and 1 + 2 h + t for a radius that is halved h times, where t
    says whether the sweep has already tightened it."""

    @classmethod
    def of(
        cls,
        pairs: NDArray,
        slack: NDArray,
        is_hard: NDArray | None,
        holders: NDArray,
        halvings: NDArray,
    ) -> Self:
        """`pairs[edges, 2]` holds the lower and the upper row.

        `holders[edges, 2]` has the rows whose radii count, which are halved `halvings` times.
        """
        owner, holders = pairs[:, ::-1].T.ravel(), np.tile(holders, (2, 1))[..., None]
        is_tight = holders < owner[:, None, None] + [0, 1]
        terms = 1 + 2 * np.tile(np.minimum(halvings, MOST_HALVINGS), (2, 1))[..., None] + is_tight
        return cls(
            owner,
            pairs.T.ravel(),
            np.repeat([False, True], len(pairs)),
            np.tile(slack, 2),
            None if is_hard is None else np.tile(is_hard, 2),
            np.where(holders == NO_HOLDER, 0, terms).astype(np.int32),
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
    """Takes the points, and the radii if there are any."""
    is_wide: bool = False
    """Whether it is a part of an accelerator's sweep, whose random words come from a counter."""
    ceiling: Callable[[Array, Sequence[Array]], Array] | None = None
    """Where the density is not uniform: a random upper bound, from the old values and 4 words."""


class Weighing(NamedTuple):
    """What a sweep of annealing does beside its update, if it goes one row at a time."""

    span: int
    """The number of rows between two calls of `rescale`."""
    rescale: Callable[[Any], Any]
    reflect: Callable[[Block, Any], Any]
    """A cheap equivalent of the update for the rows that hold no radius, if `is_reflecting`."""
    is_reflecting: Array
