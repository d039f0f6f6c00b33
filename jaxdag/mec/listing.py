"""Lists the members of an equivalence class, one at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxdag._graphs.edges import EdgeArray, array_of_pairs, pairs_of
from jaxdag._graphs.labels import Edge, labelled
from jaxdag.mec.classes import EquivalenceClass
from jaxdag.mec.graph import GraphLike


def iterate(
    graph: GraphLike, *, required: Any = (), forbidden: Any = (), tiers: Any = (), targets: Any = ()
) -> Iterator[list[Edge]]:
    """Yields each DAG that `count` counts once, as a list of `(parent, child)`.

    The delay between two DAGs is at most that of one Meek closure.

    >>> list(iterate([("a", "b")]))
    [[('a', 'b')], [('b', 'a')]]
    """
    members = EquivalenceClass.of(graph, required, forbidden, tiers, targets)
    return (labelled(members.essential.labels, ends) for ends in member_edges(members))


def member_edges(members: EquivalenceClass) -> Iterator[EdgeArray]:
    """Backtracks over the directions of the undirected edges.

    Meek's rules are complete, so either direction of an edge that they leave leads to a member.
    """
    if members.obstacle is not None:
        return
    state, graph = members.closure(), members.essential
    edges = list(pairs_of(graph.undirected_indices))
    # Every member is written into this one array.
    ends = np.hstack([graph.directed_indices, graph.undirected_indices])
    untried, start, known = [], 0, 0
    while True:
        for edge in range(start, len(edges)):
            first, second = edges[edge]
            if second in state.undirected[first]:
                untried.append((edge, len(state.trail)))
                state.direct(first, second)
        ends[:, known:] = array_of_pairs(state.trail[known:])
        yield ends
        if not untried:
            return
        start, known = untried.pop()
        state.undo(known)
        state.direct(*edges[start][::-1])
