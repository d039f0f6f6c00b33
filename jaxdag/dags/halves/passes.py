"""Runs a kernel over all sets of outer nodes, size by size, with NumPy or with JAX."""

import functools
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from jaxdag._runtime.memory import reuse_freed_memory
from jaxdag._runtime.progress import Meter
from jaxdag._runtime.shapes import rounded_up
from jaxdag._runtime.workers import in_order
from jaxdag.dags import subsets
from jaxdag.dags.halves.layout import Batch, Layout, layout_of, low_nodes

_HOST_CELLS, _DEVICE_CELLS = 2**20, 2**26
_FEWEST_FOR_ACCELERATOR = 22  # below, compiling takes longer than the work


def suits_accelerator(size: int) -> bool:
    if size < _FEWEST_FOR_ACCELERATOR:
        return False
    from jaxdag._runtime.compiling import on_cpu

    return not on_cpu()


def work(layout: Layout) -> int:
    """What one pass reports to its meter."""
    return sum(_cells(layout, layout.outer - row.bit_count()) for row in range(1 << layout.outer))


def run(
    kernel: ModuleType,
    layout: Layout,
    fixed: Any,
    tables: Any,
    meter: Meter,
    *,
    backwards: bool,
    with_jax: bool,
) -> Any:
    """The tables after `kernel.step` and `kernel.store` on every batch."""
    groups = list(enumerate(subsets.by_size(layout.outer)))[:: -1 if backwards else 1]
    if with_jax:
        return _run_with_jax(kernel, layout, fixed, tables, groups, meter)
    reuse_freed_memory()
    for taken, rows in groups:
        free = layout.outer - taken
        batches = list(_batches(layout, rows, free, max(_HOST_CELLS // _cells(layout, free), 1)))
        step = partial(kernel.step, np, layout, fixed, tables)
        for batch, result in zip(batches, in_order(step, batches), strict=True):
            tables = kernel.store(tables, batch, result)
            meter.advance(len(batch.rows) * _cells(layout, free))
    return tables


def _run_with_jax(
    kernel: ModuleType, layout: Layout, fixed: Any, tables: Any, groups: list, meter: Meter
) -> Any:
    import jax

    from jaxdag._runtime.compiling import wide_types

    step = _compiled(kernel, layout.size, layout.inner)
    with wide_types():
        fixed, tables = jax.device_put((fixed, tables))
        for taken, rows in groups:
            # Three shapes serve all sizes.
            free, stride = layout.outer - taken, layout.outer // 4 + 1
            slots = layout.outer - min(taken // stride, 2) * stride
            length = min(
                max(_DEVICE_CELLS // _cells(layout, slots), 1), 1 << layout.outer >> 2 or 1
            )
            for batch in _batches(layout, rows, free, length):
                tables = jax.block_until_ready(
                    step(fixed, tables, _padded(layout, batch, slots, length))
                )
                meter.advance(len(batch.rows) * _cells(layout, free))
        return jax.device_get(tables)


@functools.cache
def _compiled(kernel: ModuleType, size: int, inner: int) -> Callable:
    import jax.numpy as jnp

    from jaxdag._runtime.compiling import compiled

    def step(fixed: Any, tables: Any, batch: Batch) -> Any:
        return kernel.store(
            tables, batch, kernel.step(jnp, layout_of(size, inner), fixed, tables, batch)
        )

    return compiled(step, donate=["tables"])


def _cells(layout: Layout, free: int) -> int:
    """The entries of the largest arrays that one set needs."""
    return (3**layout.inner << (free - low_nodes(free))) // 2 + (2 << layout.inner << free)


def _batches(layout: Layout, rows: subsets.Sets, free: int, length: int) -> Iterator[Batch]:
    for some in np.array_split(rows, rounded_up(len(rows), length) // length):
        nodes = subsets.members(some ^ ((1 << layout.outer) - 1), free)
        yield Batch(some, nodes, np.ones_like(nodes))


def _padded(layout: Layout, batch: Batch, slots: int, length: int) -> Batch:
    """With nodes that weigh nothing, and rows past the end of the tables."""
    more = [(0, slots - len(batch.free)), (0, length - len(batch.rows))]
    rows = np.pad(batch.rows, more[1], constant_values=1 << layout.outer)
    return Batch(rows, np.pad(batch.free, more), np.pad(batch.is_real, more))
