import math

import networkx as nx
import numpy as np
from hypothesis import given

from jaxdag.orders import Poset, families
from jaxdag.orders.relaxations import partition, polynomial
from jaxdag.orders.relaxations.positions import typical_points
from tests.reference import count_by_recursion, dags


def closest(poset):
    rng = np.random.default_rng(0)
    points = typical_points(poset.dag, rng)
    return polynomial.closest(poset.dag, points, 2, rng)


@given(dags(12).filter(len))
def test_a_relaxation_adds_no_relation_and_is_counted_right(graph):
    poset = Poset.from_networkx(graph)
    relaxed = nx.DiGraph(dict(enumerate(closest(poset))))
    closed = nx.transitive_closure(nx.DiGraph(dict(enumerate(poset.dag))))
    assert all(closed.has_edge(*edge) for edge in relaxed.edges)
    volume = polynomial.log_volume(closest(poset))
    expected = math.log(count_by_recursion(relaxed) / math.factorial(len(graph)))
    assert volume.log_lower - 1e-14 <= expected <= volume.log_upper + 1e-14


def test_the_search_finds_a_dense_series_parallel_poset():
    edges = [(a, b) for a in range(10) for b in range(10, 20) if (a, b) != (0, 10)]
    volume = polynomial.log_volume(closest(Poset.from_edges(edges)))
    assert volume.log_value <= -math.log(math.comb(19, 9)) + 1e-9


def test_blocks_follow_the_weak_links():
    hidden = np.random.default_rng(0).permutation(26) // 10
    weights = np.where(hidden[:, None] == hidden, 1.0, 0.1) - np.eye(26)
    found = partition.blocks(weights, 10, 3, np.random.default_rng(1))
    assert sorted(found) == sorted(np.flatnonzero(hidden == k).tolist() for k in range(3))


def test_close_relations_weigh_more():
    chain = families.chain(8).dag
    weights = partition.relation_weights(chain, typical_points(chain, np.random.default_rng(0)))
    assert weights[3, 4] == weights[4, 3] > weights[3, 5] > weights[3, 7] > 0
