"""Sweeps the layers with one vmapped JAX kernel, which fills a buffer chunk by chunk."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxdag._runtime.compiling import compiled, on_cpu, wide_types
from jaxdag._runtime.shapes import padded, rounded_up
from jaxdag.orders.exact.layer import Encoding, Layer, grow, moves, numbered
from jaxdag.orders.exact.masks import Array
from jaxdag.orders.exact.numbers import Numbers


def _grow_chunk(
    masks: Encoding,
    numbers: Numbers,
    older_children: Array,
    previous: Layer,
    target: Layer,
    first_child: Array,
    chunk_moves: Array,
    size: Array,
    start: Array,
) -> tuple[Layer, Array]:
    grow_one = partial(grow, jnp, lax.scan, masks, numbers, older_children, previous, size)
    chunk, first_child = numbered(jnp, jax.vmap(grow_one)(chunk_moves), first_child)
    write = partial(lax.dynamic_update_slice_in_dim, start_index=start, axis=0)
    return jax.tree.map(write, target, chunk), first_child


_compiled_grow_chunk = compiled(_grow_chunk, donate=["target"])


class DeviceSweep:
    def __init__(self, masks: Encoding, numbers: Numbers, first: Layer, widest: float) -> None:
        """`widest` forecasts the largest layer. Buffers grow, at a compilation, if it is low."""
        cells = len(masks.unit) * first.value[0].size
        most = 2**19 if on_cpu() else 2**25
        self._chunk = min(padded(most / cells / 2, 64, 2), padded(widest / 4, 1024, 4))
        with wide_types():
            self._tables = jax.device_put((masks, numbers))
        self._layer = self._spare = first
        self._older_children = np.zeros(1, np.uint64)
        self._size = len(first.mask) - 1
        self._reserve(1.25 * widest)

    def moves(self) -> Array:
        return moves(np.asarray(self._layer.children)[: 1 + self._size])

    def grow(self, size: int, layer_moves: Array) -> Iterator[int]:
        """Replaces the layer by the next, and yields the number of ideals in each chunk."""
        self._reserve(len(layer_moves))
        target, first_child = self._spare, np.int32(1)
        for start in range(0, len(layer_moves), self._chunk):
            taken = layer_moves[start : start + self._chunk]
            chunk_moves = np.zeros(self._chunk, np.int64)
            chunk_moves[: len(taken)] = taken
            with wide_types():
                target, first_child = _compiled_grow_chunk(
                    *self._tables,
                    self._older_children,
                    self._layer,
                    target,
                    first_child,
                    chunk_moves,
                    np.int32(size),
                    np.int32(1 + start),
                )
            yield len(taken)
        self._spare = self._layer._replace(children=self._older_children)
        self._older_children, self._layer = self._layer.children, target
        self._size = len(layer_moves)

    def layer(self) -> Layer:
        """A view of the buffers, good until the next `grow`."""
        return Layer(*(np.asarray(array)[: 1 + self._size] for array in self._layer))

    def _reserve(self, ideals: float) -> None:
        needed = 1 + rounded_up(int(ideals), self._chunk)
        if needed <= len(self._layer.mask):
            return
        capacity = padded(needed, 2**12, 4)
        if capacity > 2**18:  # memory now matters more than a compilation
            capacity = rounded_up(needed, padded(needed / 8, 2**16, 2))

        def enlarged(array: Array, rows: int) -> Array:
            buffer = np.zeros((capacity, *array.shape[1:]), array.dtype)
            buffer[:rows] = np.asarray(array)[:rows]
            with wide_types():
                return jax.device_put(buffer)

        self._spare = Layer(*(enlarged(array, 1) for array in self._spare))
        self._layer = Layer(*(enlarged(array, 1 + self._size) for array in self._layer))
        self._older_children = enlarged(self._older_children, len(self._older_children))
