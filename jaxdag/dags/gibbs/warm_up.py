"""Cools the replicas from their random starts, and learns which nodes belong in one block."""

import math

import numpy as np

from jaxdag._runtime import progress
from jaxdag.dags.gibbs.agreement import Agreement
from jaxdag.dags.gibbs.blocks import Affinities
from jaxdag.dags.gibbs.lists import Lists
from jaxdag.dags.gibbs.replicas import BLOCK_SIZE, Replicas

_HOT_NATS = 8.0  # at the start, a typical node's sets differ by about this much
_COOLING = 1.6
_SWEEPS_PER_POWER = 2


def sweep_length(lists: Lists) -> int:
    """Returns the number of updates in which every node seeds a block."""
    return max(2 * lists.size, 32)


def block_size(step: int, agreement: Agreement | None) -> int:
    return BLOCK_SIZE


def learned(lists: Lists, agreement: Agreement) -> Affinities:
    return Affinities.of(
        lists.as_matrix(agreement.probability), lists.as_matrix(agreement.standard_error)
    )


def first_power(lists: Lists) -> float:
    ranges = [
        -own[own > -np.inf].min()
        for own in (lists.logs[lists.of_node(v)] for v in range(lists.size))
    ]
    return _HOT_NATS / max(float(np.quantile(ranges, 0.9)), 2 * _HOT_NATS)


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
        outcome = replicas.step(replicas.sweeps(affinities, updates, power))
        affinities = learned(replicas.lists, Agreement.of([outcome], replicas.lists.children))
        replicas.set_probabilities = outcome.of_sets
    return affinities


def rising(first: float, last: float) -> np.ndarray:
    return np.geomspace(first, last, 1 + math.ceil(math.log(last / first, _COOLING)))


def warm_up(replicas: Replicas) -> Affinities:
    lists = replicas.lists
    updates = _SWEEPS_PER_POWER * sweep_length(lists)
    powers = rising(first_power(lists), 1)
    progress.expect(replicas.count * updates * 2 * len(powers))  # about as much follows
    return cool(replicas, first_affinities(lists), powers, updates)
