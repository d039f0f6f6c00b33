"""Finds the parent sets that matter in a wide table, without scoring all of them.

Every set of up to two parents is scored, so two parents that matter only together are found. A set
is kept unless a subset beats it by `pruning.MARGIN`, and each kept set is extended by every other
column in turn. Required parents are in every set, and do not count towards the two.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._runtime import progress
from jaxdag.dags import bitmasks
from jaxdag.dags.bitmasks import Bitmasks, Members
from jaxdag.dags.priors import Prior
from jaxdag.dags.pruning import MARGIN, KeptSets
from jaxdag.dags.scoring.interface import LocalScore

# These limits hold for each node and each size of set. They halve with each parent past the fourth.
_MOST_KEPT, _MOST_EXTENDED = 4096, 1024
_MOST_PARENTS = 24
_STRIPS = 4  # of the triangle of pairs
_STEMS_PER_CALL = 256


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

    def at(self, rows: NDArray) -> "_Level":
        return _Level(*(part[rows] for part in self))

    def most_promising(self, most: int) -> "_Level":
        """Takes the heaviest sets, and those that gain the most over their subsets, in turn."""
        if len(self.logs) <= most:
            return self
        ranks = [np.argsort(np.argsort(-own)) for own in (self.logs, self.logs - self.below)]
        return self.at(np.argsort(np.minimum(*ranks), kind="stable")[:most])


def memory(nodes: int) -> float:
    """Returns the bytes that the lists take if every node fills three sizes of sets."""
    return nodes * min(3 * _MOST_KEPT, 2.0 ** min(nodes, 20)) * (48 + nodes / 8)


def search(score: LocalScore, prior: Prior, node: int) -> FoundSets:
    """Grows and prunes the list of one node."""
    extender, kept = _Extender(score, prior, node), KeptSets(score.size)
    stems = extender.root()
    kept.add(stems.members, stems.logs)
    levels, was_cut = [stems], False
    for size in range(1, min(prior.max_parents - len(extender.required), _MOST_PARENTS) + 1):
        if not len(stems.logs):
            break
        found = extender.extensions(stems, MARGIN if size > 1 else np.inf)
        found = found.at(np.unique(kept.keys_of(found.members), return_index=True)[1])
        found = found._replace(below=np.maximum(found.below, kept.best_below(found.members)))
        good, halvings = found.at(found.logs >= found.below - MARGIN), max(size - 4, 0)
        levels.append(level := good.most_promising(max(_MOST_KEPT >> halvings, 256)))
        kept.add(level.members, np.maximum(level.logs, level.below))
        stems = found if size == 1 else level.most_promising(max(_MOST_EXTENDED >> halvings, 64))
        is_last = size + len(extender.required) == prior.max_parents
        was_cut |= len((level if is_last else stems).logs) < len(good.logs)

    sets = np.concatenate([bitmasks.of_members(own.members, score.size) for own in levels])
    order = np.argsort(sets)
    logs = np.concatenate([own.logs for own in levels])
    return FoundSets(sets[order] | prior.required[node], logs[order], was_cut)


class _Extender:
    """Scores the sets of one node that the prior allows, and adds the prior's weights."""

    def __init__(self, score: LocalScore, prior: Prior, node: int) -> None:
        self._score, self._node = score, node
        self.required = np.array(list(graphs.members(prior.required[node])), np.intp)
        self._is_optional = np.isin(range(score.size), list(graphs.members(prior.optional[node])))
        self._log_odds, self._by_size = prior.log_odds[:, node], prior.log_weights_by_size

    def root(self) -> _Level:
        """Returns the set that holds only the required parents."""
        parents = self.required[None]
        logs = self._score.of_sets(self._node, parents) + self._log_prior(parents, 0)
        return _Level(np.zeros((1, 0), np.intp), logs, np.full(1, -np.inf))

    def extensions(self, stems: _Level, margin: float) -> _Level:
        """Returns each stem with one more parent, unless that loses more than `margin`."""
        found = [_Level(np.zeros((0, stems.members.shape[1] + 1), np.intp), *np.zeros((2, 0)))]
        if stems.members.shape[1] != 1:
            strips = [(0, stems)]
        else:  # all single parents are stems, so a pair is needed in one order only
            ends = np.linspace(0, self._score.size, _STRIPS + 1).astype(int).tolist()
            only = stems.members[:, 0]
            strips = [(a, stems.at((a <= only) & (only < b))) for a, b in itertools.pairwise(ends)]
        for first, strip in strips if self._is_optional.sum() > stems.members.shape[1] else []:
            for start in range(0, len(strip.logs), _STEMS_PER_CALL):
                rows = np.arange(start, min(start + _STEMS_PER_CALL, len(strip.logs)))
                found.append(self._extended(strip.at(rows), first, margin))
                progress.advance()
        return _Level(*map(np.concatenate, zip(*found, strict=True)))

    def _extended(self, stems: _Level, first: int, margin: float) -> _Level:
        parents = np.hstack([stems.members, np.tile(self.required, (len(stems.logs), 1))])
        added = np.arange(first, self._score.size)
        is_allowed = self._is_optional[first:] & (stems.members[..., None] != added).all(axis=1)
        logs = np.where(is_allowed, self._score.of_extensions(self._node, parents, first), 0)
        logs += self._log_prior(parents, 1)[:, None] + self._log_odds[first:]
        below = np.maximum(stems.logs, stems.below)
        rows, columns = (is_allowed & (logs >= below[:, None] - margin)).nonzero()
        members = np.column_stack([stems.members[rows], added[columns]])
        return _Level(members, logs[rows, columns], below[rows])

    def _log_prior(self, parents: Members, more: int) -> NDArray[np.float64]:
        return self._log_odds[parents].sum(axis=1) + self._by_size[parents.shape[1] + more]
