import itertools
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from scipy import stats

from jaxdag import InputError, TooLargeError
from jaxdag._runtime import workers
from jaxdag.orders import (
    Poset,
    count,
    families,
    iterate,
    marginals,
    mean,
    part_samplers,
    sample,
    sampling,
)
from jaxdag.orders.exact import ideals
from jaxdag.orders.exact.core import candidate_cores
from jaxdag.orders.polytope.lattice import Lattice
from tests.reference import FIGURE_3_1, assert_uniform, dags

# Leaves on both sides, and the twins 3 and 4 in the core.
LEAFY = [(0, 3), (0, 4), (1, 2), (2, 3), (2, 4), (3, 5), (4, 5), (2, 6), (1, 7)]
NESTED = [(0, 1), (0, 2), (3, 1), (1, "top"), (2, "top"), ("x", "y")]


def extensions(edges):
    return list(map(tuple, nx.all_topological_sorts(nx.DiGraph(edges))))


@pytest.mark.parametrize("method", ["auto", "unrank", "trace-back", "coupling"])
@pytest.mark.parametrize("edges", [FIGURE_3_1, LEAFY, NESTED, {"a": ["b"], "c": []}])
def test_uniform(edges, method):
    drawn = sample(edges, 20_001, method=method, key=0)
    assert len(drawn) == 20_001
    assert drawn.total_variation <= (1e-10 if method == "trace-back" else 0)
    assert_uniform(drawn, extensions(edges))


@pytest.mark.parametrize("most_plain", [250, 0])
@pytest.mark.parametrize("index", range(4))
def test_uniform_from_every_core(index, most_plain, monkeypatch):
    monkeypatch.setattr(ideals, "MOST_FOR_PLAIN", most_plain)
    monkeypatch.setattr(
        part_samplers, "candidate_cores", lambda part: [list(candidate_cores(part))[index]]
    )
    assert_uniform(sample(LEAFY, 20_000, method="trace-back", key=index), extensions(LEAFY))


@pytest.mark.parametrize("index", range(4))
def test_many_leaves_on_both_sides(index, monkeypatch):
    edges = [(0, 2), (1, 2), (1, 3), ("a", 0), ("b", 1), ("c", 0), ("c", 1)]
    edges += [(2, "x"), (3, "y"), (0, "z"), (3, "z")]
    monkeypatch.setattr(
        part_samplers, "candidate_cores", lambda part: [list(candidate_cores(part))[index]]
    )
    assert_uniform(sample(edges, 60_000, method="trace-back", key=index), extensions(edges))


def test_auto_stays_close_to_uniform_on_a_long_poset():
    length = 600
    drawn = sample(ladder := families.grid(2, length), 1000, key=0)
    assert 0 < drawn.total_variation < 2e-12
    # Of the ballot sequences, those that start with one step along each row.
    chance = (length + 1) / (4 * length - 2)
    beside = ladder.labels.index((1, 0))
    assert stats.binomtest(int((drawn.indices[:, 1] == beside).sum()), 1000, chance).pvalue > 1e-3


def test_auto_shares_its_tolerance_among_the_parts(monkeypatch):
    monkeypatch.setattr("jaxdag.orders.part_samplers._QUICK_ELEMENTS", 0)
    monkeypatch.setattr(part_samplers, "coupling_seconds", lambda *_: math.inf)
    twice = [((copy, a), (copy, b)) for copy in "xy" for a, b in FIGURE_3_1]
    alone = sample(FIGURE_3_1, key=0).total_variation
    assert sample(twice, key=0).total_variation == 2 * alone > 0
    monkeypatch.setattr(sampling, "_MOST_VARIATION", 1.5 * alone)
    assert sample(twice, key=0).total_variation <= 1.5 * alone


