import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxdag._graphs.dag import Dag
from jaxdag.orders import Poset, families
from jaxdag.orders.relaxations import partition, pieces, polynomial, positions
from tests.reference import count_by_recursion, dags


def closest(poset):
    means = positions.means(positions.densities(poset.dag))
    return polynomial.closest(poset.dag, means, 2, np.random.default_rng(0))


def series_parallel(poset):
    return closest(poset), polynomial.log_volume(closest(poset))


def partitioned(poset):
    densities, rng = positions.densities(poset.dag), np.random.default_rng(0)
    found = pieces.within_seconds(poset.dag, densities, 1, 1e9, rng)
    assert sorted(node for own in found.elements for node in own) == list(range(len(poset)))
    assert max(map(len, found.elements)) <= (len(poset) + 1) // 2
    return found.covers, found.volume()


@given(dags(12).filter(len), st.sampled_from([series_parallel, partitioned]))
def test_a_relaxation_adds_no_relation_and_is_counted_right(graph, search):
    poset = Poset.from_networkx(graph)
    covers, volume = search(poset)
    relaxed = nx.DiGraph(dict(enumerate(covers)))
    closed = nx.transitive_closure(nx.DiGraph(dict(enumerate(poset.dag))))
    assert all(closed.has_edge(*edge) for edge in relaxed.edges)
    expected = math.log(count_by_recursion(relaxed) / math.factorial(len(graph)))
    assert volume.log_lower - 1e-14 <= expected <= volume.log_upper + 1e-14


def test_the_search_finds_a_dense_series_parallel_poset():
    edges = [(a, b) for a in range(10) for b in range(10, 20) if (a, b) != (0, 10)]
    volume = polynomial.log_volume(closest(Poset.from_edges(edges)))
    assert volume.log_value <= -math.log(math.comb(19, 9)) + 1e-9


def test_blocks_follow_the_weak_links():
    hidden = np.random.default_rng(0).permutation(26) // 10
    weights = np.where(hidden[:, None] == hidden, 1.0, 0.1) - np.eye(26)
    found = partition.blocks(weights, 10, np.random.default_rng(1))
    assert sorted(found) == sorted(np.flatnonzero(hidden == k).tolist() for k in range(3))


def test_close_relations_weigh_more():
    chain = families.chain(8).dag
    weights = partition.pair_weights(chain, positions.densities(chain), 100)
    assert weights[3, 4] == weights[4, 3] > weights[3, 5] > weights[3, 7] > 0


def test_the_densities_of_a_tree_are_those_of_its_order_polytope():
    star_and_lone = Dag([[1, 2, 3], [], [], [], []])
    means = positions.means(positions.densities(star_and_lone))
    assert means == pytest.approx([0.2, 0.6, 0.6, 0.6, 0.5], abs=0.002)
    assert positions.rough_log_volume(star_and_lone) == pytest.approx(math.log(1 / 4), abs=0.002)


@pytest.mark.parametrize("poset", [families.grid(8, 8), families.random_bipartite(64, 0.5, key=0)])
def test_every_block_spreads_over_all_heights(poset):
    densities = positions.densities(poset.dag)
    weights = partition.pair_weights(poset.dag, densities, 22)
    for block in partition.blocks(weights, 22, np.random.default_rng(0)):
        assert 0.35 < positions.means(densities)[block].mean() < 0.65
