"""Shrinks what the sweep over ideals has to track: it strips leaves, and lines twins up."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.extended import ROUNDING


@dataclass(frozen=True)
class Core:
    """A poset without some minimal and maximal elements, no two of which are neighbours."""

    source: Dag
    is_dual: bool
    """Whether `source` is the dual of the poset that was asked about."""
    kept: list[int]
    """The elements of `source` that the core numbers 0, 1, ..."""
    dag: Dag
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

    @property
    def scale(self) -> int:
        """The count of the poset over the volume that is left when its twins are in order."""
        return math.prod(map(math.factorial, (self.whole_size, *map(len, self.twins))))

    def value_error(self, chains: int) -> float:
        """Bounds the relative error of the recurrence's values, if it sums over so many chains."""
        return 1.01 * self.whole_size * (chains + 2) * ROUNDING

    def mirrored(self) -> "Core":
        """Returns the same core upside down. The kinds of leaf keep their order."""

        def flipped(nodes: Iterable[int], size: int = len(self.kept)) -> list[int]:
            return sorted(size - 1 - node for node in nodes)

        high, low = (
            Counter({tuple(flipped(covers)): count for covers, count in leaves.items()})
            for leaves in (self.low_leaves, self.high_leaves)
        )
        whole = self.source.dual, not self.is_dual, flipped(self.kept, self.whole_size)
        return Core(*whole, self.dag.dual, low, high, list(map(flipped, self.twins)))


def candidate_cores(dag: Dag) -> Iterator[Core]:
    """Yields cores of a connected poset or of its dual, whose count is the same."""
    for is_dual, poset in enumerate((dag, dag.dual)):
        low = _minimal(poset)
        yield _strip(poset, bool(is_dual), low, set())
        taken = {head for node in low for head in poset[node]}
        if high := {node for node, heads in enumerate(poset) if not heads} - taken:
            core = _strip(poset, bool(is_dual), low, high)
            yield core.mirrored() if len(high) > len(low) else core


def low_leaf_cores(dag: Dag) -> list[Core]:
    """Returns cores of the poset and of its dual that have no high leaves and no ordered twins."""
    sides = zip((dag, dag.dual), (False, True), strict=True)
    return [_strip(poset, is_dual, _minimal(poset), set(), False) for poset, is_dual in sides]


def whole_core(dag: Dag, order_twins: bool = True) -> Core:
    """Returns the core from which no leaf is stripped."""
    return _strip(dag, False, set(), set(), order_twins)


def _minimal(dag: Dag) -> set[int]:
    return {node for node, tails in enumerate(dag.predecessors) if not tails}


def _strip(
    dag: Dag,
    is_dual: bool,
    low: set[int],
    high: set[int],
    order_twins: bool = True,
) -> Core:
    predecessors = dag.predecessors
    kept = [node for node in range(len(dag)) if node not in low and node not in high]
    index_of = {node: index for index, node in enumerate(kept)}
    core = graphs.restrict(dag, kept)
    neighbourhoods = ((tuple(predecessors[node]), tuple(dag[node])) for node in kept)
    alike = graphs.group(range(len(kept)), neighbourhoods) if order_twins else []
    twins = [same for same in alike if len(same) > 1]
    for same in twins:
        for earlier, later in itertools.pairwise(same):
            core[earlier].append(later)

    def covers(leaves: set[int], adjacency: graphs.Adjacency) -> Counter[tuple[int, ...]]:
        return Counter(tuple(index_of[node] for node in adjacency[leaf]) for leaf in sorted(leaves))

    leaves = covers(low, dag), covers(high, predecessors)
    return Core(dag, is_dual, kept, Dag(core), *leaves, twins)
