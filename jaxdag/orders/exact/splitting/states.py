"""Finds the sets that the recursion meets, from the whole skeleton down, one size at a time.

A set is a row of 64-bit words. To test many sets at once, they are transposed into one Python
integer for each element, whose bit i says whether set i holds that element.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime import progress
from jaxdag.orders.exact.splitting.skeleton import Skeleton

_SETS_PER_CHUNK = 2**15
_BITS = np.arange(8, dtype=np.uint8)[:, None]


class Chunk(NamedTuple):
    """Sets of one size. States are numbered in the order in which they are found."""

    connected: NDArray  # [connected], state numbers
    powers: NDArray  # [connected], the power of t that divides the volume
    degrees: NDArray  # [connected], the degree of what is left
    starts: NDArray  # [elements + 1], where the removals of each element begin
    owners: NDArray  # [removals], an index into `connected`
    remainders: NDArray  # [removals], the state without the element
    split: NDArray  # [split], state numbers
    halves: NDArray  # [2 * split], a component of each, and then the rest of each


class _Request(NamedTuple):
    """Sets whose state numbers are to be written to `target[where]`."""

    sets: NDArray
    target: NDArray
    where: NDArray | slice


def explore(skeleton: Skeleton) -> Iterator[Chunk]:
    """Yields all states but the last, which is the empty set. State 0 is the whole skeleton.

    A chunk's references to smaller sets are filled in later, and are complete at the end.
    """
    singletons = _as_rows(np.eye(len(skeleton), dtype=np.uint8))
    whole = np.bitwise_or.reduce(singletons, keepdims=True)
    requests: dict[int, list[_Request]] = defaultdict(list)
    requests[len(skeleton)].append(_Request(whole, np.empty(1, np.int32), slice(None)))
    first = 0
    for size in range(len(skeleton), 0, -1):
        if size not in requests:
            continue
        layer = _number(requests.pop(size), first)
        for start in range(0, len(layer), _SETS_PER_CHUNK):
            sets = layer[start : start + _SETS_PER_CHUNK]
            chunk, remainders, halves = _expand(skeleton, sets, first + start, singletons)
            requests[size - 1].append(_Request(remainders, chunk.remainders, slice(None)))
            sizes = np.bitwise_count(halves).sum(axis=1, dtype=np.int16)
            order = np.argsort(sizes, kind="stable")
            for where in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
                if len(where):
                    request = _Request(halves[where], chunk.halves, where.astype(np.int32))
                    requests[int(sizes[where[0]])].append(request)
            yield chunk
        first += len(layer)
    _number(requests[0], first)


def _number(requests: list[_Request], first: int) -> NDArray:
    """Numbers the distinct sets from `first`, answers the requests, and returns those sets."""
    sets = np.concatenate([request.sets for request in requests])
    order = np.argsort(sets[:, 0]) if sets.shape[1] == 1 else np.lexsort(sets.T)
    progress.advance()
    sets = sets.take(order, axis=0)
    is_new = np.ones(len(sets), bool)
    is_new[1:] = (sets[1:] != sets[:-1]).any(axis=1)
    numbers = np.empty(len(sets), np.int32)
    numbers[order] = is_new.cumsum(dtype=np.int32) + (first - 1)
    for request in requests:
        request.target[request.where], numbers = np.split(numbers, [len(request.sets)])
    return sets.compress(is_new, axis=0)


def _expand(
    skeleton: Skeleton, sets: NDArray, first: int, singletons: NDArray
) -> tuple[Chunk, NDArray, NDArray]:
    """Returns the chunk, and the sets that its `remainders` and its `halves` stand for."""
    size, count = len(skeleton), len(sets)
    holds = _as_slices(sets, size)
    holds += [reduce(or_, (holds[v] for v in leaf.covers)) for leaf in skeleton.low_leaves]
    holds += [reduce(and_, (holds[v] for v in leaf.covers)) for leaf in skeleton.high_leaves]
    components = _as_rows(_as_flags(_first_component(skeleton, holds)[:size], count))
    is_connected = (components == sets).all(axis=1)
    connected, split = np.flatnonzero(is_connected), np.flatnonzero(~is_connected)

    wanted = int.from_bytes(np.packbits(is_connected, bitorder="little").tobytes(), "little")
    is_maximal = [
        wanted & holds[node] & ~reduce(or_, (holds[head] for head in heads), 0)
        for node, heads in enumerate(skeleton.dag)
    ]
    cells = np.flatnonzero(_as_flags(is_maximal, count).view(bool))
    starts = cells.searchsorted(np.arange(size + 1) * count)
    elements = np.repeat(np.arange(size), np.diff(starts))
    rows = cells - elements * count

    powers, degrees = (skeleton.exponents @ _as_flags(holds, count))[:, connected]
    chunk = Chunk(
        (first + connected).astype(np.int32),
        powers.copy(),
        degrees.astype(np.int32),
        starts,
        (is_connected.cumsum(dtype=np.int32) - 1)[rows],
        np.empty(len(rows), np.int32),
        (first + split).astype(np.int32),
        np.empty(2 * len(split), np.int32),
    )
    remainders = sets.take(rows, axis=0) ^ singletons.take(elements, axis=0)
    return chunk, remainders, np.vstack([components[split], components[split] ^ sets[split]])


def _first_component(skeleton: Skeleton, holds: list[int]) -> list[int]:
    """Floods each set from its lowest-numbered element, in passes of alternating direction."""
    reached, seen = [], 0
    for own in holds:
        reached.append(own & ~seen)
        seen |= own
    order, is_stale = list(range(len(holds))), [True] * len(holds)
    while any(is_stale):
        for node in order:
            if is_stale[node]:
                is_stale[node], neighbours = False, skeleton.neighbours[node]
                grown = holds[node] & reduce(or_, (reached[u] for u in neighbours), reached[node])
                if grown != reached[node]:
                    reached[node] = grown
                    for other in neighbours:
                        is_stale[other] = True
        order.reverse()
    return reached


def _as_slices(sets: NDArray, size: int) -> list[int]:
    octets = np.ascontiguousarray(sets.view(np.uint8).T[: -(-size // 8)])
    flags = (octets[:, None] & (1 << _BITS)).reshape(-1, len(sets))[:size]
    packed = np.packbits(flags, axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in packed]


def _as_flags(slices: list[int], count: int) -> NDArray[np.uint8]:
    """Returns `[slices, count]`, with entries 0 and 1."""
    data = b"".join(own.to_bytes(-(-count // 8), "little") for own in slices)
    packed = np.frombuffer(data, np.uint8).reshape(len(slices), -1)
    return np.unpackbits(packed, axis=1, count=count, bitorder="little")


def _as_rows(flags: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Turns `[elements, sets]` into `[sets, words]`."""
    octets = np.zeros((8 * -(-len(flags) // 64), flags.shape[1]), np.uint8)
    for bit in range(8):
        octets[: len(flags[bit::8])] |= flags[bit::8] * np.uint8(1 << bit)
    return np.ascontiguousarray(octets.T).view(np.uint64)
