"""Finds one DAG that extends a partially directed graph, or the reason why there is none."""

from collections import deque

import numpy as np

from jaxdag._errors import CycleError, cycle_text
from jaxdag._graphs import graphs
from jaxdag._graphs.chordal import ChordlessCycle, eliminate
from jaxdag._graphs.edges import EdgeArray, array_of_pairs
from jaxdag._graphs.labels import listed
from jaxdag._runtime import progress
from jaxdag.mec.graph import Graph
from jaxdag.mec.meek import MeekClosure


class Obstacle(Exception):
    """Says why no DAG fits."""


def extend(graph: Graph) -> EdgeArray:
    """Returns the edges of a consistent extension, by the algorithm of Dor and Tarsi (1992).

    It keeps removing a node that can be a sink without making a new v-structure.
    """
    state, found = MeekClosure(graph), []
    queue, is_queued, left = deque(range(len(graph))), [True] * len(graph), set(range(len(graph)))
    while queue:
        is_queued[node := queue.popleft()] = False
        around = state.adjacent[node]
        if state.children[node] or not all(
            len(state.adjacent[other]) >= len(around) and len(around - state.adjacent[other]) == 1
            for other in state.undirected[node]
        ):
            continue
        left.remove(node)
        progress.advance()
        found += [(other, node) for other in around]
        for other in around:
            for sets in (state.adjacent, state.undirected, state.children):
                sets[other].discard(node)
            if not is_queued[other]:
                is_queued[other] = True
                queue.append(other)
    if left:
        raise Obstacle(_explain(graph, sorted(left)))
    return array_of_pairs(found)


def _contradiction(state: MeekClosure, given: int, labels: tuple) -> str | None:
    """Describes a v-structure or a cycle that the edges past the first `given` have made."""
    for tail, head in state.trail[given:]:
        for other in sorted(state.parents[head] - state.adjacent[tail] - {tail}):
            return (
                f"it forces a new v-structure, {labels[tail]} -> {labels[head]} <- {labels[other]}"
            )
    try:
        graphs.topological_order([sorted(heads) for heads in state.children], labels)
    except CycleError as error:
        return f"it forces a cycle, {cycle_text(error.cycle, ' -> ')}"
    return None


def _explain(graph: Graph, stuck: list[int]) -> str:
    state, labels = MeekClosure(graph), graph.labels
    edges = graph.undirected_indices
    try:
        eliminate(len(graph), edges[:, np.isin(edges, stuck).all(axis=0)])
    except ChordlessCycle as cycle:
        nodes = set(cycle.nodes)
        if all(len(state.adjacent[node] & nodes) == 2 for node in nodes):
            names = cycle_text([labels[node] for node in cycle.nodes], " - ")
            return (
                f"the cycle {names} has no chord, so any directions make a v-structure or a cycle"
            )
    state.close()
    return _contradiction(state, graph.directed_indices.shape[1], labels) or (
        f"any directions among {listed([labels[node] for node in stuck])} make a new v-structure "
        "or a cycle"
    )
