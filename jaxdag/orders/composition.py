"""The marginals of a poset from those of its series and parallel parts."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._numerics.extended import ROUNDING
from jaxdag.orders.decomposition import Part, split
from jaxdag.orders.factor import log_factorials


class Rounded(NamedTuple):
    """Marginals, with a bound that docs/exact-counting.md derives."""

    precedence: NDArray[np.float64]
    ranks: NDArray[np.float64]
    error: float
    """Bounds the relative error of the ranks, and half the absolute error of precedence."""


def compose(successors: graphs.Adjacency, known: Mapping[Part, Rounded]) -> Rounded:
    """Works up the decomposition without recursion, since it can be as deep as the poset."""
    splits, pending = [], [successors]
    while pending:
        poset = pending.pop()
        is_parallel, pieces = split(poset) if len(poset) > 1 else (False, [])
        splits.append((poset, is_parallel, pieces))
        if len(pieces) > 1:
            pending += [graphs.restrict(poset, piece) for piece in pieces]

    done: list[Rounded] = []
    for poset, is_parallel, pieces in reversed(splits):
        if len(pieces) > 1:
            tables = done[-len(pieces) :]
            done[-len(pieces) :] = [_join(pieces, tables, is_parallel)]
        elif pieces:
            done.append(known[tuple(map(tuple, poset))])
        else:
            done.append(Rounded(np.zeros((len(poset),) * 2), np.eye(len(poset)), 0.0))
    return done[0]._replace(precedence=done[0].precedence.copy())


def _join(pieces: Sequence[list[int]], tables: Sequence[Rounded], is_parallel: bool) -> Rounded:
    size, error = sum(map(len, pieces)), max(own.error for own in tables)
    if is_parallel:
        log_factorial = log_factorials(size)
        precedence, ranks = _interleaved(pieces, tables, log_factorial)
        error += (48 * log_factorial[-1] + 52 * size) * ROUNDING
    else:
        precedence, ranks = np.triu(np.ones((size, size)), 1), np.zeros((size, size))
    for piece, own in zip(pieces, tables, strict=True):
        precedence[np.ix_(piece, piece)] = own.precedence
        if not is_parallel:
            ranks[np.ix_(piece, piece)] = own.ranks
    return Rounded(precedence, ranks, float(error))


def _interleaved(
    pieces: Sequence[list[int]], tables: Sequence[Rounded], log_factorial: NDArray
) -> tuple[NDArray, NDArray]:
    """Precedence across unrelated pieces, and all ranks. Pieces of one size go together."""
    size = len(log_factorial) - 1
    groups = graphs.group(range(len(pieces)), map(len, pieces))
    elements = [np.concatenate([pieces[index] for index in group]) for group in groups]
    stacked = [np.vstack([tables[index].ranks for index in group]) for group in groups]
    precedence, ranks = np.empty((size, size)), np.empty((size, size))
    for members, own in zip(elements, stacked, strict=True):
        count = own.shape[1]
        spread, places = np.zeros((count, size)), np.arange(count)[:, None]
        ahead = _others_ahead(count, size - count, log_factorial)
        spread[places, places + np.arange(size - count + 1)] = ahead
        ranks[members] = own @ spread
    for a, b in itertools.combinations_with_replacement(range(len(groups)), 2):
        if a != b or len(groups[a]) > 1:
            ahead = _others_ahead(stacked[a].shape[1], stacked[b].shape[1], log_factorial)
            before = stacked[a] @ ahead[:, :-1].cumsum(axis=1) @ stacked[b].T
            precedence[np.ix_(elements[a], elements[b])] = before
            if a != b:
                precedence[np.ix_(elements[b], elements[a])] = 1 - before.T
    return precedence, ranks


def _others_ahead(count: int, others: int, log_factorial: NDArray) -> NDArray:
    """`[k, j]`: the chance that j of the others precede element k of `count`, when interleaved."""

    def log_ways(first: NDArray | int, second: NDArray | int) -> NDArray:
        return log_factorial[first + second] - log_factorial[first] - log_factorial[second]

    k, j = np.arange(count)[:, None], np.arange(others + 1)
    earlier = log_ways(k, j)
    return np.exp(earlier + earlier[::-1, ::-1] - log_ways(count, others))
