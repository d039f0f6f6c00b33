"""Any graph that users hold, as labels and ordered pairs of indices."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from itertools import chain, count
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxdag._core.errors import InputError
from jaxdag._graphs.headers import named_columns
from jaxdag._graphs.labels import as_pair, in_fixed_order, is_graph


class Arcs(NamedTuple):
    """An undirected edge is a pair in both directions. Pairs may repeat."""

    labels: tuple[Hashable, ...]
    tails: NDArray[np.integer]
    heads: NDArray[np.integer]

    @classmethod
    def from_edges(cls, edges: Iterable[Any], labels: Iterable[Hashable] = ()) -> Self:
        pairs, known = list(in_fixed_order(edges)), dict.fromkeys(in_fixed_order(labels))
        place = defaultdict(count(len(known)).__next__, zip(known, count(), strict=False))
        if set(map(type, pairs)) - {tuple, list} or set(map(len, pairs)) - {2}:
            pairs = list(map(as_pair, pairs))
        try:
            indices = np.fromiter(map(place.__getitem__, chain.from_iterable(pairs)), np.int32)
        except TypeError:  # `as_pair` names the edge
            return cls.from_edges(map(as_pair, pairs))
        return cls(tuple(place), indices[0::2], indices[1::2])

    @classmethod
    def from_successors(cls, successors: Mapping[Any, Iterable[Any]]) -> Self:
        for label, later in successors.items():
            if isinstance(later, str | bytes) or not isinstance(later, Iterable):
                raise InputError(f"the successors of {label!r} must be a list, got {later!r:.80}")
        edges = [(a, b) for a, later in successors.items() for b in in_fixed_order(later)]
        return cls.from_edges(edges, successors)

    @classmethod
    def from_networkx(cls, graph: Any) -> Self:
        adjacency = dict(graph.adjacency())
        degrees = np.fromiter(map(len, adjacency.values()), np.intp, len(adjacency))
        labels = tuple(adjacency)
        place = dict(zip(labels, range(len(labels)), strict=True))
        ends = map(place.__getitem__, chain.from_iterable(adjacency.values()))
        heads = np.fromiter(ends, np.int32, degrees.sum())
        return cls(labels, np.arange(len(labels), dtype=np.int32).repeat(degrees), heads)

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, labels: Sequence[Hashable] | None = None) -> Self:
        """A 1 in row i and column j is i -> j. With any -1, the cells are causal-learn's marks."""
        try:
            array = np.asarray(matrix)
        except ValueError:
            raise InputError("the rows of the matrix differ in length") from None
        if array.shape != (0,) and (array.ndim != 2 or array.shape[0] != array.shape[1]):
            raise InputError(f"the matrix must be square, got shape {array.shape}")
        cells = np.flatnonzero(array if array.dtype == bool else array != 0)
        rows = cells // max(len(array), 1)
        values = None if array.dtype == bool else array.ravel()[cells]
        return cls.from_cells(len(array), rows, cells - rows * len(array), values, labels)

    @classmethod
    def from_cells(
        cls,
        size: int,
        rows: NDArray,
        columns: NDArray,
        values: NDArray | None,
        labels: Sequence[Hashable] | None,
    ) -> Self:
        """From the cells of a matrix that are not 0."""
        known = tuple(range(size) if labels is None else labels)
        if not len(known) == len(set(known)) == size:
            raise InputError(f"expected {size} different labels, got {len(set(known))}")
        if values is None or (values == 1).all():
            return cls(known, rows, columns)
        is_tail = values == -1
        places, mirrored = rows * np.int64(size) + columns, columns * np.int64(size) + rows
        is_wrong = (values != 1) & ~is_tail
        if is_tail.any() and not is_wrong.any():
            is_wrong = ~np.isin(mirrored, places) | (rows == columns)
        if is_wrong.any():
            cell = is_wrong.argmax()
            raise InputError(
                f"the matrix must hold only 0 and 1, got {values[cell]} at "
                f"[{rows[cell]}, {columns[cell]}]; causal-learn's -1 and 1 must come in pairs, "
                "and the circles of a PAG describe no class of DAGs"
            )
        for cell in np.flatnonzero(~is_tail & np.isin(mirrored, places[~is_tail])):
            raise bidirected(known[rows[cell]], known[columns[cell]])
        return cls(known, rows[is_tail], columns[is_tail])

    @classmethod
    def of(cls, source: Any) -> Self:
        """From a graph of networkx, pgmpy or causal-learn, successors, a matrix, or pairs."""
        if isinstance(source, cls):
            return source
        if hasattr(source, "to_arcs"):  # our own graphs and results
            return source.to_arcs()
        if hasattr(source, "directed_edges") and hasattr(source, "undirected_edges"):  # pgmpy
            lines = sorted(source.undirected_edges, key=repr)
            edges = [*in_fixed_order(source.directed_edges), *lines, *(e[::-1] for e in lines)]
            return cls.from_edges(edges, source.nodes)
        if is_graph(source):
            return cls.from_networkx(source)
        learned = source.get("G") if isinstance(source, dict) else getattr(source, "G", source)
        if hasattr(learned, "get_node_names"):  # causal-learn
            return cls._from_marks(learned.graph, learned.get_node_names())  # type: ignore[union-attr]
        if isinstance(source, Mapping) and not isinstance(source, Set):  # networkx's edges are both
            return cls.from_successors(source)
        if hasattr(source, "tocsr"):  # a SciPy sparse matrix
            cells = (source.tocsr() * 1).tocoo()
            cells.eliminate_zeros()
            if cells.shape[0] != cells.shape[1]:
                raise InputError(f"the matrix must be square, got shape {cells.shape}")
            return cls.from_cells(cells.shape[0], cells.row, cells.col, cells.data, None)
        if hasattr(source, "loc") and set(getattr(source, "columns", ())) == set(source.index):
            return cls.from_matrix(source.loc[source.columns].to_numpy(), list(source.columns))
        if ends := named_columns(list(map(str, getattr(source, "columns", ())))):  # a data frame
            tails, heads = (np.asarray(source[source.columns[end]]).tolist() for end in ends)
            return cls.from_edges(zip(tails, heads, strict=True))
        if hasattr(source, "__array__"):
            return cls._from_array(np.asarray(source))
        if isinstance(source, str | bytes) or not isinstance(source, Iterable):
            raise InputError(
                f"expected a poset, a graph, edges or a matrix, got {source!r:.80}; "
                "for a file, use jaxdag.io.read_poset or jaxdag.io.read_graph"
            )
        rows = list(in_fixed_order(source))
        return cls.from_matrix(rows) if _is_matrix(rows) else cls.from_edges(rows)

    @classmethod
    def _from_marks(cls, marks: NDArray, labels: Sequence[Hashable]) -> Self:
        if (marks >= 0).all():  # without a tail, it would pass for a 0/1 matrix
            for row, column in np.argwhere((marks == 1) & (marks.T == 1)):
                raise bidirected(labels[row], labels[column])
        return cls.from_matrix(marks, labels)

    @classmethod
    def _from_array(cls, array: NDArray) -> Self:
        kind = array.dtype.kind
        holds_weights = array.shape == (2, 2) and (kind == "f" or (kind == "i" and array.min() < 0))
        if array.ndim != 2 or array.shape[1] != 2 or holds_weights:
            return cls.from_matrix(array)
        if kind in "iu" and len(array) > 2:
            labels, ends = np.unique(array, return_inverse=True)
            seen = np.full(len(labels), array.size)
            np.minimum.at(seen, ends.ravel(), np.arange(array.size))
            order = np.argsort(seen)
            return cls(tuple(labels[order].tolist()), *np.argsort(order)[ends.reshape(-1, 2).T])
        rows = array.tolist()
        return cls.from_matrix(rows) if _is_matrix(rows) else cls.from_edges(rows)

    def reversed(self) -> "Arcs":
        return Arcs(self.labels, self.heads, self.tails)

    def both_ways(self) -> "Arcs":
        ends = [self.tails, self.heads]
        return Arcs(self.labels, np.concatenate(ends), np.concatenate(ends[::-1]))

    def pairs(self) -> Iterable[tuple[int, int]]:
        return zip(self.tails.tolist(), self.heads.tolist(), strict=True)


def bidirected(first: Hashable, second: Hashable) -> InputError:
    return InputError(
        f"{first} <-> {second} is a bidirected edge, which no DAG has: it stands for a hidden "
        "common cause, or for a conflict in the learner"
    )


def _is_matrix(rows: list[Any]) -> bool:
    if len(rows) > 2 and hasattr(rows[0], "__len__") and len(rows[0]) == 2:
        return False
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    all_pairs = all(len(row) == 2 for row in rows)
    is_two_by_two = len(rows) == 2 and not isinstance(rows[0], tuple)
    cells = (0, 1) if all_pairs else (0, 1, -1)
    return (is_two_by_two or not all_pairs) and all(
        np.isscalar(cell) and cell in cells for row in rows for cell in row
    )
