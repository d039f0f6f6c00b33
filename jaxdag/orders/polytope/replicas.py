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
        cell_bits: int | None = None,
    ) -> None:
        """With `cell_bits`, each update ends by redrawing that many low bits where it can."""
        self._constraints, self._chain = constraints, chain
        lattice, self._streams = constraints.lattice, streams or constraints.lattice.streams
        self._rounds_up = np.array([[0], [is_strict]], lattice.dtype)
        self._cell_mask = None if cell_bits is None else lattice.dtype.type(2**cell_bits - 1)
        self.points: Any = _spread(extremes(constraints), np.zeros(constraints.pairs, bool))
        """`[rows, 2, pairs]`, with the lower bound first."""

    def run(self, rng: np.random.Generator, sweeps: int, lane_slack: ArrayLike = 0) -> Self:
        """Sweeps the bounds. The same `rng` gives the same draws, which more `streams` refine."""
        own = self._constraints
        scan = new_stream(rng, (), np.uint32)
        stream = stream_from(
            random_words(rng, (self._streams, 3, own.pairs), np.uint32).swapaxes(0, 1)
        )
        slack = np.broadcast_to(np.minimum(lane_slack, own.lattice.top), own.pairs)
        coupling = Coupling._make(
            (slack.astype(own.lattice.dtype), self._rounds_up, self._cell_mask)
        )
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

    def distance(self) -> tuple[float, float]:
        """Returns the mean distance between a pair's bounds, and the share of pairs still apart."""
        mean, share = np.asarray(_distance(self.points)).tolist()
        return mean, share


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
    chains = _chains(path, starts, rng)
    _, history = _run(path, chains, radii, reflect, windows, forward)
    return _log_weights(history)[:-1]


def window_gains(
    path: Constraints,
    starts: Sequence[Any],
    radii: NDArray,
    reflect: NDArray[np.bool_],
    windows: int,
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """Returns `[windows, lanes]`: each window's own log weight in a forward run, for a pilot.

    A replica that finds no room has weight 0 in that window alone, and goes on.
    """
    chains, length, gains = _chains(path, starts, rng), len(reflect) // windows, []
    for first in range(0, len(reflect), length):
        steps = radii[first : first + length + 1], reflect[first : first + length]
        chains, history = _run(path, chains, *steps, windows, True)
        gains.append(_log_weights(history)[-1])
    return np.array(gains)


def readings(
    constraints: Constraints,
    starts: Sequence[Any],
    reflect: NDArray[np.bool_],
    rng: np.random.Generator,
) -> Iterator[NDArray]:
    """Yields the points `[elements, lanes]`, and again after each round of these sweeps.

    Every sweep keeps the uniform law. They are the sweeps of `anneal`, with radii of 0.
    """
    chains, radii = _chains(constraints, starts, rng), np.zeros(len(reflect) + 1, int)
    while True:
        yield np.asarray(chains.points)[constraints.row_of, 0]
        chains, _ = _run(constraints, chains, radii, reflect, 1, True)


def _log_weights(history: Array) -> NDArray[np.float64]:
    mantissa, exponent = np.asarray(history).swapaxes(0, 1)
    return -(np.log(mantissa) + math.log(2) * exponent)


def _chains(path: Constraints, starts: Sequence[Any], rng: np.random.Generator) -> Chains:
    stream = new_stream(rng, (path.lattice.streams, path.lanes), np.uint32)
    return Chains(_in_rows(list(starts), path.element_in), stream)


def _run(
    path: Constraints,
    chains: Chains,
    radii: NDArray,
    reflect: NDArray[np.bool_],
    windows: int,
    forward: bool,
) -> tuple[Chains, Any]:
    sweeps, dtype = len(reflect), path.lattice.dtype
    steps = [array[:: 1 if forward else -1] for array in (radii[:-1], radii[1:], reflect)]
    steps.append(np.arange(sweeps) * windows // sweeps)
    history = np.tile([[1.0], [0.0]], (windows + 1, 1, path.lanes))
    direction = Fixed.on(path.device, np.bool_(forward))
    for calls in _calls(path, sweeps):
        tables = [np.zeros(MOST_SWEEPS_PER_CALL, kind) for kind in (dtype, dtype, bool, np.int32)]
        for table, values in zip(tables, steps, strict=True):
            table[: len(calls)] = values[calls.start : calls.stop]
        tables[-1][len(calls) :] = windows
        count = Steps.on(path.device, len(calls))
        chains, history = _anneal(
            path.table.here(), chains, history, Radii._make(tables), count, direction
        )
        jax.block_until_ready(history)
        progress.advance(len(calls) * path.size * path.lanes)
    return chains, history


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
def _distance(xp: ModuleType, points: Array) -> Array:
    distances = (points[:, 1] - points[:, 0]).sum(axis=0, dtype=np.float64)
    return xp.stack([distances.mean(), (distances > 0).mean(dtype=np.float64)])


@where_the_data_is
def _in_rows(xp: ModuleType, starts: list[Array], element_in: Array) -> Array:
    return xp.hstack(starts)[element_in, None]
