"""Drops the parent sets that one of their subsets outweighs by far.

Replacing a parent set by a subset keeps a graph acyclic. So the DAGs that use a set which a subset
beats by m nats have a probability of at most exp(-m), and a heaviest DAG never needs such a set.
"""

import functools
import itertools

import numpy as np
from numpy.typing import NDArray

from jaxdag.dags.bitmasks import Members

MARGIN = 10.0
"""A set is dropped if a subset beats it by more than this many nats."""

_MOST_LEFT_OUT = 3  # looking at fewer subsets can only keep more sets


class KeptSets:
    """The parent sets of one node that pruning has kept so far. Smaller sets must come first."""

    def __init__(self, nodes: int) -> None:
        self._codes = _random_codes(nodes)
        self._keys = np.zeros(0, np.uint64)
        self._best_within = np.zeros(0)

    def keys_of(self, sets: Members) -> NDArray[np.uint64]:
        """Hashes each set to 64 bits, whatever the order of its members."""
        return self._codes[sets].sum(axis=1, dtype=np.uint64)

    def best_below(self, sets: Members) -> NDArray[np.float64]:
        """Returns the highest log weight of a kept proper subset, for sets of one size."""
        best, keys, codes = np.full(len(sets), -np.inf), self.keys_of(sets), self._codes[sets.T]
        for count in range(1, _MOST_LEFT_OUT + 1 if len(self._keys) else 0):
            for left_out in itertools.combinations(codes, count):
                wanted = keys - sum(left_out)
                index = self._keys.searchsorted(wanted).clip(max=len(self._keys) - 1)
                found = np.where(self._keys[index] == wanted, self._best_within[index], -np.inf)
                np.maximum(best, found, out=best)
        return best

    def add(self, sets: Members, best_within: NDArray[np.float64]) -> None:
        """Records sets with the highest log weight among each one and its subsets."""
        keys = np.concatenate([self._keys, self.keys_of(sets)])
        order = np.argsort(keys)
        self._keys = keys[order]
        self._best_within = np.concatenate([self._best_within, best_within])[order]


def undominated(
    members: Members, log_weights: NDArray[np.float64], nodes: int, margin: float = MARGIN
) -> NDArray[np.bool_]:
    """Returns which of a node's parent sets to keep."""
    sizes, kept = (members >= 0).sum(axis=1), KeptSets(nodes)
    is_kept = np.zeros(len(members), bool)
    for size in np.unique(sizes):
        rows = np.flatnonzero(sizes == size)
        sets, logs = members[rows, :size], log_weights[rows]
        below = kept.best_below(sets)
        is_kept[rows] = logs >= below - margin
        kept.add(sets, np.maximum(logs, below))  # a dropped set passes its best subset on
    return is_kept


@functools.lru_cache(maxsize=4)
def _random_codes(nodes: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(2**64, size=nodes, dtype=np.uint64)
