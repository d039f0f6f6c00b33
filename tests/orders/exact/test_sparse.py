"""Splitting and variable elimination."""

import math
import random

import networkx as nx
import pytest
from hypothesis import given

from jaxdag import TimeLimitError, TooLargeError
from jaxdag.orders import Poset, count, families
from jaxdag.orders.decomposition import Decomposition
from jaxdag.orders.exact.elimination.plan import EliminationPlan, plan_elimination
from jaxdag.orders.exact.ideals import IdealPlan
from jaxdag.orders.exact.listed import ListedPlan
from jaxdag.orders.exact.splitting import plan as splitting
from jaxdag.orders.exact.splitting.skeleton import Skeleton
from jaxdag.orders.exact.splitting.states import explore
from jaxdag.orders.exact.tiny import TinyCount
from jaxdag.orders.exact.tree import TreePlan
from jaxdag.orders.methods.exact import fastest_plan
from tests.orders.exact.reference import assert_plan_counts, random_tree
from tests.reference import count_by_recursion, dags, hook_length_formula, zigzag_number


def tree_with_more_edges(size, more, seed):
    graph, rng = random_tree(size, seed), random.Random(seed)
    order = list(nx.topological_sort(graph))
    graph.add_edges_from(sorted(rng.sample(order, 2), key=order.index) for _ in range(more))
    return Poset.from_networkx(graph)


def crown(size):
    return Poset.from_edges([(v, (v + step) % size) for v in range(0, size, 2) for step in (1, -1)])


def splitting_plans(part):
    skeletons = (Skeleton.of(side, strips) for side in (part, part.dual) for strips in (0, 1))
    return [splitting.SplittingPlan(skeleton, 1e9, 1, 1) for skeleton in skeletons]


def parts_with_cycles(poset):
    return [part for part in Decomposition(poset.dag).parts if not TreePlan.suits(part)]


@given(dags(11))
def test_both_agree_with_plain_recursion(graph):
    for part in parts_with_cycles(Poset.from_networkx(graph)):
        expected = count_by_recursion(nx.DiGraph(dict(enumerate(part))))
        for plan in *splitting_plans(part), plan_elimination(part, math.inf, 1e9):
            assert_plan_counts(plan, expected)


@pytest.mark.parametrize("seed", range(12))
def test_they_agree_on_trees_with_more_edges(seed):
    for part in parts_with_cycles(tree_with_more_edges(25 + seed, 2 + seed % 4, seed)):
        expected = plan_elimination(part, math.inf, 1e9).integer(math.inf)
        for plan in splitting_plans(part):
            assert_plan_counts(plan, expected)


@pytest.mark.parametrize("size", [60, 140])
def test_crowns(size):
    """Whichever maximal element comes last leaves a fence. The larger has sets of two words."""
    expected, dag = size // 2 * zigzag_number(size - 1), crown(size).dag
    assert_plan_counts(splitting.plan_splitting(dag, math.inf, 1e9), expected)
    assert count(crown(size), integer=True).count == expected


def test_elimination_on_a_grid():
    plan = plan_elimination(families.grid(3, 9).dag, math.inf, 1e9)
    assert_plan_counts(plan, hook_length_formula([9] * 3))


def test_past_the_range_of_floats_one_more_edge_splits_a_trees_count():
    tree = Poset.from_networkx(random_tree(180, 0))
    pair = next((0, v) for v in range(90, 180) if not tree.to_matrix()[[0, v], [v, 0]].any())
    counts = [count(tree.requiring([own]), method="exact").count for own in (pair, pair[::-1])]
    assert sum(counts) == count(tree).count


def test_the_forecast_chooses_among_the_counters():
    ladder = [((i, side), (i + 1, side))[:: (-1) ** i] for i in range(49) for side in (0, 1)]
    ladder += [((i, 0), (i, 1)) for i in range(50)]
    kinds = {
        families.grid(4, 4): TinyCount,
        families.grid(6, 6): ListedPlan,
        families.grid(6, 16): IdealPlan,
        tree_with_more_edges(100, 3, 1): splitting.SplittingPlan,
        Poset.from_edges(ladder): EliminationPlan,
    }
    for poset, kind in kinds.items():
        assert type(fastest_plan(max(parts_with_cycles(poset), key=len), 60, 4e9)) is kind


def test_the_forecast_of_connected_ideals_is_close():
    (part,) = parts_with_cycles(tree_with_more_edges(70, 9, 2))
    plan = splitting.plan_splitting(part, math.inf, 1e9)
    found = sum(len(chunk.connected) for chunk in explore(plan.skeleton))
    assert found > 1000
    assert found / 1.5 < plan.connected < 2.5 * found


def test_limits_hold_while_they_run():
    (part,) = parts_with_cycles(crown(60))
    with pytest.raises(TooLargeError):
        splitting.SplittingPlan(Skeleton.of(part, True), 1e4, 1, 1).log_count()
    assert plan_elimination(part, math.inf, 1e4) is None
    with pytest.raises(TimeLimitError):
        count(tree_with_more_edges(200, 4, 0), method="exact", time_limit=0.1)
