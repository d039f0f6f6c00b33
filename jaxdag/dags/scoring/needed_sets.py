"""The sets of columns on which the scores of some parent sets depend."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jaxdag.dags import bitmasks, subsets
from jaxdag.dags.bitmasks import Bitmasks


class NeededSets:
    """Holds each family and each parent set once, so that nodes share their values."""

    def __init__(self, parent_sets: Sequence[Bitmasks]) -> None:
        size, self._lists = len(parent_sets), parent_sets
        self.columns = np.arange(size)
        """The columns that occur in some set."""
        most = max(int(bitmasks.sizes(own).max(initial=0)) for own in parent_sets)
        self._is_complete = size <= bitmasks.NODES_IN_A_WORD and all(
            len(own) == sum(math.comb(size - 1, members) for members in range(most + 1))
            for own in parent_sets
        )
        if self._is_complete:  # each node has every set up to a size, so nothing needs sorting
            self.sets = self._sorted = subsets.within((1 << size) - 1, most + 1, size)
            """Increasing bitmasks, in which bit i stands for `columns[i]`."""
            self._octets = np.ascontiguousarray(bitmasks.as_octets(self.sets, size).T)
            self._small = np.flatnonzero(bitmasks.sizes(self.sets) <= most)
            return
        families = (own | 1 << node for node, own in enumerate(parent_sets))
        needed = np.sort(np.concatenate([*parent_sets, *families]))
        self.sets = self._sorted = needed[np.diff(needed, prepend=-1) != 0]
        is_used = bitmasks.as_matrix(np.array([bitmasks.union(self.sets)], object), size)[0]
        if not is_used.all():
            self.columns, rank = np.flatnonzero(is_used), np.append(is_used.cumsum() - 1, -1)
            members = rank[bitmasks.as_members(self.sets, size)]
            self.sets = bitmasks.of_members(members, len(self.columns))

    def indices(self, node: int) -> tuple[NDArray, NDArray]:
        """Returns the indices in `sets` of a node's families, and those of its parent sets."""
        if self._is_complete:
            is_member = self._octets[node // 8] & 1 << node % 8 != 0
            return np.flatnonzero(is_member), self._small.compress(~is_member.take(self._small))
        own = self._lists[node]
        return self._sorted.searchsorted(own | 1 << node), self._sorted.searchsorted(own)

    def differences(self, values: NDArray) -> list[NDArray[np.float64]]:
        """Subtracts the value of each parent set from that of its family."""
        pairs = map(self.indices, range(len(self._lists)))
        return [values.take(families) - values.take(parents) for families, parents in pairs]
