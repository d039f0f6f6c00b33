"""Posets with labels."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxdag._errors import CycleError, InputError, TooLargeError
from jaxdag._graphs import graphs
from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.dag import Dag
from jaxdag._graphs.labels import as_pair, in_fixed_order, is_graph, to_digraph
from jaxdag.io.objects import as_arcs

if TYPE_CHECKING:
    import networkx as nx

MOST_ELEMENTS = 200_000  # reachability can take n^2 bits

PosetLike: TypeAlias = (
    "Poset | nx.DiGraph | Mapping[Any, Iterable[Any]] | Iterable[Any] | ArrayLike"
)


@dataclass(frozen=True, repr=False, eq=False)
class Poset:
    """A finite partial order. Build one with a `from_...` method or `jaxdag.orders.families`.

    The relations given need not be closed or reduced, and a <= a is allowed.

    >>> Poset.from_edges([("a", "b"), ("b", "c"), ("a", "c")]).covers
    (('a', 'b'), ('b', 'c'))
    """

    labels: tuple[Hashable, ...]
    """The elements, in the order in which they were given."""
    order: tuple[int, ...]
    """One linear extension, as indices into `labels`."""
    dag: Dag
    """The covers, between nodes that are numbered by their positions in `order`."""

    @classmethod
    def from_edges(cls, edges: Iterable[Any], labels: Iterable[Hashable] = ()) -> Self:
        """Each pair (a, b) puts a before b. `labels` adds elements that may be in no pair."""
        return cls._from_arcs(Arcs.from_edges(edges, labels))

    @classmethod
    def from_successors(cls, successors: Mapping[Any, Iterable[Any]]) -> Self:
        """Each key comes before the elements of its value."""
        return cls._from_arcs(Arcs.from_successors(successors))

    @classmethod
    def from_networkx(cls, graph: "nx.DiGraph") -> Self:
        """Each edge points from the earlier element to the later."""
        arcs = as_arcs(graph)
        # pgmpy's MAG is an undirected graph whose edges carry their directions.
        if not graph.is_directed() and not hasattr(graph, "valid_marks"):
            raise InputError("an undirected graph orders nothing: pass a networkx.DiGraph")
        return cls._from_arcs(arcs)

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, labels: Sequence[Hashable] | None = None) -> Self:
        """A 1 or a weight in row i and column j puts i before j. The labels default to 0, 1, ..."""
        return cls._from_arcs(Arcs.from_matrix(matrix, labels))

    @classmethod
    def _from_arcs(cls, arcs: Arcs) -> Self:
        return cls.from_indices(graphs.adjacency(len(arcs.labels), arcs.pairs()), arcs.labels)

    @classmethod
    def from_indices(
        cls, successors: graphs.Adjacency, labels: Sequence[Hashable] | None = None
    ) -> Self:
        """Element i comes before those that `successors[i]` lists by index."""
        size = len(successors)
        if size > MOST_ELEMENTS:
            raise TooLargeError(
                f"a poset may have at most {MOST_ELEMENTS:,} elements, got {size:,}"
            )
        labels = tuple(range(size) if labels is None else labels)
        if not len(labels) == len(set(labels)) == size:
            raise InputError(f"expected {size} different labels, got {len(set(labels))}")
        strict = [sorted(set(heads) - {tail}) for tail, heads in enumerate(successors)]
        if any(heads and not 0 <= heads[0] <= heads[-1] < size for heads in strict):
            raise InputError(f"a successor is not an index from 0 to {size - 1}")
        order = graphs.topological_order(strict, labels)
        covers = Dag(graphs.restrict(strict, order)).reduction()
        return cls(labels, tuple(order), covers)

    def requiring(self, pairs: Iterable[Any]) -> Self:
        """Returns the poset in which a also comes before b, for each pair of labels (a, b).

        Its linear extensions are those of this poset that obey the pairs, so any question about it
        is conditional on them. A contradiction raises `CycleError`, which names the cycle.

        >>> Poset.from_edges([("a", "b"), ("a", "c")]).requiring([("c", "b")]).covers
        (('a', 'c'), ('c', 'b'))
        """
        if not (added := self.indices_of(pairs)):
            return self
        for first, second in added:
            if first == second:
                raise CycleError([self.labels[first]])
        covers = np.array(self.order, np.intp)[self.dag.edges].tolist()
        return self.from_indices(graphs.adjacency(len(self), [*covers, *added]), self.labels)

    def indices_of(self, pairs: Iterable[Any]) -> list[tuple[int, int]]:
        """Returns pairs of labels as pairs of indices into `labels`, and refuses unknown labels."""
        if not isinstance(pairs, Iterable):
            raise InputError(f"expected a list of pairs of labels, got {pairs!r:.80}")
        checked = list(map(as_pair, in_fixed_order(pairs)))
        index_of = {label: index for index, label in enumerate(self.labels)} if checked else {}
        try:
            return [(index_of[first], index_of[second]) for first, second in checked]
        except KeyError as error:
            raise InputError(f"the poset has no element {error.args[0]!r}") from None

    @property
    def nodes(self) -> NDArray[np.intp]:
        """The node of `dag` for each label."""
        return np.argsort(self.order)

    @property
    def labels_of_nodes(self) -> list[Hashable]:
        """The label of each node of `dag`."""
        return [self.labels[index] for index in self.order]

    @property
    def covers(self) -> tuple[tuple[Hashable, Hashable], ...]:
        """The pairs a < b with no element in between: the edges of the Hasse diagram."""
        label = self.labels_of_nodes
        return tuple((label[a], label[b]) for a, heads in enumerate(self.dag) for b in heads)

    def to_matrix(self) -> NDArray[np.bool_]:
        """`[i, j]`: whether `labels[i]` must come before `labels[j]`."""
        return self.dag.closure()[np.ix_(self.nodes, self.nodes)]

    def to_networkx(self) -> "nx.DiGraph":
        """The Hasse diagram."""
        return to_digraph(self.labels, self.covers)

    def __len__(self) -> int:
        return len(self.labels)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poset) and self._as_sets() == other._as_sets()

    def __hash__(self) -> int:
        return hash(self._as_sets())

    def __repr__(self) -> str:
        return f"Poset({len(self)} elements, {sum(map(len, self.dag))} covers)"

    def _as_sets(self) -> tuple[frozenset, frozenset]:
        return frozenset(self.labels), frozenset(self.covers)


def as_poset(source: Any, required: Iterable[Any] = ()) -> Poset:
    """Makes a `Poset` of a networkx graph, a data frame, successors, a matrix or pairs.

    `required` has further pairs of its labels, as for `Poset.requiring`.

    >>> as_poset({"a": ["b"], "c": []}, required=[("b", "c")]).covers
    (('a', 'b'), ('b', 'c'))
    """
    if is_graph(source):
        source = Poset.from_networkx(source)
    elif not isinstance(source, Poset):
        source = Poset._from_arcs(as_arcs(source))
    return source.requiring(required)
