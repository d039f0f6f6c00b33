"""Reduces a poset to the elements that the recursion has to track."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag
from jaxdag.orders.exact import pendants


class Leaf(NamedTuple):
    """A minimal or maximal element of the 2-core, whose pendant tree points away from it."""

    covers: list[int]
    """Its neighbours, as numbers in the skeleton."""
    size: int
    """The number of elements that it stands for, which includes its pendant tree."""


@dataclass(frozen=True)
class Skeleton:
    """A connected poset with a cycle, without its pendant trees and some extremal elements.

    A low leaf links those of its covers that remain. A high leaf links its covers until the first
    of them is removed. No two leaves are neighbours.
    """

    source: Dag
    kept: list[int]
    """The elements of `source` that the skeleton numbers 0, 1, ..."""
    dag: Dag
    low_leaves: list[Leaf]
    high_leaves: list[Leaf]
    below: list[int]
    """For each kept element, how many elements of its pendant tree must come before it."""
    above: list[int]
    """How many must come after it."""
    sizes: list[int]
    """The size of its pendant tree, which includes the element."""

    @classmethod
    def of(cls, source: Dag, strips_high_leaves: bool) -> Self:
        below, above, sizes = [0] * len(source), [0] * len(source), [1] * len(source)
        core = set(range(len(source)))
        for child, parent in pendants.peeled(source):
            side = below if child < parent else above
            side[parent] += side[child] + 1
            sizes[parent] += sizes[child]
            core.remove(child)
        neighbours = [[u for u in own if u in core] for own in source.neighbours]
        low = {v for v in core if below[v] == sizes[v] - 1 and v < min(neighbours[v])}
        high = {v for v in core if above[v] == sizes[v] - 1 and v > max(neighbours[v])}
        high = {v for v in high if strips_high_leaves and low.isdisjoint(neighbours[v])}
        kept = sorted(core - low - high)
        index = {node: position for position, node in enumerate(kept)}
        low_leaves, high_leaves = (
            [Leaf([index[u] for u in neighbours[v]], sizes[v]) for v in sorted(side)]
            for side in (low, high)
        )
        counts = ([values[v] for v in kept] for values in (below, above, sizes))
        return cls(source, kept, source.subgraph(kept), low_leaves, high_leaves, *counts)

    def __len__(self) -> int:
        return len(self.kept)

    @property
    def stages(self) -> int:
        """The number of coefficients in the volume of the whole skeleton."""
        return 1 + sum(self.sizes) - len(self) - sum(self.below) + _total(self.high_leaves)

    @cached_property
    def neighbours(self) -> list[list[int]]:
        """The graph on the kept elements, followed by the low leaves and the high leaves."""
        leaves = [leaf.covers for leaf in (*self.low_leaves, *self.high_leaves)]
        return graphs.undirected([*self.dag, *leaves])

    @cached_property
    def exponents(self) -> NDArray[np.floating]:
        """`[2, elements and leaves]`: what each adds to a set's power of t, and to its degree."""
        columns = [(1 + b, s - 1 - b) for b, s in zip(self.below, self.sizes, strict=True)]
        columns += [(leaf.size, 0) for leaf in self.low_leaves]
        columns += [(0, leaf.size) for leaf in self.high_leaves]
        return np.array(columns, np.float32).T

    def pendant_volumes(self) -> tuple[list[list[int]], int, int]:
        """Returns integer coefficients for the kept elements' trees, and a fraction for the rest.

        Coefficient i belongs to t^(below + i) (1 - t)^(size - 1 - below - i). The volume of the
        order polytope is that of the recurrence with these coefficients and with unit leaves,
        times the second result, over the third.
        """
        edges = pendants.peeled(self.source)
        with pendants.precision(math.lgamma(len(edges) + 1) + len(edges)):
            roots = {merge.parent: merge.after for merge in pendants.merges(edges)}
            for child, _ in edges:
                roots.pop(child, None)
            counts = {
                root: [round(c * math.factorial(len(volume) - 1)) for c in volume if c]
                for root, volume in roots.items()
            }
        denominator = math.prod(math.factorial(len(volume) - 1) for volume in roots.values())
        denominator *= math.prod(leaf.size for leaf in (*self.low_leaves, *self.high_leaves))
        coefficients = [counts.pop(node, [1]) for node in self.kept]
        return coefficients, math.prod(only for (only,) in counts.values()), denominator


def _total(leaves: list[Leaf]) -> int:
    return sum(leaf.size for leaf in leaves)
