"""Cools the replicas from their random starts, and learns which nodes belong in one block."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime import progress
from jaxdag.dags.gibbs.agreement import Agreement
from jaxdag.dags.gibbs.blocks import Affinities
from jaxdag.dags.gibbs.lists import Lists
from jaxdag.dags.gibbs.replicas import Outcome, Replicas

_HOT_NATS = 8.0  # at the start, a typical node's sets differ by about this much
_COOLING, _LEAST_POWER = 2.0, 1e-6
_BEHIND_NATS, _BEHIND_SPREADS = 10, 6


def sweep_length(lists: Lists) -> int:
    """Returns the number of updates in which every node seeds a block."""
    return max(3 * lists.size // 2, 32)


def learned(lists: Lists, agreement: Agreement) -> Affinities:
    return Affinities.of(
        lists.as_matrix(agreement.probability), lists.as_matrix(agreement.standard_error)
    )


def first_power(lists: Lists) -> float:
    ranges = [
        -own[own > -np.inf].min()
        for own in (lists.logs[lists.of_node(v)] for v in range(lists.size))
    ]
    return float(np.clip(_HOT_NATS / max(np.quantile(ranges, 0.9), 1), _LEAST_POWER, 0.5))


def first_affinities(lists: Lists) -> Affinities:
    """Takes each node's weights on their own, as if there were no cycles to avoid."""
    weights = np.exp(first_power(lists) * lists.logs)
    shares = weights / np.bincount(lists.node, weights)[lists.node]
    return Affinities.of(lists.as_matrix(lists.incidence @ shares), np.zeros((lists.size,) * 2))


def cool(
    replicas: Replicas, affinities: Affinities, powers: np.ndarray, updates: int
) -> Affinities:
    """Runs that many updates at each power. Returns the affinities that it ends with."""
    for power in powers.tolist():
        outcome = replicas.step(replicas.sweeps(affinities, updates, power=power, share_of_full=0))
        affinities = learned(replicas.lists, Agreement.of([outcome], replicas.lists.children))
    return affinities


def rising(first: float, last: float) -> np.ndarray:
    return np.geomspace(first, last, 1 + math.ceil(math.log(last / first, _COOLING)))


def cool_from_start(replicas: Replicas, sweeps: int = 1) -> Affinities:
    lists = replicas.lists
    updates = sweeps * sweep_length(lists)
    powers = rising(first_power(lists), 1)
    progress.expect(replicas.count * updates * 2 * len(powers))  # about as much follows
    return cool(replicas, first_affinities(lists), powers, updates)


def warm_up(replicas: Replicas) -> Affinities:
    """Cools on the essential sets, and then finds the likely sets among all."""
    lists, affinities = replicas.lists, cool_from_start(replicas)
    outcome = replicas.step(replicas.sweeps(affinities, sweep_length(lists), share_of_full=1))
    replicas.short_lists = lists.likely(outcome.of_sets)
    return learned(lists, Agreement.of([outcome], lists.children))


def stragglers(replicas: Replicas, window: Sequence[Outcome]) -> NDArray[np.bool_]:
    """Marks the replicas that have stayed far below the best one, given how much they swing."""
    logs = np.array([replicas.lists.logs[own.recorded[-1]].sum(axis=0) for own in window])
    swing = np.median(logs.std(axis=0, ddof=1))
    return logs.max(axis=0) < logs.mean(axis=0).max() - _BEHIND_NATS - _BEHIND_SPREADS * swing


def restart(replicas: Replicas, is_restarted: NDArray[np.bool_], sweeps: int) -> None:
    """Cools some replicas again from new random DAGs. None is ever copied from another."""
    before = replicas.chosen
    short_lists, replicas.short_lists = replicas.short_lists, replicas.lists.is_essential
    replicas.chosen = replicas.random_dags()
    cool_from_start(replicas, sweeps)
    replicas.chosen, replicas.short_lists = (
        np.where(is_restarted, replicas.chosen, before),
        short_lists,
    )
