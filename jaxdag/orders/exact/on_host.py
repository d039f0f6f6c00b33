"""Sweeps the layers with NumPy, for jobs too small to repay a compilation."""

from collections.abc import Callable, Iterator

import numpy as np

from jaxdag.orders.exact.layer import Encoding, Layer, grow, moves, numbered
from jaxdag.orders.exact.masks import Array
from jaxdag.orders.exact.numbers import Numbers

_CELLS_PER_CHUNK = 2**18


class HostSweep:
    def __init__(self, masks: Encoding, numbers: Numbers, first: Layer) -> None:
        self._masks, self._numbers = masks, numbers
        self._layer = first
        self._older_children = np.zeros(1, np.uint64)
        self._chunk = max(1, _CELLS_PER_CHUNK // (len(masks.unit) * self._layer.value[0].size))
        self.next_size = len(moves(first.children))
        """The ideals of the next layer."""

    def grow(self, size: int) -> Iterator[int]:
        """Replaces the layer by the next, and yields the number of ideals in each chunk."""
        layer_moves = moves(self._layer.children)
        known = (self._masks, self._numbers, self._older_children, self._layer, np.int32(size))
        chunks = [Layer(*(array[:1] for array in self._layer))]
        first_child = 1
        for start in range(0, len(layer_moves), self._chunk):
            chunk = grow(np, _scan, *known, layer_moves[start : start + self._chunk])
            chunk, first_child = numbered(np, chunk, first_child)
            chunks.append(chunk)
            yield len(chunk.mask)
        self._older_children = self._layer.children
        self.next_size = int(first_child) - 1
        self._layer = Layer(*map(np.concatenate, zip(*chunks, strict=True)))

    def layer(self) -> Layer:
        return self._layer


def _scan(step: Callable, carry: Array, inputs: tuple[Array, ...]) -> tuple[Array, Array]:
    outputs = []
    for item in zip(*inputs, strict=True):
        carry, output = step(carry, item)
        outputs.append(output)
    return carry, np.stack(outputs)
