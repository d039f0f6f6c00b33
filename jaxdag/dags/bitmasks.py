"""Lists of parent sets as bitmasks, for any number of nodes.

Bit i of a mask stands for node i. Up to 63 nodes an array of masks has the type int64. Beyond, it
holds Python's ints, on which NumPy's operators work in the same way.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bitmasks: TypeAlias = NDArray[Any]
Members: TypeAlias = NDArray[np.intp]
"""Sets as rows of nodes, `[sets, members]`. A set that is shorter than its row ends in -1s."""

NODES_IN_A_WORD = 63
_CELLS_PER_CHUNK = 2**24


def dtype_for(nodes: int) -> type:
    return np.int64 if nodes <= NODES_IN_A_WORD else object


def of_nodes(nodes: Iterable[int], size: int) -> Bitmasks:
    """Returns the set that holds only that node, for each of some of `size` nodes."""
    return np.array([1 << int(node) for node in nodes], dtype_for(size))


def of_members(members: Members, size: int) -> Bitmasks:
    singles = np.concatenate([of_nodes(range(size), size), np.zeros(1, dtype_for(size))])
    return singles[members].sum(axis=1, dtype=dtype_for(size))


def sizes(sets: Bitmasks) -> NDArray[np.integer]:
    """Returns the number of members of each set."""
    if sets.dtype != object:
        return np.bitwise_count(sets)
    return np.fromiter(map(int.bit_count, sets.tolist()), np.intp, len(sets))


def as_matrix(sets: Bitmasks, size: int) -> NDArray[np.bool_]:
    """Returns whether each set holds each node, as `[..., node]`."""
    return np.unpackbits(as_octets(sets, size), axis=-1, count=size, bitorder="little").view(bool)


def as_octets(sets: Bitmasks, size: int) -> NDArray[np.uint8]:
    """Returns the bytes of each set, the lowest first, as `[..., byte]`."""
    length = -(-size // 8)
    if sets.dtype != object:
        return np.ascontiguousarray(sets, "<i8")[..., None].view(np.uint8)[..., :length]
    joined = b"".join([bits.to_bytes(length, "little") for bits in sets.ravel().tolist()])
    return np.frombuffer(joined, np.uint8).reshape(*sets.shape, length)


def as_members(sets: Bitmasks, size: int) -> Members:
    """Lists the members of each set in increasing order."""
    counts = sizes(sets)
    members = np.full((len(sets), counts.max(initial=0)), -1, np.intp)
    length = _CELLS_PER_CHUNK // max(size, 1)
    for first in range(0, len(sets), length):
        some = slice(first, first + length)
        is_filled = np.arange(members.shape[1]) < counts[some, None]
        members[some][is_filled] = np.flatnonzero(as_matrix(sets[some], size)) % size
    return members


def union(sets: Bitmasks) -> int:
    return int(np.bitwise_or.reduce(sets, initial=0))
