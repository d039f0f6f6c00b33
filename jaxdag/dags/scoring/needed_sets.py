"""The sets of columns on which the scores of some parent sets depend."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks


class NeededSets:
    """Holds each family and each parent set once, so that nodes share their values."""

    def __init__(self, parent_sets: Sequence[Bitmasks]) -> None:
        size, self._lists = len(parent_sets), parent_sets
        self.columns = np.arange(size)
        """The columns that occur in some set."""
        self._is_all = sum(map(len, parent_sets)) == size << size >> 1
        if self._is_all:
            self.sets = self._sorted = np.arange(1 << size)
            """The bitmasks, in which bit i stands for `columns[i]`."""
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
        own = (self._lists[node] | 1 << node, self._lists[node])
        return (
            own
            if self._is_all
            else (self._sorted.searchsorted(own[0]), self._sorted.searchsorted(own[1]))
        )

    def differences(self, values: NDArray) -> list[NDArray[np.float64]]:
        """Subtracts the value of each parent set from that of its family."""
        pairs = map(self.indices, range(len(self._lists)))
        return [values.take(families) - values.take(parents) for families, parents in pairs]
