"""Equivalence classes by their definition: the same skeleton and the same v-structures."""

import functools
import itertools
from collections import defaultdict

import networkx as nx
import numpy as np
from hypothesis import strategies

from jaxdag import mec
from tests.dags.reference import adjacency, all_dags


def v_structures(arrows, skeleton):
    return frozenset(
        (min(a, c), b, max(a, c))
        for (a, b), (c, d) in itertools.combinations(arrows, 2)
        if b == d and frozenset((a, c)) not in skeleton
    )


def skeleton_of(edges):
    return frozenset(map(frozenset, edges))


@functools.cache
def classes(size):
    """From a skeleton and its v-structures to the DAGs, as sets of edges."""
    found = defaultdict(list)
    cells = list(itertools.product(range(size), repeat=2))
    matrices = adjacency(all_dags(size))
    for row in matrices.reshape(len(matrices), -1).tolist():
        edges = frozenset(itertools.compress(cells, row))
        skeleton = skeleton_of(edges)
        found[skeleton, v_structures(edges, skeleton)].append(edges)
    return dict(found)


def graph_of(size, dags):
    """An edge on which the DAGs differ points both ways."""
    return mec.Graph.from_edges(sorted(frozenset().union(*dags)), labels=range(size))


def extensions(graph):
    skeleton = skeleton_of(graph.directed + graph.undirected)
    members = classes(len(graph)).get((skeleton, v_structures(graph.directed, skeleton)), [])
    return [dag for dag in members if dag.issuperset(graph.directed)]


def orientations(graph):
    """Of an undirected graph with up to 8 nodes: those of all node orders that are moral."""
    skeleton = skeleton_of(graph.undirected)
    found = {
        frozenset((a, b) if rank[a] < rank[b] else (b, a) for a, b in graph.undirected)
        for rank in itertools.permutations(range(len(graph)))
    }
    return sorted((dag for dag in found if not v_structures(dag, skeleton)), key=sorted)


def edge_shares(size, dags):
    table = np.zeros((size, size))
    for dag in dags:
        for edge in dag:
            table[edge] += 1
    return table / len(dags)


def grown_chordal(size, seed, keep=0.7):
    """Each node joins part of an earlier clique, which makes many nested separators."""
    rng, graph, cliques = np.random.default_rng(seed), nx.empty_graph(size), [[]]
    for node in rng.permutation(size).tolist():
        clique = [other for other in cliques[rng.integers(len(cliques))] if rng.random() < keep]
        graph.add_edges_from((node, other) for other in clique)
        cliques = [*filter(None, cliques), [*clique, node]]
    return mec.as_graph(graph)


def chordal_graphs(most):
    return strategies.builds(
        grown_chordal,
        strategies.integers(2, most),
        strategies.integers(0, 2**32),
        strategies.sampled_from([0.6, 0.85, 0.95]),
    )


def band(size, width):
    steps = range(1, width + 1)
    pairs = np.vstack([np.arange(size - step)[:, None] + [0, step] for step in steps])
    return mec.as_graph(np.vstack([pairs, pairs[:, ::-1]]))


def crowded_clique(size, separators):
    """A clique with one further node on each of these subsets."""
    edges = [(size + i, node) for i, nodes in enumerate(separators) for node in nodes]
    return mec.Graph.from_edges(undirected=[*itertools.combinations(range(size), 2), *edges])
