"""Lays a list of constraints out for the device that will sweep it."""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxdag._errors import InputError
from jaxdag._graphs import graphs
from jaxdag._runtime import placement
from jaxdag._runtime.devices import OnEachDevice
from jaxdag._runtime.hardware import Device
from jaxdag._runtime.shapes import padded, rounded_up
from jaxdag.orders.polytope.blocks import BlockTable
from jaxdag.orders.polytope.decay import DecayingTable
from jaxdag.orders.polytope.edges import NO_HOLDER, Edges
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.rows import RowTable

NeighbourTable = RowTable | BlockTable | DecayingTable

Blocks = Literal["fitted", "shared", "rows"]
"""The shapes on an accelerator: fitted to the poset, rounded up so that a series of posets shares
a program, or single rows for the random scans."""

LANES_IN_CACHE = 128  # a few rows of these stay in a CPU's first-level cache
_FEWEST_LANES, _CACHE_BYTES = 32, 2**21

_READS_PER_CALL = 2**28  # about a tenth of a second on one core
MOST_SWEEPS_PER_CALL = 4096


@dataclass(frozen=True)
class Constraints:
    """x[a] - x[b] <= slack for each edge (a, b), on a lattice.

    A soft edge also gets the slack that a sweep adds: its replica's own, or its holders' radii.
    """

    lattice: Lattice
    device: Device
    lanes: int
    """The replicas in a batch."""
    table: OnEachDevice
    """Holds `NeighbourTable`."""
    row_of: NDArray[np.intp]
    """The row of a state that holds each element's coordinate."""
    height: int
    """The rows of a state, padding included."""
    edges: int

    @classmethod
    def build(
        cls,
        size: int,
        edges: ArrayLike,
        lattice: Lattice,
        *,
        slack: ArrayLike = 0,
        hard: ArrayLike | None = None,
        holders: NDArray | None = None,
        holders_first: bool = False,
        wanted: float = 0,
        copies: int = 1,
        blocks: Blocks = "fitted",
        device: Device | None = None,
    ) -> Self:
        """`slack` (in lattice steps) and `hard` give one value for each edge, or one for all.

        `holders[edges, 2]` names the ends whose radii make up each edge's slack in annealing: one
        end twice, `NO_HOLDER` twice, or by default both ends of a soft edge. With
        `holders_first`, a CPU compiles a cheaper update for the other rows, which come last.

        `wanted` is the number of replicas that the job needs in all. Several `copies` of the
        constraints stand side by side, numbered one after the other.
        """
        device, top = device or placement.current(), lattice.dtype.type(lattice.top)
        pairs = np.asarray(edges, np.intp).reshape(-1, 2)
        slacks = np.broadcast_to(np.minimum(slack, lattice.top), len(pairs))
        if not (slacks >= 0).all():
            raise InputError("a slack must not be negative")
        # A cycle without slack leaves no volume.
        graphs.topological_order(graphs.adjacency(size, pairs[slacks == 0].tolist()), range(size))

        classes = _colour_classes(size, pairs)
        is_hard = np.broadcast_to(False if hard is None else hard, len(pairs))
        if holders is None:
            holders = np.where(is_hard[:, None], NO_HOLDER, pairs)
        holding = None
        if holders_first and not device.is_accelerator and copies == 1 and lattice.decay is None:
            held = set(holders.ravel().tolist()) - {NO_HOLDER}
            classes, holding = _holders_first(classes, held), len(held)
        stride = 1
        if device.is_accelerator and blocks == "shared":
            stride = padded(max(map(len, classes)), 16, 4)
        row_of, rows = np.empty(size, np.intp), 0
        for members in classes:
            row_of[members] = rows + np.arange(len(members))
            rows += rounded_up(len(members), stride)

        copy = np.arange(copies)[:, None]
        row_of = (row_of + copy * rows).ravel()
        holding_rows = np.where(holders < 0, NO_HOLDER, row_of[holders + size * copy[..., None]])
        halvings = np.zeros(size) if lattice.decay is None else lattice.decay[2]
        ends = Edges.of(
            row_of[(pairs + size * copy[..., None]).reshape(-1, 2)],
            np.tile(slacks, copies),
            None if hard is None else np.tile(is_hard, copies),
            holding_rows.reshape(-1, 2),
            np.tile(halvings[holders], (copies, 1)),
        )
        table: NeighbourTable
        if not device.is_accelerator:
            table, height = RowTable.of(ends, copies * rows, top, holding)
        elif blocks == "fitted":
            table = BlockTable.of_classes(ends, [*map(len, classes)] * copies, top)
            height = copies * rows
        else:
            fan = padded(np.bincount(ends.owner, minlength=1).max(), 4, 4)
            height = stride * padded(copies * rows // stride, 4, 2)
            table = BlockTable.of_shape(ends, copies * rows, (height // stride, fan, stride), top)
        if lattice.decay is not None:
            shifts, scales = by_row = np.zeros((2, height, 1, 1))
            by_row[:, row_of, 0, 0] = np.tile(lattice.decay[:2], copies)
            table = DecayingTable._make((table, shifts.astype(lattice.dtype), scales))
        in_cache = _lanes_in_cache(size * lattice.dtype.itemsize, wanted)
        lanes = device.lanes(in_cache, size if blocks == "fitted" else height, wanted)
        return cls(lattice, device, lanes, OnEachDevice(table), row_of, height, copies * len(pairs))

    @property
    def size(self) -> int:
        return len(self.row_of)

    @property
    def pairs(self) -> int:
        """The pairs of coupled chains in a batch. Both chains must fit in a CPU's cache."""
        is_narrow = _FEWEST_LANES <= self.lanes < LANES_IN_CACHE // 2
        return self.lanes if self.device.is_accelerator or is_narrow else self.lanes // 2

    @property
    def element_in(self) -> NDArray[np.intp]:
        """The element in each row of a state, or -1 for padding."""
        elements = np.full(self.height, -1)
        elements[self.row_of] = np.arange(self.size)
        return elements

    @property
    def sweeps_per_call(self) -> int:
        """Calls are short, so that the host can report progress and stop the job in good time."""
        reads = self.lanes * (4 * self.size + 2 * self.edges) / self.device.speed
        sweeps = math.ceil(_READS_PER_CALL / reads)
        return min(rounded_up(sweeps, self.device.steps_per_sync), MOST_SWEEPS_PER_CALL)


def _colour_classes(size: int, pairs: NDArray[np.intp]) -> list[list[int]]:
    """Returns sets with no edge inside, each by falling degree and then by lower neighbours.

    Like degrees side by side need little padding on an accelerator, and a CPU predicts their loops.
    """
    lower = np.bincount(pairs[:, 1], minlength=size)
    keys = list(
        zip(np.bincount(pairs.ravel(), minlength=size).tolist(), lower.tolist(), strict=True)
    )
    classes = graphs.independent_sets(graphs.adjacency(size, pairs.tolist()))
    return [sorted(members, key=keys.__getitem__, reverse=True) for members in classes]


def _holders_first(classes: list[list[int]], holders: set[int]) -> list[list[int]]:
    """Splits the classes, so that a CPU can give the rows that hold no radius a cheaper update."""
    return [
        [element for element in members if (element in holders) == holds]
        for holds in (True, False)
        for members in classes
    ]


def _lanes_in_cache(bytes_per_lane: int, wanted: float) -> int:
    """A poset that is too large for the cache gets no more replicas than the job can use."""
    if bytes_per_lane * LANES_IN_CACHE <= _CACHE_BYTES:
        return LANES_IN_CACHE
    return padded(min(3 * wanted or math.inf, LANES_IN_CACHE), _FEWEST_LANES, 2)
