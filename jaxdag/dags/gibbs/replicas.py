"""Runs batches of replicas step by step, over devices and hosts, and keeps finished steps."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.random_bits import new_stream
from jaxdag._runtime import placement, progress
from jaxdag._runtime.compiling import x64
from jaxdag._runtime.hardware import Cost, Device
from jaxdag._runtime.loops import Steps
from jaxdag._runtime.memory import require_memory
from jaxdag._runtime.run import Run
from jaxdag._runtime.shapes import padded
from jaxdag.dags.gibbs import kernel
from jaxdag.dags.gibbs.blocks import Affinities, Blocks
from jaxdag.dags.gibbs.lists import Lists, Runs, Tiles
from jaxdag.dags.scores import Scores

BLOCK_SIZE = 6
_LANES_IN_CACHE, _FEWEST_BATCHES, _MOST_LANES = 16, 2, 256
_TILE_ON_CPU, _TILE_ON_ACCELERATOR = 32, 256
_UPDATES_PER_CALL, _TILES_PER_CALL = 256, 2**16
_TILES_PER_UPDATE = 40  # the sums of a block take about as long as this many tiles
_UPDATES_PER_NODE, _SECONDS_PER_UPDATE, _LAUNCHES_PER_UPDATE = 100, 5e-4, 400  # for the forecast


class Phase(NamedTuple):
    """Some updates of the weights raised to a power."""

    blocks: Blocks
    power: float = 1.0
    share_of_full: float | None = None
    """The share of the updates that use the full lists. By default it follows from their cost."""
    is_recorded: bool = False
    """Whether the DAGs at its end are wanted."""


Plan = Callable[[np.random.Generator], Iterable[Phase]]


class Outcome(NamedTuple):
    """What a step saw. The last axis of all but `of_sets` is the replica."""

    sums: NDArray
    """The occupancy of the sets, summed by each row of the step's projection."""
    weights: NDArray
    """The total weight of each node's updates, as `[node, replica]`."""
    recorded: NDArray
    """The index of each parent set, as `[recorded phase and then the end, node, replica]`."""
    of_sets: NDArray
    """The probability of each set, over all replicas."""


class Replicas:
    """Each replica starts from a random DAG of its own."""

    def __init__(self, scores: Scores, run: Run, max_memory: float | None) -> None:
        self.run, self.updates, self._seed, self._steps = run, 0, run.seed, 0
        self.device = run.device(_cost(len(scores)))
        lists = self.lists = Lists(
            scores, _TILE_ON_ACCELERATOR if self.device.is_accelerator else _TILE_ON_CPU
        )
        run.confirm("list of parent sets", lists.digest)
        lanes = min(self.device.lanes(_LANES_IN_CACHE, lists.tiles * lists.tile), _MOST_LANES)
        self._batches, lanes = run.keep("shape", lambda: (max(_FEWEST_BATCHES, run.width), lanes))
        self.count = self._batches * lanes
        needed = self.count * (24.0 * lists.tiles * lists.tile + 100 * len(lists.parents))
        job = f"{self.count} replicas on {lists.count:,} parent sets"
        require_memory(job, needed, max_memory, "limit the number of parents, or prune the lists")
        self.chosen = self.random_dags()
        """The index of each parent set, as `[node, replica]`."""
        self.short_lists = lists.is_essential
        """Whether each set is in the short lists, which most updates use."""

    @property
    def log_weights(self) -> NDArray[np.float64]:
        """The log weight of each replica's DAG."""
        return self.lists.logs[self.chosen].sum(axis=0) + self.lists.log_scale

    def random_dags(self) -> NDArray[np.int32]:
        rng = np.random.default_rng([self._seed, self._steps, 1])
        return np.column_stack([self.lists.random_dag(rng) for _ in range(self.count)])

    def continued(self, run: Run, seed: int) -> "Replicas":
        """Returns a copy that goes on within another run, and leaves these replicas as they are."""
        other = copy.copy(self)
        other.run, other._seed = run, seed
        return other

    def sweeps(
        self, affinities: Affinities, updates: int, size: int = BLOCK_SIZE, **options: Any
    ) -> Plan:
        """Returns the plan of that many updates, with the options of a `Phase`."""

        def plan(rng: np.random.Generator) -> Iterator[Phase]:
            for seeds in np.array_split(affinities.seeds(updates, rng), math.ceil(updates / 2048)):
                yield Phase(affinities.grow(seeds, size, rng), **options)

        return plan

    def step(self, plan: Plan, projection: Any = None) -> Outcome:
        """Has each batch follow the plan, with blocks of its own.

        `projection` is a sparse matrix `[row, set]`. By default it has a row for each edge.
        """
        lists, self._steps = self.lists, self._steps + 1
        tiles, runs = lists.tiled(self.short_lists)
        projection = lists.incidence if projection is None else projection

        def task(chosen: NDArray, rng: np.random.Generator) -> tuple:
            batch = _Batch(lists, tiles, runs, chosen, self.device, rng)
            recorded = [batch.chosen() for phase in plan(rng) if batch.follow(phase).is_recorded]
            occupancy = batch.occupancy()
            sums = (projection @ occupancy).astype(np.float32)
            weights = np.repeat(batch.weights[: lists.size, None], chosen.shape[1], axis=1)
            states = np.array([*recorded, batch.chosen()])
            return sums, weights, states, occupancy.sum(axis=1).astype(np.float32), batch.updates

        shares = np.split(self.chosen, self._batches, axis=1)
        rng = np.random.default_rng([self._seed, self._steps])
        with placement.placed(self.device):
            *by_replica, of_sets, updates = zip(
                *self.run.spread(f"step {self._steps}", task, shares, rng), strict=True
            )
        sums, weights, states = (np.concatenate(own, axis=-1) for own in by_replica)
        self.chosen, self.updates = states[-1], self.updates + updates[0]
        totals = np.append(weights.sum(axis=1), 1).clip(1e-300)[lists.node]
        return Outcome(sums, weights, states, np.sum(of_sets, axis=0) / totals)


