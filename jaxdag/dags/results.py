"""What the verbs on DAGs return."""

from collections.abc import Hashable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.labels import Edge, labelled, to_digraph, to_pgmpy, to_probable_digraph
from jaxdag._results import Count
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.scores import Scores

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

_CELLS_PER_CHUNK = 2**24


@dataclass(frozen=True)
class Diagnostics:
    """How well the independently started replicas of a chain agree. None of it is a proof."""

    replicas: int
    updates: int
    """The number of block updates that each replica has made."""
    converged: bool
    """Whether the run met its rule for stopping, before its time was over."""
    error: float | None = None
    """The estimated error of all edge probabilities at once, with confidence 1 - `delta`."""
    r_hat: float | None = None
    """The largest potential scale reduction of an edge. It is near 1 if the replicas agree."""
    doubtful: tuple[Edge, ...] = ()
    """The edges whose estimated error is above what was asked for, the worst first."""
    replicas_at_best: int | None = None
    """For `best`, the number of replicas that reached the highest score on their own."""


@dataclass(frozen=True, repr=False)
class DagCount(Count):
    """The total weight of all DAGs. If it is not `proven`, its bounds are estimates."""

    _: KW_ONLY
    proven: bool = True
    """It is false for a chain and for pruned lists."""
    standard_error: float = 0.0
    """That of `log_count`, across the replicas of a chain."""
    diagnostics: Diagnostics | None = None

    @classmethod
    def of(cls, count: Count, **more: Any) -> Self:
        return cls(**vars(count), **more)

    def __repr__(self) -> str:
        return super().__repr__()[:-1] + _unless(self.proven) + ")"


@dataclass(frozen=True, repr=False, eq=False)
class Dags:
    """Sampled DAGs, which are independent unless they come from a chain.

    Iterating gives each as a list of `(parent, child)`.
    """

    packed: NDArray[np.uint8]
    """Each node's parents as bits, the lowest first, in the shape `[samples, child, bytes]`."""
    labels: tuple[Hashable, ...]
    total_variation: float
    """A bound on each sample's distance from the true distribution. For a chain it is 1."""
    method: str
    seed: int
    _: KW_ONLY
    proven: bool = True
    """It is false for a chain and for pruned lists."""
    diagnostics: Diagnostics | None = None
    """A chain has these. Its sample i comes from the replica i % `diagnostics.replicas`."""

    @property
    def effective_size(self) -> float:
        """About how many independent samples these are worth, for the edges that mix worst."""
        if self.diagnostics is None or len(self) <= self.diagnostics.replicas:
            return float(len(self))
        variance = self.edge_frequency * (1 - self.edge_frequency)
        if not (is_open := variance > 0.02).any():
            return float(len(self))
        inflation = len(self) * self.standard_error[is_open] ** 2 / variance[is_open]
        return len(self) / max(float(np.quantile(inflation, 0.9)), 1.0)

    @property
    def standard_error(self) -> NDArray[np.float64]:
        """The standard error of each `edge_frequency`. For a chain it compares the replicas."""
        shares = self.edge_frequency
        if self.diagnostics is None or len(self) <= (replicas := self.diagnostics.replicas):
            return np.sqrt((shares * (1 - shares)).clip(0) / max(self.effective_size, 1))
        squares = np.zeros(shares.shape)
        for own in (self.packed[replica::replicas] for replica in range(replicas)):
            squares += (self._weighted_edges(np.ones(len(own)), own) - len(own) * shares) ** 2
        return np.sqrt(squares * replicas / (replicas - 1)) / len(self)

    @property
    def adjacency(self) -> NDArray[np.bool_]:
        """The adjacency matrices, as `[samples, parent, child]`."""
        return self._unpacked(self.packed)

    @property
    def edge_frequency(self) -> NDArray[np.float64]:
        """The share of the samples that have each edge, as `[parent, child]`."""
        return self._weighted_edges(np.full(len(self), 1 / max(len(self), 1)), self.packed)

    def edge_indices(self, sample: int = 0) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Returns the parents and the children of one sample, as indices into `labels`."""
        children, parents = self._unpacked(self.packed[sample]).T.nonzero()
        return parents, children

    def edges(self, sample: int = 0) -> list[Edge]:
        return labelled(self.labels, self.edge_indices(sample))

    def to_networkx(self, sample: int = 0) -> "nx.DiGraph":
        return to_digraph(self.labels, self.edges(sample))

    def to_pgmpy(self, sample: int = 0, *, gaussian: bool = False) -> Any:
        """Returns one sample as a discrete or a linear Gaussian network of pgmpy, ready to fit."""
        return to_pgmpy(self.labels, self.edges(sample), gaussian)

    def __iter__(self) -> Iterator[list[Edge]]:
        return map(self.edges, range(len(self)))

    def __len__(self) -> int:
        return len(self.packed)

    def __repr__(self) -> str:
        sizes = f"{len(self)} samples of {len(self.labels)} nodes"
        origin = f"method={self.method!r}, seed={self.seed}{_unless(self.proven)}"
        return f"{type(self).__name__}({sizes}, {origin})"

    def _unpacked(self, packed: NDArray[np.uint8]) -> NDArray[np.bool_]:
        bits = np.unpackbits(packed, axis=-1, count=len(self.labels), bitorder="little")
        return bits.view(bool).swapaxes(-1, -2)

    def _weighted_edges(self, weights: NDArray, packed: NDArray) -> NDArray[np.float64]:
        total = np.zeros((len(self.labels),) * 2)
        length = max(_CELLS_PER_CHUNK // max(total.size, 1), 1)
        for first in range(0, len(packed), length):
            some = slice(first, first + length)
            total += np.einsum("s,spc->pc", weights[some], self._unpacked(packed[some]))
        return total


@dataclass(frozen=True, repr=False, eq=False)
class WeightedDags(Dags):
    """Order-modular samples. With their `weights`, they estimate the modular distribution."""

    log_orders: NDArray[np.float64]
    """The logarithm of each DAG's number of topological orders."""

    @property
    def weights(self) -> NDArray[np.float64]:
        """The importance weights, which add up to 1."""
        weights = np.exp(self.log_orders.min(initial=np.inf) - self.log_orders)
        return weights / weights.sum()

    @property
    def effective_size(self) -> float:
        """Kish's estimate of how many exact samples these are worth. It can overstate that."""
        return 1 / float((self.weights**2).sum()) if len(self) else 0.0

    @property
    def edge_frequency(self) -> NDArray[np.float64]:
        """The weighted share of the samples that have each edge, as `[parent, child]`."""
        return self._weighted_edges(self.weights, self.packed)


