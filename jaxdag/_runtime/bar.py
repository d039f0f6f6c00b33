"""A progress bar on stderr, with the time left."""

import time
from collections import deque

_QUIET_SECONDS = 1.0
_SECONDS_PER_MARK = 0.1
# Until one of these is reached, compilation and small first steps would decide the rate.
_TELLING_SHARE, _TELLING_SECONDS = 0.03, 10.0


class TimeLeft:
    """Extrapolates the rate of the later half of a stage, which leaves its slow start out."""

    def __init__(self, now: float) -> None:
        self._began, self._latest = now, (now, 0.0)
        self._marks = deque([self._latest])

    def record(self, now: float, reached: float) -> None:
        if reached <= self._latest[1]:
            return
        self._latest = (now, reached)
        if now - self._marks[-1][0] >= _SECONDS_PER_MARK:
            self._marks.append(self._latest)
        while len(self._marks) > 1 and self._marks[1][0] <= (self._began + now) / 2:
            self._marks.popleft()

    def seconds(self, now: float, goal: float) -> float | None:
        """Returns the seconds left, or None while it is too early to tell."""
        (start, before), (end, reached) = self._marks[0], self._latest
        is_telling = end - self._began >= _TELLING_SECONDS or reached >= _TELLING_SHARE * goal
        if reached <= before or not is_telling:
            return None
        return max((goal - reached) * (end - start) / (reached - before) - (now - end), 0)


class Bar:
    """Draws the bar. Its methods must not be called from two threads at once."""

    def __init__(self, title: str) -> None:
        from tqdm import tqdm

        self._drawn = tqdm(
            desc=title,
            delay=_QUIET_SECONDS,
            leave=False,
            miniters=0,
            bar_format="{desc}: preparing, {elapsed} spent",
        )
        self._time_left: TimeLeft | None = None
        self._goal = self._first_work = self._ticked = 0.0
        self._items: float | None = None
        self._counts_work = True

    def expect(self, done: float, work: float) -> None:
        """Revises the goal, or starts a new stage if the last one is over."""
        if self._items is not None or done - self._first_work >= self._goal:
            self._start_stage(done, None, counts_work=True)
        self._goal = done + work - self._first_work

    def expect_items(self, done: float, items: float, work: float) -> None:
        self._start_stage(done, items, counts_work=work > 0)
        self._goal = work or items

    def update(self, done: float, ticks: float) -> None:
        self._ticked += ticks
        reached = done - self._first_work if self._counts_work else self._ticked
        if self._counts_work and self._items is not None:
            if ticks:
                self._goal = reached * self._items / self._ticked
            elif reached > self._goal:  # the forecast was low
                self._goal = 2 * reached
        if self._time_left is not None:
            self._time_left.record(now := time.monotonic(), reached)
            seconds, drawn = self._time_left.seconds(now, self._goal), self._drawn
            left = "" if seconds is None else f", {drawn.format_interval(seconds)} left"
            drawn.n = drawn.last_print_n = min(reached, self._goal)
            drawn.total = self._goal
            drawn.bar_format = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} spent" + left
        self._drawn.update(0)

    def _start_stage(self, done: float, items: float | None, *, counts_work: bool) -> None:
        self._time_left, self._first_work, self._ticked = TimeLeft(time.monotonic()), done, 0
        self._items, self._counts_work = items, counts_work

    def close(self) -> None:
        self._drawn.close()
