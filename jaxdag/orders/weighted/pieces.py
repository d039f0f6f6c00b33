"""Splits a weighted poset into pieces whose probabilities multiply.

Unrelated subposets race independently. A subposet with a least element needs that one to win, and
then the rest starts afresh, since arrival times have no memory. Other cuts in series do not factor.
"""

from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._numerics.extended import ROUNDING
from jaxdag.orders.decomposition import Decomposition, Node
from jaxdag.orders.factor import Factor

START = -1
"""Stands for the start of the race, where a piece follows no element."""


class Leader(NamedTuple):
    """The least element of a connected subposet."""

    element: int
    follows: int
    load: float
    """The total strength of the subposet."""
    size: int
    """The number of its elements."""


class Block(NamedTuple):
    """A connected subposet with no least element."""

    elements: list[int]
    follows: int
    dag: Dag
    strengths: NDArray[np.float64]


@dataclass(frozen=True)
class Pieces:
    strengths: NDArray[np.float64]
    leaders: list[Leader]
    """Each stands after the one that it follows."""
    blocks: list[Block]

    @classmethod
    def of(cls, dag: Dag, strengths: NDArray[np.float64]) -> Self:
        tree, loads = Decomposition(dag), dict[Node, float]()
        for node in reversed(tree.nodes):
            own = strengths[list(node.elements)].tolist()
            loads[node] = sum(own) + sum(loads[child] for child in node.children)
        leaders, blocks, pending = [], [], [(tree.root, START)] if dag else []
        while pending:
            node, follows = pending.pop()
            if node.kind == "parallel":
                pending += [(child, follows) for child in node.children]
                continue
            rest = list(node.children or [node])[::-1]
            totals = list(accumulate(loads[piece] for piece in rest))
            sizes = list(accumulate(piece.size for piece in rest))
            while rest and rest[-1].kind == "element":
                leaders.append(Leader(rest.pop().elements[0], follows, totals.pop(), sizes.pop()))
                follows = leaders[-1].element
            if len(rest) == 1 and rest[0].kind == "parallel":
                pending.append((rest[0], follows))
            elif rest:
                elements = _elements_below(rest)
                blocks.append(Block(elements, follows, dag.subgraph(elements), strengths[elements]))
        return cls(strengths, leaders, blocks)

    @property
    def leaders_win(self) -> Factor:
        """The probability that every leader is the first of its subposet."""
        shares = [self.strengths[leader.element] / leader.load for leader in self.leaders]
        # A load is a sum of as many terms as its subposet has elements.
        error = 1.01 * sum(leader.size for leader in self.leaders) * ROUNDING
        return Factor.around(np.log(shares).tolist(), error)


def _elements_below(nodes: list[Node]) -> list[int]:
    for node in nodes:
        nodes += node.children
    return sorted(element for node in nodes for element in node.elements)
