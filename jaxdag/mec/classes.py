"""Reduces any input to one equivalence class and the directions that its members must have."""

import contextlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from jaxdag._errors import CycleError, InputError
from jaxdag._graphs import graphs
from jaxdag._graphs.chordal import ChordlessCycle, Elimination, eliminate
from jaxdag._graphs.clique_forest import CliqueForest
from jaxdag._graphs.edges import pairs_of
from jaxdag._runtime.memory import reuse_freed_memory
from jaxdag.mec.compelled import essential_of_dag
from jaxdag.mec.extension import Obstacle, extend
from jaxdag.mec.graph import Graph, GraphLike, as_graph
from jaxdag.mec.knowledge import Directions, cut_edges, known_directions
from jaxdag.mec.meek import MeekClosure

Kind = Literal["dag", "cpdag", "pdag"]


@dataclass(frozen=True)
class EquivalenceClass:
    """The DAGs that an input stands for."""

    kind: Kind
    essential: Graph
    """The essential graph of their class, or the input itself if that has no extension."""
    required: tuple[tuple[int, int], ...] = ()
    """The known directions of some of its undirected edges."""
    obstacle: str | None = None
    """The reason why there is no such DAG, if so."""
    known_elimination: Elimination | None = None

    @classmethod
    def of(
        cls,
        source: GraphLike,
        required: Any = (),
        forbidden: Any = (),
        tiers: Any = (),
        targets: Any = (),
    ) -> Self:
        """Takes the arguments of `count`."""
        reuse_freed_memory()
        graph = as_graph(source)
        wanted = known_directions(graph, required, forbidden, tiers)
        experiments = cut_edges(graph, targets)
        if not graph.undirected_indices.size and not graph.partially_directed:
            found = cls("dag", essential_of_dag(graph.labels, graph.directed_indices))
        elif elimination := elimination_if_cpdag(graph):
            found = cls("cpdag", graph, known_elimination=elimination)
        else:
            given = list(pairs_of(graph.directed_indices))
            graphs.topological_order(graphs.adjacency(len(graph), given), graph.labels)
            try:
                found = cls("pdag", essential_of_dag(graph.labels, extend(graph)))
            except Obstacle as obstacle:
                return cls("pdag", graph, obstacle=f"the graph has no extension: {obstacle}")
            wanted = [*((edge, "required") for edge in given), *wanted]
        wanted = [*((edge, "required") for edge in experiments.directed), *wanted]
        found = found._agreeing_with(wanted) if wanted else found
        if experiments.undirected and found.obstacle is None:
            experiments.require_settled(found.closure())
        return found

    def nonempty(self) -> Self:
        """Returns the class itself, or raises its obstacle."""
        if self.obstacle is not None:
            raise InputError(self.obstacle)
        return self

    @cached_property
    def forest(self) -> CliqueForest:
        """The clique forest of the essential graph's undirected edges."""
        size, edges = len(self.essential), self.essential.undirected_indices
        return CliqueForest(self.known_elimination or eliminate(size, edges))

    def closure(self) -> MeekClosure:
        """Returns the essential graph with the required directions and all that they imply."""
        state = MeekClosure(self.essential)
        for tail, head in self.required:
            if head in state.undirected[tail]:
                state.direct(tail, head)
        return state

    def _agreeing_with(self, wanted: Directions) -> Self:
        state, labels = MeekClosure(self.essential), self.essential.labels
        required: dict[tuple[int, int], str] = {}
        for (tail, head), reason in wanted:
            if head not in state.adjacent[tail]:
                raise InputError(
                    f"{labels[tail]} -> {labels[head]} is required, but the graph has no edge there"
                )
            if tail not in state.parents[head]:
                required.setdefault((tail, head), reason)
        obstacle, compelled = None, len(state.trail)
        for (tail, head), reason in required.items():
            if head in state.undirected[tail]:
                state.direct(tail, head)
            elif head in state.parents[tail]:
                is_compelled = (head, tail) in state.trail[:compelled]
                cause = "the graph has" if is_compelled else "the other known directions imply"
                if reason == "required":
                    obstacle = (
                        f"{labels[tail]} -> {labels[head]} is required, but {cause} the opposite"
                    )
                else:
                    obstacle = f"{labels[head]} -> {labels[tail]} is {reason}, but {cause} it"
                break
        return replace(self, required=tuple(required), obstacle=obstacle)


def elimination_if_cpdag(graph: Graph) -> Elimination | None:
    """Returns a perfect elimination of the undirected edges if the graph is a CPDAG.

    It is one exactly if directing them along that order gives a DAG with this essential graph.
    """
    with contextlib.suppress(ChordlessCycle, CycleError):
        elimination = eliminate(len(graph), graph.undirected_indices)
        if not graph.directed_indices.shape[1]:
            return elimination
        directed = elimination.order[np.sort(elimination.edges, axis=0)]
        essential = essential_of_dag(graph.labels, np.hstack([graph.directed_indices, directed]))
        if np.array_equal(essential.undirected_indices, graph.undirected_indices):
            return elimination
    return None
