"""Partially directed graphs with labels."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxdag._core.errors import CycleError
from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.labels import Edge, edges_of, labelled, to_digraph

if TYPE_CHECKING:
    import networkx as nx

GraphLike: TypeAlias = "Graph | nx.Graph | Iterable[Any] | ArrayLike"

Ends: TypeAlias = NDArray[np.integer]
"""`[2, edges]`: the indices of the edges' first and second ends."""


@dataclass(frozen=True, repr=False, eq=False)
class Graph:
    """Directed and undirected edges. In every input, a pair in both directions is undirected.

    >>> Graph.from_edges([("a", "b"), ("b", "c"), ("c", "b")]).undirected
    (('b', 'c'),)
    """

    labels: tuple[Hashable, ...]
    arrows: Ends
    """The directed edges, as indices into `labels`."""
    lines: Ends
    """The undirected edges in increasing order, each with its lower index first."""

    @classmethod
    def from_edges(
        cls, directed: Any = (), undirected: Any = (), labels: Iterable[Hashable] = ()
    ) -> Self:
        """`labels` adds nodes that may be in no edge."""
        lines = list(edges_of(undirected))
        edges = [*edges_of(directed), *lines, *(edge[::-1] for edge in lines)]
        return cls.from_arcs(Arcs.from_edges(edges, labels))

    @classmethod
    def from_matrix(
        cls,
        matrix: ArrayLike,
        labels: Sequence[Hashable] | None = None,
        *,
        transposed: bool = False,
    ) -> Self:
        """A 1 in row i and column j is i -> j, or j -> i if `transposed`, as in pcalg.

        A matrix with any -1 is read as causal-learn's.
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
        # Sorting brings the two directions of a pair together.
        keys = np.minimum(tails, heads) << bits + 1
        keys |= np.maximum(tails, heads) << 1
        keys |= tails > heads
        keys.sort()
        if (keys[1:] == keys[:-1]).any():
            keys = keys[np.diff(keys, prepend=-1) > 0]

        def ends(some: NDArray) -> Ends:
            return np.array([some >> bits + 1, some >> 1 & (1 << bits) - 1])

        if not len(keys) % 2 and (keys[0::2] ^ keys[1::2] == 1).all():
            return cls(arcs.labels, ends(keys[:0]), ends(keys[0::2]))
        opens = np.append(keys[:-1] ^ keys[1:] == 1, False)
        single = keys[~(opens | np.roll(opens, 1))]
        arrows = ends(single)
        return cls(arcs.labels, np.where(single & 1, arrows[::-1], arrows), ends(keys[opens]))

    @property
    def directed(self) -> tuple[Edge, ...]:
        return tuple(labelled(self.labels, self.arrows))

    @property
    def undirected(self) -> tuple[Edge, ...]:
        return tuple(labelled(self.labels, self.lines))

    def to_arcs(self) -> Arcs:
        return Arcs(self.labels, *np.hstack([self.arrows, self.lines, self.lines[::-1]]))

    def to_matrix(self) -> NDArray[np.bool_]:
        matrix = np.zeros((len(self),) * 2, bool)
        matrix[self.to_arcs()[1:]] = True
        return matrix

    def to_networkx(self) -> "nx.DiGraph":
        """An undirected edge points both ways."""
        return to_digraph(self.labels, labelled(self.labels, self.to_arcs()[1:]))

    def __len__(self) -> int:
        return len(self.labels)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._as_sets() == other._as_sets()

    def __hash__(self) -> int:
        return hash(self._as_sets())

    def __repr__(self) -> str:
        edges = f"{self.arrows.shape[1]} directed and {self.lines.shape[1]} undirected edges"
        return f"Graph({len(self)} nodes, {edges})"

    def _as_sets(self) -> tuple[frozenset, frozenset]:
        return frozenset(self.labels), frozenset(labelled(self.labels, self.to_arcs()[1:]))


def as_graph(source: Any) -> Graph:
    """From a graph of networkx, pgmpy or causal-learn, a matrix, successors or a list of pairs."""
    return source if isinstance(source, Graph) else Graph.from_arcs(Arcs.of(source))


def ends_of(pairs: Iterable[tuple[int, int]]) -> Ends:
    return np.array(list(pairs), np.int64).reshape(-1, 2).T


def pairs_of(ends: Ends) -> Iterable[tuple[int, int]]:
    return zip(*ends.tolist(), strict=True)


def neighbours_of(size: int, lines: Ends) -> list[list[int]]:
    neighbours: list[list[int]] = [[] for _ in range(size)]
    for first, second in pairs_of(lines):
        neighbours[first].append(second)
        neighbours[second].append(first)
    return neighbours
