"""Finds the indices of the nodes and edges that arguments such as `required` name."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from jaxdag._errors import InputError
from jaxdag._graphs.labels import Edge, as_pair, in_fixed_order, is_graph, labelled, listed
from jaxdag.io.objects import as_arcs, is_learned
from jaxdag.io.tables.frames import is_frame


class LabelIndex(dict):
    """Maps each label to its index. An unknown label is an `InputError`."""

    def __init__(self, labels: Sequence[Hashable]) -> None:
        super().__init__(zip(labels, range(len(labels)), strict=True))
        if len(self) < len(labels):
            twice = next(label for i, label in enumerate(labels) if self[label] != i)
            raise InputError(f"two nodes are named {twice!r}")

    def __missing__(self, label: Hashable) -> int:
        raise InputError(f"there is no node {label!r}; the nodes are {listed(list(self))}")

    def of_edges(self, edges: Any) -> list[tuple[int, int]]:
        """Returns the indices of the ends of any edges that `edges_of` takes."""
        return [(self[tail], self[head]) for tail, head in edges_of(edges)]


def edges_of(source: Any) -> Iterator[Edge]:
    """Takes pairs of labels, a graph, or a data frame of edges."""
    if is_graph(source) and not type(source).__module__.startswith("pgmpy"):
        source = source.edges()
    elif is_frame(source) or is_graph(source) or is_learned(source) or hasattr(source, "to_arcs"):
        arcs = as_arcs(source)
        source = labelled(arcs.labels, (arcs.tails, arcs.heads))
    if not isinstance(source, Iterable):
        raise InputError(f"expected a list of edges, got {source!r:.80}")
    return map(as_pair, in_fixed_order(source))
