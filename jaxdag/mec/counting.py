"""`count` and `marginals` of an equivalence class."""

import math
from typing import Any, Literal

from jaxdag._checks import require_choice
from jaxdag._errors import InputError
from jaxdag._runtime.progress import watched
from jaxdag.mec.classes import Members
from jaxdag.mec.graph import GraphLike, pairs_of
from jaxdag.mec.picking.marginals import forward_chances
from jaxdag.mec.results import ClassSize, Marginals
from jaxdag.mec.thesis.clique_tree import CliqueTree
from jaxdag.mec.thesis.root_picking import RootPicking

Method = Literal["auto", "clique-picking", "root-picking", "memoised", "clique-tree"]


def count(
    graph: GraphLike,
    *,
    required: Any = (),
    method: Method = "auto",
    time_limit: float | None = None,
    progress: bool | None = None,
) -> ClassSize:
    """The exact number of DAGs in a Markov equivalence class.

    >>> count([("a", "b"), ("b", "c")]).count
    3

    Args:
        graph: A DAG or a CPDAG, for its class, or another partially directed graph, for its
            consistent extensions. A `Graph`, a graph of networkx, pgmpy or causal-learn, a matrix
            or a list of pairs, in which an undirected edge points both ways.
        required: Pairs `(parent, child)`: only the DAGs with these directions count.
        method: "auto" is "clique-picking". The others are the thesis's, and can take exponential
            time.
        time_limit: Seconds after which those give up.

    Raises:
        InputError: For a bidirected edge, or its subclass `CycleError` for a directed cycle.
        TooLargeError: If the graph is past what the method can do.
    """
    members = Members.of(graph, required)
    name, total = method_for(method, members), 0
    if members.obstacle is None and name == "clique-picking":
        total = members.weights().total
    elif members.obstacle is None:
        with watched(name, progress, time_limit):
            total = thesis_counter(name, members, keep=False).total
    log = math.log(total) if total else -math.inf
    return ClassSize(log, log, log, total, name, kind=members.kind, obstacle=members.obstacle)


def marginals(graph: GraphLike, *, required: Any = ()) -> Marginals:
    """The exact probability of each edge's directions. The arguments are those of `count`.

    >>> marginals([("a", "b"), ("b", "c")]).edge_probability.round(3).tolist()
    [[0.0, 0.333, 0.0], [0.667, 0.0, 0.667], [0.0, 0.333, 0.0]]
    """
    members = Members.of(graph, required).existing()
    forward = forward_chances(members.weights())
    if members.required:  # so that what is certain is exactly 0 or 1
        parents = members.orienting().parents
        for edge, (first, second) in enumerate(pairs_of(members.essential.lines)):
            if first in parents[second] or second in parents[first]:
                forward[edge] = first in parents[second]
    return Marginals(members.essential, forward, members.kind)


def method_for(method: Method, members: Members) -> str:
    require_choice("method", method, Method)
    if method in ("auto", "clique-picking"):
        return "clique-picking"
    if members.required and members.obstacle is None:
        raise InputError(
            f"{method!r} covers only whole classes; for known directions, or a graph that is no "
            "CPDAG, use 'clique-picking'"
        )
    return method


def thesis_counter(name: str, members: Members, keep: bool) -> RootPicking | CliqueTree:
    if name == "clique-tree":
        return CliqueTree(members.forest, keep=keep)
    return RootPicking(members.forest, name == "memoised")
