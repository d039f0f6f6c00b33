"""Estimates ln Z as a product of probabilities, one for each node.

Fix an order of the nodes. Let Z_j be the total weight of the ways to give parents to the nodes from
position j on, where the earlier nodes are roots of weight 1. Then Z_0 = Z and Z_n = 1. If p_j is
the probability under Z_j that the node v at j has only earlier nodes as parents, and z_v is the
weight of those parent sets, then Z_j p_j = z_v Z_(j+1). A chain that updates only the nodes from j
on estimates p_j. The order is that of a heavy DAG, so that no p_j is tiny.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from jaxdag._errors import TimeLimitError, with_partial
from jaxdag._graphs import graphs
from jaxdag._results import Work
from jaxdag._runtime import progress
from jaxdag.dags.gibbs.blocks import Blocks
from jaxdag.dags.gibbs.posterior import Posterior
from jaxdag.dags.gibbs.replicas import BLOCK_SIZE, Phase
from jaxdag.dags.results import DagCount

STANDARD_ERROR = 0.1
_FIRST_UPDATES, _BURN_IN = 24, 0.4


class _Pass(NamedTuple):
    """The estimate from one pass over all nodes."""

    log_total: float
    standard_error: float
    deviations: NDArray[np.float64]
    """The standard deviation of each node's estimate over the replicas, relative to its mean."""


def estimate(posterior: Posterior, delta: float) -> DagCount:
    """Makes ever longer passes, until one is accurate enough and agrees with the one before."""
    ratios, passes = _Ratios(posterior), []  # type: ignore[var-annotated]
    updates = np.full(posterior.replicas.lists.size, _FIRST_UPDATES)
    try:
        with with_partial(lambda: _result(posterior, passes, delta) if passes else None):
            while len(passes) < 2 or not _has_converged(*passes[-2:]):
                passes.append(ratios.one_pass(updates))
                updates = _next_lengths(updates, passes[-1])
    except TimeLimitError as stop:
        stop.args = (f"the time limit passed before ln Z had a standard error of {STANDARD_ERROR}",)
        raise
    return _result(posterior, passes, delta)


class _Ratios:
    def __init__(self, posterior: Posterior) -> None:
        self._replicas, self._affinities = posterior.replicas, posterior.affinities
        lists = self._replicas.lists
        self._start = self._replicas.chosen[:, self._replicas.log_weights.argmax()]
        parents = [
            [p for p in row if p != lists.dummy] for row in lists.members[self._start].tolist()
        ]
        self._order = graphs.topological_order(graphs.reverse(parents), range(lists.size))
        position, is_early = np.argsort(self._order), np.zeros(lists.count, bool)
        self._log_sums = lists.log_scale
        for node in range(lists.size):
            is_early[own := lists.of_node(node)] = lists.is_within(node, position < position[node])
            self._log_sums += special.logsumexp(lists.logs[own][is_early[own]])
        sets = np.flatnonzero(is_early)
        self._projection = sparse.csc_array(
            (np.ones(len(sets)), (lists.node[sets], sets)), (lists.size, lists.count)
        )

    def one_pass(self, updates: NDArray) -> _Pass:
        """Starts at the heavy DAG, and releases its nodes from the last to the first."""
        replicas = self._replicas

        def plan(rng: np.random.Generator) -> Iterator[Phase]:
            is_free = np.zeros(len(updates), bool)
            for node in reversed(self._order):
                is_free[node] = True
                # The fixed nodes change which sets are likely, so the full lists are used more.
                yield Phase(
                    self._blocks(node, is_free, int(updates[node]), rng), share_of_full=0.25
                )

        progress.expect(replicas.count * int(updates.sum()))
        replicas.chosen = np.tile(self._start[:, None], replicas.count)
        outcome = replicas.step(plan, self._projection)
        shares = outcome.sums / outcome.weights + 1e-300
        relative = shares / (means := shares.mean(axis=1))[:, None]
        deviations, count = relative.std(axis=1, ddof=1), replicas.count
        bias = (deviations**2).sum() / (2 * count)  # of the logarithms of the means
        error = relative.sum(axis=0).std(ddof=1) / math.sqrt(count)
        return _Pass(float(self._log_sums - np.log(means).sum() - bias), float(error), deviations)

    def _blocks(self, node: int, is_free: NDArray, count: int, rng: np.random.Generator) -> Blocks:
        """Seeds most blocks at the node or near it. Only the node's later updates count."""
        free = self._affinities.among(is_free)
        seeds, kinds = free.seeds(count, rng), rng.integers(4, size=count)
        near = free.grow(np.full(count, node), BLOCK_SIZE, rng).nodes.max(
            axis=1, where=rng.random((count, BLOCK_SIZE)) < 0.3, initial=-1
        )
        seeds = np.select([kinds < 2, (kinds == 2) & (near >= 0)], [node, near], seeds)
        seeds[-1] = node
        nodes, weights = free.grow(seeds, BLOCK_SIZE, rng)
        return Blocks(
            nodes, weights * (nodes == node) * (np.arange(count) >= _BURN_IN * count)[:, None]
        )


def _has_converged(earlier: _Pass, last: _Pass) -> bool:
    noise = math.hypot(earlier.standard_error, last.standard_error)
    is_steady = abs(earlier.log_total - last.log_total) <= 2 * noise + STANDARD_ERROR / 2
    return is_steady and last.standard_error <= STANDARD_ERROR


def _next_lengths(updates: NDArray, last: _Pass) -> NDArray:
    """Triples the updates. Half of them are shared among the stages by their deviations."""
    spread = last.deviations * np.sqrt(updates) + 1e-9
    return (1.5 * updates + 1.5 * updates.sum() * spread / spread.sum()).astype(int)


def _result(posterior: Posterior, passes: list[_Pass], delta: float) -> DagCount:
    replicas, (log_total, error, _) = posterior.replicas, passes[-1]
    radius = error * float(special.stdtrit(replicas.count - 1, 1 - delta / 2))
    converged = len(passes) > 1 and _has_converged(*passes[-2:])
    return DagCount(
        log_total,
        log_total - radius,
        log_total + radius,
        None,
        "gibbs",
        replicas.run.seed,
        delta=delta,
        work=Work(updates=replicas.count * replicas.updates),
        wider_than_asked=not converged,
        proven=False,
        standard_error=error,
        diagnostics=replace(posterior.diagnostics, converged=converged),
    )
