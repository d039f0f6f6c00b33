"""Plans the exact counts of a partition relaxation, one for each connected piece of a block."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag
from jaxdag._runtime import progress
from jaxdag.orders.exact.core import low_leaf_cores
from jaxdag.orders.exact.ideals import IdealPlan, best_plan
from jaxdag.orders.exact.kept import Component, bytes_per_ideal
from jaxdag.orders.factor import Factor
from jaxdag.orders.relaxations import partition, positions

FIRST_BLOCK_SIZE = 26

_SECONDS_PER_IDEAL = 5e-7
_MOST_GROWTH = 1.5


@dataclass(frozen=True)
class Pieces:
    poset: Dag
    elements: list[list[int]]
    plans: list[IdealPlan | None]
    """A lone element has none."""
    max_memory: float

    @classmethod
    def planned(cls, poset: Dag, blocks: Sequence[Sequence[int]], max_memory: float) -> Self | None:
        """Returns None if a count is forecast not to fit."""
        pieces = cls(poset, [], [], max_memory)
        for block in blocks:
            covers = poset.subposet(block)
            for piece in graphs.components(covers):
                plan = None
                if len(piece) > 1:
                    progress.advance()
                    plan = best_plan(low_leaf_cores(covers.subgraph(piece)), math.inf, max_memory)
                    if plan is None:
                        return None
                pieces.elements.append([block[index] for index in piece])
                pieces.plans.append(plan)
        return pieces

    @classmethod
    def found(
        cls,
        poset: Dag,
        densities: NDArray,
        block_size: int,
        max_memory: float,
        rng: np.random.Generator,
    ) -> Self | None:
        """Searches for blocks of at most that size, and plans them."""
        weights = partition.pair_weights(poset, densities, block_size)
        return cls.planned(poset, partition.blocks(weights, block_size, rng), max_memory)

    @property
    def ideals(self) -> float:
        return sum(plan.ideals for plan in self.plans if plan)

    @property
    def seconds(self) -> float:
        """Forecasts the part of the time to count that grows with the ideals."""
        return _SECONDS_PER_IDEAL * self.ideals

    @property
    def share_of_memory(self) -> float:
        """Forecasts the share of the limit that the tables of all pieces take."""
        return self.ideals / self._room_for_ideals

    @property
    def _room_for_ideals(self) -> float:
        sizes = (bytes_per_ideal(plan) for plan in self.plans if plan)
        return self.max_memory / max(sizes, default=1)

    def growth_for(self, seconds: float) -> float:
        """Returns the factor by which blocks must grow to take that long to count, or to fill
        most of the memory if that comes first.

        The logarithm of the number of ideals is about proportional to the size of a block.
        """
        log_ideals = math.log(max((plan.ideals for plan in self.plans if plan), default=1) + 2)
        wanted = min(seconds / _SECONDS_PER_IDEAL, 0.7 * self._room_for_ideals)
        growth = 1 + math.log(wanted / (self.ideals + 1)) / log_ideals
        return min(max(growth, 1 / _MOST_GROWTH), _MOST_GROWTH)

    @cached_property
    def covers(self) -> Dag:
        """The relaxation, with the poset's numbers for its elements."""
        edges = (np.array(own)[self.poset.subposet(own).edges] for own in self.elements)
        return Dag.from_edges(len(self.poset), np.vstack(list(edges)).tolist())

    @cached_property
    def rough_log_volume(self) -> float:
        return positions.rough_log_volume(self.covers)

    def volume(self) -> Factor:
        """Counts the pieces, and keeps no tables."""
        with progress.aside():
            counts = [plan.log_count() for plan in self.plans if plan]
        sizes = [Factor.of_factorials({len(own): -1}) for own in self.elements]
        return Factor.product([*counts, *sizes])

    def with_tables(self) -> Iterator[Component]:
        """Counts the pieces, and keeps what tracing back needs."""
        room = self._room_for_ideals
        for elements, plan in zip(self.elements, self.plans, strict=True):
            with progress.aside():
                component = Component.counted(elements, plan, room)
            room -= component.volume.work.states
            yield component


def within_seconds(
    poset: Dag, densities: NDArray, seconds: float, max_memory: float, rng: np.random.Generator
) -> Pieces | None:
    """Returns at least two blocks that take about that long to count, if it finds any."""
    best, largest = None, -(-len(poset) // 2)
    block_size = min(FIRST_BLOCK_SIZE, largest)
    for _ in range(4):
        pieces = Pieces.found(poset, densities, block_size, max_memory, rng)
        if pieces and pieces.seconds <= 2 * seconds:
            best = pieces
            if pieces.seconds >= seconds / 2 or block_size == largest:
                break
        growth = pieces.growth_for(seconds) if pieces else 0.8
        block_size = min(max(round(block_size * growth), 1), largest)
    return best
