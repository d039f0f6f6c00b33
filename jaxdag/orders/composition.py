"""The marginals of a poset from those of its series and parallel parts."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag
from jaxdag._runtime import progress
from jaxdag.orders.decomposition import Decomposition, Node
from jaxdag.orders.factor import log_factorials
from jaxdag.orders.shuffles import Shuffles


class Rounded(NamedTuple):
    """Marginals, with a bound that docs/exact-counting.md derives."""

    precedence: NDArray[np.float64]
    ranks: NDArray[np.float64]
    error: float
    """Bounds the relative error of the ranks, and half the absolute error of precedence."""


def compose(tree: Decomposition, known: Mapping[Dag, Rounded]) -> Rounded:
    """The marginals of the whole poset, given those of its parts."""

    def combine(node: Node, tables: list[Rounded]) -> Rounded:
        if node.kind == "part":
            return known[node.part]
        if not tables:
            return Rounded(np.zeros((node.size,) * 2), np.eye(node.size), 0.0)
        progress.advance()
        ends = itertools.accumulate((child.size for child in node.children), initial=0)
        pieces = [list(range(*pair)) for pair in itertools.pairwise(ends)]
        return _join(pieces, tables, node.kind == "parallel")

    precedence, ranks, error = tree.fold(combine)
    row = np.argsort([element for leaf in tree.leaves() for element in leaf.elements])
    return Rounded(precedence[np.ix_(row, row)], ranks[row], error)


def _join(pieces: Sequence[list[int]], tables: Sequence[Rounded], is_parallel: bool) -> Rounded:
    size, error = sum(map(len, pieces)), max(own.error for own in tables)
    if is_parallel:
        shuffles = Shuffles(log_factorials(size))
        precedence, ranks = _interleaved(pieces, tables, shuffles)
        error += shuffles.error(size)
    else:
        precedence, ranks = np.triu(np.ones((size, size)), 1), np.zeros((size, size))
    for piece, own in zip(pieces, tables, strict=True):
        precedence[np.ix_(piece, piece)] = own.precedence
        if not is_parallel:
            ranks[np.ix_(piece, piece)] = own.ranks
    return Rounded(precedence, ranks, float(error))


def _interleaved(
    pieces: Sequence[list[int]], tables: Sequence[Rounded], shuffles: Shuffles
) -> tuple[NDArray, NDArray]:
    """Precedence across unrelated pieces, and all ranks. Pieces of one size go together."""
    size = sum(map(len, pieces))
    groups = graphs.group(range(len(pieces)), map(len, pieces))
    elements = [np.concatenate([pieces[index] for index in group]) for group in groups]
    stacked = [np.vstack([tables[index].ranks for index in group]) for group in groups]
    precedence, ranks = np.empty((size, size)), np.empty((size, size))
    for members, own in zip(elements, stacked, strict=True):
        count = own.shape[1]
        spread, positions = np.zeros((count, size)), np.arange(count)[:, None]
        ahead = shuffles.others_ahead(count, size - count)
        spread[positions, positions + np.arange(size - count + 1)] = ahead
        ranks[members] = own @ spread
    for a, b in itertools.combinations_with_replacement(range(len(groups)), 2):
        if a != b or len(groups[a]) > 1:
            ahead = shuffles.others_ahead(stacked[a].shape[1], stacked[b].shape[1])
            before = stacked[a] @ ahead[:, :-1].cumsum(axis=1) @ stacked[b].T
            precedence[np.ix_(elements[a], elements[b])] = before
            if a != b:
                precedence[np.ix_(elements[b], elements[a])] = 1 - before.T
    return precedence, ranks
