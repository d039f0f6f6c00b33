"""A poset split into the relations that a countable relaxation keeps and those it drops."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._runtime.records import Record
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Job
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.edges import NO_HOLDER
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.relaxations import partition, pieces, polynomial, positions

_SHORTEST_COUNT = 0.003  # seconds; a job that can spare less does not repay a search for blocks
_OUT_OF_REACH = 2  # nats that further tries at a series-parallel relaxation will not make up


class _Found(NamedTuple):
    covers: Dag
    volume: Factor


@dataclass(frozen=True)
class Relaxation:
    """Of several parts side by side. The arrays are `[edges, 2]`."""

    size: int
    kept: NDArray[np.intp]
    dropped: NDArray[np.intp]
    volume: Factor

    @classmethod
    def cube(cls, parts: Sequence[Dag]) -> Self:
        poset = Dag.side_by_side(parts)
        return cls(len(poset), Dag().edges, poset.edges, Factor.around([]))

    @classmethod
    def forest(cls, parts: Sequence[Dag], typical: Callable[[], NDArray], job: Job) -> Self:
        """Finds a spanning forest. `typical` gives roughly uniform points of all parts."""

        def search(rng: np.random.Generator) -> list[_Found]:
            means = np.split(typical().mean(axis=1), np.cumsum(list(map(len, parts)))[:-1])
            return [_polynomial(*pair, 0, rng) for pair in zip(parts, means, strict=True)]

        return cls._decided(parts, search, job)

    @classmethod
    def closest(cls, parts: Sequence[Dag], tries: int, seconds: float, job: Job) -> Self:
        """Finds the best of a partition that takes about that long to count, a forest, and `tries`
        series-parallel relaxations."""

        def search(rng: np.random.Generator) -> list[_Found]:
            each = seconds / sum(map(len, parts))
            return [_closest(part, tries, each * len(part), job.max_memory, rng) for part in parts]

        return cls._decided(parts, search, job)

    @classmethod
    def _decided(
        cls, parts: Sequence[Dag], search: Callable[[np.random.Generator], list[_Found]], job: Job
    ) -> Self:
        own = job.branch()

        def found() -> Record:
            relaxed, volumes = zip(*search(own.rng), strict=True)
            volume = Factor.product(volumes)
            edges = Dag.side_by_side(relaxed).edges
            return edges, volume.log_value, volume.log_lower, volume.log_upper

        kept, *volume = job.decide("relaxation", found)
        poset = Dag.side_by_side(parts)
        edges = poset.edges
        is_kept = np.isin(edges @ [len(poset), 1], kept @ [len(poset), 1])
        return cls(len(poset), kept, edges[~is_kept], Factor(*volume))

    def by_index(self) -> tuple[tuple, tuple, tuple]:
        """The elements, the kept relations and the dropped ones, as tuples."""
        kept, dropped = (tuple(map(tuple, own.tolist())) for own in (self.kept, self.dropped))
        return tuple(range(self.size)), kept, dropped

    def path(self, lattice: Lattice, wanted: float) -> Constraints:
        """The kept relations as hard edges and the dropped ones as soft, for `wanted` replicas."""
        edges = np.vstack([self.kept, self.dropped])
        is_hard = np.arange(len(edges)) < len(self.kept)
        return Constraints.build(self.size, edges, lattice, hard=is_hard, wanted=wanted)

    def path_with_radii(
        self, lattice: Lattice, wanted: float, holders: NDArray, is_long: bool
    ) -> Constraints:
        """Like `path`, for annealing, where the dropped relations have these `holders`.

        A job that `is_long` gets a kernel that is faster, but slower to compile.
        """
        edges = np.vstack([self.kept, self.dropped])
        holders = np.vstack([np.full(self.kept.shape, NO_HOLDER), holders])
        return Constraints.build(
            self.size, edges, lattice, holders=holders, holders_first=is_long, wanted=wanted
        )


def _polynomial(part: Dag, means: NDArray, tries: int, rng: np.random.Generator) -> _Found:
    covers = polynomial.closest(part, means, tries, rng)
    return _Found(covers, polynomial.log_volume(covers))


def _closest(
    part: Dag, tries: int, seconds: float, max_memory: float, rng: np.random.Generator
) -> _Found:
    densities = positions.densities(part)
    means = positions.means(densities)
    found = [_polynomial(part, means, 1, rng)]
    if seconds >= _SHORTEST_COUNT and len(part) <= partition.MOST_ELEMENTS:
        with suppress(TooLargeError):  # the forecast of a count's memory was low
            if blocks := pieces.within_seconds(part, densities, seconds, max_memory, rng):
                found.append(_Found(blocks.covers, blocks.volume()))
                tries = min(tries, int(seconds / polynomial.search_seconds(len(part))))
    if tries > 1 and found[0].volume.log_value < found[-1].volume.log_value + _OUT_OF_REACH:
        found.append(_polynomial(part, means, tries - 1, rng))
    return min(found, key=lambda own: own.volume.log_value)
