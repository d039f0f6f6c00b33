"""Exact samples and marginals of trees."""

import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings, strategies

from jaxdag.orders import Poset, families, sample
from jaxdag.orders.exact import marginals, tree_marginals
from jaxdag.orders.exact.part_marginals import plan_marginals, plan_ranks
from jaxdag.orders.exact.tree_sampling import TreeSampler
from tests.orders.exact.reference import random_tree
from tests.reference import assert_uniform


def tree(size, seed):
    return Poset.from_networkx(random_tree(size, seed)).dag


@settings(max_examples=40)
@given(strategies.integers(4, 20), strategies.integers(0, 1000))
def test_marginals_agree_with_the_sweep(size, seed):
    dag = tree(size, seed)
    precedence, ranks, error = marginals.exact_marginals(marginals.plan_for(dag, math.inf, 1e9))
    error += tree_marginals.rounding_error(size)
    assert np.abs(tree_marginals.tree_precedence(dag) - precedence).max() <= error < 1e-10
    assert np.abs(tree_marginals.tree_ranks(dag) - ranks).max() <= error


def test_ranks_and_precedences_agree_where_the_sweep_refuses():
    dag = families.fence(75).dag
    assert marginals.plan_for(dag, math.inf, 4e9) is None
    precedence, ranks, error = plan_marginals(dag, math.inf, 4e9)()
    assert precedence.sum(axis=0) == pytest.approx(ranks @ np.arange(75), abs=75 * error)
    assert ranks.sum(axis=0) == pytest.approx(1, abs=1e-14)
    assert (plan_ranks(dag, math.inf, 4e9)()[0] == ranks).all()
    assert plan_marginals(dag, 1e-3, 4e9) is None
    assert plan_marginals(dag, math.inf, 1e5) is None


@pytest.mark.parametrize("seed", range(8))
def test_samples_are_uniform(seed):
    dag = tree(4 + seed // 2, seed)
    support = list(map(tuple, nx.all_topological_sorts(nx.DiGraph(dict(enumerate(dag))))))
    assert_uniform(TreeSampler(dag).draw(10_000, np.random.default_rng(0)).tolist(), support)


def test_samples_of_a_large_tree_have_its_exact_ranks():
    poset = Poset.from_networkx(random_tree(120, 0))
    drawn = sample(poset, 4000, method="trace-back", key=0)
    ranks = drawn.ranks[:, poset.order] - 1
    expected = tree_marginals.tree_ranks(poset.dag) @ np.arange(120)
    assert (ranks[:, poset.dag.edges[:, 0]] < ranks[:, poset.dag.edges[:, 1]]).all()
    assert (np.abs(ranks.mean(axis=0) - expected) < 4.5 * ranks.std(axis=0) / 4000**0.5).all()
    assert 0 < drawn.total_variation < 1e-11
