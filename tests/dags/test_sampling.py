import math

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from jaxdag import InputError, TooLargeError, dags
from jaxdag.dags.samplers import rejection
from tests.dags import reference

METHODS = ["auto", "rejection", "monotone", "inclusion-exclusion"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", reference.KINDS)
def test_against_all_543_dags(method, kind):
    for seed in range(3):
        table = reference.random_table(4, kind, seed)
        drawn = dags.sample(reference.scores_from(table), 30_000, method=method, key=seed)
        reference.assert_distribution(drawn, reference.log_weights_of_all(table))
        assert 0 < drawn.total_variation < 1e-9


def test_single_samples_are_unbiased():
    table = reference.random_table(3, "sparse", 0) + 8.0 * np.bitwise_count(np.arange(8))
    sampler = dags.Sampler(reference.scores_from(table))
    packed = np.concatenate([sampler.sample(key=seed).packed for seed in range(800)])
    drawn = dags.Dags(packed, (0, 1, 2), 0, "", 0)
    reference.assert_distribution(drawn, reference.log_weights_of_all(table))


@pytest.fixture(scope="module")
def posterior():
    scores = dags.score(reference.simulated_rows(15, 150, 1), max_parents=3)
    return scores, dags.marginals(scores).edge_probability


@pytest.mark.parametrize("method", METHODS)
def test_edge_frequencies_at_15_nodes(posterior, method):
    scores, expected = posterior
    drawn = dags.sample(scores, 20_000, method=method, key=2)
    seen = np.rint(drawn.edge_frequency * len(drawn))
    tails = (
        stats.binom.cdf(seen, len(drawn), expected),
        stats.binom.sf(seen - 1, len(drawn), expected),
    )
    assert np.min(tails) > 1e-6
    assert ((expected > 0.1) & (expected < 0.9)).sum() > 5
    for matrix in drawn.adjacency[:50]:
        reference.assert_acyclic(matrix)


def test_auto_gives_up_on_slow_rejection(posterior, monkeypatch):
    monkeypatch.setattr(rejection, "_SECONDS_PER_PREFIX", 1e3)
    scores = dags.Scores.unit("abcd")
    drawn = dags.sample(scores, 20_000, key=0)
    assert drawn.method == "monotone"
    reference.assert_distribution(drawn, np.zeros(543))
    assert dags.sample(posterior[0], 5, key=0, max_memory=5e7).method == "inclusion-exclusion"
    with pytest.raises(TooLargeError, match="too few"):
        dags.sample(scores, method="rejection")


@pytest.mark.parametrize("kind", reference.KINDS)
def test_order_modular(kind):
    table = reference.random_table(4, kind, 5)
    scores = reference.scores_from(table)
    graphs = map(nx.DiGraph, reference.adjacency(reference.all_dags(4)))
    orders = np.array([len(list(nx.all_topological_sorts(graph))) for graph in graphs])
    assert orders.sum() == math.factorial(4) * 2**6
    drawn = dags.sample_order_modular(scores, 30_000, key=1)
    reference.assert_distribution(drawn, reference.log_weights_of_all(table) + np.log(orders))
    first = len(list(nx.all_topological_sorts(drawn.to_networkx(0))))
    assert drawn.log_orders[0] == pytest.approx(math.log(first))
    assert drawn.edge_frequency == pytest.approx(dags.marginals(scores).edge_probability, abs=0.02)


def test_the_effective_size():
    # Of the four (order, DAG) pairs on two nodes, two have the empty DAG.
    drawn = dags.sample_order_modular(2, 20_000, key=0)
    assert drawn.effective_size / len(drawn) == pytest.approx(0.75**2 / 0.625, abs=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_seeds_labels_and_the_smallest_sizes(method):
    scores = dags.Scores.unit(["007", ("x", 1), 2.5], required=[("007", 2.5)])
    drawn = dags.sample(scores, 20, method=method)
    assert list(drawn) == list(dags.sample(scores, 20, method=method, key=drawn.seed))
    assert all(("007", 2.5) in edges for edges in drawn)
    assert list(drawn.to_networkx(3)) == list(scores.labels)
    assert len(dags.sample(scores, 0, method=method)) == 0
    assert list(dags.sample(dags.Scores.unit("a"), 2, method=method)) == [[], []]


def test_refusals():
    with pytest.raises(TooLargeError, match="'monotone' on 22 nodes"):
        dags.sample(dags.Scores.unit(range(22), max_parents=1), method="monotone", max_memory=1e10)
    with pytest.raises(TooLargeError, match="in turns"):
        dags.sample(1000, 10**9)
    with pytest.raises(InputError, match="samples"):
        dags.sample(3, -1)
