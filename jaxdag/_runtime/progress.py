"""How algorithms report their work, without knowing who watches.

A verb opens `watched`. Code below it calls `expect` and then `advance` about ten times a second.
Each `advance` moves the bar, and is where a job stops for its deadline or for a cancellation.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from jaxdag._runtime.bar import Bar
from jaxdag._runtime.cancellation import check_cancellation
from jaxdag._runtime.deadline import check_deadline, time_limited
from jaxdag._runtime.tally import Tally, count_work, tally


class _Stage(NamedTuple):
    work: Tally
    bar: Bar | None
    show: bool | None


_NO_STAGE = _Stage(Tally(), None, None)
_stage: ContextVar[_Stage] = ContextVar("stage", default=_NO_STAGE)
_drawing = threading.Lock()


@contextmanager
def watched(
    title: str, show: bool | None = None, time_limit: float | None = None
) -> Iterator[None]:
    """A stage of a job, with a bar of its own.

    Without `show`, it has a bar if the stage around it has one, or else on a terminal.
    """
    if (show := _stage.get().show if show is None else show) is None:
        show = sys.stderr is not None and sys.stderr.isatty()
    with time_limited(time_limit), tally(apart=True) as work:
        token = _stage.set(_Stage(work, bar := Bar(title) if show else None, show))
        try:
            yield
        finally:
            _stage.reset(token)
            if bar is not None:
                bar.close()


def aside() -> AbstractContextManager[None]:
    """A side job, which keeps the deadline but has no bar and no share in the job's work."""
    return watched("", show=False)


def done() -> int:
    """The work of the current stage so far."""
    return _stage.get().work.total


def expect(work: float) -> None:
    """Replaces the forecast of the work still to come."""
    if (bar := _stage.get().bar) is not None:
        with _drawing:
            bar.expect(done(), work)


def expect_items(items: float, work: float = 0) -> None:
    """Has the bar follow `tick`, for a job whose work is harder to forecast than its items.

    Where ticks are far apart, give a rough forecast of the `work`. The bar then follows the work,
    and each tick corrects the forecast.
    """
    if (bar := _stage.get().bar) is not None:
        with _drawing:
            bar.expect_items(done(), items, work)


def advance(work: int = 0) -> None:
    """Records work, and ends the calling thread's task if the job was given up."""
    check_deadline()
    check_cancellation()
    add(work)


def add(work: int) -> None:
    """Records work without stopping, such as that which a checkpoint holds."""
    count_work(work)
    tick(0)


def tick(items: float) -> None:
    if (bar := _stage.get().bar) is not None:
        with _drawing:
            bar.update(done(), items)
