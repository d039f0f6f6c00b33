"""Drives one batch of replicas from the host, in calls short enough to report and to interrupt."""

import math
from functools import cache, partial

import jax
import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.random_bits import Stream, random_words, stream_from
from jaxdag._runtime.compiling import Kernel, as_one_function, compiled, wide_types
from jaxdag._runtime.progress import Meter
from jaxdag.orders.polytope import sweep
from jaxdag.orders.polytope.constraints import Constraints

_MOST_SWEEPS = 4096
_READS_PER_CALL = 2**21  # of a tile: about a tenth of a second

_anneal = compiled(as_one_function(sweep.anneal), donate=["chains"])


@cache
def _heat_bath(chain: str) -> Kernel:
    return compiled(as_one_function(partial(sweep.heat_bath, chain)), donate=["chains"])


class Replicas:
    """`tile.lanes` chains under one set of constraints."""

    def __init__(self, constraints: Constraints, points: NDArray, meter: Meter) -> None:
        """`points[elements, lanes]` are the starting states. Call `reseed` before any sweep."""
        self._constraints, self._meter = constraints, meter
        self.tile, self.word = constraints.tile, f"u{constraints.lattice.dtype.itemsize}"
        rows = np.zeros((constraints.height, constraints.tile.lanes), constraints.lattice.dtype)
        rows[constraints.row_of] = points
        self._points: NDArray | jax.Array = rows
        self._stream: Stream
        reads = constraints.reads * constraints.tile.rows
        self._sweeps_per_call = min(max(_READS_PER_CALL // reads, 1), _MOST_SWEEPS)

    @property
    def points(self) -> NDArray:
        return np.asarray(self._points)[self._constraints.row_of]

    def move(self, lanes: NDArray[np.intp], coordinate: NDArray) -> None:
        """Sets all coordinates of each of these lanes to one value."""
        points = np.array(self._points)
        points[: self._constraints.row_of.max() + 1, lanes] = coordinate
        self._points = points

    def reseed(self, rng: np.random.Generator, copies: int = 1) -> None:
        """New random streams. With `copies=2`, the two halves of the lanes are coupled."""
        shape = (3, self.tile.rows, self.tile.lanes // copies)
        self.set_streams(random_words(rng, shape, self.word), copies)

    def set_streams(self, state: NDArray, copies: int) -> None:
        self._stream = stream_from(np.tile(state, copies))

    def heat_bath(self, sweeps: int, lane_slack: NDArray, chain: str = "sweep") -> None:
        lane_slack = lane_slack.astype(self._constraints.lattice.dtype)
        for start in range(0, sweeps, self._sweeps_per_call):
            count = min(self._sweeps_per_call, sweeps - start)
            with wide_types():
                chains = _heat_bath(chain)(*self._arguments(), np.int32(count), lane_slack)
            self._keep(chains, count)

    def anneal(self, radii: NDArray, reflect: NDArray, *, forward: bool) -> NDArray[np.float64]:
        """Runs through falling `radii`, or undoes that run. Returns each replica's log weight."""
        steps = [array if forward else array[::-1] for array in (radii[:-1], radii[1:], reflect)]
        dtypes = [self._constraints.lattice.dtype] * 2 + [np.dtype(bool)]
        log_weight = np.zeros(self._constraints.tile.lanes)
        for start in range(0, len(reflect), self._sweeps_per_call):
            count = min(self._sweeps_per_call, len(reflect) - start)
            arrays = [np.zeros(_MOST_SWEEPS, dtype) for dtype in dtypes]
            for array, values in zip(arrays, steps, strict=True):
                array[:count] = values[start : start + count]
            passage = sweep.Passage._make([*arrays, np.int32(count), np.bool_(forward)])
            with wide_types():
                chains, mantissa, exponent = _anneal(*self._arguments(), passage)
            log_weight -= (np.log(mantissa) + math.log(2) * np.asarray(exponent)).sum(axis=0)
            self._keep(chains, count)
        return log_weight

    def _arguments(self) -> tuple[object, sweep.Chains]:
        return self._constraints.tables.here(), sweep.Chains._make([self._points, self._stream])

    def _keep(self, chains: sweep.Chains, sweeps: int) -> None:
        self._points, self._stream = jax.block_until_ready(chains)
        self._meter.advance(sweeps * self._constraints.size * self._constraints.tile.lanes)
