"""Two-way annealing: an (epsilon, delta)-approximation that assumes nothing about mixing."""

from dataclasses import dataclass

from jaxdag._graphs.dag import Dag
from jaxdag._runtime.hardware import Cost
from jaxdag.orders.chain_costs import LAUNCHES_PER_SWEEP, relaxation_sweeps
from jaxdag.orders.job import Estimates, Job
from jaxdag.orders.methods.base import Accuracy, Estimator

_RELAXATION_GAIN = 4


@dataclass(frozen=True)
class Anneal(Estimator):
    """Compares annealed runs from a countable relaxation and back; see docs/annealing.md."""

    def cost(self, poset: Dag, accuracy: Accuracy) -> Cost:
        gain = _RELAXATION_GAIN if relaxation_pays(poset, accuracy) else 1
        launches = LAUNCHES_PER_SWEEP * (100 * relaxation_sweeps(poset) + 4 * len(poset))
        seconds = _seconds_from_the_cube(poset, accuracy) / gain
        return Cost(seconds, launches, programs=5, tasks=2 + accuracy.samples / 128)

    def estimates(self, parts: list[Dag], job: Job) -> Estimates:
        from jaxdag.orders.methods.anneal.estimator import estimates

        return estimates(parts, job)


def relaxation_pays(poset: Dag, accuracy: Accuracy) -> bool:
    """A forest keeps too little of a dense poset, and a short run cannot repay the search."""
    is_sparse = len(poset.edges) <= 4 * len(poset)
    return is_sparse and _seconds_from_the_cube(poset, accuracy) > 0.1 + len(poset) / 2000


def is_long(poset: Dag, accuracy: Accuracy) -> bool:
    """Whether runs from a forest should repay another tenth of a second of compiling."""
    return _seconds_from_the_cube(poset, accuracy) > 5


def _seconds_from_the_cube(poset: Dag, accuracy: Accuracy) -> float:
    return 2e-9 * accuracy.samples * len(poset) ** 2 * (2 + poset.height**1.5 / 5)
