"""What the tests of the exact counters share."""

import math

import networkx as nx
import numpy as np


def random_tree(size, seed):
    flips = np.random.default_rng(seed).random(size) < 0.5
    graph = nx.empty_graph(size, nx.DiGraph)
    edges = zip(nx.random_labeled_tree(size, seed=seed).edges, flips, strict=False)
    graph.add_edges_from(edge[::-1] if flip else edge for edge, flip in edges)
    return graph


def assert_plan_counts(plan, expected):
    factor = plan.log_count()
    assert factor.log_lower <= math.log(expected) <= factor.log_upper
    assert factor.radius < 1e-9
    assert plan.integer(factor.log_upper) == expected
