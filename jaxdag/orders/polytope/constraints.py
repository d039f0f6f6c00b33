"""Lays a list of constraints out as the padded tables that the sweep kernel reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import jax
import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxdag._core.errors import InputError
from jaxdag._graphs import graphs
from jaxdag._runtime.compiling import on_cpu
from jaxdag._runtime.devices import OnEachDevice, lanes_that_fit
from jaxdag._runtime.shapes import padded
from jaxdag.orders.polytope.lattice import Lattice

_FEWEST_ROWS = 320  # its multiples fall between the usual sizes, so similar posets share a program


@dataclass(frozen=True)
class Tile:
    """How much one step of the kernel updates."""

    rows: int
    """Unrelated elements, updated together as a block."""
    lanes: int
    """Replicas."""
    fan: int
    """Neighbours read at a time."""

    @classmethod
    def for_device(cls, size: int) -> Self:
        if on_cpu():
            return cls.of_one_row(size)
        return cls(
            rows=min(padded(size // 16, 16, 4), 1024), lanes=lanes_that_fit(1024, 32 * size), fan=8
        )

    @classmethod
    def of_one_row(cls, size: int) -> Self:
        """128 lanes stay in a CPU's first-level cache."""
        return cls(rows=1, lanes=128 if on_cpu() else lanes_that_fit(2**14, 32 * size), fan=2)

    def room_for_copies(self, size: int) -> int:
        """How often a poset fits into the smallest compiled program."""
        return max(_FEWEST_ROWS // size, 1) if (self.rows, self.lanes) == (1, 128) else 1


class Walls(NamedTuple):
    """Each block's lower neighbours, then its upper ones, in slots of `fan` neighbours a row."""

    starts: jax.Array  # [2 * blocks + 1], the first slot of each side of each block
    rows: jax.Array  # [slots, fan, tile rows]
    slack: jax.Array  # [slots, fan, tile rows]


class Tables(NamedTuple):
    soft: Walls
    hard: Walls | None
    blocks: jax.Array
    top: jax.Array


@dataclass(frozen=True)
class Constraints:
    """x[a] - x[b] <= slack for each edge (a, b), on a lattice.

    A soft edge also gets the slack that a sweep adds: its replica's own, or the radii of its ends.
    """

    lattice: Lattice
    tile: Tile
    tables: OnEachDevice
    """`Tables`."""
    row_of: NDArray[np.intp]
    """Where each element's coordinate is kept."""
    height: int
    """Rows of a state, padding included."""
    reads: int
    """Tiles that a sweep reads, a measure of its cost."""

    @classmethod
    def build(
        cls,
        size: int,
        edges: ArrayLike,
        lattice: Lattice,
        *,
        slack: ArrayLike = 0,
        hard: ArrayLike | None = None,
        tile: Tile | None = None,
        copies: int = 1,
    ) -> Self:
        """`slack` (in lattice steps) and `hard` give one value for each edge, or one for all.

        Several `copies` stand side by side, numbered one after the other.
        """
        pairs = np.asarray(edges, np.intp).reshape(-1, 2)
        slacks = np.broadcast_to(np.minimum(slack, lattice.top), len(pairs))
        is_hard = np.broadcast_to(np.asarray(False if hard is None else hard, bool), len(pairs))
        if not (slacks >= 0).all():
            raise InputError("a slack must not be negative")
        # A cycle without slack leaves no volume.
        graphs.topological_order(graphs.adjacency(size, pairs[slacks == 0].tolist()), range(size))

        tile = tile or Tile.for_device(size)
        row_of, blocks = _assign_rows(graphs.adjacency(size, pairs.tolist()), tile.rows)
        copy = np.arange(copies)[:, None]
        row_of, blocks = (row_of + copy * blocks * tile.rows).ravel(), copies * blocks
        pairs = (pairs + size * copy[..., None]).reshape(-1, 2)
        slacks, is_hard = np.tile(slacks, copies), np.tile(is_hard, copies)
        height = padded(blocks * tile.rows, max(_FEWEST_ROWS, 20 * tile.rows), 4)

        def walls(chosen: NDArray[np.bool_]) -> Walls:
            return _walls(row_of[pairs[chosen]], slacks[chosen], height, tile, lattice)

        tables = Tables(
            soft=walls(~is_hard),
            hard=None if hard is None else walls(is_hard),
            blocks=np.int32(blocks),  # type: ignore[arg-type]
            top=lattice.dtype.type(lattice.top),
        )
        reads = 4 * blocks + 2 * len(pairs) // tile.rows
        return cls(lattice, tile, OnEachDevice(tables), row_of, height, reads)

    @property
    def size(self) -> int:
        return len(self.row_of)


def _assign_rows(successors: Sequence[Sequence[int]], tile_rows: int) -> tuple[NDArray, int]:
    """Rows such that no edge lies within a block, and the number of blocks."""
    predecessors = graphs.reverse(successors)
    row_of = np.empty(len(successors), np.intp)
    blocks = 0
    for elements in graphs.independent_sets(successors):
        # Like degrees side by side waste less padding, and branch predictably.
        elements.sort(key=lambda v: (len(predecessors[v]), len(successors[v])))
        row_of[elements] = blocks * tile_rows + np.arange(len(elements))
        blocks += -(-len(elements) // tile_rows)
    return row_of, blocks


def _walls(pairs: NDArray, slack: NDArray, height: int, tile: Tile, lattice: Lattice) -> Walls:
    lower, upper = pairs.T
    owner, neighbour = np.concatenate([upper, lower]), np.concatenate([lower, upper])
    block, place = np.divmod(owner, tile.rows)
    side = 2 * block + np.repeat([0, 1], len(pairs))

    lists = side * tile.rows + place
    order = np.argsort(lists, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.searchsorted(lists[order], lists[order])

    slots = np.zeros(2 * height // tile.rows, np.int32)
    np.maximum.at(slots, side, rank // tile.fan + 1)
    starts = np.concatenate([[0], slots.cumsum()]).astype(np.int32)

    shape = (padded(int(starts[-1]), 8 * len(slots), 8), tile.fan, tile.rows)
    rows = np.zeros(shape, np.int32)
    slacks = np.full(shape, lattice.top, lattice.dtype)  # padding constrains nothing
    cells = (starts[side] + rank // tile.fan, rank % tile.fan, place)
    rows[cells], slacks[cells] = neighbour, np.tile(slack, 2)
    return Walls(starts, rows, slacks)  # type: ignore[arg-type]