class _Batch:
    """The replicas that share their blocks, during one step."""

    def __init__(
        self,
        lists: Lists,
        tiles: Tiles,
        runs: Runs,
        chosen: NDArray,
        device: Device,
        rng: np.random.Generator,
    ) -> None:
        self._lists, self._runs, self._device, self._rng = lists, runs, device, rng
        self.weights, self.updates = np.zeros(lists.dummy + 1), 0
        self._lanes = chosen.shape[1]
        dummies = np.full((lists.dummy + 1 - lists.size, self._lanes), lists.tile, np.int32)
        occupancy = np.zeros((lists.tiles, lists.tile, self._lanes))
        with x64():
            self._tiles, self._chosen, self._occupancy = jax.device_put(
                (tiles, np.vstack([chosen, dummies]), occupancy)
            )
        # The full lists get a share of the updates that costs about as much as all others.
        full, short = BLOCK_SIZE * runs.length[:, : lists.size].mean(axis=1) + _TILES_PER_UPDATE
        self._share_of_full = 1.0 if device.is_accelerator else max(short / full, 0.125) ** 1.5

    def follow(self, phase: Phase) -> Phase:
        nodes, weights = phase.blocks
        nodes = np.where(nodes < 0, np.int32(self._lists.dummy), nodes)
        share = self._share_of_full if phase.share_of_full is None else phase.share_of_full
        is_short = self._rng.random(len(nodes)) >= share
        first, tiles = (own[is_short[:, None].astype(int), nodes] for own in self._runs)
        schedule = kernel.Schedule(nodes, first, tiles, weights, is_short)
        work = tiles.sum(axis=1).mean() + _TILES_PER_UPDATE * 3.0 ** (nodes.shape[1] - BLOCK_SIZE)
        length = int(np.clip(_TILES_PER_CALL / work, 1, _UPDATES_PER_CALL))
        for start in range(0, len(nodes), length):
            self._call(
                kernel.Schedule(*(own[start : start + length] for own in schedule)), phase.power
            )
        self.weights += np.bincount(nodes.ravel(), weights.ravel(), len(self.weights))
        self.updates += len(nodes)
        return phase

    def chosen(self) -> NDArray[np.int32]:
        return np.array(self._chosen)[: self._lists.size]

    def occupancy(self) -> NDArray[np.float64]:
        """Returns `[set, replica]`, with the tiles of the short lists added to their sets."""
        by_position = np.asarray(self._occupancy).reshape(-1, self._lanes)
        occupancy, indices = (
            by_position[: self._lists.count].copy(),
            np.asarray(self._tiles.indices).ravel(),
        )
        short = self._lists.count + np.flatnonzero(indices[self._lists.count :])
        occupancy[indices[short]] += by_position[short]
        return occupancy

    def _call(self, schedule: kernel.Schedule, power: float) -> None:
        (count, size), device = schedule.nodes.shape, self._device
        filled = kernel.Schedule(
            *(own.take(range(_UPDATES_PER_CALL), 0, mode="clip") for own in schedule)
        )
        longest = Steps.fixed(device, padded(np.sort(self._runs.length[0])[-size:].sum(), size, 2))
        loops = kernel.Loops(
            Steps.on(device, count),
            Steps.fixed(device, self._lists.dummy),
            longest if device.is_accelerator else None,
        )
        stream = new_stream(self._rng, (kernel.UNIFORMS_PER_NODE, size, self._lanes), np.uint64)
        state = kernel.State(self._chosen, self._occupancy, stream)
        state = kernel.run_updates(self._tiles, filled, state, np.float64(power), loops)
        self._chosen, self._occupancy, _ = jax.block_until_ready(state)
        progress.advance(count * self._lanes)


def _cost(nodes: int) -> Cost:
    updates = _UPDATES_PER_NODE * nodes
    return Cost(
        updates * _SECONDS_PER_UPDATE,
        updates * (_LAUNCHES_PER_UPDATE + nodes),
        tasks=_FEWEST_BATCHES,
    )
