"""The Tootsie Pop algorithm on the order polytope (Talvitie 2019, section 3.5)."""

from dataclasses import dataclass

from jaxdag._checks import require_whole
from jaxdag._errors import TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._runtime.hardware import Cost
from jaxdag.orders.chain_costs import LAUNCHES_PER_SWEEP, coupling_seconds, relaxation_sweeps
from jaxdag.orders.job import Estimates, Job
from jaxdag.orders.methods.base import Accuracy, Estimator

_MOST_RUNS = 10**8  # the result holds the length of each


@dataclass(frozen=True)
class Tpa(Estimator):
    """Counts the steps in which perfect samples shrink a relaxation to the poset."""

    relaxed: bool = True
    """Whether runs start from a close relaxation. Otherwise they start from the cube."""
    runs: int | None = None
    """If given, exactly this many runs are drawn, and they decide the accuracy."""

    def __post_init__(self) -> None:
        if self.runs is not None:
            require_whole("runs", self.runs, 1)
            if self.runs > _MOST_RUNS:
                raise TooLargeError(f"runs may be at most {_MOST_RUNS:,}")

    @property
    def settings(self) -> tuple:
        return super().settings + (() if self.runs is None else (int(self.runs),))

    @property
    def obeys_epsilon(self) -> bool:
        return self.runs is None

    @property
    def name(self) -> str:
        return "tpa" if self.relaxed else "tpa-basic"

    def cost(self, poset: Dag, accuracy: Accuracy) -> Cost:
        steps = len(poset.edges) / (10 if self.relaxed else 2)
        seconds = coupling_seconds(poset, (self.runs or accuracy.samples * steps) * steps) / 3
        launches = LAUNCHES_PER_SWEEP * 50 * relaxation_sweeps(poset) * steps
        return Cost(seconds, launches, programs=4, tasks=16)

    def estimates(self, parts: list[Dag], job: Job) -> Estimates:
        from jaxdag.orders.methods.tpa.estimator import estimates

        return estimates(self, parts, job)
