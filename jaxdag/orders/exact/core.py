"""Shrinks what the sweep over ideals has to track: it strips leaves, and lines twins up."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from jaxdag._graphs import graphs


@dataclass(frozen=True)
class Core:
    """A poset without some minimal and maximal elements, no two of which are neighbours."""

    source: graphs.Adjacency
    is_dual: bool
    """Whether `source` is the dual of the poset that was asked about."""
    kept: list[int]
    """The elements of `source` that the core numbers 0, 1, ..."""
    successors: list[list[int]]
    low_leaves: Counter[tuple[int, ...]]
    """How many stripped minimal elements have each set of upper covers."""
    high_leaves: Counter[tuple[int, ...]]
    """How many stripped maximal elements have each set of lower covers."""
    twins: list[list[int]]
    """The sets of interchangeable elements that were put in a fixed order."""

    @property
    def whole_size(self) -> int:
        return len(self.source)

    @property
    def stages(self) -> int:
        """Values per ideal: one for each number of high leaves placed. Low leaves are free."""
        return self.high_leaves.total() + 1

    def mirrored(self) -> "Core":
        """The same core upside down. The kinds of leaf keep their order."""

        def flipped(nodes: Iterable[int], size: int = len(self.kept)) -> list[int]:
            return sorted(size - 1 - node for node in nodes)

        high, low = (
            Counter({tuple(flipped(covers)): count for covers, count in leaves.items()})
            for leaves in (self.low_leaves, self.high_leaves)
        )
        whole = graphs.dual(self.source), not self.is_dual, flipped(self.kept, self.whole_size)
        return Core(*whole, graphs.dual(self.successors), low, high, list(map(flipped, self.twins)))


def candidate_cores(successors: graphs.Adjacency) -> Iterator[Core]:
    """Cores of a connected poset or of its dual, which have the same count."""
    for is_dual, poset in enumerate((successors, graphs.dual(successors))):
        low = _minimal(poset)
        yield _strip(poset, bool(is_dual), low, set())
        taken = {head for node in low for head in poset[node]}
        if high := {node for node, heads in enumerate(poset) if not heads} - taken:
            core = _strip(poset, bool(is_dual), low, high)
            yield core.mirrored() if len(high) > len(low) else core


def low_leaf_cores(successors: graphs.Adjacency) -> list[Core]:
    """For the poset and for its dual, a core with one value per ideal and with its twins free."""
    sides = zip((successors, graphs.dual(successors)), (False, True), strict=True)
    return [_strip(poset, is_dual, _minimal(poset), set(), False) for poset, is_dual in sides]


def whole_core(successors: graphs.Adjacency) -> Core:
    return _strip(successors, False, set(), set())


def _minimal(successors: graphs.Adjacency) -> set[int]:
    return {node for node, tails in enumerate(graphs.reverse(successors)) if not tails}


def _strip(
    successors: graphs.Adjacency,
    is_dual: bool,
    low: set[int],
    high: set[int],
    order_twins: bool = True,
) -> Core:
    predecessors = graphs.reverse(successors)
    kept = [node for node in range(len(successors)) if node not in low and node not in high]
    place = {node: index for index, node in enumerate(kept)}
    core = graphs.restrict(successors, kept)
    neighbourhoods = ((tuple(predecessors[node]), tuple(successors[node])) for node in kept)
    alike = graphs.group(range(len(kept)), neighbourhoods) if order_twins else []
    twins = [same for same in alike if len(same) > 1]
    for same in twins:
        for earlier, later in itertools.pairwise(same):
            core[earlier].append(later)

    def covers(leaves: set[int], adjacency: graphs.Adjacency) -> Counter[tuple[int, ...]]:
        return Counter(tuple(place[node] for node in adjacency[leaf]) for leaf in sorted(leaves))

    leaves = covers(low, successors), covers(high, predecessors)
    return Core(successors, is_dual, kept, core, *leaves, twins)
