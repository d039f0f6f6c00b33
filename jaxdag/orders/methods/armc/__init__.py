"""Adaptive relaxation Monte Carlo (Talvitie 2019, section 3.2)."""

from dataclasses import dataclass
from typing import ClassVar

from jaxdag._graphs.dag import Dag
from jaxdag._runtime.hardware import Cost
from jaxdag.orders.job import Estimates, Job
from jaxdag.orders.methods.base import Accuracy, Estimator


@dataclass(frozen=True)
class Armc(Estimator):
    """Counts a partition relaxation exactly, and samples it to see how often it obeys the poset."""

    default_memory: ClassVar[float] = 1e9

    def cost(self, poset: Dag, accuracy: Accuracy) -> Cost:
        return Cost(1e-5 * accuracy.samples * len(poset), 500 * len(poset), programs=8, tasks=64)

    def estimates(self, parts: list[Dag], job: Job) -> Estimates:
        from jaxdag.orders.methods.armc.estimator import estimates

        return estimates(parts, job)
