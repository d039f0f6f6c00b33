"""Works on arrays that have an entry for each subset of a few nodes, indexed by its bitmask."""

import functools
import itertools
from collections.abc import Callable, Iterator
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._numerics.extended import Array, ExtendedFloat
from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks

Sets = NDArray[np.int64]


def without(sets: Array, node: Array) -> Array:
    """Numbers sets that do not hold the node among the subsets of all other nodes."""
    low = sets & ((1 << node) - 1)
    return low + ((sets - low) >> 1)


def with_gap(indices: Array, node: Array) -> Array:
    """Undoes `without`."""
    return indices + (indices >> node << node)


@functools.cache
def alternating(subsets_in_all: int) -> NDArray[np.float64]:
    """Returns the matrix `[S, R]` that has (-1) ** |S - R| where R lies within S, and else 0."""
    sets = np.arange(subsets_in_all)
    return (sets[:, None] & sets == sets) * (-1.0) ** np.bitwise_count(sets[:, None] ^ sets)


def within(nodes: int, most: int, size: int) -> Bitmasks:
    """Returns the subsets of a bitmask that have at most `most` members, in increasing order."""
    bits = bitmasks.of_nodes(graphs.members(nodes), size)
    if most >= len(bits):
        return sums(np, bits)
    pieces, open_sets = [np.zeros(1, bits.dtype)], np.zeros(min(most, 1), bits.dtype)
    for bit in bits:
        pieces.append(larger := open_sets | bit)
        open_sets = np.concatenate([open_sets, larger[bitmasks.sizes(larger) < most]])
    return np.concatenate(pieces)


def by_size(size: int) -> list[Sets]:
    """Groups all subsets of `size` nodes by their number of members."""
    sizes = np.bitwise_count(np.arange(1 << size))
    return np.split(np.argsort(sizes, kind="stable"), np.bincount(sizes).cumsum()[:-1])


def levels_downwards(size: int, length: int) -> Iterator[list[Sets]]:
    """Yields the proper subsets of each size in chunks, the largest size first."""
    for group in reversed(by_size(size)[:-1]):
        yield [group[first : first + length] for first in range(0, len(group), length)]


def downwards(size: int, length: int) -> Iterator[tuple[Sets, Sets]]:
    """Yields those chunks, each with the nodes `outside` its sets."""
    for sets in itertools.chain.from_iterable(levels_downwards(size, length)):
        yield sets, outside(sets, size)


def outside(sets: Sets, size: int) -> Sets:
    """Lists the nodes outside sets that have equally many members, as `[nodes, sets]`."""
    return members(~sets, size - int(sets[0]).bit_count())


def members(sets: Sets, count: int) -> Sets:
    """Lists the lowest `count` nodes of each set in increasing order, as `[count, sets]`."""
    if sets.dtype == object:
        return bitmasks.as_members(sets, int(sets.max()).bit_length()).T[:count]
    nodes = np.empty((count, len(sets)), np.int64)
    for row in nodes:
        rest = sets & (sets - 1)
        row[:], sets = np.bitwise_count(sets - rest - 1), rest
    return nodes


def products(xp: ModuleType, factors: Array) -> Array:
    """Multiplies the factors in each subset of the first axis, as `[2 ** len(factors), ...]`."""
    return _combined(xp, factors, xp.multiply, 1)


def sums(xp: ModuleType, terms: Array) -> Array:
    return _combined(xp, terms, xp.add, 0)


def extended_products(xp: ModuleType, factors: ExtendedFloat) -> ExtendedFloat:
    return ExtendedFloat(products(xp, factors.mantissa), sums(xp, factors.exponent))


def _combined(xp: ModuleType, items: Array, combine: Callable, neutral: int) -> Array:
    shape = items.shape[1:]
    if len(items) < 2:
        return xp.concatenate([xp.full((1, *shape), neutral, items.dtype), items])
    half = len(items) // 2
    low, high = (_combined(xp, part, combine, neutral) for part in (items[:half], items[half:]))
    return combine(high[:, None], low[None]).reshape(1 << len(items), *shape)


def evaluate(coefficients: Array, point: Array | None = None) -> Array:
    """Sums coefficients[S] times the product of point[S] over all subsets S, by Horner's rule.

    Without a point it takes the plain sum, in pairs so that rounding does not build up.
    """
    while (half := len(coefficients) // 2) > 0:
        upper = coefficients[half:]
        if point is not None:
            upper = upper * point[half.bit_length() - 1]
        coefficients = coefficients[:half] + upper
    return coefficients[0]


def gradient(xp: ModuleType, coefficients: Array, point: Array | None = None) -> Array:
    """Returns the derivatives of `evaluate` by each coordinate, followed by its value."""
    state = coefficients[None]
    while (half := state.shape[1] // 2) > 0:
        upper = state[:, half:]
        scaled = upper if point is None else upper * point[half.bit_length() - 1]
        state = xp.concatenate([upper[-1:], state[:, :half] + scaled])
    return state[:, 0]


def pairs(bit: int, *tables: NDArray, width: int = 1) -> Iterator[list[NDArray]]:
    """Yields views of each table at the sets without `bit` and at those with it, in pieces.

    Each set has `width` adjacent entries.
    """
    run = width << bit
    split = [table.reshape(-1, 2, run) for table in tables]
    # NumPy is slow on very short rows.
    for column in range(run) if run < 8 and tables[0].size > 2048 else [slice(None)]:
        yield [table[:, side, column] for table in split for side in (0, 1)]
