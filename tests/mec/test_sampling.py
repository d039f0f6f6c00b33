import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from jaxdag import InputError, TimeLimitError, mec
from jaxdag._numerics.choices import ExactChoice
from jaxdag.mec.methods.clique_picking import sampler
from tests.mec import reference
from tests.reference import assert_uniform

METHODS = ["clique-picking", "root-picking", "memoised", "clique-tree"]


def assert_uniform_members(drawn, members):
    support = [tuple(edge in dag for edge in drawn.graph.undirected) for dag in members]
    if len(members) > 1:
        seen = Counter(map(bytes, np.ascontiguousarray(drawn.forward)))
        assert sum(seen[bytes(member)] for member in support) == len(drawn)
        assert stats.chisquare([seen[bytes(member)] for member in support]).pvalue > 1e-4
    assert frozenset(drawn.edges(-1)) in members


@pytest.mark.parametrize("seed", range(12))
def test_against_all_members(seed):
    graph = reference.grown_chordal(7, seed, 0.8)
    members = reference.orientations(graph)
    for method in METHODS:
        assert_uniform_members(
            mec.sample(graph, 20 * len(members), method=method, key=seed), members
        )
    required = sorted(members[seed % len(members)])[:: 3 + seed % 3]
    agreeing = [member for member in members if member.issuperset(required)]
    drawn = mec.sample(graph, 30 * len(agreeing), required=required, key=seed)
    assert_uniform_members(drawn, agreeing)


def test_knowledge_that_does_not_decompose():
    graph, required = mec.as_graph(nx.complete_graph(5)), [(0, 2), (1, 2), (1, 3)]
    agreeing = [dag for dag in reference.orientations(graph) if dag.issuperset(required)]
    assert_uniform_members(mec.sample(graph, 2000, required=required, key=0), agreeing)


@pytest.mark.parametrize(("size", "keep"), [(300, 0.8), (150, 0.97), (260, 0.985)])
@pytest.mark.parametrize("step", [0, 97])
def test_large_graphs_against_their_marginals(size, keep, step):
    graph = reference.grown_chordal(size, 1, keep)
    required = mec.sample(graph, key=0).edges()[::step] if step else []
    drawn = mec.sample(graph, 4001, required=required, key=1)
    expected, seen = mec.marginals(graph, required=required).forward, drawn.forward.sum(axis=0)
    tails = (
        stats.binom.cdf(seen, len(drawn), expected),
        stats.binom.sf(seen - 1, len(drawn), expected),
    )
    assert np.min(tails) > 1e-7
    for matrix in mec.sample(graph, 30, required=required, key=2).adjacency:
        assert mec.essential_graph(matrix) == graph


def test_deeply_nested_separators(monkeypatch):
    graph = nx.complete_graph(60)
    graph.add_edges_from((-last, node) for last in range(1, 59) for node in range(last))
    widths, narrowed = [], sampler._narrowed
    monkeypatch.setattr(sampler, "_narrowed", lambda *a: widths.append(sum(a[1:])) or narrowed(*a))
    drawn = mec.sample(graph, 3000, key=0)
    assert max(widths) > 64
    assert abs(drawn.forward.mean(axis=0) - mec.marginals(graph).forward).max() < 0.045
    for sample in range(20):
        assert mec.essential_graph(drawn.to_networkx(sample)) == mec.as_graph(graph)


def test_ties_between_priorities_are_drawn_again():
    # Few samples of few edges get so few bits that ties are common.
    graph = mec.as_graph(nx.complete_graph(2))
    forward = [mec.sample(graph, key=seed).forward[0, 0] for seed in range(3000)]
    assert stats.binomtest(sum(forward), len(forward)).pvalue > 1e-3
    assert sampler._compared(np.array([[5, 1], [3, 1]]), np.array([0]), np.array([1])) is None


def test_choices_stay_exact_when_the_first_bits_tie():
    weights = [3 * 10**30, 0, 10**30, 5 * 10**30, 2 * 10**30]
    drawn = ExactChoice(lambda: weights, sum(weights), bits=2).draw(
        11_000, np.random.default_rng(0)
    )
    counts = np.bincount(drawn)
    assert counts[1] == 0
    assert stats.chisquare(counts[[0, 2, 3, 4]], [3000, 1000, 5000, 2000]).pvalue > 1e-3


@pytest.mark.parametrize("method", METHODS)
def test_seeds_labels_and_directed_edges(method):
    dag = nx.DiGraph([("007", 2.5), (2.5, "c"), (("x", 1), "c"), ("p", "q")])
    dag.add_node("alone")
    drawn = mec.sample(dag, 50, method=method)
    assert list(drawn) == list(mec.sample(dag, 50, method=method, key=drawn.seed))
    assert set(map(frozenset, drawn)) <= set(map(frozenset, mec.iterate(dag)))
    assert list(drawn.to_networkx(7)) == list(dag)
    assert (
        list(mec.sample([("a", "c"), ("b", "c")], 2, method=method))
        == [[("a", "c"), ("b", "c")]] * 2
    )
    assert (len(mec.sample(dag, 0, method=method)), mec.count([], method=method).count) == (0, 1)


def test_the_generator():
    for nodes, edges in (1, 0), (9, 36), (200, 199), (200, 900):
        graph = mec.random_chordal(nodes, edges, key=1)
        skeleton = graph.to_networkx().to_undirected()
        assert (len(skeleton), skeleton.size()) == (nodes, edges)
        assert nx.is_connected(skeleton)
        assert nx.is_chordal(skeleton)
        assert graph == mec.random_chordal(nodes, edges, key=1)
    trees = [
        edges
        for edges in itertools.combinations(itertools.combinations(range(4), 2), 3)
        if len(nx.Graph(edges)) == 4
    ]
    assert_uniform((mec.random_chordal(4, 3, key=seed).undirected for seed in range(1600)), trees)
    with pytest.raises(InputError):
        mec.random_chordal(4, 7)


def test_the_time_limit_leaves_the_samples_so_far():
    sampler = mec.Sampler(reference.band(200, 2), time_limit=0.3)
    with pytest.raises(TimeLimitError) as stop:
        sampler.sample(5_000_000, key=0)
    assert 0 < len(drawn := stop.value.partial) < 5_000_000
    assert mec.essential_graph(drawn.to_networkx(-1)) == drawn.graph
