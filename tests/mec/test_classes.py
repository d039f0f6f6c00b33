import functools
import itertools
import math
import random
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings, strategies

from jaxdag import CycleError, InputError, TimeLimitError, TooLargeError, dags, mec
from jaxdag._graphs import chordal
from tests.mec import reference

METHODS = ["clique-picking", "root-picking", "memoised", "clique-tree"]
PATH = mec.Graph.from_edges(undirected=[("a", "b"), ("b", "c")])


def assert_stands_for(graph, expected, required=()):
    result = mec.count(graph, required=required)
    assert result.count == len(expected)
    listed = list(map(frozenset, mec.iterate(graph, required=required)))
    assert (len(listed), set(listed)) == (len(expected), set(expected))
    if expected:
        found = mec.marginals(graph, required=required).edge_probability
        assert abs(found - reference.edge_shares(len(graph), expected)).max() < 1e-13
    return result


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5])
def test_every_class(size):
    for members in reference.classes(size).values():
        essential = reference.graph_of(size, members)
        assert mec.essential_graph(reference.graph_of(size, members[-1:])) == essential
        assert mec.is_cpdag(essential)
        assert_stands_for(essential, members)


def test_one_over_the_class_size_sums_to_the_number_of_classes():
    for size, classes in enumerate([1, 1, 2, 11, 185]):
        every = (dag for members in reference.classes(size).values() for dag in members)
        assert sum(Fraction(1, mec.count(dag).count) for dag in every) == classes
    assert len(reference.classes(5)) == 8782
    sizes = [mec.count(dag).count for dag in dags.sample(6, 4000, key=0).adjacency]
    assert np.mean(1 / np.array(sizes)) == pytest.approx(1067825 / 3781503, abs=0.015)


def partially_directed(size, marks):
    pairs = zip(itertools.combinations(range(size), 2), marks, strict=True)
    edges = [
        edge
        for pair, mark in pairs
        for edge in [[], [pair], [pair[::-1]], [pair, pair[::-1]]][mark]
    ]
    return mec.Graph.from_edges(edges, labels=range(size))


@functools.cache
def is_acyclic(edges):
    return nx.is_directed_acyclic_graph(nx.DiGraph(edges))


def assert_classified(graph):
    if not is_acyclic(graph.directed):
        assert not mec.is_cpdag(graph)
        with pytest.raises(CycleError):
            mec.count(graph)
        return
    expected = reference.extensions(graph)
    skeleton = reference.skeleton_of(graph.directed + graph.undirected)
    whole = reference.classes(len(graph)).get(
        (skeleton, reference.v_structures(graph.directed, skeleton))
    )
    is_cpdag = bool(expected) and reference.graph_of(len(graph), whole) == graph
    assert mec.is_cpdag(graph) == is_cpdag
    result = assert_stands_for(graph, expected if graph.undirected else whole)
    assert result.kind == ("dag" if not graph.undirected else "cpdag" if is_cpdag else "pdag")
    assert (result.obstacle is None) == bool(expected)
    if expected:
        assert mec.meek_closure(graph) == reference.graph_of(len(graph), expected)


def test_every_partially_directed_graph_on_4_nodes():
    for marks in itertools.product(range(4), repeat=6):
        assert_classified(partially_directed(4, marks))


def test_partially_directed_graphs_on_5_nodes():
    for marks in itertools.product([0, 3], repeat=10):
        assert_classified(partially_directed(5, marks))
    chance = random.Random(0)
    for _ in range(2500):
        assert_classified(partially_directed(5, chance.choices(range(4), [2, 1, 1, 4], k=10)))


@settings(max_examples=80)
@given(reference.chordal_graphs(7), strategies.randoms(use_true_random=True))
def test_background_knowledge(graph, chance):
    members = reference.orientations(graph)
    for dag in members[0], members[-1], [e[:: chance.choice([1, -1])] for e in graph.undirected]:
        required = chance.sample(sorted(dag), min(len(dag), chance.randint(1, 4)))
        expected = [member for member in members if member.issuperset(required)]
        assert_stands_for(graph, expected, required)
        if expected and graph.undirected:
            closed = mec.meek_closure(graph, required=required)
            assert closed == reference.graph_of(len(graph), expected)


@settings(max_examples=60)
@given(reference.chordal_graphs(22))
def test_the_four_counters_agree(graph):
    if max(map(len, nx.chordal_graph_cliques(graph.to_networkx().to_undirected()))) < 8:
        assert len({mec.count(graph, method=method).count for method in METHODS}) == 1


@settings(max_examples=30)
@given(reference.chordal_graphs(120), strategies.randoms(use_true_random=True))
def test_marginals_are_shares_of_counts(graph, chance):
    required = mec.sample(graph, key=0).edges()[:: chance.choice([7, 30])]
    for known in [], required:
        found, total = mec.marginals(graph, required=known), mec.count(graph, required=known).count
        for edge in chance.sample(graph.undirected, min(len(graph.undirected), 3)):
            share = mec.count(graph, required=[*known, edge]).count / total
            assert found.edge_probability[edge] == pytest.approx(
                share, abs=1e-13 * bool(known), rel=1e-15
            )


