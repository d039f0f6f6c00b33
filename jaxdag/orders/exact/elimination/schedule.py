"""Chooses the order in which the elements are summed out, by its forecast cost."""

import heapq
import itertools
import random
from collections.abc import Sequence
from typing import NamedTuple

from jaxdag._graphs.dag import Dag

Scope = tuple[int, ...]

_NS_PER_CELL, _NS_PER_PRODUCT, _NS_PER_MATRIX = 0.7, 0.04, 30
_MOST_AXES = 8


class Step(NamedTuple):
    """Sums an element out of the product of its factors, as one batch of matrix products.

    Factors are numbered with the covers first, in the order of `Dag.edges`, and then the
    result of each step. A result's axes are `shared`, `only_left` and `only_right`.
    """

    element: int
    left: list[int]
    right: list[int]
    shared: Scope
    only_left: Scope
    only_right: Scope

    @property
    def scope(self) -> Scope:
        return self.shared + self.only_left + self.only_right

    @property
    def axes(self) -> int:
        """The axes of the step's largest table."""
        sides = 1 + len(self.shared) + max(len(self.only_left), len(self.only_right))
        return max(sides, len(self.scope))

    def nanoseconds(self, largest: int) -> float:
        """Returns a forecast for one prime, and for all m from `-largest` to `largest`."""

        def cells(axes: int) -> float:
            return 2 * (largest + 0.5) ** (axes + 1) / (axes + 1)

        sides = (self.left, self.only_left), (self.right, self.only_right)
        tables = sum(len(own) * cells(1 + len(self.shared) + len(only)) for own, only in sides)
        return (
            _NS_PER_CELL * (tables / 2 + cells(len(self.scope)))
            + _NS_PER_PRODUCT * cells(len(self.scope) + 1)
            + _NS_PER_MATRIX * cells(len(self.shared))
        )


def greedy_schedule(dag: Dag, max_nanoseconds: float, attempt: int) -> list[Step] | None:
    """Always takes the step that looks best, or returns None once the cost passes the limit.

    Attempt 0 prefers cheap steps, and attempt 1 those that link few new pairs. Later attempts
    alternate between the two, and add noise.
    """
    rng, largest = random.Random(attempt), (len(dag) + 1) // 2
    scopes: list[Scope] = [(tail, head) for tail, heads in enumerate(dag) for head in heads]
    factors: list[set[int]] = [set() for _ in dag]
    for number, scope in enumerate(scopes):
        for node in scope:
            factors[node].add(number)
    neighbours = [set(own) for own in dag.neighbours]
    queue: list[tuple[float, int, int]] = []
    candidates: dict[int, tuple[int, Step]] = {}
    tickets = itertools.count()

    def offer(node: int) -> None:
        candidates.pop(node, None)
        if len(own := neighbours[node]) <= _MOST_AXES:
            step = _step(node, sorted(factors[node]), scopes)
            score = step.nanoseconds(largest)
            if attempt % 2:
                fill = sum(len(own - neighbours[other]) - 1 for other in own) / 2
                score = (1 + fill) * score**0.1
            candidates[node] = (ticket := next(tickets)), step
            heapq.heappush(queue, (score * (1 + (attempt > 1) * rng.random()), ticket, node))

    for node in range(len(dag)):
        offer(node)
    steps: list[Step] = []
    while queue:
        _, ticket, node = heapq.heappop(queue)
        if node not in candidates or candidates[node][0] != ticket:
            continue
        steps.append(step := candidates.pop(node)[1])
        if (max_nanoseconds := max_nanoseconds - step.nanoseconds(largest)) < 0:
            return None
        scopes.append(step.scope)
        for other in step.scope:
            factors[other] = factors[other] - factors[node] | {len(scopes) - 1}
            neighbours[other] = (neighbours[other] | neighbours[node]) - {node, other}
        for other in step.scope:
            offer(other)
    return steps if len(steps) == len(dag) else None


def _step(element: int, factors: Sequence[int], scopes: Sequence[Scope]) -> Step:
    """Deals the factors, widest first, to the side whose table they leave the smaller."""
    sides: tuple[list[int], list[int]] = [], []
    axes: tuple[set[int], set[int]] = set(), set()
    for factor in sorted(factors, key=lambda factor: -len(scopes[factor])):
        side = min((0, 1), key=lambda side: len(axes[side].union(scopes[factor])))
        sides[side].append(factor)
        axes[side].update(scopes[factor])
    left, right = (own - {element} for own in axes)
    shared, only_left, only_right = (
        tuple(sorted(own)) for own in (left & right, left - right, right - left)
    )
    # Small factors are multiplied first.
    return Step(element, sides[0][::-1], sides[1][::-1], shared, only_left, only_right)
