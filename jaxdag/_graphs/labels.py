"""Converts between users' labels and the indices that the algorithms use."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from jaxdag._errors import InputError

if TYPE_CHECKING:
    import networkx as nx

Edge = tuple[Hashable, Hashable]

_SHOWN = 10


def as_pair(edge: Any) -> Edge:
    try:
        if isinstance(edge, str | bytes | set | frozenset):
            raise TypeError
        tail, head = edge
        hash((tail, head))
    except (TypeError, ValueError):
        raise InputError(f"an edge must be a pair of labels, got {edge!r:.80}") from None
    return tail, head


def labelled(labels: Sequence[Hashable], ends: Any) -> list[Edge]:
    """Returns the edges as pairs of labels, given the indices of their tails and of their heads."""
    return list(zip(*(map(labels.__getitem__, side.tolist()) for side in ends), strict=True))


def in_fixed_order(items: Iterable[Any]) -> Iterable[Any]:
    """Sorts a set, whose order would change a seeded answer from one process to the next."""
    return sorted(items, key=repr) if isinstance(items, set | frozenset) else items


def is_graph(source: object) -> bool:
    """Tells whether it is a graph of networkx, without importing that."""
    return hasattr(source, "is_directed") and hasattr(source, "adj")


def listed(labels: Sequence[Hashable]) -> str:
    hidden = len(labels) - _SHOWN
    return ", ".join(map(repr, labels[:_SHOWN])) + (f" and {hidden} more" if hidden > 0 else "")


def to_digraph(labels: Iterable[Hashable], edges: Iterable[tuple]) -> "nx.DiGraph":
    """Builds a digraph of networkx. An edge may have a dict of attributes as its third item."""
    import networkx as nx

    graph = nx.DiGraph()
    graph.add_nodes_from(labels)
    graph.add_edges_from(edges)
    return graph


def to_pgmpy(labels: Iterable[Hashable], edges: Iterable[Edge], gaussian: bool) -> Any:
    """Returns a Bayesian network of pgmpy, which has no parameters yet."""
    from pgmpy import models

    network = (
        models.LinearGaussianBayesianNetwork if gaussian else models.DiscreteBayesianNetwork
    )()
    network.add_nodes_from(list(labels))
    network.add_edges_from(list(edges))
    return network


def to_probable_digraph(labels: Iterable[Hashable], edges: Iterable[tuple]) -> "nx.DiGraph":
    """Builds a digraph from triples `(parent, child, probability)`."""
    return to_digraph(labels, ((a, b, {"probability": p}) for a, b, p in edges))
