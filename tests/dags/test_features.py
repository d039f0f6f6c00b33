import functools

import networkx as nx
import numpy as np
import pytest

from jaxdag import InputError, dags, mec
from jaxdag.dags.graph_features import averages
from tests.dags.reference import adjacency, all_dags

FEATURES = ["adjacent", "cpdag", "ancestor", "blanket"]


def by_definition(matrix, feature, targets=()):
    """Returns the matrix of the feature, and for "cpdag" also that of the undirected edges."""
    graph = nx.from_numpy_array(matrix, create_using=nx.DiGraph)
    if feature == "cpdag":
        marks = mec.essential_graph(graph, targets=targets).to_matrix()
        return np.array([marks & ~marks.T, marks & marks.T])
    related = {
        "adjacent": nx.Graph,
        "ancestor": nx.transitive_closure_dag,
        "blanket": nx.moral_graph,
    }[feature](graph)
    return nx.to_numpy_array(related, range(len(matrix)), weight=None)[None]


def matrices(result):
    return np.array([own for own in (result.probability, result.undirected) if own is not None])


@functools.cache
def random_scores():
    rng = np.random.default_rng(0)
    return dags.Scores.from_function(range(4), lambda *_: 2 * rng.normal())


@pytest.mark.parametrize(
    ("feature", "targets"), [*((own, None) for own in FEATURES), ("cpdag", [[0, 1], [2]])]
)
def test_sums_and_samples_against_all_dags(feature, targets):
    scores, every = random_scores(), adjacency(all_dags(4))
    weights = np.exp([scores.of_dag(np.argwhere(matrix).tolist()) for matrix in every])
    tables = [by_definition(matrix, feature, targets or ()) for matrix in every]
    expected = np.average(tables, axis=0, weights=weights)

    exact = dags.features(scores, feature, targets=targets)
    assert abs(matrices(exact) - expected).max() <= exact.error < 1e-9
    sampled = dags.features(scores, feature, targets=targets, method="rejection", key=0)
    assert 0 < abs(matrices(sampled) - expected).max() <= sampled.error <= 0.02
    assert (exact.delta, sampled.delta, sampled.proven) == (0, 0.05, True)


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize(("size", "edges"), [(7, 14), (70, 80)])
def test_each_sample_of_a_larger_graph(feature, size, edges):
    drawn = dags.sample(dags.Symmetric(size, max_parents=4, edges=edges), 25, key=0)
    targets = [[1, 2, 3], [5]] if feature == "cpdag" else None
    expected = np.mean([by_definition(own, feature, targets) for own in drawn.adjacency], axis=0)
    found = dags.features(drawn, feature, targets=targets)
    assert matrices(found) == pytest.approx(expected)


def test_the_experiments_of_a_table_orient_edges():
    rng = np.random.default_rng(0)
    cause = rng.integers(2, size=400)
    table = {"a": cause, "b": cause ^ (rng.random(400) < 0.1)}
    assert dags.features(dags.score(table), "cpdag").undirected_edges(0.99)[0][:2] == ("a", "b")
    scores = dags.score(table | {"do": ["a", ""] * 200}, interventions="do")
    found = dags.features(scores.with_prior("fair"), "cpdag")
    assert (found.edges(0.99)[0][:2], found.undirected_edges()) == (("a", "b"), [])
    assert found.to_pandas().loc["a", "b"] > 0.99


def test_the_quantile_of_students_t():
    from scipy import stats

    for freedom in 7, 15, 63:
        assert averages._student(1e-3, freedom) == pytest.approx(stats.t.isf(1e-3, freedom), 0.02)


def test_bad_arguments():
    with pytest.raises(InputError, match="feature must be one of"):
        dags.features(3, "cousin")
    with pytest.raises(InputError, match="only to the feature cpdag"):
        dags.features(3, "ancestor", targets=[0])
