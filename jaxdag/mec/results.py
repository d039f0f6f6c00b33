"""What the verbs on equivalence classes return."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.edges import EdgeArray
from jaxdag._graphs.labels import Edge, labelled, to_digraph, to_pgmpy, to_probable_digraph
from jaxdag._results import Count
from jaxdag.mec.classes import Kind
from jaxdag.mec.graph import Graph

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


@dataclass(frozen=True, repr=False)
class ClassSize(Count):
    """The size of a class. Its `count` is always the exact int."""

    kind: Kind = "cpdag"
    """What the input was. For a "pdag", which is neither of the others, its extensions count."""
    obstacle: str | None = None
    """The reason why the count is 0, if it is."""

    def __repr__(self) -> str:
        obstacle = "" if self.obstacle is None else f", obstacle={self.obstacle!r}"
        return f"{super().__repr__()[:-1]}, kind={self.kind!r}{obstacle})"


@dataclass(frozen=True, repr=False, eq=False)
class Orientations:
    """Independent, exactly uniform DAGs. Iterating gives each as a list of `(parent, child)`."""

    graph: Graph
    """The essential graph of their class."""
    packed: NDArray[np.uint8]
    """The transpose of `forward`, with eight samples in each byte."""
    samples: int
    kind: Kind
    method: str
    seed: int

    @property
    def labels(self) -> tuple[Hashable, ...]:
        return self.graph.labels

    @property
    def forward(self) -> NDArray[np.bool_]:
        """Whether each of `graph.undirected` points to its second end, as `[samples, edges]`."""
        return np.unpackbits(self.packed, axis=1, count=self.samples).view(bool).T

    @property
    def adjacency(self) -> NDArray[np.bool_]:
        """The adjacency matrices, as `[samples, parent, child]`."""
        matrices = np.zeros((self.samples, len(self.graph), len(self.graph)), bool)
        (first, second), forward = self.graph.undirected_indices, self.forward
        matrices[:, first, second], matrices[:, second, first] = forward, ~forward
        matrices[:, *self.graph.directed_indices] = True
        return matrices

    def edge_indices(self, sample: int = 0) -> EdgeArray:
        """Returns the parents and the children of one sample, as indices into `labels`."""
        byte, bit = divmod(range(self.samples)[sample], 8)
        edges = self.graph.undirected_indices
        return np.hstack(
            [
                self.graph.directed_indices,
                np.where(self.packed[:, byte] & 128 >> bit, edges, edges[::-1]),
            ]
        )

    def edges(self, sample: int = 0) -> list[Edge]:
        return labelled(self.labels, self.edge_indices(sample))

    def to_networkx(self, sample: int = 0) -> "nx.DiGraph":
        return to_digraph(self.labels, self.edges(sample))

    def to_pgmpy(self, sample: int = 0, *, gaussian: bool = False) -> Any:
        """Returns one sample as a discrete or a linear Gaussian network of pgmpy, ready to fit."""
        return to_pgmpy(self.labels, self.edges(sample), gaussian)

    def __iter__(self) -> Iterator[list[Edge]]:
        return map(self.edges, range(self.samples))

    def __len__(self) -> int:
        return self.samples

    def __repr__(self) -> str:
        sizes = f"{self.samples} samples of {len(self.graph)} nodes"
        return f"Orientations({sizes}, kind={self.kind!r}, seed={self.seed})"


@dataclass(frozen=True, repr=False, eq=False)
class Marginals:
    """The probabilities of the directions of edges, in a uniform member of a class."""

    graph: Graph
    """The essential graph."""
    forward: NDArray[np.float64]
    """The probability that each of `graph.undirected` points to its second end."""
    kind: Kind

    @property
    def labels(self) -> tuple[Hashable, ...]:
        return self.graph.labels

    @property
    def edge_probability(self) -> NDArray[np.float64]:
        """The probability of each edge, as a matrix `[parent, child]`."""
        table, (first, second) = np.zeros((len(self.graph),) * 2), self.graph.undirected_indices
        table[first, second], table[second, first] = self.forward, 1 - self.forward
        table[*self.graph.directed_indices] = 1
        return table

    def edges(self, above: float = 0.0) -> list[tuple[Hashable, Hashable, float]]:
        """Returns `(parent, child, probability)` for the edges that are likelier than `above`."""
        found = [(a, b, 1.0) for a, b in self.graph.directed]
        for (a, b), probability in zip(self.graph.undirected, self.forward.tolist(), strict=True):
            found += [(a, b, probability), (b, a, 1 - probability)]
        return [edge for edge in found if edge[2] > above]

    def to_networkx(self, above: float = 0.0) -> "nx.DiGraph":
        """Returns the same edges as a digraph, each with the attribute `probability`."""
        return to_probable_digraph(self.labels, self.edges(above))

    def to_pandas(self, above: float = 0.0) -> "pd.DataFrame":
        """Returns the same edges as a data frame of `parent`, `child` and `probability`."""
        import pandas as pd

        return pd.DataFrame(self.edges(above), columns=["parent", "child", "probability"])

    def __repr__(self) -> str:
        return f"Marginals({self.graph!r}, kind={self.kind!r})"
