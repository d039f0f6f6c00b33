"""Reads the graphs of other libraries, and data frames, arrays, dicts and lists."""

from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError
from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.labels import in_fixed_order, is_graph
from jaxdag.io import graphs, marks
from jaxdag.io.tables.frames import is_frame


def as_arcs(source: Any) -> Arcs:
    if isinstance(source, Arcs):
        return source
    if hasattr(source, "to_arcs"):  # our own graphs and results
        return source.to_arcs()
    if is_graph(source):
        return _from_graph(source)
    if is_learned(source):
        return _from_causal_learn(_learned(source))
    if isinstance(source, Mapping) and not isinstance(source, Set):  # networkx's edges are both
        return Arcs.from_successors(source)
    if hasattr(source, "tocsr"):  # a SciPy sparse matrix
        cells = (source.tocsr() * 1).tocoo()
        cells.eliminate_zeros()
        if cells.shape[0] != cells.shape[1]:
            raise InputError(f"the matrix must be square, got shape {cells.shape}")
        return Arcs.from_cells(cells.shape[0], cells.row, cells.col, cells.data, None)
    if is_frame(source):
        return _from_frame(source)
    if hasattr(source, "__array__"):
        return _from_array(np.asarray(source))
    if isinstance(source, str | bytes) or not isinstance(source, Iterable):
        raise InputError(
            f"expected a poset, a graph, edges or a matrix, got {source!r:.80}; "
            "for a file, use jaxdag.io.read_poset or jaxdag.io.read_graph"
        )
    return _from_rows(source if type(source) is list else list(in_fixed_order(source)))


def is_learned(source: Any) -> bool:
    """Tells whether it is a graph of causal-learn, or what PC, GES or FCI return."""
    return hasattr(_learned(source), "get_node_names")


def _learned(source: Any) -> Any:
    if isinstance(source, tuple) and len(source) == 2:
        return source[0]
    return source.get("G") if isinstance(source, dict) else getattr(source, "G", source)


def _from_frame(frame: Any) -> Arcs:
    if hasattr(frame, "loc"):
        names = list(frame.columns)
        is_unnamed = names == list(range(len(names))) and frame.index.dtype.kind in "iu"
        if is_unnamed and not frame.isna().any(axis=None):  # pandas numbers an array's columns
            return _from_array(frame.to_numpy())
        if not is_unnamed and list(frame.index) == names:
            return Arcs.from_matrix(frame.to_numpy(), names)
    return graphs.parse(frame)[0]


def _from_causal_learn(graph: Any) -> Arcs:
    rows, columns = graph.graph.nonzero()
    names = [node.get_name() for node in graph.get_nodes()]
    arcs = Arcs.from_cells(len(names), rows, columns, graph.graph[rows, columns], names, True)
    return arcs._replace(is_partially_directed=type(graph).__name__ != "Dag")


def _from_graph(graph: Any) -> Arcs:
    """pgmpy keeps the marks of an edge in its attributes. A PDAG's edge sets can be stale."""
    is_partial = hasattr(graph, "undirected_edges") or graph.graph.get("partially_directed", False)
    is_pgmpy = any(kind.__module__.startswith("pgmpy") for kind in type(graph).__mro__)
    arcs = marks.from_attributes(graph) if is_pgmpy else Arcs.from_networkx(graph)
    return arcs._replace(is_partially_directed=bool(is_partial))


def _from_array(array: NDArray) -> Arcs:
    kind = array.dtype.kind
    holds_weights = array.shape == (2, 2) and (kind in "bf" or (kind == "i" and array.min() < 0))
    if array.ndim != 2 or array.shape[1] != 2 or holds_weights:
        return Arcs.from_matrix(array)
    if kind in "iu" and len(array) > 2:
        return Arcs.from_numbers(array)
    return _from_rows(array.tolist())


def _from_rows(rows: list[Any]) -> Arcs:
    if not _is_matrix(rows):
        arcs = Arcs.from_edges(rows)
        has_floats = any(issubclass(kind, float) for kind in set(map(type, arcs.labels)))
        if has_floats and any(isinstance(label, float) and label != label for label in arcs.labels):
            raise InputError("NaN is no label; pass a data frame, in which it is a missing cell")
        return arcs
    matrix = Arcs.from_matrix(rows)
    # The diagonal of a matrix is all 0 or all 1, unless the rows were meant as pairs.
    may_be_pairs = len(rows) == 2 and rows[0][0] != rows[1][1] and type(rows[0][0]) is not bool
    if may_be_pairs and _relations(matrix) != _relations(Arcs.from_edges(rows)):
        raise InputError(
            f"is {rows} a matrix, or two pairs? Write pairs as tuples, and a matrix as a boolean "
            "array, or use from_edges or from_matrix"
        )
    return matrix


def _relations(arcs: Arcs) -> tuple[set[Hashable], set[tuple[Hashable, Hashable]]]:
    return set(arcs.labels), {(arcs.labels[a], arcs.labels[b]) for a, b in arcs.pairs() if a != b}


def _is_matrix(rows: list[Any]) -> bool:
    if not rows or (len(rows) > 2 and hasattr(rows[0], "__len__") and len(rows[0]) == 2):
        return False
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    cells = [cell for row in rows for cell in row]
    if not all(isinstance(cell, int | float | np.number | np.bool_) for cell in cells):
        return False
    if any(len(row) != 2 for row in rows):
        return len(rows) == len(rows[0]) or set(cells) <= {0, 1, -1}
    if len(rows) != 2 or isinstance(rows[0], tuple):
        return False
    return set(cells) <= {0, 1} or (cells[0] == cells[3] == 0 and any(cell % 1 for cell in cells))
