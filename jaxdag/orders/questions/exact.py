"""Exact answers. Only a question about all pairs takes tables of the whole poset."""

import math
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime.progress import advance
from jaxdag.orders.composition import Rounded, compose
from jaxdag.orders.decomposition import Decomposition, Node
from jaxdag.orders.exact.part_marginals import plan_marginals, plan_ranks
from jaxdag.orders.factor import Factor, log_factorials
from jaxdag.orders.methods.base import ExactPlan
from jaxdag.orders.methods.exact import fastest_plan
from jaxdag.orders.poset import Poset
from jaxdag.orders.questions.question import Answer, Question
from jaxdag.orders.shuffles import Shuffles

Plan = TypeVar("Plan")


class ExactAnswers:
    """A method raises `TooLargeError` for a part that does not fit, or takes over its `seconds`."""

    def __init__(self, dag: Dag, seconds: Callable[[Dag], float], max_memory: float) -> None:
        self._dag, self._seconds, self._memory = dag, seconds, max_memory
        self.tree = Decomposition(dag)
        self._ranks_of = cache(lambda part: self._planned(plan_ranks, part)())
        self._count_of = cache(self._count)

    def tables(self, question: Question) -> Answer:
        """Answers from both tables of the whole poset."""
        jobs = {part: self._planned(plan_marginals, part) for part in self.tree.parts}
        known = {part: Rounded(*job()) for part, job in jobs.items()}
        precedence, ranks, error = compose(self.tree, known)
        # What the relations settle should read 0 and 1, not nearly so.
        is_below = self._dag.closure()
        precedence[is_below], precedence[is_below.T] = 1, 0
        return Answer.from_tables(question, precedence, ranks, 2.02 * error)

    def ranks(self, top: int | None) -> Answer:
        """Hands down the tree what a rank within each node means for the rank in the poset.

        The expected rank is an affine function of it, and the chance of the `top` ranks a vector.
        """
        jobs = {part: self._planned(plan_ranks, part) for part in self.tree.parts}
        known = {part: job() for part, job in jobs.items()}
        size, worst = len(self._dag), 0.0
        expected, in_top = np.zeros(size), np.zeros(size)
        pending = [(self.tree.root, 0.0, 1.0, np.ones(min(top or 0, size)), 0.0)]
        while pending:
            node, offset, scale, chances, error = pending.pop()
            error, first = error + 8 * ROUNDING, 0
            if not node.children:
                table, own = known[node.part] if node.part else (np.eye(node.size), 0.0)
                elements = list(node.elements)
                expected[elements] = offset + scale * (table @ np.arange(1.0, node.size + 1))
                in_top[elements] = table[:, : len(chances)] @ chances
                worst = max(worst, error + own + 2 * node.size * ROUNDING)
            elif node.kind == "series":
                for child in node.children:
                    share = chances[first : first + child.size]
                    pending.append((child, offset + scale * first, scale, share, error))
                    first += child.size
            else:
                advance()
                sizes = {child.size for child in node.children}
                shares = {own: self._shuffles.before(chances, own, node.size) for own in sizes}
                error += self._shuffles.error(node.size) if len(chances) else 0
                for child in node.children:
                    stretched = scale * (node.size + 1) / (child.size + 1)
                    pending.append((child, offset, stretched, shares[child.size], error))
        chance = None if top is None else in_top.clip(0, 1)
        return Answer(2.02 * worst, expected_rank=expected, top_probability=chance)

    def pair(self, first: int, second: int, sharing: int = 1) -> tuple[float, float]:
        """Returns P(first before second) and its error. So many pairs are `sharing` the time."""
        node, paths = self._meeting(first, second)
        if node.kind == "series":
            return float(first < second), 0.0
        if node.kind == "parallel":
            (early, one), (late, other) = map(self._ranks_along, (first, second), paths)
            error = one + other + self._shuffles.error(len(early) + len(late))
            return min(self._shuffles.precedes(early, late), 1), 1.01 * error
        ends = [node.elements.index(element) for element in (first, second)]
        if _reaches(node.part, *sorted(ends)):
            return float(first < second), 0.0
        whole = self._count_of(node.part, sharing)
        successors = graphs.adjacency(node.size, [*node.part.edges.tolist(), ends])
        obeying = self._count(Poset.from_indices(successors).dag, sharing)
        chance = math.exp(obeying.log_value - whole.log_value)
        return min(chance, 1), 1.01 * math.expm1(obeying.radius + whole.radius) + 4 * ROUNDING

    def deciding(self, first: int, second: int) -> Iterator[int]:
        """Yields the elements of the smallest subposet that decides the order of these two."""
        node, paths = self._meeting(first, second)
        pending = [path[-1] for path in paths] if node.kind == "parallel" else [node]
        for own in pending:
            pending += own.children
            yield from own.elements

    @cached_property
    def _shuffles(self) -> Shuffles:
        return Shuffles(log_factorials(len(self._dag)))

    @cached_property
    def _parents(self) -> dict[Node | int, Node]:
        """The parent of each node, and the leaf of each element."""
        return {own: node for node in self.tree.nodes for own in node.children or node.elements}

    def _meeting(self, first: int, second: int) -> tuple[Node, list[list[Node]]]:
        """Returns the lowest node that holds both elements, and the paths up to just below it."""
        paths = [[self._parents[first]], [self._parents[second]]]
        while paths[0][-1] is not paths[1][-1]:
            smaller = min(paths, key=lambda path: path[-1].size)
            smaller.append(self._parents[smaller[-1]])
        return paths[0][-1], [path[:-1] for path in paths]

    def _ranks_along(self, element: int, path: list[Node]) -> tuple[NDArray, float]:
        """Returns the law of the element's rank within the path's last node, and its error."""
        leaf = path[0]
        table, error = self._ranks_of(leaf.part) if leaf.part else (np.ones((1, 1)), 0.0)
        ranks = table[leaf.elements.index(element)]
        for child, node in zip(path, path[1:], strict=False):
            if node.kind == "series":
                first = sum(own.size for own in node.children[: node.children.index(child)])
                ranks = np.pad(ranks, (first, node.size - first - child.size))
            else:
                ranks = self._shuffles.after(ranks, node.size)
                error += self._shuffles.error(node.size)
        return ranks, error

    def _count(self, covers: Dag, sharing: int) -> Factor:
        def plan(part: Dag, seconds: float, memory: float) -> ExactPlan | None:
            return fastest_plan(part, seconds / (sharing + 1), memory)

        tree = Decomposition(covers)
        plans = [self._planned(plan, part) for part, copies in tree.parts.items() for _ in copies]
        counts = [own.log_count() for own in plans]
        return Factor.product([Factor.of_factorials(tree.factorials), *counts])

    def _planned(self, plan: Callable[[Dag, float, float], Plan | None], part: Dag) -> Plan:
        advance()
        if (found := plan(part, self._seconds(part), self._memory)) is None:
            raise TooLargeError(
                f"exact marginals of a part with {len(part)} elements do not fit in the memory "
                "limit: use method 'auto', or raise the limit (max_memory, --max-memory)"
            )
        return found


def _reaches(dag: Dag, lower: int, upper: int) -> bool:
    reached = {lower}
    for node in range(lower, upper):
        if node in reached:
            reached.update(dag[node])
    return upper in reached
