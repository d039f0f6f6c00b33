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
from jaxdag.orders.polytope.edges import Edges
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.rows import RowTable

NeighbourTable = RowTable | BlockTable | DecayingTable

Blocks = Literal["fitted", "shared", "rows"]
"""The shapes on an accelerator: fitted to the poset, rounded up so that a series of posets shares
a program, or single rows for the random scans."""

LANES_IN_CACHE = 128  # a few rows of these stay in a CPU's first-level cache

_READS_PER_CALL = 2**28  # about a tenth of a second on one core
MOST_SWEEPS_PER_CALL = 4096


@dataclass(frozen=True)
class Constraints:
    """x[a] - x[b] <= slack for each edge (a, b), on a lattice.

    A soft edge also gets the slack that a sweep adds: its replica's own, or the radii of its ends.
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
        wanted: float = 0,
        copies: int = 1,
        blocks: Blocks = "fitted",
        device: Device | None = None,
    ) -> Self:
        """`slack` (in lattice steps) and `hard` give one value for each edge, or one for all.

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
        stride = 1
        if device.is_accelerator and blocks == "shared":
            stride = padded(max(map(len, classes)), 16, 4)
        row_of, rows = np.empty(size, np.intp), 0
        for members in classes:
            row_of[members] = rows + np.arange(len(members))
            rows += rounded_up(len(members), stride)

        copy = np.arange(copies)[:, None]
        row_of = (row_of + copy * rows).ravel()
        ends = Edges.of(
            row_of[(pairs + size * copy[..., None]).reshape(-1, 2)],
            np.tile(slacks, copies),
            None if hard is None else np.tile(np.broadcast_to(hard, len(pairs)), copies),
        )
        table: NeighbourTable
        if not device.is_accelerator:
            table, height = RowTable.of(ends, copies * rows, top)
        elif blocks == "fitted":
            table = BlockTable.of_classes(ends, [*map(len, classes)] * copies, top)
            height = copies * rows
        else:
            fan = padded(np.bincount(ends.owner, minlength=1).max(), 4, 4)
            height = stride * padded(copies * rows // stride, 4, 2)
            table = BlockTable.of_shape(ends, copies * rows, (height // stride, fan, stride), top)
        if lattice.decay is not None:
            shifts, scales, radius_shifts = by_row = np.zeros((3, height))
            by_row[:, row_of] = np.tile(lattice.decay, copies)
            shifts, radius_shifts = (own.astype(lattice.dtype) for own in (shifts, radius_shifts))
            table = DecayingTable._make(
                (table, shifts[:, None, None], scales[:, None, None], radius_shifts)
            )
        lanes = device.lanes(LANES_IN_CACHE, size if blocks == "fitted" else height, wanted)
        return cls(lattice, device, lanes, OnEachDevice(table), row_of, height, copies * len(pairs))

    @property
    def size(self) -> int:
        return len(self.row_of)

    @property
    def pairs(self) -> int:
        """The pairs of coupled chains in a batch. Both chains must fit in a CPU's cache."""
        return self.lanes if self.device.is_accelerator else self.lanes // 2

    @property
    def element_in(self) -> NDArray[np.intp]:
        """The element in each row of a state, or -1 for padding."""
        elements = np.full(self.height, -1)
        elements[self.row_of] = np.arange(self.size)
        return elements

    @property
    def sweeps_per_call(self) -> int:
        """Few enough that the host can report progress and stop the job in good time."""
        reads = self.lanes * (4 * self.size + 2 * self.edges) / self.device.speed
        sweeps = math.ceil(_READS_PER_CALL / reads)
        return min(rounded_up(sweeps, self.device.steps_per_sync), MOST_SWEEPS_PER_CALL)


def _colour_classes(size: int, pairs: NDArray[np.intp]) -> list[list[int]]:
    """Sets with no edge inside, each sorted by falling degree, and then by lower neighbours.

    Like degrees side by side need little padding on an accelerator, and a CPU predicts their loops.
    """
    lower = np.bincount(pairs[:, 1], minlength=size)
    keys = list(
        zip(np.bincount(pairs.ravel(), minlength=size).tolist(), lower.tolist(), strict=True)
    )
    classes = graphs.independent_sets(graphs.adjacency(size, pairs.tolist()))
    return [sorted(members, key=keys.__getitem__, reverse=True) for members in classes]
