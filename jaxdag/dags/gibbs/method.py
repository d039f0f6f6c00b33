"""The method object of the chain. It imports JAX only when it runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jaxdag._errors import InputError
from jaxdag._runtime.run import CheckpointPath, Run
from jaxdag._runtime.seeds import Key
from jaxdag.dags.limits import Verb
from jaxdag.dags.results import Best, DagCount, Marginals
from jaxdag.dags.scores import Scores
from jaxdag.dags.sources import Weights

if TYPE_CHECKING:
    from jaxdag.dags.gibbs.posterior import Posterior
    from jaxdag.dags.gibbs.replicas import Replicas


@dataclass(frozen=True)
class Gibbs:
    error: float
    delta: float
    key: Key = None
    checkpoint: CheckpointPath = None
    max_memory: float | None = None
    thinning: float = 1.0
    """The updates between two samples, as a share of those that make them nearly independent."""

    default_time_limit = 600.0

    def is_feasible(self, verb: Verb, weights: Weights) -> bool:
        return isinstance(weights, Scores)

    def require_feasible(self, verb: Verb, weights: Weights) -> None:
        if not self.is_feasible(verb, weights):
            raise InputError("the method gibbs needs listed scores; symmetric weights are exact")

    def count(self, weights: Weights) -> DagCount:
        from jaxdag.dags.gibbs import evidence

        with self._replicas(f"count {self.error} {self.delta}", weights) as replicas:
            return evidence.estimate(self._converged(replicas), self.delta)

    def marginals(self, weights: Weights) -> Marginals:
        return self.sampler(weights).marginals()

    def best(self, weights: Weights) -> Best:
        from jaxdag.dags.gibbs import optimum

        with self._replicas("optimum", weights) as replicas:
            return optimum.search(replicas)

    def sampler(self, weights: Weights) -> "Posterior":
        with self._replicas("posterior", weights) as replicas:
            return self._converged(replicas)

    @contextmanager
    def _replicas(self, job: str, weights: Weights) -> Iterator["Replicas"]:
        """The steps for a posterior do not depend on `error`, so a checkpoint can go further."""
        from jaxdag.dags.gibbs.replicas import Replicas

        assert isinstance(weights, Scores)
        with Run(("dags gibbs", job, len(weights)), self.key, self.checkpoint) as run:
            yield Replicas(weights, run, self.max_memory)

    def _converged(self, replicas: "Replicas") -> "Posterior":
        from jaxdag.dags.gibbs.posterior import Posterior

        (posterior := Posterior(replicas, self.error, self.delta, self.thinning)).converge()
        return posterior
