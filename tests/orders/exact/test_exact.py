import math
import tracemalloc
from unittest import mock

import networkx as nx
import pytest
from hypothesis import given, settings, strategies

from jaxdag import TooLargeError
from jaxdag.orders import Poset, count, families
from jaxdag.orders.decomposition import Decomposition
from jaxdag.orders.exact import ideals, tiny
from jaxdag.orders.exact.chains import few_chains
from jaxdag.orders.exact.core import candidate_cores
from jaxdag.orders.exact.forecast import forecast
from jaxdag.orders.exact.listed import ListedPlan, plan_listing
from jaxdag.orders.exact.masks import encode
from tests.orders.exact.reference import assert_plan_counts, random_tree
from tests.reference import (
    FIGURE_3_1,
    count_by_recursion,
    dags,
    hook_length_formula,
    zigzag_number,
)

BOOLEAN_6 = 141377911697227887117195970316200795630205476957716480


@pytest.fixture(params=["host", "cpu", "gpu-layout"])
def engine(request, monkeypatch):
    seconds = (0, 1) if request.param == "host" else (1, 0)
    monkeypatch.setattr(ideals.IdealPlan, "_engine_seconds", lambda *_: seconds)
    monkeypatch.setenv("JAXDAG_DEVICE", request.param.replace("host", "cpu"))


def assert_counts(poset, expected):
    result = count(poset, method="exact", integer=True)
    assert (result.count, result.method) == (expected, "exact")
    assert result.log_count == pytest.approx(math.log(expected), rel=1e-14)


def assert_counts_with_and_without_arrays(graph):
    assert_counts(graph, expected := count_by_recursion(graph))
    with mock.patch.object(tiny, "_MOST_ELEMENTS", -1):
        assert_counts(graph, expected)


def plan_for(core):
    chains = few_chains(core.dag)
    return ideals.IdealPlan(core, chains, encode(core, chains), 1e9, *forecast(core.dag, chains))


@pytest.mark.parametrize(
    ("poset", "expected"),
    [
        ([], 1),
        (FIGURE_3_1, 7),
        ([(1, 3), (1, 4), (1, 5), (2, 4), (3, 5)], 9),
        *zip(
            map(families.boolean_lattice, range(6)),
            [1, 1, 2, 48, 1680384, 14807804035657359360],
            strict=True,
        ),
        (families.fence(20), 370371188237525),
        (families.grid(3, 3, 3), 6405442434150),
        (families.grid(4, 4, 4), 213896868423550025518356115338261531036549426),
        (families.grid(8, 8), hook_length_formula([8] * 8)),
    ],
)
def test_known_values_come_as_integers_by_default(poset, expected):
    result = count(poset)
    assert (result.count, result.method) == (expected, "exact")


def test_the_list_of_ideals_at_its_largest_sizes():
    """A chain of 62 has one low leaf at its top, and 187 high leaves at its bottom."""
    edges = [*nx.utils.pairwise(range(62)), ("low", 61), *((1, -k) for k in range(1, 188))]
    listed = plan_listing(candidate_cores(dag := Poset.from_edges(edges).dag), 1e9)
    assert_plan_counts(listed, count(edges, integer=True).count)  # a tree, so by another algorithm
    assert len(dag) == 250
    assert plan_listing(candidate_cores(families.grid(8, 8).dag), 1e6) is None


def test_the_boolean_lattice_of_rank_six():
    assert_counts(families.boolean_lattice(6), BOOLEAN_6)


@settings(max_examples=200)
@given(dags(13))
def test_agrees_with_plain_recursion(graph):
    assert_counts_with_and_without_arrays(graph)


@given(dags(12))
def test_every_candidate_core_gives_the_same_count(graph):
    for part in Decomposition(Poset.from_networkx(graph).dag).parts:
        expected = count_by_recursion(nx.DiGraph(dict(enumerate(part))))
        for core in candidate_cores(part):
            assert_plan_counts(plan_for(core), expected)
            assert_plan_counts(ListedPlan.within(core, math.inf), expected)


