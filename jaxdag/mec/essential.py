"""Essential graphs, and Meek's closure."""

from dataclasses import replace
from typing import Any

from jaxdag.io.named_edges import edges_of
from jaxdag.mec.classes import Members, elimination_if_cpdag
from jaxdag.mec.graph import Graph, GraphLike, as_graph


def essential_graph(graph: GraphLike) -> Graph:
    """The CPDAG of a DAG's class: an edge is directed if all members agree on it.

    For a partially directed graph, it is that of the class in which its extensions lie.

    >>> essential = essential_graph([("a", "b"), ("b", "c"), ("d", "c")])
    >>> essential.directed, essential.undirected
    ((('b', 'c'), ('d', 'c')), (('a', 'b'),))
    """
    return Members.of(graph).existing().essential


def meek_closure(graph: GraphLike, *, required: Any = ()) -> Graph:
    """Directs the edges on which all extensions that have the `required` directions agree.

    A DAG stands for its class once any direction is required, and else for itself. The result is
    `partially_directed`, so it stands for those extensions even if it has no undirected edge.

    >>> path = Graph.from_edges(undirected=[("a", "b"), ("b", "c")])
    >>> meek_closure(path, required=[("a", "b")]).directed
    (('a', 'b'), ('b', 'c'))
    """
    checked, wanted = as_graph(graph), list(edges_of(required))
    members = Members.of(checked, wanted).existing()
    if members.kind == "dag" and not wanted:
        return checked
    return replace(members.orienting().graph(), partially_directed=True)


def is_cpdag(graph: GraphLike) -> bool:
    """Whether the graph is the essential graph of some DAG."""
    return elimination_if_cpdag(as_graph(graph)) is not None
