"""Drives a batch of replicas from the host, in calls short enough to report and to interrupt.

Their state stays on the device.
"""

import math
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any, Self

import jax
import numpy as np
from jax import Array
from numpy.typing import ArrayLike, NDArray

from jaxdag._numerics.random_bits import Stream, new_stream, random_words, stream_from
from jaxdag._runtime import progress
from jaxdag._runtime.compiling import as_one_function, compiled, where_the_data_is
from jaxdag._runtime.loops import Fixed, Steps
from jaxdag.orders.polytope import sweep
from jaxdag.orders.polytope.constraints import MOST_SWEEPS_PER_CALL, Constraints, NeighbourTable
from jaxdag.orders.polytope.sweep import Chains, Coupling, Radii


class Bounds:
    """Pairs of chains from the lowest point and the highest, which enclose all other chains.

    With `is_strict`, they also enclose the chains whose draws have infinitely many digits, of which
    these chains see 64 for each of their `streams`.
    """

    def __init__(
        self,
        constraints: Constraints,
        chain: str = "sweep",
        *,
        streams: int | None = None,
        is_strict: bool = False,
        start: int | None = None,
    ) -> None:
        """With a `start`, both chains have that value in all coordinates, and bound nothing."""
        self._constraints, self._chain = constraints, chain
        lattice, self._streams = constraints.lattice, streams or constraints.lattice.streams
        self._rounds_up = np.array([[0], [is_strict]], lattice.dtype)
        column = (
            extremes(constraints) if start is None else np.full_like(extremes(constraints), start)
        )
        self.points: Any = _spread(column, np.zeros(constraints.pairs, bool))
        """`[rows, 2, pairs]`, with the lower bound first."""

    def run(self, rng: np.random.Generator, sweeps: int, lane_slack: ArrayLike = 0) -> Self:
        """Sweeps the bounds. The same `rng` gives the same draws, which more `streams` refine."""
        own = self._constraints
        scan = new_stream(rng, (), np.uint32)
        stream = stream_from(
            random_words(rng, (self._streams, 3, own.pairs), np.uint32).swapaxes(0, 1)
        )
        slack = np.broadcast_to(np.minimum(lane_slack, own.lattice.top), own.pairs)
        coupling = Coupling._make((slack.astype(own.lattice.dtype), self._rounds_up))
        chains = Chains(self.points, stream)
        for calls in _calls(own, sweeps):
            if self._chain == "sweep":
                chains = _heat_bath(
                    own.table.here(), chains, Steps.on(own.device, len(calls)), coupling
                )
            else:
                updates, relocate = (
                    Steps.on(own.device, len(calls) * own.size),
                    self._chain == "relocation",
                )
                chains, scan = _random_scan(
                    own.table.here(), chains, scan, updates, coupling, relocate
                )
            self.points = jax.block_until_ready(chains.points)
            progress.advance(len(calls) * own.size * 2 * own.pairs)
        return self

    def lowest(self) -> Any:
        """The lower bounds as `[elements, pairs]`, on the device."""
        return _lowest(self.points, self._constraints.row_of)

    def have_met(self) -> bool:
        return bool(_have_met(self.points))


def extremes(constraints: Constraints) -> NDArray:
    """`[rows, 2, 1]`: the lowest and the highest point. They agree in the padding."""
    tops = (constraints.element_in >= 0)[:, None] * [0, constraints.lattice.top]
    return tops[..., None].astype(constraints.lattice.dtype)


def anneal(
    path: Constraints,
    starts: Sequence[Any],
    radii: NDArray,
    reflect: NDArray[np.bool_],
    windows: int,
    forward: bool,
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """Runs through falling `radii`, or undoes that run.

    The arrays `starts[elements, some lanes]` together fill the lanes. The result is `[windows,
    lanes]`: each replica's log weight after each of that many equal parts of its run.
    """
    sweeps, dtype = len(reflect), path.lattice.dtype
    steps = [array[:: 1 if forward else -1] for array in (radii[:-1], radii[1:], reflect)]
    steps.append(np.arange(sweeps) * windows // sweeps)
    stream = new_stream(rng, (path.lattice.streams, path.lanes), np.uint32)
    chains = Chains(_in_rows(list(starts), path.element_in), stream)
    history = np.tile([[1.0], [0.0]], (windows + 1, 1, path.lanes))
    for calls in _calls(path, sweeps):
        tables = [np.zeros(MOST_SWEEPS_PER_CALL, kind) for kind in (dtype, dtype, bool, np.int32)]
        for table, values in zip(tables, steps, strict=True):
            table[: len(calls)] = values[calls.start : calls.stop]
        tables[-1][len(calls) :] = windows
        direction, count = (
            Fixed.on(path.device, np.bool_(forward)),
            Steps.on(path.device, len(calls)),
        )
        chains, history = _anneal(
            path.table.here(), chains, history, Radii._make(tables), count, direction
        )
        jax.block_until_ready(history)
        progress.advance(len(calls) * path.size * path.lanes)
    mantissa, exponent = np.asarray(history)[:-1].swapaxes(0, 1)
    return -(np.log(mantissa) + math.log(2) * exponent)


def _calls(constraints: Constraints, sweeps: int) -> Iterator[range]:
    length = constraints.sweeps_per_call
    return (range(start, min(start + length, sweeps)) for start in range(0, sweeps, length))


@compiled(donate=["chains"])
def _heat_bath(table: NeighbourTable, chains: Chains, sweeps: Steps, coupling: Coupling) -> Chains:
    return as_one_function(sweep.heat_bath, sweeps.is_wide)(table, chains, sweeps, coupling)


@compiled(donate=["chains"], static=["relocate"])
def _random_scan(
    table: NeighbourTable,
    chains: Chains,
    scan: Stream,
    updates: Steps,
    coupling: Coupling,
    relocate: bool,
) -> tuple[Chains, Stream]:
    kernel = as_one_function(lambda *own: sweep.random_scan(*own, relocate), updates.is_wide)  # type: ignore[call-arg]
    return kernel(table, chains, scan, updates, coupling)


@compiled(donate=["chains", "history"])
def _anneal(
    table: NeighbourTable,
    chains: Chains,
    history: Array,
    radii: Radii,
    sweeps: Steps,
    forward: Fixed,
) -> tuple[Chains, Array]:
    kernel = as_one_function(sweep.anneal, sweeps.is_wide)
    return kernel(table, chains, history, radii, sweeps, forward.value)


@where_the_data_is
def _spread(xp: ModuleType, column: Array, lanes: Array) -> Array:
    return xp.tile(column, len(lanes))


@where_the_data_is
def _lowest(xp: ModuleType, points: Array, rows: Array) -> Array:
    return points[rows, 0]


@where_the_data_is
def _have_met(xp: ModuleType, points: Array) -> Array:
    return (points[:, 0] == points[:, 1]).all()


@where_the_data_is
def _in_rows(xp: ModuleType, starts: list[Array], element_in: Array) -> Array:
    return xp.hstack(starts)[element_in, None]