def test_ties_on_the_lattice_are_redrawn(monkeypatch):
    monkeypatch.setattr(Lattice, "for_accuracy", lambda *_: Lattice(3))
    assert_uniform(sample(FIGURE_3_1, 10_000, method="coupling", key=0), extensions(FIGURE_3_1))


@pytest.mark.parametrize(
    ("poset", "method"),
    [
        (families.young_diagram((400, 100)), "trace-back"),
        (families.random_dag(45, 4, key=0), "coupling"),
    ],
)
def test_large_samples_match_the_exact_expected_ranks(poset, method):
    ranks = sample(poset, 3000, method=method, key=0).ranks
    is_below = poset.to_matrix()
    assert all((ranks[:, a] < ranks[:, b]).all() for a, b in np.argwhere(is_below)[::37])
    gaps = ranks.mean(axis=0) - marginals(poset, method="exact").expected_rank
    assert (np.abs(gaps) <= 4.5 * ranks.std(axis=0) / math.sqrt(3000) + 0.01).all()


def test_the_seed_alone_decides_the_samples(monkeypatch):
    first = sample(NESTED, 9000)
    monkeypatch.setattr(workers, "cores", lambda: 5)
    assert np.array_equal(sample(NESTED, 9000, key=first.seed).indices, first.indices)
    assert not np.array_equal(sample(NESTED, 9000).indices, first.indices)


def test_edge_cases_and_refusals():
    assert list(sample([], 2)) == [(), ()]
    assert list(sample(FIGURE_3_1, 0)) == []
    with pytest.raises(InputError, match="samples"):
        sample(FIGURE_3_1, 1.5)
    with pytest.raises(TooLargeError, match="in turns"):
        sample(FIGURE_3_1, 10**12)
    with pytest.raises(TooLargeError, match="method 'auto'"):
        sample(families.grid(20, 20), method="trace-back")


def test_the_mean_of_a_function_and_its_standard_error():
    exact = np.array([[order.index("b"), order[0] == "a"] for order in extensions(FIGURE_3_1)])
    found = mean(FIGURE_3_1, lambda order: [order.index("b"), order[0] == "a"], 5000, key=0)
    assert found.standard_error == pytest.approx(exact.std(axis=0) / math.sqrt(5000), rel=0.05)
    assert (
        stats.norm.sf(np.abs(found.value - exact.mean(axis=0)) / found.standard_error) > 1e-3
    ).all()


@given(dags(7))
def test_iterate_lists_each_extension_once(graph):
    assert sorted(iterate(graph)) == sorted(map(tuple, nx.all_topological_sorts(graph)))


def test_iterate_is_lazy_and_has_no_recursion_limit():
    poset = Poset.from_edges(itertools.pairwise(range(3000)), range(6000))
    assert len(set(itertools.islice(iterate(poset), 5))) == 5
    with pytest.raises(InputError, match="cycle"):
        iterate([(1, 2), (2, 1)])


def test_unranking_past_int64():
    ladder = families.grid(2, 45)
    assert count(ladder).count > 2**63
    ranks = sample(ladder, 3000, method="unrank", key=0).ranks
    gaps = ranks.mean(axis=0) - marginals(ladder, method="exact").expected_rank
    assert (abs(gaps) <= 4.5 * ranks.std(axis=0) / 3000**0.5 + 1e-9).all()
    with pytest.raises(TooLargeError, match="too wide"):
        sample(families.fence(60), method="unrank")


def test_the_mean_of_a_dict():
    def places(order):
        return {label: place for place, label in enumerate(order)}

    found = mean(FIGURE_3_1, places, 50, key=0)
    alone = mean(FIGURE_3_1, lambda order: order.index("b"), 50, key=0)
    assert (found.value["b"], found.standard_error["b"]) == (alone.value, alone.standard_error)
    for function in lambda order: {order[0]: 1}, lambda order: order, lambda order: None:
        with pytest.raises(InputError, match="the function must return"):
            mean(FIGURE_3_1, function, 50, key=0)
