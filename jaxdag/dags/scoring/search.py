"""Finds the parent sets that matter in a wide table, without scoring all of them.

Every set of up to two parents is scored, so two parents that matter only together are found. A set
is kept unless a subset beats it by `pruning.MARGIN`, and each kept set is extended by every other
column in turn. Required parents are in every set, and do not count towards the two.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._runtime import progress
from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks, Members
from jaxdag.dags.priors import Prior
from jaxdag.dags.pruning import MARGIN, KeptSets
from jaxdag.dags.scoring.interface import LocalScore, Stems

# These limits hold for each node and each size of set. They halve with each parent past the fourth.
_MOST_KEPT, _MOST_EXTENDED = 4096, 1024
_MOST_PARENTS = 24
_STRIPS = 4  # of the triangle of pairs
_STEMS_PER_CALL = 256
_MOST_IN_A_TEAM, _MOST_SCORES_OF_A_TEAM = 32, 2**23


class FoundSets(NamedTuple):
    parent_sets: Bitmasks
    """The bitmasks, in increasing order."""
    log_weights: NDArray[np.float64]
    """Their scores, with the prior."""
    was_cut: bool
    """Whether there were too many good sets to keep and extend them all."""


class _Level(NamedTuple):
    """Parent sets of one size, without their required members."""

    members: Members
    logs: NDArray[np.float64]
    below: NDArray[np.float64]
    """The highest log weight of a proper subset that is known so far."""

    def at(self, rows: NDArray | slice) -> "_Level":
        return _Level(self.members[rows], self.logs[rows], self.below[rows])

    def most_promising(self, most: int) -> "_Level":
        """Takes the heaviest sets, and those that gain the most over their subsets, in turn."""
        if len(self.logs) <= most:
            return self
        ranks = [np.argsort(np.argsort(-own)) for own in (self.logs, self.logs - self.below)]
        return self.at(np.argsort(np.minimum(*ranks), kind="stable")[:most])


def memory(nodes: int) -> float:
    """Returns the bytes that the lists take if every node fills three sizes of sets."""
    return nodes * min(3 * _MOST_KEPT, 2.0 ** min(nodes, 20)) * (48 + nodes / 8)


def teams(score: LocalScore, nodes: list[int]) -> list[list[int]]:
    """Splits the nodes into those that are searched together."""
    scores_of_a_node = max(score.size, _MOST_EXTENDED) * score.size
    most = min(max(_MOST_SCORES_OF_A_TEAM // scores_of_a_node, 1), _MOST_IN_A_TEAM)
    return [
        team[start : start + most]
        for team in graphs.group(nodes, map(score.team, nodes))
        for start in range(0, len(team), most)
    ]


def search(score: LocalScore, prior: Prior, team: list[int]) -> list[FoundSets]:
    """Grows and prunes the lists of some nodes, all by one size at a time."""
    lists = [_GrowingList(score, prior, node) for node in team]
    while growing := [own for own in lists if own.is_growing]:
        answers = score.of_many_extensions([stems for own in growing for stems in own.requests()])
        for own in growing:
            own.grow(answers)
    return [own.found() for own in lists]


class _GrowingList:
    """The sets of one node that the prior allows, with the prior's weights."""

    def __init__(self, score: LocalScore, prior: Prior, node: int) -> None:
        self._nodes, self._node, self._required_bits = score.size, node, prior.required[node]
        self._required = np.array(list(graphs.members(prior.required[node])), np.intp)
        self._is_optional = np.isin(range(score.size), list(graphs.members(prior.optional[node])))
        self._log_odds, self._by_size = prior.log_odds[:, node], prior.log_weights_by_size
        self._most_members = prior.max_parents - len(self._required)
        logs = score.of_sets(node, self._required[None]) + self._log_prior(self._required[None], 0)
        self._stems = _Level(np.zeros((1, 0), np.intp), logs, np.full(1, -np.inf))
        self._levels, self._was_cut = [self._stems], False
        self._kept = KeptSets(score.size)
        self._kept.add(self._stems.members, logs)

    @property
    def is_growing(self) -> bool:
        most = min(self._most_members, _MOST_PARENTS, int(self._is_optional.sum()))
        return len(self._levels) <= most and len(self._stems.logs) > 0

    def requests(self) -> list[Stems]:
        """Asks for the scores of the next size."""
        return [Stems(self._node, self._parents(stems), first) for stems, first in self._pieces()]

    def grow(self, answers: Iterator[NDArray[np.float64]]) -> None:
        """Takes one answer for each request, and keeps the sets that no subset beats by far."""
        size, kept, pieces = len(self._levels), self._kept, []
        for stems, first in self._pieces():
            pieces.append(
                self._extended(stems, first, next(answers), MARGIN if size > 1 else np.inf)
            )
            progress.advance()
        found = _Level(*map(np.concatenate, zip(*pieces, strict=True)))
        found = found.at(np.unique(kept.keys_of(found.members), return_index=True)[1])
        found = found._replace(below=np.maximum(found.below, kept.best_below(found.members)))
        good, halvings = found.at(found.logs >= found.below - MARGIN), max(size - 4, 0)
        self._levels.append(level := good.most_promising(max(_MOST_KEPT >> halvings, 256)))
        kept.add(level.members, np.maximum(level.logs, level.below))
        most_stems = max(_MOST_EXTENDED >> halvings, 64)
        self._stems = found if size == 1 else level.most_promising(most_stems)
        self._was_cut |= len((level if size == self._most_members else self._stems).logs) < len(
            good.logs
        )

    def found(self) -> FoundSets:
        sets = np.concatenate(
            [bitmasks.of_members(own.members, self._nodes) for own in self._levels]
        )
        order = np.argsort(sets)
        logs = np.concatenate([own.logs for own in self._levels])
        return FoundSets(sets[order] | self._required_bits, logs[order], self._was_cut)

    def _pieces(self) -> Iterator[tuple[_Level, int]]:
        """Yields some stems at a time, with the first column that is to be added to them."""
        stems = self._stems
        if stems.members.shape[1] != 1:
            strips = [(0, stems)]
        else:  # all single parents are stems, so a pair is needed in one order only
            ends = np.linspace(0, self._nodes, _STRIPS + 1).astype(int).tolist()
            only = stems.members[:, 0]
            strips = [(a, stems.at((a <= only) & (only < b))) for a, b in itertools.pairwise(ends)]
        for first, strip in strips:
            for start in range(0, len(strip.logs), _STEMS_PER_CALL):
                yield strip.at(slice(start, start + _STEMS_PER_CALL)), first

    def _extended(self, stems: _Level, first: int, scores: NDArray, margin: float) -> _Level:
        """Returns each stem with one more parent, unless that loses more than `margin`."""
        added = np.arange(first, self._nodes)
        is_allowed = self._is_optional[first:] & (stems.members[..., None] != added).all(axis=1)
        logs = np.where(is_allowed, scores, 0)
        logs += self._log_prior(self._parents(stems), 1)[:, None] + self._log_odds[first:]
        below = np.maximum(stems.logs, stems.below)
        rows, columns = (is_allowed & (logs >= below[:, None] - margin)).nonzero()
        members = np.column_stack([stems.members[rows], added[columns]])
        return _Level(members, logs[rows, columns], below[rows])

    def _parents(self, stems: _Level) -> Members:
        return np.hstack([stems.members, np.tile(self._required, (len(stems.logs), 1))])

    def _log_prior(self, parents: Members, more: int) -> NDArray[np.float64]:
        return self._log_odds[parents].sum(axis=1) + self._by_size[parents.shape[1] + more]
