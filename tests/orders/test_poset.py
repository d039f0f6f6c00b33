import pickle

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given

from jaxdag import CycleError, InputError, TooLargeError, orders
from jaxdag.orders import Poset, count, families
from jaxdag.orders.poset import as_poset
from tests.reference import FIGURE_3_1, dags


@given(dags())
def test_every_form_gives_the_cover_relation(graph):
    covers = set(nx.transitive_reduction(graph).edges)
    matrix = nx.to_numpy_array(graph)
    closed = nx.transitive_closure(graph, reflexive=True)
    forms = [
        graph,
        nx.MultiDiGraph(closed),
        nx.to_dict_of_lists(graph),
        {node: set(graph[node]) for node in graph},
        matrix,
        -0.7 * matrix,
        (1.5 * matrix).tolist(),
        matrix.astype(int).tolist(),
        nx.to_numpy_array(closed, dtype=bool),
        scipy.sparse.csr_array(matrix),
        Poset.from_edges(graph.edges, graph.nodes),
    ]
    for form in forms:
        poset = as_poset(form)
        assert poset.labels == tuple(graph)
        assert sorted(poset.covers) == sorted(covers)


def test_labels_of_any_type_survive():
    labels = ["007", 7, (1, 2), frozenset("a"), 2.5]
    poset = Poset.from_edges([(labels[3], labels[0]), (labels[2], labels[1])], labels)
    assert list(poset.to_networkx()) == labels
    assert set(poset.covers) == {(frozenset("a"), "007"), ((1, 2), 7)}
    assert pickle.loads(pickle.dumps(poset)) == poset != families.antichain(5)


def test_pairs_are_edges_in_any_container():
    pairs = [(1, 3), (2, 4), (3, 5), (4, 5)]
    for form in (pairs, set(pairs), iter(pairs), np.array(pairs), nx.DiGraph(pairs).edges):
        assert count(form).count == 6
    assert count([(0, 1)]).count == count([(0, 0), (0, 1)]).count == 1
    assert count([[1, 1], [0, 1]]).count == 1
    assert count([(0, 0), (1, 1)]).count == 2
    assert count(np.array([[0, 1], [2, 3]])).count == 6


def test_a_cycle_is_named_without_the_paths_around_it():
    with pytest.raises(CycleError, match="cycle: a -> b -> c -> a$") as caught:
        count([("x", "a"), ("a", "b"), ("b", "c"), ("c", "a"), ("c", "y")])
    assert pickle.loads(pickle.dumps(caught.value)).cycle == ("a", "b", "c")


def test_a_long_cycle_is_shortened():
    with pytest.raises(CycleError, match=r"29 -> \(4970 more\) -> 0$"):
        count(nx.cycle_graph(5000, nx.DiGraph))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (nx.path_graph(3), "undirected"),
        ("edges.csv", "read_poset"),
        (None, "expected a poset"),
        (["ab", "bc"], "pair of labels"),
        ([{1, 2}], "pair of labels"),
        ([("a", "b", "c")], "pair of labels"),
        ([(["a"], "b")], "pair of labels"),
        ({"a": "bc"}, "must be a list"),
        (np.zeros((3, 4)), "square"),
        (np.zeros((2, 2, 2)), "square"),
        ([[0, 1, 0], [0, 0], [0, 0, 0]], "differ in length"),
        (np.diag([0, 2, 0]), "diagonal, got 2 in row 1, column 1"),
        (np.full((3, 3), np.nan), "only numbers"),
        (np.array([[0, 0.5], [0.2, 0]]), "one direction at most"),
        ([[0, 0], [0, 1]], "a matrix, or two pairs"),
        (np.array([[1, 1], [0, 0]]), "a matrix, or two pairs"),
        ([(1, 2), (3, np.nan)], "NaN is no label"),
    ],
)
def test_bad_input_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        as_poset(source)


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(TooLargeError, match="200,000"):
        Poset.from_indices([[]] * 200_001)
    with pytest.raises(TooLargeError, match="100,000"):
        count(families.fence(100_001), method="anneal")


def test_bad_labels_and_indices_are_refused():
    with pytest.raises(InputError, match="2 different labels"):
        Poset.from_matrix(np.zeros((2, 2)), "aa")
    with pytest.raises(InputError, match="not an index"):
        Poset.from_indices([[-1], []])


def test_random_dags_have_the_asked_degree():
    poset = families.random_dag(3000, 3, key=0)
    assert 2 * len(poset.covers) / 3000 == pytest.approx(3, abs=0.15)
    assert poset == families.random_dag(3000, 3, key=0) != families.random_dag(3000, 3, key=1)


def test_random_bipartite_posets_have_the_asked_density():
    covers = families.random_bipartite(200, 0.2, key=0).covers
    assert all(a < 100 <= b for a, b in covers)
    assert len(covers) == pytest.approx(2000, abs=150)


@pytest.mark.parametrize("key", range(5))
def test_a_subposet_keeps_the_relations_through_dropped_elements(key):
    closed = nx.transitive_closure(nx.DiGraph(FIGURE_3_1))
    part = families.random_subposet(FIGURE_3_1, 4, key=key)
    assert len(part) == 4
    assert part == as_poset(closed.subgraph(part.labels))


@pytest.mark.parametrize(
    "build",
    [
        lambda: families.chain(-1),
        lambda: families.grid(2, 1.5),
        lambda: families.young_diagram([1, 2]),
        lambda: families.random_dag(4, 9),
        lambda: families.random_bipartite(4, 1.1),
        lambda: families.random_subposet(FIGURE_3_1, 7),
    ],
)
def test_families_refuse_bad_parameters(build):
    with pytest.raises(InputError):
        build()


def test_required_pairs_condition_the_extensions():
    poset = families.random_dag(8, 2, key=1)
    everything = list(orders.iterate(poset))
    pairs = [everything[-1][1:3], everything[-1][3::4]]
    kept = {own for own in everything if all(own.index(a) < own.index(b) for a, b in pairs)}
    assert 0 < len(kept) < len(everything)
    assert set(orders.iterate(poset, required=pairs)) == kept
    assert orders.count(poset, required=iter(pairs)).count == len(kept)
    assert poset.requiring(pairs).labels == poset.labels


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([("c", "a")], "cycle: . -> . -> . -> .$"),
        ([("b", "b")], "cycle: b -> b"),
        ([("a", "z")], "no element 'z'"),
        (("a", "b"), "a pair of labels"),
        (None, "a list of pairs"),
    ],
)
def test_bad_required_pairs(pairs, message):
    with pytest.raises(InputError, match=message):
        orders.count([("a", "b"), ("b", "c")], required=pairs)
