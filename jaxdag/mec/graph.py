"""Partially directed graphs with labels."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxdag._errors import CycleError
from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.edges import EdgeArray, is_first_of_run
from jaxdag._graphs.labels import Edge, labelled, to_digraph
from jaxdag.io.named_edges import edges_of
from jaxdag.io.objects import as_arcs

if TYPE_CHECKING:
    import networkx as nx

GraphLike: TypeAlias = "Graph | nx.Graph | Iterable[Any] | ArrayLike"


@dataclass(frozen=True, repr=False, eq=False)
class Graph:
    """A graph of directed and undirected edges. A pair in both directions is an undirected edge.

    >>> Graph.from_edges([("a", "b"), ("b", "c"), ("c", "b")]).undirected
    (('b', 'c'),)
    """

    labels: tuple[Hashable, ...]
    directed_indices: EdgeArray
    """The tails and the heads of the directed edges, as `[2, edges]` indices into `labels`."""
    undirected_indices: EdgeArray
    """The undirected edges in increasing order, each with its lower index first."""
    partially_directed: bool = False
    """Whether the directions are knowledge even if no edge is undirected. A DAG's are not: it
    stands for its whole class. Graphs with the same edges are equal either way."""

    @classmethod
    def from_edges(
        cls,
        directed: Any = (),
        undirected: Any = (),
        labels: Iterable[Hashable] = (),
        *,
        partially_directed: bool = False,
    ) -> Self:
        """Builds a graph from pairs of labels. `labels` adds nodes that may be in no edge."""
        one_way = list(edges_of(directed))
        arcs = Arcs.from_edges([*one_way, *edges_of(undirected)], labels)
        tails = np.concatenate([arcs.tails, arcs.heads[len(one_way) :]])
        heads = np.concatenate([arcs.heads, arcs.tails[len(one_way) :]])
        return cls.from_arcs(Arcs(arcs.labels, tails, heads, partially_directed))

    @classmethod
    def from_matrix(
        cls,
        matrix: ArrayLike,
        labels: Sequence[Hashable] | None = None,
        *,
        transposed: bool = False,
    ) -> Self:
        """A 1 in row i and column j is i -> j, or j -> i if `transposed`, as in pcalg.

        Any other weight is an edge too, and pairs of cells with a -1 are causal-learn's marks.
        """
        arcs = Arcs.from_matrix(matrix, labels)
        return cls.from_arcs(arcs.reversed() if transposed else arcs)

    @classmethod
    def from_arcs(cls, arcs: Arcs) -> Self:
        bits = len(arcs.labels).bit_length()
        kind: Any = np.int32 if bits < 16 else np.int64
        tails, heads = arcs.tails.astype(kind, copy=False), arcs.heads.astype(kind, copy=False)
        if (tails == heads).any():
            raise CycleError([arcs.labels[tails[(tails == heads).argmax()]]])
        # A key has the lower end, the higher end, and last a bit for the direction. So sorting
        # brings the two directions of a pair together.
        keys = np.minimum(tails, heads) << bits + 1
        keys |= np.maximum(tails, heads) << 1
        keys |= tails > heads
        keys.sort()
        if (keys[1:] == keys[:-1]).any():
            keys = keys[is_first_of_run(keys)]

        def ends(some: NDArray) -> EdgeArray:
            return np.array([some >> bits + 1, some >> 1 & (1 << bits) - 1])

        if not len(keys) % 2 and (keys[0::2] ^ keys[1::2] == 1).all():
            return cls(arcs.labels, ends(keys[:0]), ends(keys[0::2]), arcs.is_partially_directed)
        is_undirected = np.append(keys[:-1] ^ keys[1:] == 1, False)
        single = keys[~(is_undirected | np.roll(is_undirected, 1))]
        directed = ends(single)
        directed = np.where(single & 1, directed[::-1], directed)
        return cls(arcs.labels, directed, ends(keys[is_undirected]), arcs.is_partially_directed)

    @property
    def directed(self) -> tuple[Edge, ...]:
        return tuple(labelled(self.labels, self.directed_indices))

    @property
    def undirected(self) -> tuple[Edge, ...]:
        return tuple(labelled(self.labels, self.undirected_indices))

    @property
    def arrows(self) -> EdgeArray:
        """Another name for `directed_indices`."""
        return self.directed_indices

    @property
    def lines(self) -> EdgeArray:
        """Another name for `undirected_indices`."""
        return self.undirected_indices

    @property
    def could_pass_for_dag(self) -> bool:
        """Whether the graph is partially directed, but its edges alone do not show that."""
        return self.partially_directed and not self.undirected_indices.size

    def to_arcs(self) -> Arcs:
        tails, heads = np.hstack(
            [self.directed_indices, self.undirected_indices, self.undirected_indices[::-1]]
        )
        return Arcs(self.labels, tails, heads, self.partially_directed)

    def to_matrix(self) -> NDArray[np.bool_]:
        matrix = np.zeros((len(self),) * 2, bool)
        matrix[self.to_arcs()[1:3]] = True
        return matrix

    def to_networkx(self) -> "nx.DiGraph":
        """Returns a digraph in which an undirected edge points both ways.

        It keeps `partially_directed` as an attribute of the graph.
        """
        graph = to_digraph(self.labels, labelled(self.labels, self.to_arcs()[1:3]))
        if self.partially_directed:
            graph.graph["partially_directed"] = True
        return graph

    def __len__(self) -> int:
        return len(self.labels)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._as_sets() == other._as_sets()

    def __hash__(self) -> int:
        return hash(self._as_sets())

    def __repr__(self) -> str:
        directed, undirected = self.directed_indices.shape[1], self.undirected_indices.shape[1]
        return f"Graph({len(self)} nodes, {directed} directed and {undirected} undirected edges)"

    def _as_sets(self) -> tuple[frozenset, frozenset]:
        return frozenset(self.labels), frozenset(labelled(self.labels, self.to_arcs()[1:3]))


def as_graph(source: Any) -> Graph:
    """Converts a graph of networkx, pgmpy or causal-learn, a data frame, a matrix or pairs.

    >>> as_graph({"a": ["b"], "b": ["a", "c"]})
    Graph(3 nodes, 1 directed and 1 undirected edges)
    """
    return source if isinstance(source, Graph) else Graph.from_arcs(as_arcs(source))
