"""What a picture of a graph shows, whether it is written as DOT or drawn by `jaxdag.plot`."""

from collections.abc import Hashable
from typing import Any, NamedTuple, Self

LIKELY = 0.25
"""By default, an edge is drawn if it is likelier than this."""


class DrawnEdge(NamedTuple):
    tail: int
    head: int
    is_directed: bool = True
    probability: float | None = None


class Drawing(NamedTuple):
    labels: tuple[Hashable, ...]
    edges: list[DrawnEdge]
    could_pass_for_dag: bool = False
    """Whether the graph is partially directed, but its edges alone do not show that."""

    @classmethod
    def of_graph(cls, graph: Any) -> Self:
        """Takes a `mec.Graph`."""
        edges = [DrawnEdge(*edge) for edge in graph.directed_indices.T.tolist()]
        edges += (DrawnEdge(a, b, False) for a, b in graph.undirected_indices.T.tolist())
        return cls(graph.labels, edges, graph.could_pass_for_dag)

    @classmethod
    def of_marginals(cls, marginals: Any, above: float = LIKELY) -> Self:
        """Takes the marginals of `dags` or `mec`, or the probabilities of a feature."""
        index = {label: i for i, label in enumerate(marginals.labels)}
        edges = [DrawnEdge(index[a], index[b], True, p) for a, b, p in marginals.edges(above)]
        if hasattr(marginals, "undirected_edges"):
            pairs = marginals.undirected_edges(above)
            edges += (DrawnEdge(index[a], index[b], False, p) for a, b, p in pairs)
        return cls(marginals.labels, edges)
