"""Sweeps the layers with one vmapped JAX kernel, which fills a buffer chunk by chunk.

The layers stay on the device. Of each, an accelerator tells the host only the size of the next.
"""

from collections.abc import Iterator
from functools import partial
from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxdag._runtime import placement, progress
from jaxdag._runtime.compiling import compiled, where_the_data_is, x64
from jaxdag._runtime.shapes import padded, rounded_up
from jaxdag.orders.exact.chains import MOST_CHAINS
from jaxdag.orders.exact.layer import Encoding, Layer, grow, moves, numbered
from jaxdag.orders.exact.masks import Array
from jaxdag.orders.exact.numbers import Numbers


class DeviceSweep:
    def __init__(self, masks: Encoding, numbers: Numbers, first: Layer, widest: float) -> None:
        """`widest` forecasts the largest layer. Buffers grow, at a compilation, if it is low."""
        self._device, cells = placement.current(), len(masks.unit) * first.value[0].size
        self._chunk = min(
            padded(self._device.cells / cells / 2, 64, 2), padded(widest / 4, 1024, 4)
        )
        with x64():
            self._tables = jax.device_put((masks, numbers))
        self._layer = self._spare = first
        self._older_children = np.zeros(1, np.uint64)
        self._size = len(first.mask) - 1
        self.next_size = len(moves(first.children))
        """The ideals of the next layer."""
        self._reserve(1.25 * widest)

    def grow(self, size: int) -> Iterator[int]:
        """Replaces the layer by the next, and yields the number of ideals in each chunk."""
        self._reserve(ideals := self.next_size)
        listed = None  # a CPU lists the moves in place, faster than the kernel can search for them
        if not self._device.is_accelerator:
            listed = moves(np.asarray(self._layer.children)[: 1 + self._size])
        target, first_child = self._spare, np.int32(1)
        for start in range(0, ideals, self._chunk):
            chunk_moves, count = None, min(self._chunk, ideals - start)
            if listed is not None:
                chunk_moves = np.zeros(self._chunk, np.int64)
                chunk_moves[:count] = listed[start : start + count]
            known = (*self._tables, self._older_children, self._layer)
            numbers = np.array([size, 1 + start, ideals, self._size], np.int32)
            target, first_child = _grow_chunk(
                *known, target, first_child, chunk_moves, numbers, self._chunk
            )
            yield count
        self._spare = self._layer._replace(children=self._older_children)
        self._older_children, self._layer = self._layer.children, target
        self._size, self.next_size = ideals, int(first_child) - 1

    def layer(self) -> Layer:
        """Returns the layer on the host. On a CPU it is a view that the next `grow` overwrites."""
        # A few lengths serve all layers, since each takes an accelerator a compilation.
        rows = min(padded(1 + self._size, 2**12, 4), len(self._layer.mask))
        first_rows = _first_rows(self._layer, np.broadcast_to(False, (rows, 0)))
        return Layer(*(np.asarray(array)[: 1 + self._size] for array in first_rows))

    def _reserve(self, ideals: float) -> None:
        needed = 1 + rounded_up(int(ideals), self._chunk)
        if needed <= len(self._layer.mask):
            return
        capacity = padded(needed, 2**12, 4)
        if capacity > 2**18:  # memory now matters more than a compilation
            capacity = rounded_up(needed, padded(needed / 8, 2**16, 2))
        bytes_per_ideal = 8 + 2 * sum(array.nbytes // len(array) for array in self._layer)
        # While a buffer grows, its old copy is still there.
        room = (capacity + len(self._layer.mask) / 2) * bytes_per_ideal
        placement.require_room("the tables of an exact count", room)

        def enlarged(array: Array, rows: int) -> Array:
            progress.advance()  # filling gigabytes takes seconds
            with x64():
                if self._device.is_accelerator:
                    return _padded_to(array, capacity)
                buffer = np.zeros((capacity, *array.shape[1:]), array.dtype)
                buffer[:rows] = np.asarray(array)[:rows]
                return jax.device_put(buffer)

        self._spare = Layer(*(enlarged(array, 1) for array in self._spare))
        self._layer = Layer(*(enlarged(array, 1 + self._size) for array in self._layer))
        self._older_children = enlarged(self._older_children, len(self._older_children))


@compiled(donate=["target"], static=["length"])
def _grow_chunk(
    masks: Encoding,
    numbers: Numbers,
    older_children: Array,
    previous: Layer,
    target: Layer,
    first_child: Array,
    chunk_moves: Array | None,
    position: Array,
    length: int,
) -> tuple[Layer, Array]:
    """`position` holds the ideals' size, the chunk's first index, and the ideals of both layers."""
    size, start, ideals, parents = position
    indices = start + jnp.arange(length, dtype=np.int32)
    if chunk_moves is None:
        chunk_moves = jnp.where(
            indices <= ideals, _moves_to(indices, previous.children, parents), 0
        )
    chunk = jax.vmap(partial(grow, jnp, lax.scan, masks, numbers, older_children, previous, size))(
        chunk_moves
    )
    chunk = chunk._replace(children=jnp.where(indices <= ideals, chunk.children, 0))
    chunk, first_child = numbered(jnp, chunk, first_child)
    write = partial(lax.dynamic_update_slice_in_dim, start_index=start, axis=0)
    return jax.tree.map(write, target, chunk), first_child


def _moves_to(indices: Array, children: Array, parents: Array) -> Array:
    """Returns the entries of `layer.moves` for these new ideals, by two binary searches."""
    parent, chain = jnp.zeros_like(indices), jnp.zeros_like(indices)
    for bit in reversed(range((len(children) - 1).bit_length())):
        later = jnp.minimum(parent + (1 << bit), parents)
        parent = jnp.where((children[later] >> 32).astype(np.int32) <= indices, later, parent)
    rank = indices - (children[parent] >> 32).astype(np.int32)
    for bit in reversed(range((MOST_CHAINS - 1).bit_length())):
        lower = (np.uint64(1) << (chain + (1 << bit)).astype(np.uint64)) - 1
        chain += (jnp.bitwise_count(children[parent] & lower) <= rank).astype(np.int32) << bit
    return parent.astype(np.int64) * MOST_CHAINS + chain


@compiled(static=["rows"])
def _padded_to(array: Array, rows: int) -> Array:
    return jnp.pad(array, [(0, rows - len(array)), *[(0, 0)] * (array.ndim - 1)])


@where_the_data_is
def _first_rows(xp: ModuleType, layer: Layer, like: Array) -> Layer:
    return Layer(*(array[: len(like)] for array in layer))
