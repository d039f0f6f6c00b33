"""Ideals as bitmasks of any length.

The core is split into as few chains as possible, and a mask holds one bit field per chain: how
many of its elements the ideal contains. So 10,000 elements in two chains take a single word. A
spare bit above each field lets one subtraction compare all fields at once.
"""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from jaxdag._runtime.shapes import padded, rounded_up
from jaxdag.orders.exact.core import Core

Array = Any  # of NumPy or of JAX: the functions below serve both


class Masks(NamedTuple):
    """Padded tables. A slot is an element of the core, or the end of a chain."""

    guard: Array  # [words], the spare bits
    unit: Array  # [chains, words], adds one element of the chain
    word: Array  # [chains], with `shift` and `field` the chain's bits in a mask
    shift: Array
    field: Array
    first_slot: Array  # [chains]
    number: Array  # [slots], the element's position in a linear extension, or -1
    needs: Array  # [slots, words], the least mask with all of its lower covers
    low_allows: Array  # [leaves, words], the greatest mask with none of the leaf's upper covers
    low_count: Array  # [leaves], how many leaves have these covers, or their total strength
    high_needs: Array
    high_count: Array
    strength_sums: Array = None  # [slots], the strength of the chain's earlier elements, if any

    def contains(self, outer: Array, inner: Array) -> Array:
        # Word by word: NumPy is slow on a short last axis.
        fits = [
            (((outer[..., word] | guard) - inner[..., word]) & guard) == guard
            for word, guard in enumerate(self.guard)
        ]
        return reduce(operator.and_, fits)

    def next_slots(self, mask: Array) -> Array:
        """Returns, for each chain, the first slot that is not in the ideal."""
        filled = (mask[..., self.word] >> self.shift) & self.field
        return self.first_slot + filled.astype(np.int32)

    def addable(self, mask: Array, slots: Array, after: Array = -1) -> Array:
        """Tells which of the next slots can join the ideal, and have a number above `after`."""
        return (self.number[slots] > after) & self.contains(
            mask[..., None, :], self.needs.take(slots, axis=0)
        )

    def load(self, mask: Array, size: Array) -> Array:
        """Returns the size of the ideal with the low leaves below it, or else their strength."""
        due = ~self.contains(self.low_allows, mask[..., None, :])
        leaves = (due * self.low_count).sum(axis=-1, dtype=self.low_count.dtype)
        if self.strength_sums is None:
            return size + leaves
        return self.strength_sums[self.next_slots(mask)].sum(axis=-1) + leaves

    def high_leaves_free(self, mask: Array) -> Array:
        """Returns how many high leaves have all their lower covers in the ideal."""
        free = self.contains(mask[..., None, :], self.high_needs)
        return (free * self.high_count).sum(axis=-1, dtype=np.int32)


def encode(core: Core, chains: list[list[int]]) -> Masks:
    """Returns the tables of a core that is split into `chains`."""
    chains = chains + [[]] * (rounded_up(len(chains), 2 if len(chains) <= 2 else 4) - len(chains))
    widths = [len(chain).bit_length() for chain in chains]
    offsets = _field_offsets(widths)
    words = max(offsets) // 64 + 1
    position = {v: (c, i) for c, chain in enumerate(chains) for i, v in enumerate(chain)}
    full = sum(len(chain) << offset for chain, offset in zip(chains, offsets, strict=True))

    def needs(lower_covers: Iterable[int]) -> int:
        last = dict(sorted(position[node] for node in lower_covers))
        return sum(index + 1 << offsets[chain] for chain, index in last.items())

    def allows(upper_covers: Iterable[int]) -> int:
        first = dict(sorted((position[node] for node in upper_covers), reverse=True))
        return full - sum(len(chains[c]) - index << offsets[c] for c, index in first.items())

    def table(masks: Iterable[int]) -> Array:
        data = b"".join(mask.to_bytes(8 * words, "little") for mask in masks)
        return np.frombuffer(data, "<u8").reshape(-1, words)

    def leaves(counts: Counter[tuple[int, ...]], mask_of: Callable) -> tuple[Array, Array]:
        padding = rounded_up(len(counts), 8) - len(counts)
        masks = table([*map(mask_of, counts), *[0] * padding])
        return masks, np.array([*counts.values(), *[0] * padding], np.int32)

    slots = [node for chain in chains for node in (*chain, -1)]
    slots += [-1] * (padded(len(slots), 320, 4) - len(slots))
    below = [*core.dag.predecessors, []]
    return Masks(
        table([sum(1 << w + o for w, o in zip(widths, offsets, strict=True) if w)])[0],
        table(bool(width) << offset for width, offset in zip(widths, offsets, strict=True)),
        np.array(offsets, np.int32) // 64,
        np.array(offsets, np.uint64) % 64,
        np.array([2**width - 1 for width in widths], np.uint64),
        np.cumsum([0, *(len(chain) + 1 for chain in chains[:-1])], dtype=np.int32),
        np.array(slots, np.int32),
        table(needs(below[node]) for node in slots),
        *leaves(core.low_leaves, allows),
        *leaves(core.high_leaves, needs),
    )


def _field_offsets(widths: Sequence[int]) -> list[int]:
    offsets, used = [], 0
    for width in widths:
        if width and used % 64 + width >= 64:
            used = rounded_up(used, 64)
        offsets.append(used if width else 0)
        used += width + bool(width)
    return offsets
