"""Finds where a poset splits in series or in parallel, at a cost that follows the smaller side.

A deeply nested poset loses a few elements at each level. Searching all of the rest each time would
take quadratic time, so short searches from both ends come first, with a budget that grows.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from jaxdag._graphs.dag import Dag

Kind = Literal["series", "parallel"]

_FIRST_BUDGET, _GROWTH = 12, 4
_SHARE_FOR_SHORT_SEARCHES = 1 / 8  # of the cost of a full search


@dataclass(slots=True)
class Piece:
    """A set of elements that no remaining cover joins to any other."""

    elements: set[int]
    minimal: set[int]
    maximal: set[int]
    weight: int
    """The cost of a full search: one for each element, and for each end of a cover."""
    is_lopsided: bool = False
    """Whether it is what remained of a larger piece after a small share was split off."""


class CoverGraph:
    """The covers of a poset, from which those across each series cut are removed."""

    def __init__(self, covers: Dag) -> None:
        self._above: list[Sequence[int]] = list(covers)
        self._below: list[Sequence[int]] = list(covers.predecessors)
        self.whole = self._piece(range(len(covers)))

    def split(self, piece: Piece) -> tuple[Kind, list[Piece]] | None:
        """Two or more pieces, lowest first, or None. `piece` itself may become one of them."""
        budget = _FIRST_BUDGET
        while piece.is_lopsided and budget < _SHARE_FOR_SHORT_SEARCHES * piece.weight:
            for upwards in (True, False):
                if found := self._search(piece, upwards, budget):
                    return found
            budget *= _GROWTH
        return self._search(piece, True, math.inf)

    def _search(
        self, piece: Piece, upwards: bool, budget: float
    ) -> tuple[Kind, list[Piece]] | None:
        ends = piece.minimal if upwards else piece.maximal
        if len(ends) > budget:
            return None
        kind: Kind = "parallel"
        found: Sequence[Iterable[int]]
        if len(ends) == 1 or not (found := self._components(piece, ends, upwards, budget)):
            kind, found = "series", self._layers(piece, ends, upwards, budget)
        if not found:
            return None
        before, pieces = piece.weight, list(map(self._piece, found))
        for own in pieces:
            piece.elements -= own.elements
            piece.weight -= own.weight
            for side in (piece.minimal, piece.maximal):
                side -= side & own.elements
        if piece.elements:
            pieces.append(piece)
        for own in pieces:
            own.is_lopsided = own.weight > before / 2
        return kind, pieces if upwards else pieces[::-1]

    def _components(
        self, piece: Piece, ends: set[int], upwards: bool, budget: float
    ) -> list[set[int]]:
        """The components that a search of `budget` steps closes, unless the piece is one.

        A search turns back towards the ends first. So it soon meets any earlier search that failed
        in the same component, and only the first of those goes far.
        """
        sign, found, seen = 1 if upwards else -1, [], set[int]()
        for start in ends:
            if start in seen:
                continue
            reached, frontier, left = {start}, [sign * start], budget
            while frontier and left >= 0:
                element = sign * heapq.heappop(frontier)
                below, above = self._below[element], self._above[element]
                left -= math.inf if element in seen else 1 + len(below) + len(above)
                for other in (*below, *above) if left >= 0 else ():
                    if other not in reached:
                        reached.add(other)
                        heapq.heappush(frontier, sign * other)
            seen |= reached
            if left >= 0 and len(reached) < len(piece.elements):
                found.append(reached)
        return found

    def _layers(
        self, piece: Piece, ends: set[int], upwards: bool, budget: float
    ) -> list[list[int]]:
        """Cuts off the pieces in series that a topological sort of `budget` steps gets past.

        The sort is at a cut when each last element behind it is covered by each first one ahead.
        """
        ahead, behind = (self._above, self._below) if upwards else (self._below, self._above)
        ready, waiting = list(ends), dict[int, int]()
        layers: list[list[int]] = [[]]
        last, crossing, first_ahead = set[int](), 0, None
        while ready and (budget := budget - 1 - len(ahead[ready[-1]])) >= 0:
            layers[-1].append(element := ready.pop())
            last.difference_update(behind[element])
            last.add(element)
            crossing += len(ahead[element]) - len(behind[element])
            for other in ahead[element]:
                waiting[other] = (waiting.get(other) or len(behind[other])) - 1
                if not waiting[other]:
                    ready.append(other)
            may_be_cut = 0 < crossing == len(last) * len(ready)
            if may_be_cut and all(
                sum(not waiting[o] for o in ahead[v]) == len(ready) for v in last
            ):
                for neighbours, elements in ((ahead, last), (behind, ready)):
                    for own in elements:
                        neighbours[own] = ()
                piece.weight -= 2 * crossing
                last, crossing, first_ahead = set(), 0, set(ready)
                layers.append([])
        if first_ahead is not None:
            setattr(piece, "minimal" if upwards else "maximal", first_ahead)
        return layers[:-1]

    def _piece(self, members: Iterable[int]) -> Piece:
        piece = Piece(set(members), set(), set(), 0)
        for element in piece.elements:
            below, above = self._below[element], self._above[element]
            piece.weight += 1 + len(below) + len(above)
            if not below:
                piece.minimal.add(element)
            if not above:
                piece.maximal.add(element)
        return piece