@pytest.mark.parametrize("seed", range(6))
def test_the_list_of_ideals_agrees_with_the_sweep_on_long_integers(seed):
    """Their cores take 32 or 64 bits, and their integers one to four moduli."""
    edges = families.random_dag(30 + 6 * seed, 5 + seed, key=seed).covers
    edges += tuple((a, ("leaf", a, k)) for a, _ in edges[:: 99 // (seed + 1)] for k in range(seed))
    part = max(Decomposition(Poset.from_edges(edges).dag).parts, key=len)
    listed = plan_listing(candidate_cores(part), 1e9)
    assert_plan_counts(listed, plan_for(listed.core).integer(math.lgamma(len(part) + 1)))


@pytest.mark.parametrize("most_plain", [250, 0])
def test_both_engines_with_leaves_on_both_sides(engine, most_plain, monkeypatch):
    monkeypatch.setattr(ideals, "MOST_FOR_PLAIN", most_plain)
    poset = families.random_dag(22, 4, key=3)
    part = max(Decomposition(poset.dag).parts, key=len)
    core = max(candidate_cores(part), key=lambda core: core.stages)
    assert core.stages > 2
    assert_plan_counts(plan_for(core), count_by_recursion(nx.DiGraph(dict(enumerate(part)))))


def test_masks_of_several_words(engine):
    """Eight long chains, with each element below all but one of the next level."""
    levels, width = 140, 8
    edges = [((i, c), (i + 1, c)) for i in range(levels - 1) for c in range(width)]
    edges += [((i, c), (i + 1, d)) for i in range(levels - 1) for c in range(width)
              for d in range(width) if (c - d) % width != 1]  # fmt: skip
    graph = nx.DiGraph(edges)
    plan = ideals.best_plan(candidate_cores(Poset.from_networkx(graph).dag), math.inf, 1e9)
    assert len(plan.masks.guard) == 2

    ways = {(0,) * width: 1}
    for _ in graph:
        earlier, ways = ways, {}
        for state, number in earlier.items():
            for c, i in enumerate(state):
                if i < levels and all(state[d] > j for j, d in graph.pred[i, c]):
                    grown = (*state[:c], i + 1, *state[c + 1 :])
                    ways[grown] = ways.get(grown, 0) + number
    factor = plan.log_count()
    assert factor.log_lower <= math.log(*ways.values()) <= factor.log_upper


def test_buffers_grow_past_a_low_forecast(engine, monkeypatch):
    monkeypatch.setattr(ideals, "forecast", lambda *_: (1.0, 1.0))
    result = count(families.grid(10, 10), method="exact")
    assert result.log_count == pytest.approx(math.log(hook_length_formula([10] * 10)), abs=1e-10)
    assert result.work.states > 180_000


def test_a_young_diagram_whose_states_underflow():
    result = count(families.young_diagram((8000, 2000)), method="exact")
    expected = math.log(math.comb(10_000, 2000) - math.comb(10_000, 1999))
    assert result.log_lower <= expected <= result.log_upper < result.log_lower + 1e-8


def test_the_integer_of_a_long_young_diagram():
    assert_counts(families.young_diagram((300, 90, 4)), hook_length_formula((300, 90, 4)))


def test_hundreds_of_leaves_on_both_sides():
    """Each element of a crown has leaves; integrate their weights over each order of the crown."""
    crown, below, above = [(0, 2), (0, 3), (1, 2), (1, 3)], [200, 30, 0, 90], [0, 70, 250, 10]
    edges = crown + [(("low", v, k), v) for v in range(4) for k in range(below[v])]
    edges += [(v, ("high", v, k)) for v in range(4) for k in range(above[v])]
    expected = 0
    for order in nx.all_topological_sorts(nx.DiGraph(crown)):
        chained = edges[4:] + list(nx.utils.pairwise(order))
        expected += count(chained, integer=True).count  # a tree, so by another algorithm
    result = count(edges, method="exact")
    assert result.log_lower - 1e-12 <= math.log(expected) <= result.log_upper + 1e-12
    assert_counts(edges, expected)


@given(strategies.integers(4, 16), strategies.integers(0, 1000))
def test_trees(size, seed):
    graph = random_tree(size, seed)
    assert_counts_with_and_without_arrays(graph)


def test_long_fences():
    assert_counts(families.fence(400), zigzag_number(400))
    result = count(families.fence(1200), method="exact")
    assert result.log_lower <= math.log(zigzag_number(1200)) <= result.log_upper


@given(dags(12))
def test_the_chains_are_as_few_as_the_width(graph):
    graph.add_node("so that it is not empty")
    successors = Poset.from_networkx(graph).dag
    chains, above = few_chains(successors), successors.descendants
    assert sorted(sum(chains, [])) == list(range(len(graph)))
    assert all(above[a] >> b & 1 for chain in chains for a, b in nx.utils.pairwise(chain))
    assert len(chains) == max(map(len, nx.antichains(graph)))


@pytest.mark.parametrize(
    ("poset", "expected"),
    [(families.grid(12, 12), math.comb(24, 12)), (families.boolean_lattice(6), 7828354)],
)
def test_the_forecast_is_close(poset, expected):
    total, _ = forecast(poset.dag, few_chains(poset.dag))
    assert total == pytest.approx(expected, rel=0.3)


@pytest.mark.parametrize("poset", [families.grid(20, 20), families.random_dag(500, 5, key=0)])
def test_too_large_a_count_is_refused_before_it_allocates(poset):
    tracemalloc.start()
    with pytest.raises(TooLargeError, match="use method 'anneal'"):
        count(poset, method="exact")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6


def test_the_memory_limit_holds_when_the_forecast_is_wrong(monkeypatch):
    monkeypatch.setattr(ideals, "forecast", lambda *_: (1.0, 1.0))
    with pytest.raises(TooLargeError, match="0.0001 GB"):
        count(families.grid(9, 9), method="exact", max_memory=1e5)
    assert count(families.grid(9, 9), max_memory=1e5, key=0).method == "anneal"
