"""Runs the replicas until they agree on every edge, and then draws from them."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TimeLimitError, with_partial
from jaxdag._graphs.labels import labelled
from jaxdag._runtime import progress
from jaxdag._runtime.run import Run
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.dags import bitmasks
from jaxdag.dags.gibbs import warm_up
from jaxdag.dags.gibbs.agreement import Agreement
from jaxdag.dags.gibbs.replicas import BLOCK_SIZE, Outcome, Phase, Replicas
from jaxdag.dags.results import Dags, Diagnostics, Marginals

_GROWTH, _STEPS_IN_WINDOW, _FEWEST_STEPS = 1.25, 6, 3
_SLOW, _PATIENCE, _LARGE_BLOCK = 0.1, 10, 8
_EDGES_NAMED = 10


class Posterior:
    """The replicas, with the estimates from their latest steps."""

    def __init__(self, replicas: Replicas, error: float, delta: float, thinning: float) -> None:
        self._thinning = thinning
        self.replicas, self._error, self._delta = replicas, error, delta
        self._agreement: Agreement | None = None
        self._window_updates, self._has_used_seed, self._has_converged = 0, False, False

    def converge(self) -> None:
        """Takes ever longer steps until the later ones agree within the error."""
        try:
            with with_partial(lambda: self._agreement and self.marginals()):
                self._converge()
        except TimeLimitError as stop:
            stop.args = (self._failure(),)
            raise

    def _converge(self) -> None:
        self.affinities, sweeps = warm_up.warm_up(self.replicas), 1
        while (is_behind := self._run_until_agreed_or_stuck(sweeps)) is not None:
            warm_up.restart(self.replicas, is_behind, sweeps := 2 * sweeps)

    def _run_until_agreed_or_stuck(self, sweeps: int) -> NDArray[np.bool_] | None:
        """Returns the replicas that are stuck, if waiting for them has taken long enough."""
        replicas, lists = self.replicas, self.replicas.lists
        window: list[Outcome] = []
        lengths, size = [sweeps * warm_up.sweep_length(lists)], BLOCK_SIZE
        while True:
            outcome = replicas.step(replicas.sweeps(self.affinities, lengths[-1], size))
            window = [*window, outcome][-min(_STEPS_IN_WINDOW, len(lengths) - len(lengths) // 4) :]
            self._agreement = found = Agreement.of(window, lists.children)
            self._window_updates = sum(lengths[-len(window) :])
            self.affinities = warm_up.learned(lists, found)
            replicas.short_lists = lists.likely(np.mean([own.of_sets for own in window], axis=0))
            excess = found.error(self._delta) / self._error
            if excess <= 1 and len(window) >= _FEWEST_STEPS:
                self._has_converged = True
                return None
            is_slow = len(lengths) > _STEPS_IN_WINDOW and found.inflation > _SLOW
            if is_slow and (is_behind := warm_up.stragglers(replicas, window)).any():
                return is_behind
            size = (
                _LARGE_BLOCK
                if is_slow and len(lengths) >= _PATIENCE and size == BLOCK_SIZE
                else BLOCK_SIZE
            )
            lengths.append(math.ceil(_GROWTH * lengths[-1]))
            missing = self._window_updates * (excess**2 - 1)
            progress.expect(replicas.count * max(missing, lengths[-1]))

    @property
    def diagnostics(self) -> Diagnostics:
        assert (found := self._agreement) is not None
        lists, edges = self.replicas.lists, found.doubtful(self._error, self._delta)
        doubtful = labelled(lists.scores.labels, (lists.parents[edges], lists.children[edges]))
        run = (self.replicas.count, self.replicas.updates, self._has_converged)
        return Diagnostics(*run, found.error(self._delta), found.r_hat, tuple(doubtful))

    def marginals(self) -> Marginals:
        assert self._agreement is not None
        lists = self.replicas.lists
        return Marginals(
            lists.scores.labels,
            lists.as_matrix(self._agreement.probability),
            self._agreement.error(self._delta),
            None,
            method="gibbs",
            proven=False,
            standard_error=lists.as_matrix(self._agreement.standard_error),
            diagnostics=self.diagnostics,
            seed=self.replicas.run.seed,
        )

    @property
    def bytes_per_node(self) -> int:
        return 32 + self.replicas.lists.size // 8

    def sample(self, samples: int, key: Key) -> Dags:
        """Goes on from the converged states, and takes a DAG of each replica at intervals.

        The interval is the slowest edge's autocorrelation time, and at least an update for each
        node, times the thinning. Each call starts afresh.
        """
        assert self._agreement is not None
        lists, is_first = self.replicas.lists, key is None and not self._has_used_seed
        # The first samples take the run's seed, so that one number repeats the whole job.
        seed = self.replicas.run.seed if is_first else seed_of(key)
        self._has_used_seed |= is_first
        replicas = self.replicas.continued(Run.alone(), seed)
        independent = max(self._agreement.inflation * self._window_updates, lists.size, 8)
        interval = math.ceil(self._thinning * independent)
        rounds = -(-samples // replicas.count)

        def plan(rng: np.random.Generator) -> Iterator[Phase]:
            for _ in range(rounds):
                seeds = self.affinities.seeds(interval, rng)
                yield Phase(self.affinities.grow(seeds, BLOCK_SIZE, rng), is_recorded=True)

        progress.expect(rounds * interval * replicas.count)
        chosen = replicas.step(plan).recorded.swapaxes(1, 2).reshape(-1, lists.size)[:samples]
        distinct, which = np.unique(chosen, return_inverse=True)
        octets = bitmasks.as_octets(lists.parent_sets(distinct), lists.size)[
            which.reshape(chosen.shape)
        ]
        return Dags(
            octets,
            lists.scores.labels,
            1.0,
            "gibbs",
            seed,
            proven=False,
            diagnostics=self.diagnostics,
        )

    def _failure(self) -> str:
        if self._agreement is None:
            return "the time limit passed while the chain was still warming up"
        found = self.diagnostics
        named = [f"{parent} -> {child}" for parent, child in found.doubtful[:_EDGES_NAMED]]
        hidden = len(found.doubtful) - len(named)
        edges = ", ".join(named) + (f" and {hidden} more" if hidden else "")
        return (
            f"the time limit passed before the replicas agreed within {self._error:g}; their "
            f"estimated error is {found.error:.2g}"
            + (f", and these edges are in doubt: {edges}" if named else "")
        )
