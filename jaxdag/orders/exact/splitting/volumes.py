"""Evaluates the recurrence on the states, from the empty set up.

The volume of a set whose elements lie below t is t^power times a polynomial. A row of the table
holds its coefficients in the basis t^j (1 - t)^(degree - j), padded with zeros. In that basis a
factor of t or of 1 - t changes no coefficient, so leaves cost nothing.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime import progress
from jaxdag.orders.exact.numbers import Plain, Residues
from jaxdag.orders.exact.splitting.states import Chunk

_CELLS_AT_ONCE = 2**17


def volume(
    chunks: Sequence[Chunk], pendants: Sequence[NDArray], stages: int, numbers: Plain | Residues
) -> NDArray:
    """Returns `[columns]`: the volume of the whole skeleton at t = 1.

    `pendants[element][coefficients, columns]` is the volume of each element's pendant tree.
    """
    states = 1 + sum(len(chunk.connected) + len(chunk.split) for chunk in chunks)
    table = np.zeros((states, stages, len(numbers.one)))
    degrees = np.zeros(states, np.int32)
    table[-1, 0] = numbers.one
    for chunk in reversed(chunks):
        if len(chunk.connected):
            degrees[chunk.connected] = chunk.degrees
            sums = _sums_over_removals(chunk, table, pendants, numbers)
            table[chunk.connected, : len(sums)] = _integrals(chunk, sums, numbers).swapaxes(0, 1)
        _multiply_halves(chunk, table, degrees, numbers)
        progress.advance(len(chunk.connected) + len(chunk.split))
    return table[0, -1].copy()


def _sums_over_removals(
    chunk: Chunk, table: NDArray, pendants: Sequence[NDArray], numbers: Plain | Residues
) -> NDArray:
    """Applies rule (3.1) but for the integral, and returns `[stages, states, columns]`."""
    stages = int(chunk.degrees.max()) + 1
    sums = np.zeros((len(chunk.connected), stages, table.shape[2]))
    for element in np.flatnonzero(np.diff(chunk.starts)).tolist():
        own = slice(*chunk.starts[element : element + 2])
        terms = _rows(table, chunk.remainders[own], stages)
        if len(pendants[element]) > 1:
            terms = _product(pendants[element][None], terms, numbers)
        terms += sums.take(chunk.owners[own], axis=0)
        sums[chunk.owners[own]] = terms
        progress.advance()
    return sums.swapaxes(0, 1).copy()


def _integrals(chunk: Chunk, sums: NDArray, numbers: Plain | Residues) -> NDArray:
    """Integrates from 0 to t, in place."""
    earlier, powers = np.zeros_like(sums[0]), chunk.powers.astype(np.int32)
    for stage, arrived in enumerate(sums):
        choices = np.maximum(chunk.degrees - stage + 1, 0)
        earlier = sums[stage] = numbers.step(np, arrived, choices, earlier, powers + stage)
        progress.advance()
    return sums


def _multiply_halves(
    chunk: Chunk, table: NDArray, degrees: NDArray, numbers: Plain | Residues
) -> None:
    """Applies rule (3.2). Products with a short factor are grouped, since they take few steps."""
    first, second = chunk.halves.reshape(2, -1)
    degrees[chunk.split] = degrees[first] + degrees[second]
    is_shorter = degrees[first] <= degrees[second]
    short, long = np.where(is_shorter, first, second), np.where(is_shorter, second, first)
    order = np.argsort(degrees[short].astype(np.int16), kind="stable")
    step = max(_CELLS_AT_ONCE // table[0].size, 1)
    for start in range(0, len(order), step):
        rows = order[start : start + step]
        factors = _rows(table, short[rows], degrees[short[rows]].max() + 1)
        stages = degrees[chunk.split[rows]].max() + 1
        others = _rows(table, long[rows], stages)
        table[chunk.split[rows], :stages] = _product(factors, others, numbers)


def _rows(table: NDArray, states: NDArray, stages: int) -> NDArray:
    return table.take(states, axis=0) if stages == table.shape[1] else table[states, :stages]


def _product(short: NDArray, long: NDArray, numbers: Plain | Residues) -> NDArray:
    """Multiplies polynomials `[states, stages, columns]`. The result has room in `long`."""
    short, long = short.swapaxes(0, 1), long.swapaxes(0, 1)
    if len(short) > 1:
        short, long = short.copy(), long.copy()  # long rows suit NumPy's loops
    total = numbers.reduced(np, short[0] * long)
    for shift in range(1, len(short)):
        total[shift:] += numbers.reduced(np, short[shift] * long[:-shift])
        progress.advance()
    return numbers.reduced(np, total).swapaxes(0, 1)
