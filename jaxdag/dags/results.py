"""What the verbs on DAGs return."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.labels import Edge, labelled, to_digraph, to_probable_digraph
from jaxdag.dags.subsets import Sets

if TYPE_CHECKING:
    import networkx as nx

_CELLS_PER_CHUNK = 2**24


@dataclass(frozen=True, repr=False, eq=False)
class Dags:
    """Independent DAGs. Iterating gives each as a list of `(parent, child)`."""

    packed: NDArray[np.uint8]
    """`[samples, child, bytes]`: each node's parents, as bits with the lowest first."""
    labels: tuple[Hashable, ...]
    total_variation: float
    """Bounds what float64 costs: each sample's distance from the true distribution."""
    method: str
    seed: int

    @property
    def adjacency(self) -> NDArray[np.bool_]:
        """`[samples, parent, child]`."""
        return self._unpacked(self.packed)

    @property
    def edge_frequency(self) -> NDArray[np.float64]:
        """`[parent, child]`: the share of the samples that have each edge."""
        return self._weighted_edges(np.full(len(self), 1 / max(len(self), 1)))

    def edge_indices(self, sample: int = 0) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The parents and the children, as indices into `labels`."""
        children, parents = self._unpacked(self.packed[sample]).T.nonzero()
        return parents, children

    def edges(self, sample: int = 0) -> list[Edge]:
        return labelled(self.labels, self.edge_indices(sample))

    def to_networkx(self, sample: int = 0) -> "nx.DiGraph":
        return to_digraph(self.labels, self.edges(sample))

    def __iter__(self) -> Iterator[list[Edge]]:
        return map(self.edges, range(len(self)))

    def __len__(self) -> int:
        return len(self.packed)

    def __repr__(self) -> str:
        sizes = f"{len(self)} samples of {len(self.labels)} nodes"
        return f"{type(self).__name__}({sizes}, method={self.method!r}, seed={self.seed})"

    def _unpacked(self, packed: NDArray[np.uint8]) -> NDArray[np.bool_]:
        bits = np.unpackbits(packed, axis=-1, count=len(self.labels), bitorder="little")
        return bits.view(bool).swapaxes(-1, -2)

    def _weighted_edges(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        total = np.zeros((len(self.labels),) * 2)
        length = max(_CELLS_PER_CHUNK // max(total.size, 1), 1)
        for first in range(0, len(self), length):
            some = slice(first, first + length)
            total += np.einsum("s,spc->pc", weights[some], self._unpacked(self.packed[some]))
        return total


@dataclass(frozen=True, repr=False, eq=False)
class WeightedDags(Dags):
    """Order-modular samples. With their `weights`, they estimate the modular distribution."""

    log_orders: NDArray[np.float64]
    """The logarithm of each DAG's number of topological orders."""

    @property
    def weights(self) -> NDArray[np.float64]:
        """They add up to 1."""
        weights = np.exp(self.log_orders.min(initial=np.inf) - self.log_orders)
        return weights / weights.sum()

    @property
    def effective_size(self) -> float:
        """Kish's: about how many exact samples these are worth. It can overstate that."""
        return 1 / float((self.weights**2).sum()) if len(self) else 0.0

    @property
    def edge_frequency(self) -> NDArray[np.float64]:
        """`[parent, child]`, weighted."""
        return self._weighted_edges(self.weights)


@dataclass(frozen=True, repr=False, eq=False)
class Marginals:
    labels: tuple[Hashable, ...]
    edge_probability: NDArray[np.float64]
    """`[parent, child]`."""
    error: float
    """Bounds the rounding error of every probability."""
    log_count: float | None
    """As from `count`, where it comes for free."""

    def edges(self, above: float = 0.0) -> list[tuple[Hashable, Hashable, float]]:
        """`(parent, child, probability)` where that is above a threshold, the likeliest first."""
        table, label = self.edge_probability, self.labels
        found = [(label[a], label[b], float(table[a, b])) for a, b in np.argwhere(table > above)]
        return sorted(found, key=lambda edge: -edge[2])

    def to_networkx(self, above: float = 0.0) -> "nx.DiGraph":
        """Those edges, each with the attribute `probability`. They may form cycles."""
        return to_probable_digraph(self.labels, self.edges(above))

    def __repr__(self) -> str:
        return f"Marginals({len(self.labels)} nodes, error={self.error:.1e})"


@dataclass(frozen=True)
class Best:
    """A DAG of the highest weight."""

    score: float
    """Its log weight."""
    edges: tuple[Edge, ...]
    labels: tuple[Hashable, ...]

    def to_arcs(self) -> Arcs:
        """Lets `mec` and `orders` take it as it is."""
        return Arcs.from_edges(self.edges, self.labels)

    def to_networkx(self) -> "nx.DiGraph":
        return to_digraph(self.labels, self.edges)


def packed(parent_sets: Sets) -> NDArray[np.uint8]:
    """From `[samples, nodes]` bitmasks."""
    octets = np.ascontiguousarray(parent_sets, "<i8")[..., None].view(np.uint8)
    return octets[..., : -(-parent_sets.shape[1] // 8)].copy()
