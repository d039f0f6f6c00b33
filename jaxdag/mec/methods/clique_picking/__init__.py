"""Clique-Picking (Wienöbst, Bannach and Liśkiewicz). docs/equivalence-classes.md derives it."""

from dataclasses import dataclass

from jaxdag._runtime.memory import require_memory
from jaxdag.mec.classes import EquivalenceClass
from jaxdag.mec.methods.clique_picking.counts import SubproblemCounts
from jaxdag.mec.methods.clique_picking.sampler import PickingSampler
from jaxdag.mec.methods.method import Method, Tables

_BYTES_PER_EDGE, _BYTES_PER_PART = 60, 400


@dataclass(frozen=True)
class CliquePicking(Method):
    takes_knowledge = True
    releases_gil = True

    def forecast(self, members: EquivalenceClass) -> float:
        return members.forest.parts

    def prepare(
        self, members: EquivalenceClass, *, for_sampling: bool, max_memory: float | None
    ) -> Tables:
        counts = count_subproblems(members, max_memory)
        return PickingSampler(counts) if for_sampling else counts  # type: ignore[return-value]


def count_subproblems(members: EquivalenceClass, max_memory: float | None) -> SubproblemCounts:
    edges = members.essential.undirected_indices.shape[1]
    needed = _BYTES_PER_EDGE * edges + _BYTES_PER_PART * members.forest.parts
    require_memory(f"{edges:,} undirected edges", needed, max_memory, "raise the limit")
    return SubproblemCounts(members.forest, members.required)
