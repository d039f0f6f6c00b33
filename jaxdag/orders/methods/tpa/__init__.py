"""The Tootsie Pop algorithm on the order polytope (Talvitie 2019, section 3.5)."""

from dataclasses import dataclass

from jaxdag._graphs.dag import Dag
from jaxdag._runtime.hardware import Cost
from jaxdag.orders.chain_costs import LAUNCHES_PER_SWEEP, coupling_seconds, relaxation_sweeps
from jaxdag.orders.job import Estimates, Job
from jaxdag.orders.methods.base import Accuracy, Estimator


@dataclass(frozen=True)
class Tpa(Estimator):
    """Counts the steps in which perfect samples shrink a relaxation to the poset."""

    relaxed: bool = True
    """Whether runs start from a close relaxation. Otherwise they start from the cube."""

    @property
    def name(self) -> str:
        return "tpa" if self.relaxed else "tpa-basic"

    def cost(self, poset: Dag, accuracy: Accuracy) -> Cost:
        steps = len(poset.edges) / (10 if self.relaxed else 2)
        seconds = coupling_seconds(poset, accuracy.samples * steps**2) / 3
        launches = LAUNCHES_PER_SWEEP * 50 * relaxation_sweeps(poset) * steps
        return Cost(seconds, launches, programs=4, tasks=16)

    def estimates(self, parts: list[Dag], job: Job) -> Estimates:
        from jaxdag.orders.methods.tpa.estimator import estimates

        return estimates(self, parts, job)
