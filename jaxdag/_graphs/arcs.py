"""Holds a graph as labels and ordered pairs of indices, which is what every reader returns."""

import marshal
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain, count
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxdag._errors import InputError
from jaxdag._graphs.labels import as_pair, in_fixed_order

_FEWEST_FOR_ARRAYS = 200  # fewer pairs are read faster by a dict


class Arcs(NamedTuple):
    """An undirected edge is a pair in both directions. Pairs may repeat."""

    labels: tuple[Hashable, ...]
    tails: NDArray[np.integer]
    heads: NDArray[np.integer]
    is_partially_directed: bool = False
    """Whether the directions are all that is known, even if no edge is left undirected."""

    @classmethod
    def from_edges(cls, edges: Iterable[Any], labels: Iterable[Hashable] = ()) -> Self:
        pairs = edges if type(edges) is list else list(in_fixed_order(edges))
        known = dict.fromkeys(in_fixed_order(labels))
        if not known and (numbers := _pairs_of_ints(pairs)) is not None:
            return cls.from_numbers(numbers)
        index = defaultdict(count(len(known)).__next__, zip(known, count(), strict=False))
        if set(map(type, pairs)) - {tuple, list} or set(map(len, pairs)) - {2}:
            pairs = list(map(as_pair, pairs))
        try:
            indices = np.fromiter(map(index.__getitem__, chain.from_iterable(pairs)), np.int32)
        except TypeError:  # `as_pair` names the edge
            return cls.from_edges(map(as_pair, pairs))
        return cls(tuple(index), indices[0::2], indices[1::2])

    @classmethod
    def from_numbers(cls, pairs: NDArray[np.integer]) -> Self:
        """Takes integer labels of shape `[edges, 2]`, and lists them in order of appearance."""
        if pairs.min() >= 0 and (most := int(pairs.max())) < 4 * pairs.size:
            labels, codes = np.arange(most + 1), pairs.astype(np.intp, copy=False)
        else:
            labels, codes = np.unique(pairs, return_inverse=True)
        used = in_order_of_appearance(codes.ravel(), len(labels))
        index = np.empty(len(labels), np.int32)
        index[used] = np.arange(len(used))
        return cls(tuple(labels[used].tolist()), *index.take(codes).reshape(-1, 2).T)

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
        index = dict(zip(labels, range(len(labels)), strict=True))
        ends = map(index.__getitem__, chain.from_iterable(adjacency.values()))
        heads = np.fromiter(ends, np.int32, degrees.sum())
        return cls(labels, np.arange(len(labels), dtype=np.int32).repeat(degrees), heads)

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, labels: Sequence[Hashable] | None = None) -> Self:
        """A 1 or a weight in row i and column j is i -> j. Pairs with -1 are causal-learn's."""
        try:
            array = np.asarray(matrix)
        except ValueError:
            raise InputError("the rows of the matrix differ in length") from None
        if array.shape != (0,) and (array.ndim != 2 or array.shape[0] != array.shape[1]):
            raise InputError(f"the matrix must be square, got shape {array.shape}")
        if array.dtype.kind not in "biuf":
            try:
                array = array.astype(float)
            except (TypeError, ValueError):
                raise InputError("a matrix holds only numbers") from None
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
        are_marks: bool = False,
    ) -> Self:
        """Takes the cells of a matrix that are not 0. With `are_marks`, a 1 is an arrowhead."""
        known = tuple(range(size) if labels is None else labels)
        if not len(known) == len(set(known)) == size:
            raise InputError(f"expected {size} different labels, got {len(set(known))}")
        if values is None or (not are_marks and (values == 1).all()):
            return cls(known, rows, columns)
        positions, mirrored = rows * np.int64(size) + columns, columns * np.int64(size) + rows
        order = np.argsort(positions)
        opposite = order[np.searchsorted(positions[order], mirrored).clip(max=len(order) - 1)]
        is_mutual = (positions[opposite] == mirrored) & (rows != columns)

        def refuse(is_wrong: NDArray, rule: str) -> None:
            for cell in np.flatnonzero(is_wrong)[:1]:
                where = f"row {known[rows[cell]]!r}, column {known[columns[cell]]!r}"
                raise InputError(f"{rule}, got {values[cell]:g} in {where}")

        refuse(~np.isfinite(values), "a matrix holds only numbers")
        # Small whole numbers in mirrored cells are the marks of edges. Anything else is a weight.
        are_codes = np.isin(values, [-1, *range(1, 7)]).all() and is_mutual.any()
        if not (are_marks or (are_codes and (is_mutual.all() or (values == -1).any()))):
            refuse(
                rows == columns,
                "an edge list with weights needs a header such as from,to,weight, and a matrix of "
                "weights has zeros on its diagonal",
            )
            refuse(
                is_mutual,
                "a matrix of weights has an edge in one direction at most (set small weights to "
                "0, and give an undirected edge a 1 both ways)",
            )
            return cls(known, rows, columns)
        refuse(~is_mutual, "causal-learn's -1 and 1 must come in pairs")
        is_no_edge = (abs(values) != 1) | (values == 1) & (values[opposite] == 1)
        for cell in np.flatnonzero(is_no_edge)[:1]:
            first, second = known[rows[cell]], known[columns[cell]]
            ends = values[cell], values[opposite[cell]]
            if 2 in ends and (are_marks or (values == -1).any()):
                left, right = (
                    {2: "o", 1: head}.get(e, "-") for e, head in zip(ends, "<>", strict=True)
                )
                raise circled(first, f"{left}-{right}", second)
            if ends == (1, 1) or are_marks:
                raise bidirected(first, second)
            refuse(values > 1, "marks other than -1 and 1 are a PAG's, which is no class of DAGs")
        return cls(known, rows[values == -1], columns[values == -1], True)

    def named(self, names: Sequence[Hashable | None]) -> "Arcs":
        """Replaces the labels by these names, if every node has one of its own."""
        is_complete = len(set(names) - {None}) == len(self.labels)
        return self._replace(labels=tuple(names)) if is_complete else self

    def reversed(self) -> "Arcs":
        return self._replace(tails=self.heads, heads=self.tails)

    def both_ways(self) -> "Arcs":
        ends = [self.tails, self.heads]
        return Arcs(self.labels, np.concatenate(ends), np.concatenate(ends[::-1]))

    def pairs(self) -> Iterable[tuple[int, int]]:
        return zip(self.tails.tolist(), self.heads.tolist(), strict=True)


