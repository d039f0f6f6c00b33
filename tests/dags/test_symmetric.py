import math
from decimal import Decimal

import numpy as np
import pytest
from scipy import special, stats

from jaxdag import InputError, TooLargeError, dags
from jaxdag.dags import Symmetric
from jaxdag.dags.symmetric.layers import Layers
from tests.dags import reference

CASES = [
    {},
    {"max_parents": 1},
    {"max_parents": 0},
    {"weights": [3, 0, 7, 1]},
    {"weights": [0.5, 2.5, 0.1, 4]},
    {"log_weights": [-3000, 0, 3000, 6001]},
    {"log_weights": [0, -2000, -math.inf, 4000]},
    *({"edges": edges} for edges in (0, 1, 3, 6)),
    {"edges": 4, "weights": [1, 0.5, 3]},
    {"edges": 4, "weights": [1, 0, 1, 1]},
]


def log_weights_of_all(weights):
    sizes = np.bitwise_count(reference.all_dags(weights.nodes))
    logs = np.append(weights.log_weights, [-np.inf] * 5)[sizes].sum(axis=1)
    return logs if weights.edges is None else np.where(sizes.sum(1) == weights.edges, logs, -np.inf)


@pytest.mark.parametrize("options", CASES, ids=str)
def test_all_verbs_against_all_543_dags(options):
    weights = Symmetric(4, **options)
    logs = log_weights_of_all(weights)
    assert dags.count(weights).log_count == pytest.approx(special.logsumexp(logs), abs=1e-10)
    expected = np.tensordot(special.softmax(logs), reference.adjacency(reference.all_dags(4)), 1)
    assert dags.marginals(weights).edge_probability == pytest.approx(expected, abs=1e-10)
    best = dags.best(weights)
    assert best.score == pytest.approx(logs.max())
    assert weights.edges in (None, len(best.edges))
    reference.assert_distribution(dags.sample(weights, 30_000, key=1), logs)


def test_known_sequences():
    expected = [1, 1, 3, 25, 543, 29281, 3781503, 1138779265, 783702329343]
    assert [dags.count(nodes).count for nodes in range(9)] == expected
    by_edges = [dags.count(Symmetric(4, edges=edges)).count for edges in range(7)]
    assert by_edges == [1, 12, 60, 152, 186, 108, 24]
    assert dags.count(Symmetric(60, max_parents=1)).count == 61**59  # rooted forests, by Cayley


def test_the_numbers_of_roots():
    roots = (~dags.sample(5, 100_000, key=0).adjacency.any(axis=1)).sum(axis=1)
    expected = np.array([16885, 10710, 1610, 75 + 1]) / 29281 * len(roots)
    assert stats.chisquare(np.bincount(roots.clip(0, 4))[1:], expected).pvalue > 1e-3


def test_twelve_dags_with_two_edges():
    weights = Symmetric(3, edges=2)
    assert dags.count(weights).count == 12
    reference.assert_distribution(dags.sample(weights, 6000, key=0), log_weights_of_all(weights))


@pytest.mark.parametrize("weights", [None, [1, 1, 1], [10**6, 1], [p % 3 + 1 for p in range(150)]])
def test_float_counts_cover_the_integer(weights):
    symmetric = Symmetric(150, weights)
    layers = Layers(150, symmetric.log_weights)
    exact = Decimal(dags.count(symmetric, integer=True).count).ln()
    assert abs(Decimal(layers.log_total) - exact) < layers.error + 4 * math.ulp(exact) < 1e-9
    assert (layers.width < 150) == (weights is None or len(weights) == 150)


def assert_layered(matrix):
    waiting = matrix.sum(axis=0)
    left = np.ones(len(matrix), bool)
    while (roots := left & (waiting == 0)).any():
        left &= ~roots
        waiting -= matrix[roots].sum(axis=0)
    assert not left.any()


def test_uniform_dags_of_1000_nodes():
    drawn = dags.sample(1000, 400, key=3)
    for matrix in dags.sample(1000, 5, key=4).adjacency:
        assert_layered(matrix)
    parents = np.bitwise_count(drawn.packed).sum(axis=2)
    edges = parents.sum(axis=1)
    mean = dags.marginals(1000).edge_probability.sum()
    assert abs(edges.mean() - mean) < 4 * math.sqrt(1000 * 999 / 8 / len(edges))
    assert mean == pytest.approx(1000**2 / 4, rel=1e-3)
    # Liskovets's limits for one root and for two.
    roots = np.bincount((parents == 0).sum(axis=1).clip(0, 3))[1:]
    assert stats.chisquare(roots, np.array([0.5744, 0.3662, 0.0594]) * len(edges)).pvalue > 1e-3
    assert abs(parents[:, :500].mean() - parents[:, 500:].mean()) < 3


def test_sparse_dags_of_hundreds_of_nodes():
    forests = dags.sample(Symmetric(400, max_parents=1), 2000, key=0)
    parents = np.bitwise_count(forests.packed).sum(axis=2)
    # The roots of a random forest are the neighbours of one node in a random tree.
    assert parents.max() == 1
    assert (parents == 0).sum(axis=1).mean() == pytest.approx(1 + 399 / 401, abs=0.09)
    for matrix in dags.sample(Symmetric(300, edges=700, max_parents=4), 5, key=0).adjacency:
        assert (matrix.sum(), matrix.sum(axis=0).max()) == (700, 4)
        assert_layered(matrix)


def test_priors_agree_with_listed_weights():
    for prior in {"prior": "fair"}, {"edge_odds": 0.2, "max_parents": 2}, {"forbidden": [(1, 0)]}:
        found, expected = Symmetric(6).with_prior(**prior), dags.Scores.unit(range(6), **prior)
        assert dags.count(found).log_count == pytest.approx(dags.count(expected).log_count)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [0, 1]}, "no DAG exists"),
        ({"edges": 7}, "no DAG exists"),
        ({"edges": 3, "weights": [1, 0, 1]}, "no DAG exists"),
        ({"weights": [1, -1]}, "from 0 up"),
        ({"log_weights": [0, math.nan]}, "log_weights"),
        ({"max_parents": -1}, "max_parents"),
    ],
)
def test_bad_weights(options, message):
    with pytest.raises(InputError, match=message):
        Symmetric(4, **options)


def test_sizes_past_the_limits_are_refused_at_once():
    for job in (
        lambda: dags.count(10**9),
        lambda: dags.count(20_000, integer=True),
        lambda: dags.sample(Symmetric(40_000, max_parents=2)),
        lambda: dags.count(Symmetric(5000, edges=20_000)),
    ):
        with pytest.raises(TooLargeError):
            job()
    assert list(dags.sample(0, 2)) == list(dags.sample(1, 2)) == [[], []]
