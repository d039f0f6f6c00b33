"""Runs a kernel over all sets of outer nodes, size by size, with NumPy or with JAX."""

import functools
import itertools
import math
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from jaxdag._runtime import progress
from jaxdag._runtime.hardware import Cost, Device, cores
from jaxdag._runtime.shapes import rounded_up
from jaxdag._runtime.workers import in_order
from jaxdag.dags import subsets
from jaxdag.dags.subset_dp.layout import Batch, Layout, layout_of

SHARE_FOR_BATCHES = 1 / 8  # of an accelerator's memory
_BYTES_PER_CELL = 50  # of a compiled batch
_SECONDS_PER_CELL = 4e-9  # of `work`, with NumPy on one core
_COMPILATIONS = 6  # of a pass, in units of a usual program


def cost(layout: Layout, has_gradient: bool, table_bytes: float) -> Cost:
    """Returns the forecast by which the sums go to the CPU or to an accelerator."""
    slower, programs = (4.5, 3.3) if has_gradient else (1, 1)
    return Cost(_SECONDS_PER_CELL * work(layout) * slower, 0, _COMPILATIONS * programs, table_bytes)


def work(layout: Layout) -> int:
    """Returns what one pass reports as its progress."""
    sizes = range(layout.outer + 1)
    return sum(math.comb(layout.outer, free) * layout.cells(free) for free in sizes)


def run(
    kernel: ModuleType,
    layout: Layout,
    fixed: Any,
    tables: Any,
    *,
    backwards: bool,
    device: Device,
) -> Any:
    """Applies `kernel.STAGES` and `kernel.store` to every batch, and returns the tables.

    A CPU uses NumPy, which saves compiling. An accelerator keeps the tables that it returns.
    """
    groups = list(enumerate(subsets.by_size(layout.outer)))[:: -1 if backwards else 1]
    if device.is_accelerator:
        return _run_compiled(kernel, layout, fixed, tables, groups, device)

    def step(batch: Batch) -> Any:
        result = None
        for stage in kernel.STAGES:
            result = stage(np, layout, fixed, tables, batch, result)
        return result

    for taken, rows in groups:
        free = layout.outer - taken
        # Each size waits for the last, so the cores should get equal shares of it.
        count = -(-len(rows) // max(kernel.rows_per_batch(layout, tables), 1))
        length = max(-(-len(rows) // rounded_up(count, cores())), layout.rows_in_cache(free))
        batches = _batches(layout, rows, free, length)
        for batch, result in zip(batches, in_order(step, batches), strict=True):
            tables = kernel.store(tables, batch, result)
            progress.advance(len(batch.rows) * layout.cells(free))
    return tables


def compiled_shapes(layout: Layout, device: Device) -> list[tuple[int, int]]:
    """Gives each size of outer set one of three shapes: its free nodes and its batches' length."""
    stride, shapes = layout.outer // 4 + 1, []
    cells = min(8 * device.cells, SHARE_FOR_BATCHES * device.memory / _BYTES_PER_CELL)
    for taken in range(layout.outer + 1):
        slots = layout.outer - min(taken // stride, 2) * stride
        length = min(max(int(cells // layout.cells(slots)), 1), 1 << layout.outer >> 2 or 1)
        shapes.append((slots, length))
    return shapes


@functools.cache
def programs(kernel: ModuleType, size: int, inner: int) -> list[Callable]:
    """Compiles each stage on its own, since the time to compile grows fast with the length."""
    import jax.numpy as jnp

    from jaxdag._runtime.compiling import compiled

    def program(stage: Callable) -> Callable:
        bound = partial(stage, jnp, layout_of(size, inner, in_one_table=True))
        return compiled()(functools.wraps(stage, ["__name__"])(lambda *own: bound(*own)))

    return [*map(program, kernel.STAGES), compiled(donate=["tables"])(kernel.store)]


def _run_compiled(
    kernel: ModuleType,
    layout: Layout,
    fixed: Any,
    tables: Any,
    groups: list,
    device: Device,
) -> Any:
    import jax

    *stages, store = programs(kernel, layout.size, layout.inner)
    shapes = compiled_shapes(layout, device)
    for taken, rows in groups:
        free, (slots, length) = layout.outer - taken, shapes[taken]
        for batch in _batches(layout, rows, free, length):
            padded, result = _padded(layout, batch, slots, length), None
            for stage in stages:
                result = stage(fixed, tables, padded, result)
            tables = jax.block_until_ready(store(tables, padded, result))
            progress.advance(len(batch.rows) * layout.cells(free))
    return tables


def _batches(layout: Layout, rows: subsets.Sets, free: int, length: int) -> list[Batch]:
    nodes, count = subsets.members(~rows, free), -(-len(rows) // length)
    ends = itertools.pairwise(len(rows) * i // count for i in range(count + 1))
    return [Batch(rows[a:b], nodes[:, a:b], np.ones((free, b - a), np.int64)) for a, b in ends]


def _padded(layout: Layout, batch: Batch, slots: int, length: int) -> Batch:
    """Adds nodes that weigh nothing, and rows past the end of the tables."""
    more = [(0, slots - len(batch.free)), (0, length - len(batch.rows))]
    rows = np.pad(batch.rows, more[1], constant_values=1 << layout.outer)
    return Batch(rows, np.pad(batch.free, more), np.pad(batch.is_real, more))