@dataclass(frozen=True, repr=False, eq=False)
class Marginals:
    """The probability of every edge."""

    labels: tuple[Hashable, ...]
    edge_probability: NDArray[np.float64]
    """The probabilities, as `[parent, child]`."""
    error: float
    """A bound on the rounding of every probability, or a chain's estimate of its largest error."""
    log_count: float | None
    """The result of `count`, where it comes for free."""
    _: KW_ONLY
    method: str = "exact"
    proven: bool = True
    """It is false for a chain and for pruned lists."""
    standard_error: NDArray[np.float64] | None = None
    """A chain has one for each probability, from the spread of its replicas."""
    diagnostics: Diagnostics | None = None
    seed: int | None = None

    def to_pandas(self) -> "pd.DataFrame":
        """Returns the probabilities with a row for each parent and a column for each child."""
        import pandas as pd

        index, columns = (
            pd.Index(self.labels, name=name, tupleize_cols=False) for name in ("parent", "child")
        )
        return pd.DataFrame(self.edge_probability, index, columns, copy=True)

    def edges(self, above: float = 0.0) -> list[tuple[Hashable, Hashable, float]]:
        """Lists `(parent, child, probability)` above a threshold, the likeliest edge first."""
        table, label = self.edge_probability, self.labels
        found = [(label[a], label[b], float(table[a, b])) for a, b in np.argwhere(table > above)]
        return sorted(found, key=lambda edge: -edge[2])

    def to_networkx(self, above: float = 0.0) -> "nx.DiGraph":
        """Returns those edges, each with the attribute `probability`. They may form cycles."""
        return to_probable_digraph(self.labels, self.edges(above))

    def __repr__(self) -> str:
        return f"Marginals({len(self.labels)} nodes, error={self.error:.1e}{_unless(self.proven)})"


@dataclass(frozen=True, repr=False)
class Best:
    """A DAG of the highest weight, or the heaviest that was found if it is not `proven`."""

    score: float
    """Its log weight."""
    edges: tuple[Edge, ...]
    labels: tuple[Hashable, ...]
    _: KW_ONLY
    method: str = "exact"
    proven: bool = True
    """It is false for a chain and for pruned lists."""
    diagnostics: Diagnostics | None = field(default=None, compare=False)
    seed: int | None = None

    @classmethod
    def of(cls, scores: Scores, parent_sets: Bitmasks) -> Self:
        """Takes the bitmask of each node's parents."""
        families = zip(scores.labels, sets := parent_sets.tolist(), strict=True)
        edges = ((parent, child) for child, bits in families for parent in scores.labels_in(bits))
        return cls(scores.of_parent_sets(sets), tuple(edges), scores.labels)

    def __repr__(self) -> str:
        dag = f"edges={self.edges!r}, labels={self.labels!r}"
        return f"Best(score={self.score!r}, {dag}{_unless(self.proven)})"

    def to_arcs(self) -> Arcs:
        """Lets `mec` and `orders` take it as it is."""
        return Arcs.from_edges(self.edges, self.labels)

    def to_networkx(self) -> "nx.DiGraph":
        return to_digraph(self.labels, self.edges)

    def to_pgmpy(self, *, gaussian: bool = False) -> Any:
        """Returns a discrete or a linear Gaussian network of pgmpy, ready to fit."""
        return to_pgmpy(self.labels, self.edges, gaussian)


def _unless(proven: bool) -> str:
    return "" if proven else ", proven=False"