@settings(max_examples=40)
@given(reference.chordal_graphs(90), strategies.booleans())
def test_matrices_and_lists_agree(graph, add_edge):
    skeleton = graph.to_networkx().to_undirected()
    skeleton.add_edges_from([(0, 1)] * add_edge)
    results = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chordal, "_DENSE_CELLS_PER_EDGE", math.inf)
        for degree in 0, math.inf:
            patch.setattr(chordal, "_DENSE_DEGREE", degree)
            results.append(mec.count(skeleton))
    assert results[0].count == results[1].count
    for result in results:
        assert bool(result.count) == nx.is_chordal(skeleton)
        if not result.count:
            cycle = [int(word) for word in result.obstacle.split() if word.isdigit()]
            assert len(cycle) > 4
            assert nx.is_isomorphic(skeleton.subgraph(cycle), nx.cycle_graph(len(cycle) - 1))


def test_the_cases_of_users():
    assert mec.count(nx.path_graph(2)).count == 2
    assert mec.marginals(PATH).to_pandas(0.5).values.tolist()[-1] == ["b", "c", 2 / 3]
    assert [("a", "b"), ("c", "b")] not in list(mec.iterate(PATH))
    assert mec.count(PATH, required=[("a", "b")]).count == 1
    assert mec.count(PATH, required=[("a", "b"), ("b", "c")]).count == 1
    refused = mec.count(PATH, required=[("a", "b"), ("c", "b")])
    assert (refused.count, refused.log_count, "c -> b is required" in refused.obstacle) == (
        0,
        -math.inf,
        True,
    )
    assert mec.count(mec.Graph.from_edges([("b", "a")], [("b", "c")])).count == 2
    with pytest.raises(InputError, match=r"the cycle \w( - \w){4} has no chord"):
        mec.sample(nx.cycle_graph("abcd"))
    with pytest.raises(CycleError, match="a -> b -> c -> a"):
        mec.count(nx.cycle_graph("abc", nx.DiGraph))
    with pytest.raises(InputError, match="no edge there"):
        mec.count(PATH, required=[("a", "c")])
    forced = mec.count(mec.Graph.from_edges([("a", "b"), ("d", "c")], [("b", "c")]))
    assert "new v-structure, b -> c <- d" in forced.obstacle


def test_100_000_nodes():
    path = reference.band(100_000, 1)
    assert mec.count(path).count == 100_000
    assert mec.marginals(path).forward[:2].tolist() == [1e-5, 2e-5]
    assert (np.diff(mec.sample(path, 3, key=0).forward.astype(int)) >= 0).all()
    assert len(next(mec.iterate(path))) == 99_999
    small = [mec.count(reference.band(size, 3), method="clique-tree").count for size in (20, 21)]
    assert mec.count(reference.band(100_000, 3)).count == small[0] + 99_980 * (small[1] - small[0])
    star = mec.Graph.from_edges(undirected=[(0, leaf) for leaf in range(1, 100_001)])
    assert mec.count(star, required=[(0, 5)]).count == 100_000


def test_long_counts():
    result = mec.count(~np.eye(1600, dtype=bool))
    assert result.count == math.factorial(1600)
    assert len(result.digits) > 4300
    assert "about 10^4434" in repr(result)


def test_all_forms_of_a_graph_agree():
    import pandas as pd
    from scipy import sparse

    graph = mec.Graph.from_edges([(0, 2), (1, 2)], [(0, 3)], labels=range(5))
    matrix = graph.to_matrix().astype(int)
    marks = np.where(matrix, -1, matrix.T)
    forms = [
        matrix,
        matrix.tolist(),
        marks,
        marks * 1.0,
        sparse.csr_array(matrix),
        pd.DataFrame(matrix),
    ]
    for form in [*forms, graph.to_networkx(), nx.to_dict_of_lists(graph.to_networkx())]:
        assert mec.as_graph(form) == graph
    edges = pd.DataFrame({"weight": 1, "to": [2, 2, 3, 0], "from": [0, 1, 0, 3]})
    assert mec.as_graph(edges) == mec.as_graph(graph.to_networkx().edges)
    assert mec.Graph.from_matrix(matrix.T, transposed=True) == graph
    marks[0, 3] = marks[3, 0] = 1
    with pytest.raises(InputError, match="0 <-> 3 is a bidirected edge"):
        mec.count(marks)
    with pytest.raises(CycleError, match="a -> a"):
        mec.count([("a", "a")])


def test_the_limits_of_the_thesis_methods():
    with pytest.raises(TooLargeError, match="12 nodes"):
        mec.count(nx.complete_graph(12), method="clique-tree")
    with pytest.raises(TimeLimitError):
        mec.count(mec.random_chordal(40, 600, key=0), method="root-picking", time_limit=0.05)
    with pytest.raises(InputError, match="whole classes"):
        mec.count(PATH, required=[("a", "b")], method="memoised")
