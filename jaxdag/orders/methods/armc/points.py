"""Draws uniform points of order polytopes by tracing the tables of the exact count back.

Given a state whose N elements all lie below t, the highest lies at t * U**(1 / N), and is v with
probability proportional to v's term in the recurrence. Given the core, the leaves are independent.
Coordinates, unlike orders, need no interleaving across components.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxdag._numerics.random_bits import Stream, new_stream, next_words
from jaxdag._runtime import placement
from jaxdag._runtime.devices import OnEachDevice
from jaxdag._runtime.indexing import put
from jaxdag._runtime.loops import Fixed, fori
from jaxdag._runtime.shapes import padded, rounded_up
from jaxdag.orders.exact.kept import Component
from jaxdag.orders.exact.numbers import Extended, Plain

_SPARE_ROW, _ROW_OF_ONES = -2, -1  # of the core's rows


class TraceTables(NamedTuple):
    """Coordinates are kept in rows: the cores chain by chain, then the leaves."""

    numbers: Plain | Extended
    below: Array  # [ideals, chains], 0 for none
    value: Array  # [ideals, stages, columns]
    free: Array  # [ideals], high leaves whose lower covers are all in
    steps: Fixed  # one for each element of a core, and each high leaf
    start: Array  # [steps], the whole core's ideal if a component starts here, else 0
    chain_ends: Array  # [steps, chains], at a start: the row of each chain's last element
    leaves: Fixed
    leaf_covers: Array  # [leaves, most covers], rows
    leaf_is_high: Array
    is_dual: Array  # [rows]


def _uniform(stream: Stream) -> tuple[Array, Stream]:
    word, stream = next_words(stream)
    return ((word >> 12).astype(np.float64) + 0.5) * 2.0**-52, stream


def trace(tables: TraceTables, stream: Stream) -> Array:
    """`[rows, lanes]`. Needs 64-bit types."""
    lanes, chains = jnp.shape(stream.a)[0], tables.below.shape[1]
    core_rows, columns, has_stages = len(tables.start), jnp.arange(lanes), tables.value.shape[1] > 1

    def step_down(step: Array, state: tuple) -> tuple:
        points, stream, ideal, stage, rows, height = state
        is_start = tables.start[step] > 0
        ideal = jnp.where(is_start, tables.start[step], ideal)
        stage = jnp.where(is_start, tables.free[tables.start[step]], stage)
        rows = jnp.where(is_start, tables.chain_ends[step][:, None], rows)
        height = jnp.where(is_start, 1.0, height)

        below, own = tables.below[ideal], tables.value[ideal, stage]
        terms = tables.numbers.beside(jnp, tables.value[below, stage[:, None]], own[:, None])
        totals = [terms[:, 0]]
        for index in range(1, chains):
            totals.append(totals[-1] + terms[:, index])
        if has_stages:
            earlier = tables.numbers.beside(jnp, tables.value[ideal, stage - 1], own)
            choices = tables.free[ideal] - stage + 1
            totals.append(totals[-1] + jnp.where(stage > 0, choices * earlier, 0))
        choice, stream = _uniform(stream)
        chain = sum((total <= choice * totals[-1]).astype(np.int32) for total in totals[:-1])
        shrink, stream = _uniform(stream)
        height *= jnp.exp(jnp.log(shrink) / jnp.round(totals[-1] / own[:, 0]))

        is_leaf = chain == chains
        row = jnp.where(is_leaf, core_rows + _SPARE_ROW, rows[chain % chains, columns])
        points = points.at[row, columns].set(height, unique_indices=True)
        ideal = jnp.where(is_leaf, ideal, below[columns, chain % chains])
        rows -= jnp.arange(chains)[:, None] == chain
        return points, stream, ideal, stage - is_leaf, rows, height

    def place_leaf(leaf: Array, state: tuple[Array, Stream]) -> tuple[Array, Stream]:
        share, stream = _uniform(state[1])
        covers = core[tables.leaf_covers[leaf]]
        point = share * covers.min(axis=0)
        if has_stages:
            floor = covers.max(axis=0)
            point = jnp.where(tables.leaf_is_high[leaf], floor + share * (1 - floor), point)
        return put(state[0], leaf, point), stream

    zeros = jnp.zeros((chains, lanes), np.int32)
    state = (jnp.ones((core_rows, lanes)), stream, zeros[0], zeros[0], zeros, jnp.ones(lanes))
    core, stream, *_ = fori(tables.steps.value, step_down, state)
    no_leaves = jnp.zeros((len(tables.leaf_covers), lanes))
    leaves, _ = fori(tables.leaves.value, place_leaf, (no_leaves, stream))
    points = jnp.vstack([core, leaves])
    return jnp.where(tables.is_dual[:, None], 1 - points, points)


class TraceBack:
    """A sampler for unrelated components. Twins come out in their fixed order."""

    def __init__(self, components: Sequence[Component]) -> None:
        """Empties the components' tables, so that they are not held twice."""
        self.row_of = np.zeros(sum(len(component.elements) for component in components), np.int32)
        self._device = placement.current()
        tables = self._lay_out(components)
        placement.require_room("the tables for sampling", tables.below.nbytes + tables.value.nbytes)
        self.tables, self._rows = OnEachDevice(tables), len(tables.is_dual)

    def new_stream(self, rng: np.random.Generator, wanted: float) -> Stream:
        """The random numbers for a batch of samples, out of `wanted` in all."""
        return new_stream(rng, (self._device.lanes(1024, self._rows, wanted),), np.uint64)

    def _lay_out(self, components: Sequence[Component]) -> TraceTables:
        cores = [(component, component.plan) for component in components if component.plan]
        numbers = cores[0][1].floats if cores else Plain()
        chains = rounded_up(max((len(plan.masks.unit) for _, plan in cores), default=1), 4)
        stages = max((plan.padded_stages for _, plan in cores), default=1)
        steps = [len(plan.core.dag) + plan.core.stages - 1 for _, plan in cores]
        core_rows = padded(sum(steps) - _SPARE_ROW, 96, 2)
        ideals = 1 + sum(len(layer.below) for component, _ in cores for layer in component.layers)
        capacity = padded(ideals, 2**16 // stages, 8) if ideals * stages < 2**19 else ideals
        below, free = np.zeros((capacity, chains), np.int32), np.zeros(capacity, np.int32)
        value = np.tile(numbers.zero, (capacity, stages, 1))
        start, chain_ends = np.zeros(core_rows, np.int32), np.zeros((core_rows, chains), np.int32)
        leaves = [
            (c.elements[0], [core_rows + _ROW_OF_ONES], False) for c in components if not c.plan
        ]

        first_ideal = 1
        for (component, plan), row in zip(cores, np.cumsum([0, *steps]), strict=False):
            first_ideal = component.move_layers((below, value, free), first_ideal)
            start[row] = first_ideal - 1
            chain_ends[row, : len(plan.chains)] = row + np.cumsum(list(map(len, plan.chains))) - 1
            elements, source = np.array(component.elements), plan.core.source
            in_rows = [plan.core.kept[node] for chain in plan.chains for node in chain]
            self.row_of[elements[in_rows]] = row + np.arange(len(in_rows))
            neighbours = source.neighbours
            for leaf in sorted(set(range(len(elements))) - set(in_rows)):
                covers = self.row_of[elements[neighbours[leaf]]].tolist()
                leaves.append((elements[leaf], covers, not source[leaf]))

        shape = padded(len(leaves), 80, 2), padded(max(len(leaf[1]) for leaf in leaves), 8, 2)
        leaf_covers, leaf_is_high = np.zeros(shape, np.int32), np.zeros(shape[0], bool)
        for index, (leaf, covers, is_high) in enumerate(leaves):
            self.row_of[leaf], leaf_is_high[index] = core_rows + index, is_high
            leaf_covers[index] = np.resize(covers, shape[1])
        is_dual = np.zeros(core_rows + shape[0], bool)
        for component, plan in cores:
            is_dual[self.row_of[component.elements]] = plan.core.is_dual
        counts = [Fixed.on(self._device, np.int32(count)) for count in (sum(steps), len(leaves))]
        walk = (counts[0], start, chain_ends, counts[1])
        return TraceTables._make(
            (numbers, below, value, free, *walk, leaf_covers, leaf_is_high, is_dual)
        )
