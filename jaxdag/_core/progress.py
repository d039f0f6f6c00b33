"""Watches a running job: its work, its deadline, and a bar with the time left."""

import math
import sys
import threading
import time
from concurrent.futures import CancelledError
from typing import Self

from jaxdag._core.checks import require_positive
from jaxdag._core.errors import TimeLimitError

_QUIET_SECONDS = 1.0
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left"


def deadline_after(time_limit: float | None) -> float:
    if time_limit is None:
        return math.inf
    require_positive("the time limit", time_limit)
    return time.monotonic() + time_limit


class Meter:
    """Counts work from any thread. `show=None` draws the bar on a terminal only."""

    def __init__(self, title: str, show: bool | None, deadline: float = math.inf) -> None:
        self.done = 0
        self._deadline = deadline
        self._lock = threading.Lock()
        self._cancelled = self._follows_items = False
        self._bar = None
        if show or (show is None and sys.stderr is not None and sys.stderr.isatty()):
            from tqdm import tqdm

            self._bar = tqdm(
                desc=title,
                delay=_QUIET_SECONDS,
                leave=False,
                smoothing=0,
                miniters=0,
                bar_format="{desc}: preparing, {elapsed} spent",
            )

    def silent(self) -> "Meter":
        """For a side job: the same deadline, but no bar and no share in `done`."""
        return Meter("", False, self._deadline)

    def expect(self, work: float) -> None:
        """Replaces the forecast of the work still to come."""
        self._aim(self.done, self.done + work)

    def expect_items(self, items: int) -> None:
        """Has the bar follow `tick`, for a job whose work is harder to forecast than its items."""
        self._follows_items = True
        self._aim(0, items)

    def advance(self, work: int) -> None:
        """Records work, and ends the calling thread's task if the job was given up."""
        if time.monotonic() > self._deadline:
            raise TimeLimitError(
                "the time limit passed before the answer had its guarantee: raise the limit or "
                "epsilon, or use method 'auto'"
            )
        if self._cancelled:
            raise CancelledError
        with self._lock:
            self.done += work
        self._move(0 if self._follows_items else work)

    def tick(self, items: int) -> None:
        self._move(items if self._follows_items else 0)

    def cancel(self) -> None:
        self._cancelled = True

    def _aim(self, reached: float, goal: float) -> None:
        if self._bar is not None:
            self._bar.n, self._bar.total, self._bar.bar_format = reached, goal, _BAR

    def _move(self, amount: float) -> None:
        if self._bar is not None:
            with self._lock:
                if self._bar.total is not None:
                    amount = min(amount, self._bar.total - self._bar.n)
                self._bar.update(amount)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
