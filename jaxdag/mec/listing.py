"""`iterate`: all members of an equivalence class, one at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxdag._graphs.labels import Edge, labelled
from jaxdag.mec.classes import Members
from jaxdag.mec.graph import Ends, GraphLike, ends_of, pairs_of


def iterate(graph: GraphLike, *, required: Any = ()) -> Iterator[list[Edge]]:
    """Each DAG that `count` counts once, lazily, as a list of `(parent, child)`.

    >>> list(iterate([("a", "b")]))
    [[('a', 'b')], [('b', 'a')]]
    """
    members = Members.of(graph, required)
    return (labelled(members.essential.labels, ends) for ends in member_ends(members))


def member_ends(members: Members) -> Iterator[Ends]:
    """Under Meek's rules, either direction of an edge that is still open leads to a member."""
    if members.obstacle is not None:
        return
    state, lines = members.orienting(), list(pairs_of(members.essential.lines))
    ends = np.hstack([members.essential.arrows, members.essential.lines])  # reused for each
    untried, start, known = [], 0, 0
    while True:
        for edge in range(start, len(lines)):
            first, second = lines[edge]
            if second in state.open[first]:
                untried.append((edge, len(state.trail)))
                state.direct(first, second)
        ends[:, known:] = ends_of(state.trail[known:])
        yield ends
        if not untried:
            return
        start, known = untried.pop()
        state.undo(known)
        state.direct(*lines[start][::-1])
