"""Works on arrays that have an entry for each subset of a few nodes, indexed by its bitmask."""

import functools
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._numerics.extended import Array, ExtendedFloat
from jaxdag._runtime.memory import reuse_freed_memory
from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks

Sets = NDArray[np.int64]

_BUFFER = 512  # NumPy copies strided rows that are shorter than its buffer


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
    if xp is np:  # doubling in place writes each entry once
        table = np.empty((1 << len(items), *shape), items.dtype)
        table[0], table[1:2] = neutral, items[:1]
        for bit in range(1, len(items)):
            combine(table[: 1 << bit], items[bit : bit + 1], out=table[1 << bit : 2 << bit])
        return table
    if len(items) < 2:
        return xp.concatenate([xp.full((1, *shape), neutral, items.dtype), items])
    half = len(items) // 2
    low, high = (_combined(xp, part, combine, neutral) for part in (items[:half], items[half:]))
    return combine(high[:, None], low[None]).reshape(1 << len(items), *shape)


def evaluate(coefficients: Array, point: Array | None = None, *, overwrite: bool = False) -> Array:
    """Sums coefficients[S] times the product of point[S] over all subsets S, by Horner's rule.

    Without a point it takes the plain sum, in pairs so that rounding does not build up.
    """
    while len(coefficients) > 1:
        coefficients, overwrite = _without_last(coefficients, point, overwrite), True
    return coefficients[0]


def gradient(coefficients: Array, point: Array | None = None) -> list[Array]:
    """Returns the derivatives of `evaluate` by each coordinate, followed by its value."""
    derivatives = []
    while (half := len(coefficients) // 2) > 0:
        derivatives.append(evaluate(coefficients[half:], point))
        coefficients = _without_last(coefficients, point, overwrite=False)
    return [*reversed(derivatives), coefficients[0]]


def _without_last(coefficients: Array, point: Array | None, overwrite: bool) -> Array:
    """Takes one step of Horner's rule, which removes the last coordinate."""
    half = len(coefficients) // 2
    lower, upper = coefficients[:half], coefficients[half:]
    if point is None and not overwrite:
        return upper + lower
    if point is not None and overwrite:
        upper *= point[half.bit_length() - 1]
    elif point is not None:
        upper = upper * point[half.bit_length() - 1]
    upper += lower
    return upper


def exactly(table: Array, *, of_subsets: bool = False) -> Array:
    """Turns the weights of "at least these nodes" into those of "exactly these", on the first axis.

    This is the Möbius transform over supersets, or else over subsets. NumPy may do it in place.
    """
    bits, changed, kept = len(table).bit_length() - 1, int(of_subsets), int(not of_subsets)
    if isinstance(table, np.ndarray):
        table = np.ascontiguousarray(table)
        for bit in range(bits):
            halves = table.reshape(len(table) >> bit + 1, 2, -1)
            np.subtract(own := halves[:, changed], halves[:, kept], out=own)
        return table
    import jax.numpy as jnp

    from jaxdag._runtime.loops import fori

    def one_pass(_: Array, table: Array) -> Array:
        """Takes the highest bit and moves it to the bottom, so that all passes are alike."""
        halves = jnp.split(table, 2)
        halves[changed] -= halves[kept]
        return jnp.stack(halves, axis=1).reshape(table.shape)

    return fori(bits, one_pass, table) if bits else table


@contextmanager
def large_tables() -> Iterator[None]:
    """Tunes NumPy for passes over large tables, in this thread and the workers that it starts."""
    reuse_freed_memory()
    with np.errstate():  # leaving it restores the size
        np.setbufsize(_BUFFER)
        yield


def pairs(bit: int, *tables: NDArray) -> Iterator[list[NDArray]]:
    """Yields views of each table at the sets without `bit` and at those with it, in pieces.

    The sets lie on the first axis, and the tables must be contiguous.
    """
    run = tables[0].size // len(tables[0]) << bit
    split = [table.reshape(-1, 2, run) for table in tables]
    # NumPy is slow on very short rows.
    for column in range(run) if run < 8 and tables[0].size > 2048 else [slice(None)]:
        yield [table[:, side, column] for table in split for side in (0, 1)]
