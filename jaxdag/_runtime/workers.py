"""Runs independent tasks on all cores. Kernels release the GIL, so threads suffice."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial
from typing import Any

import numpy as np

from jaxdag._runtime.blas import single_threaded_blas
from jaxdag._runtime.cancellation import cancellable
from jaxdag._runtime.devices import run_on
from jaxdag._runtime.hardware import cores
from jaxdag._runtime.placement import pinned


def run_all(
    tasks: Sequence[Callable[[], Any]], *, small: bool = False, threads: int = 0
) -> list[Any]:
    """Runs the tasks on the caller's device, and returns their results in order.

    `small` tasks would spend their time waiting for the GIL, and run in turn.
    """
    if small or len(tasks) < 2:
        return [copy_context().run(task) for task in tasks]
    with cancellable() as cancelled, ThreadPoolExecutor(threads or cores()) as pool:
        try:
            futures = [pool.submit(copy_context().run, run_on, pinned(), task) for task in tasks]
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
            return [future.result() for future in futures]
        except BaseException:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise


def in_order(
    task: Callable[[Any], Any], items: Sequence[Any], *, small: bool = False
) -> Iterator[Any]:
    """Works like `map` on all cores, for results too large to hold more than a few at a time."""
    if small or len(items) < 2 or cores() < 2:
        yield from map(task, items)
        return
    with single_threaded_blas(), ThreadPoolExecutor(cores()) as pool:
        pending: deque = deque()
        for item in items:
            pending.append(pool.submit(copy_context().run, task, item))
            if len(pending) > cores():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def run_seeded(
    task: Callable[[Any, np.random.Generator], Any],
    shares: Sequence[Any],
    rng: np.random.Generator,
) -> list[Any]:
    """Runs `task` on each share, with a generator that belongs to the share, not to the thread."""
    seeded = zip(shares, rng.spawn(len(shares)), strict=True)
    return run_all([partial(task, share, own) for share, own in seeded])
