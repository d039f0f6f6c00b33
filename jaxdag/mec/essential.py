"""Essential graphs, and Meek's closure."""

from dataclasses import replace
from typing import Any

from jaxdag.io.named_edges import edges_of
from jaxdag.mec.classes import EquivalenceClass, elimination_if_cpdag
from jaxdag.mec.graph import Graph, GraphLike, as_graph
from jaxdag.mec.knowledge import is_empty


def essential_graph(graph: GraphLike, *, targets: Any = ()) -> Graph:
    """Returns the CPDAG of a DAG's class, in which an edge is directed if all members agree on it.

    For a partially directed graph, that is the class in which its extensions lie. With the
    `targets` of `count`, it is the interventional essential graph of a DAG. Without them, a DAG
    takes time linear in its edges (Chickering 1995).

    >>> essential = essential_graph([("a", "b"), ("b", "c"), ("d", "c")])
    >>> essential.directed, essential.undirected
    ((('b', 'c'), ('d', 'c')), (('a', 'b'),))
    """
    if not is_empty(targets):
        return meek_closure(graph, targets=targets)
    return EquivalenceClass.of(graph).nonempty().essential


def meek_closure(
    graph: GraphLike, *, required: Any = (), forbidden: Any = (), tiers: Any = (), targets: Any = ()
) -> Graph:
    """Directs the edges on which all DAGs that `count` counts agree, by the rules of Meek (1995).

    A DAG stands for its class once any knowledge is given, and otherwise for itself. The result is
    `partially_directed`, so it stands for those DAGs even if it has no undirected edge. Each edge
    that becomes directed takes time at most quadratic in the degrees of its ends.

    >>> path = Graph.from_edges(undirected=[("a", "b"), ("b", "c")])
    >>> meek_closure(path, required=[("a", "b")]).directed
    (('a', 'b'), ('b', 'c'))
    """
    checked = as_graph(graph)
    knowledge = list(edges_of(required)), list(edges_of(forbidden)), tiers, targets
    members = EquivalenceClass.of(checked, *knowledge).nonempty()
    if members.kind == "dag" and all(map(is_empty, knowledge)):
        return checked
    return replace(members.closure().graph(), partially_directed=True)


def is_cpdag(graph: GraphLike) -> bool:
    """Tells whether the graph is the essential graph of some DAG, in time linear in its edges.

    >>> is_cpdag([("a", "b")]), is_cpdag([("a", "b"), ("b", "a")])
    (False, True)
    """
    return elimination_if_cpdag(as_graph(graph)) is not None
