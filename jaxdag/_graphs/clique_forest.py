"""The maximal cliques of a chordal graph, linked through its minimal separators."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress, count, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.chordal import Elimination
from jaxdag._graphs.edges import is_first_of_run
from jaxdag._graphs.set_trie import SetTrie
from jaxdag._runtime import progress

NO_SEPARATOR = -1

# A trie costs about this many comparisons of bitmasks for each node of each separator.
_TRIE_COST = 16


class Subproblem(NamedTuple):
    """The undirected component that lies past a separator once the separator has been ordered.

    It consists of the nodes on one side that are adjacent to the whole separator. Its flower is the
    set of their cliques: `entry`, and those below it that contain the separator. A connected
    component of the graph is a subproblem of `NO_SEPARATOR`.
    """

    separator: int
    entry: int


class CliqueForest:
    """A tree decomposition of each component, in which cliques and separators alternate.

    Both are called parts. The cliques are numbered first, from the roots down, and then the
    separators. A separator hangs under the first clique that contains it. `size`, `above` and
    `below` give the number of nodes, the parent and the children of each part. A node is referred
    to by its position in the elimination order.

    Each part but a root also stands for a subproblem: the one that is entered along the link to its
    parent, from the separator of the two into the clique.
    """

    def __init__(self, elimination: Elimination) -> None:
        self.elimination, counts = elimination, elimination.counts
        # A clique ends where the number of earlier neighbours stops rising.
        is_start = np.ones(len(counts) + 1, bool)
        is_start[1:-1] = counts[1:] <= counts[:-1]
        self.starts = starts = is_start[:-1].nonzero()[0]
        self.cliques = cliques = len(starts)
        shared, masks = counts[starts], elimination.earlier(starts)
        tops = is_start.cumsum()[elimination.latest[starts]] - 1
        self.roots: list[int] = (shared == 0).nonzero()[0].tolist()

        # Sorting by parent clique and bitmask brings together the cliques under each separator.
        keys = (tops + 1) * (shared > 0) * (masks.max(initial=0, keepdims=True) + 1) + masks
        children = keys.argsort(kind="stable")[len(self.roots) :]
        is_first = is_first_of_run(keys[children])
        firsts = children[is_first]
        self.parts = cliques + len(firsts)
        above = np.concatenate([np.full(cliques, NO_SEPARATOR), tops[firsts]])
        above[children] = is_first.cumsum() + (cliques - 1)
        # NO_SEPARATOR indexes the last size.
        size = np.concatenate([counts[is_start[1:]] + 1, shared[firsts], [0]])

        self.size: list[int] = size.tolist()
        self.above: list[int] = above.tolist()
        self.largest = int(size.max())
        own, linked = size[:-1], size[above]
        self.block_sizes: list[int] = abs(own - linked).tolist()
        """For each part's subproblem, the number of nodes that its entry adds to its separator."""
        self._masks: list[int] = np.concatenate([masks, masks[firsts]]).tolist()
        """The nodes of the separator of each part's subproblem, as in `Elimination.earlier`."""

        # A count reads only a few entries of these, so views are cheaper than lists.
        self.separator_sizes: Sequence[int] = np.minimum(own, linked).data
        self._children: Sequence[int] = children.data
        # Clique c has the separators from bound c to the next, and separator s has the `_children`
        # from bound s + 1 to the next.
        separators = np.bincount(above[cliques:] + 1, minlength=cliques + 1).cumsum() + cliques
        bounds = np.concatenate([separators, is_first.nonzero()[0], [len(children)]])
        self._bounds: Sequence[int] = bounds.data
        self._may_nest = _may_nest(masks, above[cliques:], masks[firsts])

    @cached_property
    def below(self) -> list[Sequence[int]]:
        bounds, children, cliques = list(self._bounds), list(self._children), self.cliques
        return [
            *map(range, bounds[:cliques], bounds[1:]),
            *(children[first:last] for first, last in pairwise(bounds[cliques + 1 :])),
        ]

    def components(self) -> Iterator[range]:
        """Yields the range of cliques of each connected component."""
        return map(range, self.roots, [*self.roots[1:], self.cliques])

    def subproblem(self, part: int) -> Subproblem:
        """Returns the subproblem that the part stands for. A root's is its component."""
        top = self.above[part]
        return Subproblem(top, part) if part < self.cliques else Subproblem(part, top)

    def contains(self, separator: int, other: int) -> bool:
        """Compares two separators that lie in one clique."""
        return not self._masks[other] & ~self._masks[separator]

    def flowers(self) -> dict[int, list[int]]:
        """Maps each part whose flower has several cliques to those below its entry, parents first.

        A separator's flowers reach past each larger separator that contains it. So one pass from
        the top compares the separators under each clique with those whose flowers hold the clique.
        """
        masks, size, bounds = self._masks, self.size, self._bounds
        found: dict[int, list[int]] = defaultdict(list)
        entering: dict[int, list[int]] = {}
        is_due = self._may_nest.tolist()
        for step, clique in enumerate(compress(count(), is_due), 1):
            first, last = bounds[clique], bounds[clique + 1]
            parts = [*entering.pop(clique, ()), clique] if masks[clique] else []
            trie = None
            if last - first > _TRIE_COST and (last - first) ** 2 > _TRIE_COST * sum(
                size[first:last]
            ):
                trie = SetTrie((masks[part], part) for part in [*parts, *range(first, last)])
            for separator in range(first, last):  # a subset has the smaller bitmask
                mask = masks[separator]
                if trie:
                    inner = trie.proper_subsets(mask)
                else:
                    inner = []
                    for part in parts:  # a comprehension takes longer to start
                        if masks[part] | mask == mask:
                            inner.append(part)
                    parts.append(separator)
                if inner:
                    children = self._children[bounds[separator + 1] : bounds[separator + 2]]
                    for part in inner:
                        found[part] += children
                    for child in children:
                        if bounds[child] < bounds[child + 1]:
                            entering[child], is_due[child] = inner, True
            if not step % 256:
                progress.advance()
        return dict(found)

    @cached_property
    def members(self) -> list[list[int]]:
        """The sorted nodes of every part, followed by an empty list for `NO_SEPARATOR`."""
        positions, counts = self.elimination.edges, self.elimination.counts
        later, earlier = np.maximum(*positions), np.minimum(*positions)
        is_start = np.zeros(len(counts), bool)
        is_start[self.starts] = True
        keys = np.sort((later * len(counts) + earlier)[is_start[later]])
        flat, ends = (keys % max(len(counts), 1)).tolist(), counts[self.starts].cumsum().tolist()
        shared = [flat[first:last] for first, last in zip([0, *ends], ends, strict=False)]
        cliques = [
            [*own, *range(start, start + size - len(own))]
            for own, start, size in zip(shared, self.starts.tolist(), self.size, strict=False)
        ]
        return [*cliques, *(shared[under[0]] for under in self.below[self.cliques :]), []]

    def block(self, part: int, separator: int) -> list[int]:
        """Returns the part's nodes outside a separator that it contains."""
        own, placed = self.members[part], self.members[separator]
        if own[: len(placed)] == placed:
            return own[len(placed) :]
        return sorted(set(own).difference(placed))


def _may_nest(upper: NDArray, tops: NDArray, lower: NDArray) -> NDArray[np.bool_]:
    """Rules out most cliques in which no separator contains another.

    It takes the separator above each clique, and the sorted separators with their parent cliques.
    """
    may_nest = np.zeros(len(upper), bool)
    is_due = upper[tops] | lower == lower
    for gap in 1, 2:
        is_due[gap:] |= (tops[gap:] == tops[:-gap]) & (lower[:-gap] | lower[gap:] == lower[gap:])
    is_due[3:] |= tops[3:] == tops[:-3]
    may_nest[tops[is_due]] = True
    return may_nest
