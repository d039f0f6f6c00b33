"""Watches a running job: its work, its deadline, and a bar with the time left."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self

from jaxdag._core.checks import require_positive
from jaxdag._core.errors import TimeLimitError
from jaxdag._runtime.bar import Bar

_tally: ContextVar[list[int] | None] = ContextVar("tally", default=None)
_lent_deadline: ContextVar[float] = ContextVar("lent_deadline", default=math.inf)


@contextmanager
def tally() -> Iterator[list[int]]:
    """Collects the work of one step, among the threads that `workers` starts for it too."""
    work: list[int] = []
    outer = _tally.get()
    token = _tally.set(work)
    try:
        yield work
    finally:
        _tally.reset(token)
        if outer is not None:
            outer.append(sum(work))


def deadline_after(time_limit: float | None) -> float:
    if time_limit is None:
        return math.inf
    require_positive("the time limit", time_limit)
    return time.monotonic() + time_limit


class Meter:
    """Counts work from any thread. `show=None` draws the bar on a terminal only."""

    def __init__(self, title: str, show: bool | None, deadline: float = math.inf) -> None:
        self.done, self.show = 0, show
        self._deadline = min(deadline, _lent_deadline.get())
        self._lock = threading.Lock()
        self._cancelled, self._is_counted = threading.Event(), True
        is_shown = show or (show is None and sys.stderr is not None and sys.stderr.isatty())
        self._bar = Bar(title) if is_shown else None

    def silent(self) -> "Meter":
        """For a side job: the same deadline, but no bar and no share in `done`."""
        side = Meter("", False, self._deadline)
        side._is_counted, side._cancelled = False, self._cancelled
        return side

    @contextmanager
    def lending_deadline(self) -> Iterator[None]:
        """To the meters of other verbs, which this job calls."""
        token = _lent_deadline.set(self._deadline)
        try:
            yield
        finally:
            _lent_deadline.reset(token)

    def expect(self, work: float) -> None:
        """Replaces the forecast of the work still to come."""
        if self._bar is not None:
            with self._lock:
                self._bar.expect(self.done, work)

    def expect_items(self, items: float, work: float = 0) -> None:
        """Has the bar follow `tick`, for a job whose work is harder to forecast than its items.

        Where ticks are far apart, give a rough forecast of the `work`. The bar then follows the
        work, and each tick corrects the forecast.
        """
        if self._bar is not None:
            with self._lock:
                self._bar.expect_items(self.done, items, work)

    def advance(self, work: int) -> None:
        """Records work, and ends the calling thread's task if the job was given up."""
        if time.monotonic() > self._deadline:
            raise TimeLimitError("the time limit passed before the answer had its guarantee")
        if self._cancelled.is_set():
            raise CancelledError
        self.add(work)

    def add(self, work: int) -> None:
        if work and self._is_counted and (own := _tally.get()) is not None:
            own.append(work)
        with self._lock:
            self.done += work
        self.tick(0)

    def tick(self, items: float) -> None:
        if self._bar is not None:
            with self._lock:
                self._bar.update(self.done, items)

    def cancel(self) -> None:
        self._cancelled.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
