"""What `count` asks of an estimator, and the means that it gives it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from jaxdag._errors import TimeLimitError
from jaxdag._runtime.records import Record
from jaxdag._runtime.run import Run
from jaxdag.orders.factor import Factor

Task = Callable[[Any, np.random.Generator], Record]

Estimates = Iterator[Factor]
"""An estimator yields intervals that all hold at once with probability 1 - delta. The last is its
answer, and the latest is the partial result of a job that is stopped."""


@dataclass(frozen=True)
class Job:
    log_error: float
    """The part of ln(1 + epsilon) that the exact factors leave."""
    delta: float
    max_memory: float
    rng: np.random.Generator
    _run: Run = field(default_factory=Run.alone)
    _stops: list[BaseException] = field(default_factory=list)

    @property
    def began_in_format(self) -> int:
        """The format in which the job's checkpoint was first written."""
        return self._run.began_in_format

    def branch(self) -> Self:
        """The job with a generator of its own, for a step that a resumed run may skip."""
        return replace(self, rng=self.rng.spawn(1)[0])

    def decide(self, name: str, step: Callable[[], Record]) -> Record:
        """Takes a step on which later draws depend. A resumed run gets the same result."""
        return self._run.keep(name, step)

    def draw_all(self, name: str, task: Task, shares: Sequence[Any]) -> list[Record]:
        """Runs `task` on each share with an independent generator, on all devices and hosts."""
        return self._run.spread(name, task, shares, self.rng)

    def draw(self, name: str, task: Task, shares: Sequence[Any]) -> list[Record]:
        """Like `draw_all`, but a job that is stopped gets the results before the first missing one.

        The stop then takes effect at the estimator's next interval.
        """
        try:
            return self.draw_all(name, task, shares)
        except (TimeLimitError, KeyboardInterrupt) as stop:
            self._stops.append(stop)
            return self._run.finished(name)

    def follow(self, estimates: Estimates) -> Estimates:
        """Yields an estimator's intervals, and raises a stop after the one that it led to."""
        for estimate in estimates:
            yield estimate
            if self._stops:
                raise self._stops[0]
