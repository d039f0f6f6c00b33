"""Plans and counts the connected pieces of a partition relaxation."""

import math
from collections.abc import Sequence

from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag
from jaxdag._runtime.progress import aside
from jaxdag.orders.exact.core import low_leaf_cores
from jaxdag.orders.exact.ideals import IdealPlan, best_plan
from jaxdag.orders.exact.kept import Component, bytes_per_ideal

Piece = tuple[list[int], IdealPlan | None]


def plan_pieces(
    poset: Dag, blocks: Sequence[Sequence[int]], max_memory: float
) -> list[Piece] | None:
    """None if the tables are forecast not to fit."""
    pieces: list[Piece] = []
    for block in blocks:
        covers = poset.subposet(block)
        for piece in graphs.components(covers):
            plan = None
            if len(piece) > 1:
                plan = best_plan(low_leaf_cores(covers.subgraph(piece)), math.inf, max_memory)
                if plan is None:
                    return None
            pieces.append(([block[index] for index in piece], plan))
    ideals = sum(plan.ideals for _, plan in pieces if plan)
    return pieces if ideals <= _most_ideals(pieces, max_memory) else None


def count_pieces(pieces: Sequence[Piece], max_memory: float) -> list[Component]:
    room, components = _most_ideals(pieces, max_memory), []
    for elements, plan in pieces:
        with aside():
            components.append(Component.counted(elements, plan, room))
        room -= components[-1].volume.work.states
    return components


def _most_ideals(pieces: Sequence[Piece], max_memory: float) -> float:
    return max_memory / max((bytes_per_ideal(plan) for _, plan in pieces if plan), default=1)
