"""Reduces any input to one equivalence class and the directions that its members must have."""

import contextlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from jaxdag._errors import CycleError, InputError
from jaxdag._graphs import graphs
from jaxdag.io.named_edges import Places, edges_of
from jaxdag.mec.chordal import ChordlessCycle, Elimination, eliminate
from jaxdag.mec.compelled import essential_of_dag
from jaxdag.mec.extension import Obstacle, extend
from jaxdag.mec.forest import Forest
from jaxdag.mec.graph import Graph, GraphLike, as_graph, pairs_of
from jaxdag.mec.meek import Orienting
from jaxdag.mec.picking.knowledge import Knowledge
from jaxdag.mec.picking.weights import Weights

Kind = Literal["dag", "cpdag", "pdag"]


@dataclass(frozen=True)
class Members:
    """The DAGs that an input stands for."""

    kind: Kind
    essential: Graph
    """Of their class; the input itself if it has no extension."""
    required: tuple[tuple[int, int], ...] = ()
    """Directions for some of its undirected edges."""
    obstacle: str | None = None
    """Why there are none."""
    known_elimination: Elimination | None = None

    @classmethod
    def of(cls, source: GraphLike, required: Any = ()) -> Self:
        graph = as_graph(source)
        wanted = list(edges_of(required))
        wanted = Places(graph.labels).of_edges(wanted) if wanted else []  # type: ignore[assignment]
        if not graph.lines.size and not graph.partially_directed:
            found = cls("dag", essential_of_dag(graph.labels, graph.arrows))
        elif elimination := elimination_if_cpdag(graph):
            found = cls("cpdag", graph, known_elimination=elimination)
        else:
            graphs.topological_order(
                graphs.adjacency(len(graph), pairs_of(graph.arrows)), graph.labels
            )
            try:
                found = cls("pdag", essential_of_dag(graph.labels, extend(graph)))
            except Obstacle as obstacle:
                return cls("pdag", graph, obstacle=f"the graph has no extension: {obstacle}")
            wanted = [*pairs_of(graph.arrows), *wanted]
        return found._agreeing_with(wanted) if wanted else found  # type: ignore[arg-type]

    def existing(self) -> Self:
        if self.obstacle is not None:
            raise InputError(self.obstacle)
        return self

    @cached_property
    def forest(self) -> Forest:
        return Forest(
            self.known_elimination or eliminate(len(self.essential), self.essential.lines)
        )

    def weights(self) -> Weights:
        if not self.required:
            return Weights(self.forest, None)
        place = {node: i for i, node in enumerate(self.forest.elimination.order.tolist())}
        required = [(place[tail], place[head]) for tail, head in self.required]
        return Weights(self.forest, Knowledge(self.forest, required))

    def orienting(self) -> Orienting:
        """With the required directions, and all that they imply."""
        state = Orienting(self.essential)
        for tail, head in self.required:
            if head in state.open[tail]:
                state.direct(tail, head)
        return state

    def _agreeing_with(self, wanted: list[tuple[int, int]]) -> Self:
        state, labels, required = Orienting(self.essential), self.essential.labels, []
        for tail, head in dict.fromkeys(wanted):
            if head not in state.adjacent[tail]:
                raise InputError(
                    f"{labels[tail]} -> {labels[head]} is required, but the graph has no edge there"
                )
            if tail not in state.parents[head]:
                required.append((tail, head))
        obstacle, given = None, len(state.trail)
        for number, (tail, head) in enumerate(required):
            if head in state.open[tail]:
                state.direct(tail, head)
            elif head in state.parents[tail]:
                is_fixed = (head, tail) in state.trail[:given] or not number
                cause = "the graph has" if is_fixed else "the other known directions imply"
                obstacle = f"{labels[tail]} -> {labels[head]} is required, but {cause} the opposite"
                break
        return type(self)(
            self.kind, self.essential, tuple(required), obstacle, self.known_elimination
        )


def elimination_if_cpdag(graph: Graph) -> Elimination | None:
    """A CPDAG is the essential graph of the DAG that directs its lines along an elimination."""
    with contextlib.suppress(ChordlessCycle, CycleError):
        elimination = eliminate(len(graph), graph.lines)
        if not graph.arrows.shape[1]:
            return elimination
        directed = elimination.order[np.sort(elimination.lines, axis=0)]
        essential = essential_of_dag(graph.labels, np.hstack([graph.arrows, directed]))
        if np.array_equal(essential.lines, graph.lines):
            return elimination
    return None
