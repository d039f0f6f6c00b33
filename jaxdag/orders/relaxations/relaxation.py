"""A poset split into the relations that a countable relaxation keeps and those it drops."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._runtime.records import Record
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Job
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.edges import NO_HOLDER
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.relaxations import polynomial
from jaxdag.orders.relaxations.positions import typical_points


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
    def search(
        cls,
        parts: Sequence[Dag],
        tries: int,
        job: Job,
        typical: Callable[[], NDArray] | None = None,
    ) -> Self:
        """Finds the best of a forest and of `tries` series-parallel relaxations.

        `typical` gives roughly uniform points of all parts, if the caller has them anyway.
        """
        own = job.branch()

        def found() -> Record:
            points: Iterable[NDArray] = (typical_points(part, own.rng) for part in parts)
            if typical is not None:
                points = np.split(typical(), np.cumsum([len(part) for part in parts])[:-1])
            relaxed = Dag.side_by_side(
                polynomial.closest(*pair, tries, own.rng)
                for pair in zip(parts, points, strict=True)
            )
            volume = polynomial.log_volume(relaxed)
            return relaxed.edges, volume.log_value, volume.log_lower, volume.log_upper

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
