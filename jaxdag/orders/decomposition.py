"""The series-parallel decomposition of a poset, as a tree over which the verbs fold."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Literal, TypeVar

import numpy as np

from jaxdag._graphs.dag import Dag
from jaxdag.orders.cuts import CoverGraph, Piece

Value = TypeVar("Value")


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """A subposet in the tree."""

    kind: Literal["element", "part", "series", "parallel"]
    size: int
    elements: Sequence[int] = ()
    """The elements of a leaf, in increasing order."""
    children: Sequence["Node"] = ()
    """In series, from the lowest to the highest. In parallel, by their least elements."""
    part: Dag = Dag()
    """The covers among the `elements` of a part, which is a subposet that splits no further."""
    least: int = 0
    """The least element below the node."""


class Decomposition:
    """The tree of a poset that is given by its covers. Building it takes O(n log n) steps."""

    def __init__(self, covers: Dag) -> None:
        self.root = _forest(covers) or _split(covers)
        self.nodes = _flatten(self.root)
        """All nodes. Each stands before its descendants, and later children before earlier ones."""

    @cached_property
    def parts(self) -> dict[Dag, list[Sequence[int]]]:
        """The distinct parts, each with the elements of every copy of it."""
        parts: dict[Dag, list[Sequence[int]]] = {}
        for node in self.nodes:
            if node.kind == "part":
                parts.setdefault(node.part, []).append(node.elements)
        return parts

    @cached_property
    def factorials(self) -> Counter[int]:
        """The count of the poset is the product of its parts' counts and of k! ** factorials[k]."""
        parallel = [node for node in self.nodes if node.kind == "parallel"]
        powers = Counter(node.size for node in parallel)
        powers.subtract(Counter(child.size for node in parallel for child in node.children))
        return powers

    def leaves(self) -> Iterator[Node]:
        """The leaves from the first to the last, so that those below any node are adjacent."""
        return (node for node in reversed(self.nodes) if not node.children)

    def fold(self, combine: Callable[[Node, list[Value]], Value]) -> Value:
        """Applies `combine` to each node and the values of its children, without recursion."""
        values: list[Value] = []
        for node in reversed(self.nodes):
            first = len(values) - len(node.children)
            values[first:] = [combine(node, values[first:])]
        return values[0]


def _forest(covers: Dag) -> Node | None:
    """The tree of a forest that branches in one direction, in linear time, or else None."""
    is_upward = all(len(heads) <= 1 for heads in covers)
    if not is_upward and any(len(tails) > 1 for tails in covers.predecessors):
        return None
    order = range(len(covers))[:: 1 if is_upward else -1]
    subtrees: dict[int, Node] = {}
    for element in order:
        subtree = Node("element", 1, (element,))
        if branches := (covers.predecessors if is_upward else covers)[element]:
            rest = _in_parallel(list(map(subtrees.pop, branches)))
            subtree = Node("series", rest.size + 1, (), (rest, subtree)[:: order.step])
        subtrees[element] = subtree
    return _in_parallel(list(subtrees.values()))


def _in_parallel(nodes: list[Node]) -> Node:
    return nodes[0] if len(nodes) == 1 else Node("parallel", sum(n.size for n in nodes), (), nodes)


def _split(covers: Dag) -> Node:
    graph, root = CoverGraph(covers), Node("part", len(covers))
    pending: list[tuple[Node, Piece]] = [(root, graph.whole)]
    while pending:
        node, piece = pending.pop()
        if node.size == 1:
            node.kind, node.elements = "element", list(piece.minimal)
        elif (found := graph.split(piece)) is None:
            node.elements = sorted(piece.elements)
            node.part = covers.subgraph(node.elements)
        else:
            node.kind, pieces = found
            node.children = [Node("part", len(own.elements)) for own in pieces]
            pending += zip(node.children, pieces, strict=True)
    return root


def _flatten(root: Node) -> list[Node]:
    """Merges each node into a parent of its own kind, and lists the nodes."""

    nodes, unvisited = [], [root]
    while unvisited:
        nodes.append(node := unvisited.pop())
        if node.children:
            pending, children = list(node.children), []
            while pending:
                if (child := pending.pop()).kind == node.kind:
                    pending += child.children
                else:
                    children.append(child)
            node.children = children[::-1]
            unvisited += children

    for node in reversed(nodes):
        if node.kind == "parallel":
            node.children = sorted(node.children, key=attrgetter("least"))
        node.least = node.children[0].least if node.children else min(node.elements, default=0)

    nodes, unvisited = [], [root]
    while unvisited:
        nodes.append(node := unvisited.pop())
        unvisited += node.children
    return nodes


def factorial_product(powers: Mapping[int, int]) -> int:
    """The product of k! ** powers[k], which must be whole. It never divides long numbers."""
    largest = max(powers, default=0)
    uses = np.zeros(largest + 1, np.int64)
    uses[list(powers)] = list(powers.values())
    uses = uses[::-1].cumsum()[::-1]  # of each integer as a factor
    composite, terms = np.zeros(largest + 1, bool), [1]
    for number in range(2, largest + 1):
        if not composite[number]:
            composite[::number] = True
            power, exponent = number, 0
            while power <= largest:
                exponent += int(uses[power::power].sum())
                power *= number
            terms.append(number**exponent)
    while len(terms) > 1:  # in pairs, so that the operands grow together
        terms = [math.prod(terms[i : i + 2]) for i in range(0, len(terms), 2)]
    return terms[0]
