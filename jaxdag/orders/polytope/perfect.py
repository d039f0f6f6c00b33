"""Perfect samples of lattice points, by monotone coupling from the past.

The ideal chain takes a real uniform number for each update. Strict bounds enclose it when only the
first digits of those numbers are drawn, so whatever they settle is exactly what it would give.
"""

import bisect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any, Self

import numpy as np
from jax import Array
from numpy.typing import ArrayLike, NDArray

from jaxdag._numerics.coupling import from_the_past
from jaxdag._runtime import placement
from jaxdag._runtime.compiling import where_the_data_is
from jaxdag._runtime.shapes import rounded_up
from jaxdag.orders.polytope.constraints import LANES_IN_CACHE, Blocks, Constraints
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.replicas import Bounds
from jaxdag.orders.polytope.rows import FEWEST_ROWS

_RETRY_RATE = 0.05  # the share of batches that should need a second attempt


def settled_bounds(
    constraints: Constraints,
    rng: np.random.Generator,
    sweeps: int,
    *,
    chain: str = "sweep",
    lane_slack: ArrayLike = 0,
    are_settled: Callable[[Bounds], bool] = Bounds.have_met,
    cell_bits: int | None = None,
) -> tuple[Bounds, int]:
    """Returns bounds at time 0 that `are_settled`, around independent, exactly uniform points.

    `sweeps` is how far back to start at first. The second result is how far back they did start.
    """
    streams, previous = constraints.lattice.streams, None

    def start() -> Bounds:
        return Bounds(constraints, chain, streams=streams, is_strict=True, cell_bits=cell_bits)

    def is_settled(bounds: Bounds) -> bool:
        nonlocal streams, previous
        if are_settled(bounds):
            return True
        # If an earlier start changed nothing, a draw may hinge on digits that were not drawn.
        streams += previous is not None and bool(_are_equal(bounds.points, previous))
        previous = bounds.points
        return False

    return from_the_past(start, partial(Bounds.run, lane_slack=lane_slack), is_settled, rng, sweeps)


@dataclass(frozen=True)
class CoupledPoints:
    """Batches of perfect samples that stay on the device, for jobs that need only a few batches.

    Each update also redraws its coordinate within a cell of about twice the typical gap. Bounds
    that share a cell then meet at once, and need not first close in digit by digit.
    """

    constraints: Constraints
    sweeps: int = 0
    """How far back the first attempt starts."""

    @classmethod
    def of(cls, size: int, edges: NDArray, lattice: Lattice, wanted: float) -> Self:
        return cls(Constraints.build(size, edges, lattice, wanted=wanted))

    def trial(self, rng: np.random.Generator) -> tuple[int, Any]:
        """Returns a value of `sweeps` that nearly always suffices, and roughly uniform points.

        It runs until half of the bounds have met. The others follow at the rate at which the
        distance between the bounds has been falling.
        """
        own, bounds = self.constraints, Bounds(self.constraints, cell_bits=self._cell_bits)
        times, distances, share_open = [0], [float(own.size * own.lattice.top)], 1.0
        while share_open > 0.5:
            more = rounded_up(max(8, times[-1] // 12), own.device.steps_per_sync)
            distance, share_open = bounds.run(rng, more).distance()
            times.append(times[-1] + more)
            distances.append(max(distance, 1))
        middle = bisect.bisect(times, times[-1] / 2) - 1
        decay = max(math.log(distances[middle] / distances[-1]), 2) / (times[-1] - times[middle])
        tail = math.log(max(share_open * own.pairs, 4) / _RETRY_RATE) / decay
        return times[-1] + math.ceil(tail), bounds.lowest()

    def draw(self, rng: np.random.Generator) -> Any:
        """Returns perfect samples, as `[elements, pairs]`."""
        found, _ = settled_bounds(self.constraints, rng, self.sweeps, cell_bits=self._cell_bits)
        return found.lowest()

    @property
    def _cell_bits(self) -> int | None:
        lattice, size = self.constraints.lattice, self.constraints.size
        if lattice.decay is not None:
            return None
        return max(lattice.bits + 1 - round(math.log2(size + 4)), 0)


class PerfectSampler:
    """Any number of samples. On a CPU, a small poset runs as several copies to fill each call."""

    def __init__(
        self,
        size: int,
        edges: ArrayLike,
        lattice: Lattice,
        slack: ArrayLike = 0,
        chain: str = "sweep",
        *,
        wanted: int,
        blocks: Blocks = "fitted",
    ) -> None:
        room = 1 if placement.current().is_accelerator else FEWEST_ROWS // size
        self._copies = max(min(room, -(-2 * wanted // LANES_IN_CACHE)), 1)
        self._constraints = Constraints.build(
            size,
            edges,
            lattice,
            slack=slack,
            wanted=wanted,
            copies=self._copies,
            blocks=blocks if chain == "sweep" else "rows",
        )
        self._size, self._chain = size, chain
        self.batch_size = self._copies * self._constraints.pairs

    def batches(self, rng: np.random.Generator, sweeps: int = 64) -> Iterator[NDArray]:
        """Yields points as `[elements, batch_size]`."""
        for bounds in self._settled(rng, sweeps, Bounds.have_met):
            points = np.asarray(bounds.lowest()).reshape(self._copies, self._size, -1)
            yield points.swapaxes(0, 1).reshape(self._size, -1)

    def comparisons(
        self, first: int, second: int, rng: np.random.Generator, sweeps: int
    ) -> Iterator[NDArray[np.bool_]]:
        """Yields `[batch_size]`: whether x[first] <= x[second], which is known before x is."""
        rows = self._constraints.row_of.reshape(self._copies, -1).T[[first, second]]

        def are_decided(bounds: Bounds) -> bool:
            return bool(_compared(bounds.points, rows)[0])

        for bounds in self._settled(rng, sweeps, are_decided):
            yield np.asarray(_compared(bounds.points, rows)[1]).ravel()

    def _settled(
        self, rng: np.random.Generator, sweeps: int, test: Callable[[Bounds], bool]
    ) -> Iterator[Bounds]:
        while True:
            bounds, sweeps = settled_bounds(
                self._constraints, rng, sweeps, chain=self._chain, are_settled=test
            )
            yield bounds
            sweeps -= sweeps // 32  # drifts down to where few batches need a second attempt


@where_the_data_is
def _are_equal(xp: ModuleType, first: Array, second: Array) -> Array:
    return (first == second).all()


@where_the_data_is
def _compared(xp: ModuleType, points: Array, rows: Array) -> tuple[Array, Array]:
    """Tells whether the bounds order the two rows in all lanes, and where the first is lower."""
    first, second = points[rows]
    is_lower = first[:, 1] <= second[:, 0]
    return (is_lower | (second[:, 1] < first[:, 0])).all(), is_lower
