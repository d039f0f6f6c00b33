"""Treats required directions as a condition on the order of each block of nodes.

`orders` is imported where it is used, since a class without such knowledge needs none of it.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs import graphs
from jaxdag._graphs.clique_forest import CliqueForest
from jaxdag._runtime import progress

Relation = tuple[tuple[int, ...], ...]
"""For each node of a block, the indices of those that must come before it."""


class Knowledge:
    def __init__(self, forest: CliqueForest, required: Sequence[tuple[int, int]]) -> None:
        position = {node: i for i, node in enumerate(forest.elimination.order.tolist())}
        self._forest = forest
        self._parents = graphs.adjacency(
            len(position), ((position[b], position[a]) for a, b in required)
        )
        self._orders = functools.cache(_count_orders)

    def ways(self, part: int, separator: int) -> int:
        """Counts the orders of the part's other nodes that may directly follow the separator's."""
        progress.advance()
        block, parents = self._forest.block(part, separator), self._parents
        if not any(parents[node] for node in block):
            return math.factorial(len(block))
        within = set(self._forest.members[part])
        if not all(within.issuperset(parents[node]) for node in block):
            return 0
        relation = self.relation(block)
        return self._orders(relation) if relation else math.factorial(len(block))

    def relation(self, block: list[int]) -> Relation:
        """Returns the required edges within the block. It is empty if there are none."""
        relation = tuple(map(tuple, graphs.restrict(self._parents, block)))
        return relation if any(relation) else ()


def precedence(relation: Relation) -> NDArray[np.float64]:
    """Returns the probability that a comes before b, as a matrix `[a, b]`."""
    from jaxdag import orders

    with _within_limits(relation):
        found = orders.marginals(_poset(relation), method="exact", key=0, progress=False)
    assert found.precedence is not None
    return found.precedence


def draw_ranks(relation: Relation, samples: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Draws uniform linear extensions, as ranks from 0 of shape `[nodes, samples]`."""
    from jaxdag import orders

    key = int(rng.integers(2**63))
    with _within_limits(relation):
        drawn = orders.sample(_poset(relation), samples, method="unrank", key=key, progress=False)
    return drawn.ranks.T - 1


def _poset(relation: Relation) -> dict[int, list[int]]:
    return dict(enumerate(graphs.reverse(relation)))


def _count_orders(relation: Relation) -> int:
    from jaxdag import orders

    with _within_limits(relation):
        return orders.count(_poset(relation), integer=True, key=0, progress=False).count or 0


@contextmanager
def _within_limits(relation: Relation) -> Iterator[None]:
    try:
        yield
    except TooLargeError:
        raise TooLargeError(
            f"the known directions within a clique of {len(relation)} nodes are too tangled"
        ) from None
