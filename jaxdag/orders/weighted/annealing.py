"""Estimates the probability of obeying a poset, by two-way annealing from a rooted forest."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag.orders.factor import Factor
from jaxdag.orders.job import Estimates, Job
from jaxdag.orders.methods.anneal.estimator import estimates_on
from jaxdag.orders.methods.anneal.rounds import Rounds
from jaxdag.orders.relaxations.relaxation import Relaxation
from jaxdag.orders.weighted.lattice import TimeLattice


def estimates(poset: Dag, strengths: NDArray, job: Job) -> Estimates:
    """The probability is that of obeying a forest, times the share of that which obeys the poset.

    Ceilings are rounded. Over N of them, that adds at most sqrt(N) times their Hellinger distance
    to the square root of the chance of failure, for which a tenth of delta is set aside.
    """
    budget = min(job.log_error, 1.0)
    lattice = TimeLattice.of(strengths, budget / 24, budget / 24, budget / 1000)
    forest, times = _rooted_forest(poset, strengths)
    lattice, ideal = replace(lattice, typical_times=times), replace(job, delta=0.9 * job.delta)
    rounds = Rounds([poset], lattice, ideal, forest)
    for estimate in estimates_on(rounds, lattice.bias, forest.volume, lattice, ideal):
        if math.sqrt(progress.done()) * lattice.ceiling_error > math.sqrt(job.delta) / 20:
            raise TooLargeError("epsilon or delta is too small for 64-bit numbers: raise them")
        yield estimate


def _rooted_forest(poset: Dag, strengths: NDArray) -> tuple[Relaxation, NDArray]:
    """Keeps the lower cover of each element that is likely to come last, and gives mean times."""
    load, times = strengths.copy(), np.zeros(len(poset))
    for node in reversed(range(len(poset))):
        load[node] += sum(load[head] / len(poset.predecessors[head]) for head in poset[node])
    parents = {}
    for node, tails in enumerate(poset.predecessors):
        if tails:
            parents[node] = max(tails, key=times.__getitem__)
            times[node] = times[parents[node]]
        times[node] += 1 / load[node]

    subtrees = strengths.copy()
    for node, parent in reversed(parents.items()):
        subtrees[parent] += subtrees[node]
    times = 1 / subtrees
    for node, parent in parents.items():
        times[node] += times[parent]
    # Each element must be the first of its subtree, and these events are independent.
    rounding = 1.01 * len(poset) * (len(poset) + 1) * ROUNDING
    probability = Factor.around(np.log(strengths / subtrees).tolist(), rounding)
    is_kept = np.array([parents[head] == tail for tail, head in poset.edges.tolist()], bool)
    return Relaxation(len(poset), poset.edges[is_kept], poset.edges[~is_kept], probability), times
