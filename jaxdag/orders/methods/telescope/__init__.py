"""Telescopic products (Talvitie 2019, section 3.3)."""

import math
from dataclasses import dataclass
from typing import Literal

from jaxdag._checks import require_choice
from jaxdag._graphs.dag import Dag
from jaxdag._runtime.hardware import Cost
from jaxdag.orders.chain_costs import coupling_seconds, relaxation_sweeps
from jaxdag.orders.job import Estimates, Job
from jaxdag.orders.methods.base import Accuracy, Estimator

SamplerName = Literal["sweep", "gibbs", "bounding", "swap"]
Pivot = Literal["random", "median"]


@dataclass(frozen=True)
class Telescope(Estimator):
    """Sorts the poset into a chain, and estimates the share of extensions that each step keeps."""

    sampler: SamplerName = "sweep"
    """The source of linear extensions; docs/methods.md describes the four."""
    pivot: Pivot = "random"
    """How the quicksort chooses its pivots."""
    decomposed: bool = True
    """Whether the poset is decomposed again after each pivot."""

    def __post_init__(self) -> None:
        require_choice("sampler", self.sampler, SamplerName)
        require_choice("pivot", self.pivot, Pivot)

    @property
    def name(self) -> str:
        return "telescope" if self.decomposed else "telescope-basic"

    @property
    def settings(self) -> tuple:
        return (self.sampler, self.pivot)

    def cost(self, poset: Dag, accuracy: Accuracy) -> Cost:
        size, sweeps = len(poset), relaxation_sweeps(poset)
        comparisons = size * math.log2(size)
        steps_per_sweep = {"sweep": 1, "gibbs": 2 * size}.get(self.sampler, size**3 / sweeps)
        seconds = coupling_seconds(poset, accuracy.samples * comparisons**2) / 30
        launches = 200 * comparisons * sweeps * steps_per_sweep
        return Cost(seconds * max(steps_per_sweep / size, 1), launches, 10, tasks=comparisons)

    def estimates(self, parts: list[Dag], job: Job) -> Estimates:
        from jaxdag.orders.methods.telescope.estimator import estimates

        return estimates(self, parts, job)
