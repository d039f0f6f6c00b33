"""Perfect samples of lattice points, by monotone coupling from the past."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxdag._numerics.coupling import Epochs, from_the_past
from jaxdag._runtime.progress import Meter
from jaxdag.orders.polytope.constraints import Constraints, Tile
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.replicas import Replicas

Settled = Callable[[NDArray, NDArray], bool]
"""Whether the lowest and the highest state that are still possible say all that is wanted."""


class Bounds:
    """Pairs of chains from the lowest point and the highest, which enclose all other chains."""

    def __init__(self, constraints: Constraints, meter: Meter, chain: str = "sweep") -> None:
        self.pairs = constraints.tile.lanes // 2
        self._extremes = np.repeat([0, constraints.lattice.top], self.pairs)
        self._chain = chain
        self.replicas = Replicas(constraints, self._extremes, meter)

    def run(self, sweeps: int, lane_slack: ArrayLike = 0) -> None:
        slack = np.tile(np.broadcast_to(lane_slack, self.pairs), 2)
        self.replicas.heat_bath(sweeps, slack, self._chain)

    def restart(self, pairs: NDArray[np.intp]) -> None:
        lanes = np.append(pairs, pairs + self.pairs)
        self.replicas.move(lanes, self._extremes[lanes])

    @property
    def ends(self) -> tuple[NDArray, NDArray]:
        points = self.replicas.points
        return points[:, : self.pairs], points[:, self.pairs :]


def perfect_points(
    constraints: Constraints,
    rng: np.random.Generator,
    meter: Meter,
    sweeps: int,
    lane_slack: ArrayLike = 0,
) -> NDArray:
    """Independent, exactly uniform lattice points, as `[elements, tile.lanes // 2]`.

    `sweeps` is how far back to start at first.
    """
    attempt = partial(_attempt, constraints, meter, "sweep", lane_slack, np.array_equal)
    return from_the_past(attempt, rng, sweeps)[0]


def trial_coalescence(
    constraints: Constraints, rng: np.random.Generator, meter: Meter
) -> tuple[int, NDArray]:
    """A value of `sweeps` that nearly always suffices, and points that are not quite uniform."""
    bounds = Bounds(constraints, meter)
    bounds.replicas.reseed(rng, copies=2)
    sweeps = 0
    while not np.array_equal(*bounds.ends):
        more = max(16, sweeps // 12)
        bounds.run(more)
        sweeps += more
    return sweeps + sweeps // 8, bounds.ends[0]


class PerfectSampler:
    """Any number of samples. A small poset runs as several copies, to fill each call."""

    def __init__(
        self,
        size: int,
        edges: ArrayLike,
        lattice: Lattice,
        slack: ArrayLike = 0,
        chain: str = "sweep",
        *,
        wanted: int,
    ) -> None:
        # The random scans update one element at a time, on any device.
        tile = Tile.for_device(size) if chain == "sweep" else Tile.of_one_row(size)
        self._copies = min(tile.room_for_copies(size), max(-(-2 * wanted // tile.lanes), 1))
        self._constraints = Constraints.build(
            size, edges, lattice, slack=slack, tile=tile, copies=self._copies
        )
        self._size, self._chain = size, chain
        self.batch_size = self._copies * tile.lanes // 2

    def batches(
        self,
        rng: np.random.Generator,
        meter: Meter,
        sweeps: int = 64,
        settled: Settled = np.array_equal,
    ) -> Iterator[NDArray]:
        """`[elements, batch_size]`, from the lower bounds once they are `settled`."""

        def is_settled(lowest: NDArray, highest: NDArray) -> bool:
            return settled(self._side_by_side(lowest), self._side_by_side(highest))

        attempt = partial(_attempt, self._constraints, meter, self._chain, 0, is_settled)
        while True:
            points, sweeps = from_the_past(attempt, rng, sweeps)
            yield self._side_by_side(points)
            sweeps -= sweeps // 32  # drifts down to where few batches need a second attempt

    def _side_by_side(self, points: NDArray) -> NDArray:
        return points.reshape(self._copies, self._size, -1).swapaxes(0, 1).reshape(self._size, -1)


def _attempt(
    constraints: Constraints,
    meter: Meter,
    chain: str,
    lane_slack: ArrayLike,
    settled: Settled,
    epochs: Epochs,
) -> NDArray | None:
    bounds = Bounds(constraints, meter, chain)
    for rng, sweeps in epochs:
        bounds.replicas.reseed(rng, copies=2)
        bounds.run(sweeps, np.minimum(lane_slack, constraints.lattice.top))
    lowest, highest = bounds.ends
    return lowest if settled(lowest, highest) else None