def in_order_of_appearance(codes: NDArray[np.integer], size: int) -> NDArray[np.integer]:
    """Returns the distinct codes, all of which are below `size`."""
    first = np.full(size, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return codes[np.sort(first[first < len(codes)])]


def _pairs_of_ints(pairs: list[Any]) -> NDArray[np.intp] | None:
    """Returns an array `[edges, 2]` if all are tuples, or all lists, of two plain 32-bit ints.

    Version 2 of `marshal` writes each such pair in 15 bytes: a type tag and the length, and then a
    tag and the value for each int. That checks and converts them several times faster than a loop.
    """
    first: Any = pairs[0] if len(pairs) >= _FEWEST_FOR_ARRAYS else None
    if type(first) not in (tuple, list) or list(map(type, first)) != [int, int]:
        return None
    try:
        written = marshal.dumps(pairs, 2)
    except ValueError:  # it cannot write some label's type
        return None
    records, model = written[5:], marshal.dumps(first, 2)  # the outer list's tag and length go
    if len(records) != 15 * len(pairs) or any(
        records[tag::15] != model[tag : tag + 1] * len(pairs) for tag in (0, 1, 5, 10)
    ):
        return None
    numbers = np.empty((len(pairs), 2), np.intp)
    numbers[:, 0], numbers[:, 1] = np.ndarray((2, len(pairs)), "<i4", records, 6, (5, 15))
    return numbers


def bidirected(first: object, second: object) -> InputError:
    return InputError(
        f"{first} <-> {second} is a bidirected edge, which no DAG has: it stands for a hidden "
        "common cause, or for a conflict in the learner"
    )


def circled(first: object, mark: str, second: object) -> InputError:
    return InputError(
        f"{first} {mark} {second} has a circle, so this is a PAG, which describes no class of DAGs"
    )
