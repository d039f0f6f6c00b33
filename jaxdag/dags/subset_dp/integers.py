"""Finds the exact normalising constant of whole weights from its residues modulo primes."""

import math
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.residues import from_residues, primes_below
from jaxdag._runtime import progress
from jaxdag._runtime.blas import single_threaded_blas
from jaxdag._runtime.workers import in_order
from jaxdag.dags import subsets
from jaxdag.dags.parent_sums import table_index
from jaxdag.dags.scores import Scores

_INNER = 7
_PRIME_LIMIT = 2**23  # residues are kept within half of it on either side of 0
_TERMS = 256  # so many of their products add up exactly in float64
_CELLS_PER_CHUNK = 2**17


def seconds(size: int, log_total: float) -> float:
    return _primes_needed(log_total) * (1e-3 + 2e-7 * 2**size + 1e-9 * 3**size)


def count(scores: Scores, log_upper: float) -> int:
    primes = primes_below(_PRIME_LIMIT, _primes_needed(log_upper))
    progress.expect(len(primes) << len(scores))
    # On products this small, BLAS's own threads mostly wait for each other. Tiny ones get none.
    with single_threaded_blas() if len(scores) > 11 else nullcontext():
        residues = list(in_order(partial(_residue, scores), primes, small=len(scores) < 15))
    return from_residues(residues, primes)


def _primes_needed(log_total: float) -> int:
    return int(log_total / math.log(_PRIME_LIMIT / 2)) + 1


def _residue(scores: Scores, prime: int) -> int:
    """Solves g(T) = -sum over nonempty S of g(T + S) * product of -z_v(T), by matrix products."""

    def reduced(values: NDArray) -> NDArray:
        return values - np.rint(values / prime) * prime

    def products(factors: NDArray) -> NDArray:
        if len(factors) < 2:
            return subsets.products(np, factors)
        low, high = products(factors[: len(factors) // 2]), products(factors[len(factors) // 2 :])
        return reduced(high[:, None] * low).reshape(-1, *factors.shape[1:])

    size, inner = len(scores), min(len(scores) // 2, _INNER)
    minus_z = -reduced(_parent_sums(scores, prime)).ravel()
    g, columns = np.zeros((1 << size - inner, 1 << inner)), np.arange(1 << inner)
    inner_levels = list(subsets.downwards(inner, 1 << inner))
    for count, group in reversed(list(enumerate(subsets.by_size(size - inner)))):
        length = max(_CELLS_PER_CHUNK >> max(size - count, 2 * inner), 1)
        for rows in np.array_split(group, -(-len(group) // length)):
            sets, free = (
                rows[:, None] << inner | columns,
                subsets.members(~rows, size - inner - count),
            )
            weights = products(minus_z[table_index(size, free[..., None] + inner, sets)])
            later = g[rows + subsets.sums(np, 1 << free)]
            # This sums over the nonempty sets of outer nodes, as [row, T, U].
            ahead: Any = sum(
                reduced(
                    weights[i : i + _TERMS].transpose(1, 2, 0)
                    @ later[i : i + _TERMS].swapaxes(0, 1)
                )
                for i in range(0, len(later), _TERMS)
            )
            own = np.zeros(sets.shape)
            own[:, -1] = reduced((rows == len(g) - 1) - ahead[:, -1, -1])
            for lower, nodes in inner_levels:
                upper = lower | subsets.sums(np, 1 << nodes)
                factors = products(minus_z[table_index(size, nodes[:, None], sets[:, lower])])
                onward = reduced(ahead[:, lower, upper] + own[:, upper])
                own[:, lower] = reduced(-np.einsum("ubt,but->bt", factors, onward))
            g[rows] = own
            progress.advance(sets.size)
    return int(g[0, 0]) % prime


def _parent_sums(scores: Scores, prime: int) -> NDArray[np.float64]:
    table = np.zeros((len(scores), 1 << len(scores) >> 1))
    for node, row in enumerate(table):
        weights = 1 if scores.integers is None else scores.integers[node] % prime
        row[subsets.without(scores.parent_sets[node], node)] = weights
    for bit in range(len(scores) - 1):
        for lower, upper in subsets.pairs(bit, table.ravel()):
            upper += lower
        progress.advance()
    return table
