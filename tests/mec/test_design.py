import itertools
from collections import defaultdict

import networkx as nx
import pytest
from hypothesis import given, settings, strategies

from jaxdag import InputError, mec
from jaxdag.mec.experiments import components
from tests.mec import reference


def oriented(members, targets):
    """The mean number of edges on which all members with the same outcomes agree."""
    alike = defaultdict(list)
    for dag in members:
        alike[frozenset(edge for edge in dag if set(edge) & set(targets))].append(dag)
    agreed = sum(len(group) * len(frozenset.intersection(*group)) for group in alike.values())
    return agreed / len(members) - len(frozenset.intersection(*members))


@settings(max_examples=120, derandomize=True, deadline=None)
@given(reference.chordal_graphs(8), strategies.integers(0, 2), strategies.integers(0, 99))
def test_every_step_is_the_best_one(graph, known, seed):
    required = mec.sample(graph, key=seed).edges()[seed % 3 :: 4][:known]
    members = list(map(frozenset, itertools.islice(mec.iterate(graph, required=required), 800)))
    if len(members) == 800:
        return
    plan = mec.design(graph, 3, required=required)
    assert plan.error == plan.delta == 0
    for step in range(len(plan.targets)):
        best = max(oriented(members, [*plan.targets[:step], node]) for node in graph.labels)
        assert sum(plan.gains[: step + 1]) == pytest.approx(best, abs=1e-11)
        assert oriented(members, plan.targets[: step + 1]) == pytest.approx(best, abs=1e-11)
    assert len(plan.targets) == 3 or plan.expected_oriented == pytest.approx(plan.undirected)


def test_the_middle_of_a_long_path():
    plan = mec.design(reference.band(1001, 1))
    assert plan.targets == [500]
    assert plan.expected_oriented == pytest.approx((1000 * 501 + 1000) / 1001)


@pytest.mark.parametrize("known", [0, 2])
def test_dense_components_are_sampled_within_the_stated_error(monkeypatch, known):
    graph = mec.random_chordal(14, 60, key=0)
    required = mec.sample(graph, key=1).edges()[-2:][:known]
    exact = mec.design(graph, 2, required=required)
    monkeypatch.setattr(components, "_MOST_STEPS", 1e4)
    monkeypatch.setattr(components, "_STEPS_PER_NODE", 0)
    plan = mec.design(graph, 2, required=required, key=0)
    assert 0 < abs(plan.expected_oriented - exact.expected_oriented) < 2 < plan.error
    assert (plan.delta, plan.seed, exact.delta) == (0.05, 0, 0)


def test_earlier_experiments_and_nothing_left():
    path = nx.path_graph(5, nx.DiGraph)
    assert mec.design(path, targets=[4]).undirected == 3
    assert mec.design(path, 2, targets=[0]) == mec.Design([], [], 0)
    with pytest.raises(InputError, match="k must be"):
        mec.design(path, 0)
