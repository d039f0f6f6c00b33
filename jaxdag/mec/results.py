"""What the verbs on equivalence classes return."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.labels import Edge, labelled, to_digraph, to_probable_digraph
from jaxdag._results import Count
from jaxdag.mec.classes import Kind
from jaxdag.mec.graph import Ends, Graph

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, repr=False)
class ClassSize(Count):
    """`count` is always the exact int."""

    kind: Kind = "cpdag"
    """What the input was. For a "pdag", which is neither of the others, its extensions count."""
    obstacle: str | None = None
    """Why the count is 0."""

    def __repr__(self) -> str:
        obstacle = "" if self.obstacle is None else f", obstacle={self.obstacle!r}"
        return f"{super().__repr__()[:-1]}, kind={self.kind!r}{obstacle})"


@dataclass(frozen=True, repr=False, eq=False)
class Orientations:
    """Independent, exactly uniform DAGs. Iterating gives each as a list of `(parent, child)`."""

    graph: Graph
    """The essential graph of their class."""
    packed: NDArray[np.uint8]
    """`forward`, transposed, with eight samples to a byte."""
    samples: int
    kind: Kind
    method: str
    seed: int

    @property
    def labels(self) -> tuple[Hashable, ...]:
        return self.graph.labels

    @property
    def forward(self) -> NDArray[np.bool_]:
        """`[samples, edges]`: whether each of `graph.undirected` points to its second end."""
        return np.unpackbits(self.packed, axis=1, count=self.samples).view(bool).T

    @property
    def adjacency(self) -> NDArray[np.bool_]:
        """`[samples, parent, child]`."""
        matrices = np.zeros((self.samples, len(self.graph), len(self.graph)), bool)
        (first, second), forward = self.graph.lines, self.forward
        matrices[:, first, second], matrices[:, second, first] = forward, ~forward
        matrices[:, *self.graph.arrows] = True
        return matrices

    def edge_indices(self, sample: int = 0) -> Ends:
        """The parents and the children, as indices into `labels`."""
        byte, bit = divmod(range(self.samples)[sample], 8)
        lines = self.graph.lines
        return np.hstack(
            [self.graph.arrows, np.where(self.packed[:, byte] & 128 >> bit, lines, lines[::-1])]
        )

    def edges(self, sample: int = 0) -> list[Edge]:
        return labelled(self.labels, self.edge_indices(sample))

    def to_networkx(self, sample: int = 0) -> "nx.DiGraph":
        return to_digraph(self.labels, self.edges(sample))

    def __iter__(self) -> Iterator[list[Edge]]:
        return map(self.edges, range(self.samples))

    def __len__(self) -> int:
        return self.samples

    def __repr__(self) -> str:
        sizes = f"{self.samples} samples of {len(self.graph)} nodes"
        return f"Orientations({sizes}, kind={self.kind!r}, seed={self.seed})"


@dataclass(frozen=True, repr=False, eq=False)
class Marginals:
    graph: Graph
    """The essential graph."""
    forward: NDArray[np.float64]
    """The chance that each of `graph.undirected` points to its second end."""
    kind: Kind

    @property
    def labels(self) -> tuple[Hashable, ...]:
        return self.graph.labels

    @property
    def edge_probability(self) -> NDArray[np.float64]:
        """`[parent, child]`."""
        table, (first, second) = np.zeros((len(self.graph),) * 2), self.graph.lines
        table[first, second], table[second, first] = self.forward, 1 - self.forward
        table[*self.graph.arrows] = 1
        return table

    def edges(self, above: float = 0.0) -> list[tuple[Hashable, Hashable, float]]:
        """`(parent, child, probability)` where that is above a threshold."""
        found = [(a, b, 1.0) for a, b in self.graph.directed]
        for (a, b), chance in zip(self.graph.undirected, self.forward.tolist(), strict=True):
            found += [(a, b, chance), (b, a, 1 - chance)]
        return [edge for edge in found if edge[2] > above]

    def to_networkx(self, above: float = 0.0) -> "nx.DiGraph":
        """Those edges, each with the attribute `probability`."""
        return to_probable_digraph(self.labels, self.edges(above))

    def __repr__(self) -> str:
        return f"Marginals({self.graph!r}, kind={self.kind!r})"
