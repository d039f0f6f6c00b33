"""What a method of counting has to provide."""

import math
from dataclasses import dataclass
from typing import ClassVar, Protocol

from jaxdag._graphs.dag import Dag
from jaxdag._runtime.hardware import Cost
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Estimates, Job

EXACT_BYTES = 4e9


class ExactPlan(Protocol):
    """A way to count one part exactly. Times are forecasts for one core."""

    @property
    def seconds(self) -> float: ...
    def integer_seconds(self, log_count: float) -> float: ...
    def log_count(self) -> Factor: ...
    def integer(self, log_upper: float) -> int: ...


@dataclass(frozen=True)
class Accuracy:
    """An estimate is to be within `log_error` of ln count, except with probability `delta`."""

    log_error: float
    delta: float

    @property
    def samples(self) -> float:
        """About how many independent samples of a quantity with variance 1 that takes."""
        return (math.log(2) - math.log(self.delta)) / max(self.log_error, 1e-30) ** 2


@dataclass(frozen=True)
class Method:
    """A method holds its own options. It counts some parts exactly, and leaves the others to its
    `estimator`. Importing it must not import JAX, which takes longer than a small count."""

    default_memory: ClassVar[float] = EXACT_BYTES

    @property
    def name(self) -> str:
        """The name that results and checkpoints hold."""
        return type(self).__name__.lower()

    @property
    def settings(self) -> tuple:
        """The options on which a checkpoint depends. Format 1 has these for all but telescopes."""
        return ("sweep", "random")

    @property
    def estimator(self) -> "Estimator | None":
        return None

    def exact_plan(self, part: Dag, accuracy: Accuracy, max_memory: float) -> ExactPlan | None:
        return None


@dataclass(frozen=True)
class Estimator(Method):
    @property
    def estimator(self) -> "Estimator":
        return self

    @property
    def obeys_epsilon(self) -> bool:
        """False if its options fix the work, so that the result reports the accuracy reached."""
        return True

    def cost(self, poset: Dag, accuracy: Accuracy) -> Cost:
        """A rough forecast. It never reads a clock, so that a seed gives the same answer again."""
        raise NotImplementedError

    def estimates(self, parts: list[Dag], job: Job) -> Estimates:
        """Intervals for the product of the parts' counts, of which the last has the accuracy."""
        raise NotImplementedError
