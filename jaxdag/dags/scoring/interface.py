"""What the listing and the search of parent sets need from a local score."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks, Members
from jaxdag.dags.score_error import ScoreError


class ScoredLists(NamedTuple):
    logs: list[NDArray[np.float64]]
    """The scores of each node's parent sets."""
    error: ScoreError
    """A bound on their rounding."""


class Stems(NamedTuple):
    """The arguments of `LocalScore.of_extensions`."""

    node: int
    members: Members
    first: int


class LocalScore(ABC):
    """The log likelihood of a node given a parent set, on a table of `size` columns.

    A new score needs only `of_lists`. It may use other rows for each node, but must use the same
    rows for all parent sets of one node. The methods may be called from several threads.
    """

    size: int

    @abstractmethod
    def of_lists(self, parent_sets: Sequence[Bitmasks]) -> ScoredLists:
        """Scores a list of parent sets for each node. Lists may be empty, but not all of them.

        Unless all other lists are empty, each must be in increasing order.
        """

    def of_sets(self, node: int, parents: Members) -> NDArray[np.float64]:
        """Scores some parent sets of one node."""
        sets = bitmasks.of_members(parents, self.size)
        lists = [sets if other == node else sets[:0] for other in range(self.size)]
        return self.of_lists(lists).logs[node]

    def of_extensions(self, node: int, stems: Members, first: int = 0) -> NDArray[np.float64]:
        """Scores each stem with one more parent, as `[stems, columns from first on]`.

        The stems are parent sets of one size. An entry for the node itself, or for a member of its
        stem, may hold anything. The search spends its time here, so a score may do this faster.
        """
        added = np.arange(first, self.size)
        is_new = (stems[..., None] != added).all(axis=1) & (added != node)
        rows, columns = is_new.nonzero()
        logs = np.zeros(is_new.shape)
        if len(rows):
            logs[is_new] = self.of_sets(node, np.column_stack([stems[rows], added[columns]]))
        return logs

    def of_many_extensions(self, requests: Sequence[Stems]) -> Iterator[NDArray[np.float64]]:
        """Answers several calls of `of_extensions`, for nodes that have the same `team`."""
        return (self.of_extensions(*request) for request in requests)

    def team(self, node: int) -> Hashable:
        """Returns the same value for nodes that share work if they are searched together."""
        return node
