"""What `count` asks of an estimator."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jaxdag._runtime.run import Run
from jaxdag.orders.factor import Factor
from jaxdag.orders.options import Options


@dataclass(frozen=True)
class Job:
    log_error: float
    """What the exact factors leave of ln(1 + epsilon)."""
    delta: float
    rng: np.random.Generator
    options: Options
    run: Run
    offer: Callable[[Callable[[], Factor]], object] = lambda _: None
    """Takes a function that gives the bounds reached so far, should the job be stopped."""

    def branch(self) -> Self:
        """With a generator of its own, for a step that a resumed run may skip."""
        return replace(self, rng=self.rng.spawn(1)[0])
