"""The recurrence for one ideal; docs/exact-counting.md derives it.

An ideal is born once, from its parent: itself without its highest-numbered element. Each ideal
keeps the indices of the ideals just below it, and its children find theirs from those, so the
sweep needs no sorting, searching or hashing.

`grow` is written for one ideal. JAX maps it over a chunk with `vmap`, NumPy by broadcasting.
"""

from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple, Protocol

import numpy as np

from jaxdag.orders.exact.chains import MOST_CHAINS
from jaxdag.orders.exact.masks import Array
from jaxdag.orders.exact.numbers import Numbers


class Encoding(Protocol):
    """What the recurrence needs to know of the masks; `masks.Masks` explains each part."""

    @property
    def unit(self) -> Array: ...
    @property
    def number(self) -> Array: ...
    def next_slots(self, mask: Array) -> Array: ...
    def addable(self, mask: Array, slots: Array, after: Array = -1) -> Array: ...
    def load(self, mask: Array, size: Array) -> Array: ...
    def high_leaves_free(self, mask: Array) -> Array: ...


class Layer(NamedTuple):
    """The ideals of one size, from index 1. Index 0 is no ideal: no children, and value 0."""

    mask: Array  # [ideals, words]
    below: Array  # [ideals, chains], the ideal without the chain's last element, or 0
    value: Array  # [ideals, stages, columns]
    children: Array  # [ideals], the first child's index << 32 | a bit for each chain that has one


def first_layer(masks: Encoding, numbers: Numbers, stages: int, empty_ideals: Array) -> Layer:
    """Returns the layer of `empty_ideals[posets, words]`."""
    mask = np.vstack([0 * empty_ideals[:1], empty_ideals])
    value = np.tile(numbers.zero, (len(mask), stages, 1))
    value[1:, 0] = numbers.one
    children = _as_bits(np, masks.addable(mask, masks.next_slots(mask)))
    children[0] = 0
    below = np.zeros((len(mask), len(masks.unit)), np.int32)
    return numbered(np, Layer(mask, below, value, children), 1)[0]


def moves(children: Array) -> Array:
    """Returns the next layer's ideals in order, each as parent * MOST_CHAINS + chain."""
    bits = np.unpackbits(children.astype("<u4").view(np.uint8), bitorder="little")
    return np.flatnonzero(bits.view(bool))


def grow(
    xp: ModuleType,
    scan: Callable,
    masks: Encoding,
    numbers: Numbers,
    older_children: Array,
    previous: Layer,
    size: Array,
    move: Array,
) -> Layer:
    """Returns the ideal of `size` elements that `move` makes, without its first child's index."""
    parent, chain = (move // MOST_CHAINS).astype(np.int32), (move % MOST_CHAINS).astype(np.int32)
    is_own_chain = chain[..., None] == np.arange(len(masks.unit), dtype=np.int32)
    mask = previous.mask[parent] + masks.unit[chain]

    # Taking an element from the child is taking it from the parent, and then making the same move.
    family = older_children[previous.below[parent]]
    bit = (np.uint64(1) << chain.astype(np.uint64))[..., None]
    cousin = (family >> 32).astype(np.int32) + xp.bitwise_count(family & (bit - 1)).astype(np.int32)
    below = xp.where(is_own_chain, parent[..., None], xp.where(family & bit != 0, cousin, 0))

    slots = masks.next_slots(mask)
    newest = masks.number[xp.take_along_axis(slots, chain[..., None], axis=-1) - 1]
    children = _as_bits(xp, masks.addable(mask, slots, after=newest))

    length, free = masks.load(mask, size), masks.high_leaves_free(mask)
    arrivals = xp.moveaxis(numbers.total(xp, previous.value[below]), -2, 0)

    def place_leaf(earlier: Array, stage: tuple[Array, Array]) -> tuple[Array, Array]:
        placed, arrived = stage
        choices = xp.maximum(free - placed + 1, 0)
        return (numbers.step(xp, arrived, choices, earlier, length + placed),) * 2

    nothing = xp.broadcast_to(numbers.zero, arrivals.shape[1:])
    _, value = scan(place_leaf, nothing, (np.arange(len(arrivals), dtype=np.int32), arrivals))
    return Layer(mask, below, xp.moveaxis(value, 0, -2), children)


def numbered(xp: ModuleType, chunk: Layer, first_child: Array) -> tuple[Layer, Array]:
    """Returns the chunk with the indices of its children, and the index after them."""
    counts = xp.bitwise_count(chunk.children).astype(np.int32)
    ends = first_child + counts.cumsum(dtype=np.int32)
    children = (ends - counts).astype(np.uint64) << 32 | chunk.children
    return chunk._replace(children=children), ends[-1]


def _as_bits(xp: ModuleType, flags: Array) -> Array:
    powers = np.uint64(1) << np.arange(flags.shape[-1], dtype=np.uint64)
    return xp.where(flags, powers, np.uint64(0)).sum(axis=-1)
