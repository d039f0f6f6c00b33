"""The marginals of a poset from those of its series and parallel parts."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag.orders.decomposition import Part, split
from jaxdag.orders.factor import log_factorials

Tables = tuple[NDArray[np.float64], NDArray[np.float64]]  # precedence, and rank probabilities


def compose(successors: graphs.Adjacency, known: Mapping[Part, Tables]) -> Tables:
    """Works up the decomposition without recursion, since it can be as deep as the poset."""
    splits, pending = [], [successors]
    while pending:
        poset = pending.pop()
        is_parallel, pieces = split(poset) if len(poset) > 1 else (False, [])
        splits.append((poset, is_parallel, pieces))
        if len(pieces) > 1:
            pending += [graphs.restrict(poset, piece) for piece in pieces]

    done: list[Tables] = []
    for poset, is_parallel, pieces in reversed(splits):
        if len(pieces) > 1:
            tables = done[-len(pieces) :]
            done[-len(pieces) :] = [_join(pieces, tables, is_parallel)]
        elif pieces:
            done.append(known[tuple(map(tuple, poset))])
        else:
            done.append((np.zeros((len(poset),) * 2), np.eye(len(poset))))
    return done[0][0].copy(), done[0][1]


def _join(pieces: Sequence[list[int]], tables: Sequence[Tables], is_parallel: bool) -> Tables:
    size = sum(map(len, pieces))
    ranks = np.zeros((size, size))
    if is_parallel:
        precedence = _precedence_across(pieces, [own for _, own in tables])
        log_factorial = log_factorials(size)
    else:
        precedence = np.triu(np.ones((size, size)), 1)
    for piece, (own_precedence, own_ranks) in zip(pieces, tables, strict=True):
        precedence[np.ix_(piece, piece)] = own_precedence
        if is_parallel:
            ranks[piece] = own_ranks @ _spread(len(piece), log_factorial)
        else:
            ranks[np.ix_(piece, piece)] = own_ranks
    return precedence, ranks


def _spread(count: int, log_factorial: NDArray) -> NDArray:
    """`[k, r]`: the chance that the k-th of `count` random places is place r."""
    size = len(log_factorial) - 1

    def log_binomial(total: NDArray | int, chosen: NDArray | int) -> NDArray:
        rest = np.subtract(total, chosen)
        value = log_factorial[total] - log_factorial[chosen] - log_factorial[np.abs(rest)]
        return np.where(rest >= 0, value, -np.inf)

    k, r = np.ogrid[:count, :size]
    ways = log_binomial(r, k) + log_binomial(size - 1 - r, count - 1 - k)
    return np.exp(ways - log_binomial(size, count))


def _precedence_across(pieces: Sequence[list[int]], ranks: Sequence[NDArray]) -> NDArray:
    """The integral of a's distribution function against b's density, both polynomials."""
    degree = sum(sorted(map(len, pieces))[-2:])
    nodes, weights = np.polynomial.legendre.leggauss(degree // 2 + 1)
    below, density = np.empty((2, sum(map(len, pieces)), len(nodes)))
    t = (nodes + 1) / 2
    for piece, own in zip(pieces, ranks, strict=True):
        count, k = len(piece), np.arange(len(piece) + 1)[:, None]
        log_ways = [[math.log(math.comb(count, j))] for j in range(count + 1)]
        exactly = np.exp(log_ways + k * np.log(t) + (count - k) * np.log1p(-t))  # k lie below t
        below[piece], density[piece] = own.cumsum(axis=1) @ exactly[1:], own @ (exactly * k / t)[1:]
    return (below * weights / 2) @ density.T
