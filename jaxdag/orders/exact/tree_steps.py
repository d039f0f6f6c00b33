"""The ranks within the subtrees of a tree, as a Markov chain that runs from the root down.

A merge joins a child's subtree to what its parent holds already. Given how many of the joined
elements precede the parent, the tables below say how many of those are the subtree's, and then
what rank the child has in it. Each entry is right to the last place of a float.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._runtime import progress
from jaxdag.orders.exact import pendants


class Step(NamedTuple):
    child: int
    parent: int
    shares: NDArray[np.float64]
    """`[i, j]`: given that i + j elements precede the parent, the chance that j are the child's."""
    stops: NDArray[np.float64]
    """For a lower child, the chance that its rank is r, given that it is at most r.

    For an upper child, ranks count from the other end.
    """
    passes: NDArray[np.float64]
    """The complement of `stops`, without cancellation."""

    @classmethod
    def of(cls, merge: pendants.Merge) -> Self:
        shares = np.zeros((len(merge.before), len(merge.message)))
        for i in np.flatnonzero(merge.before):
            totals = merge.after[i : i + len(merge.message)]
            shares[i] = _quotients(merge.before[i] * merge.message, totals)
            progress.advance(len(totals))
        direction, size = 1 if merge.child_is_lower else -1, len(merge.subtree)
        sums, ranks = merge.message[::direction], np.arange(size, dtype=object)
        totals = (ranks + 1) * sums[1:]
        stops = _quotients(merge.subtree[::direction], totals)
        return cls(
            merge.child, merge.parent, shares, stops, _quotients((size - ranks) * sums[:-1], totals)
        )

    @property
    def child_is_lower(self) -> bool:
        return self.child < self.parent


def steps_of(dag: Dag) -> tuple[list[Step], NDArray[np.float64]]:
    """Returns the merges of a tree from the leaves up, and the distribution of the root's rank."""
    steps = []
    with pendants.precision():
        for merge in pendants.merges(pendants.peeled(dag)):
            steps.append(Step.of(merge))
        return steps, rank_probabilities(merge.after, pendants.factorials(len(dag) - 1))


def rank_probabilities(volume: NDArray, factorials: NDArray) -> NDArray[np.float64]:
    """Turns the tree's volume, given an element's coordinate, into the distribution of its rank."""
    counts = volume * factorials * factorials[::-1]
    return (counts / counts.sum()).astype(float)


def _quotients(dividends: NDArray, divisors: NDArray) -> NDArray[np.float64]:
    """Returns quotients of decimals as floats, with 0 / 0 = 0."""
    return (dividends / np.where(divisors.astype(bool), divisors, 1)).astype(float)
