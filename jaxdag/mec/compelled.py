"""The essential graph of a DAG (Chickering 1995), in time linear in its edges."""

import numpy as np

from jaxdag._graphs import graphs
from jaxdag._graphs.edges import EdgeArray, pairs_of
from jaxdag.mec.graph import Graph


def essential_of_dag(labels: tuple, directed: EdgeArray) -> Graph:
    """Returns the CPDAG of the DAG with these edges. Raises `CycleError` if they form a cycle."""
    size = len(labels)
    successors = graphs.adjacency(size, pairs_of(directed))
    parents: list[list[int]] = [[] for _ in range(size)]
    # A node with an undirected edge from its last parent has just that parent's directed edges,
    # so the first node of each undirected component stands for them.
    leader = list(range(size))
    for node in graphs.topological_order(successors, labels):
        if own := parents[node]:
            last = own[-1]
            fixed = parents[leader[last]]
            if len(own) == 1:
                is_free = not fixed
            else:
                is_free = set(own[:-1]).issubset(parents[last]) and set(own).issuperset(fixed)
            if is_free:
                leader[node] = leader[last]
        for head in successors[node]:
            parents[head].append(node)
    is_undirected = np.equal(*np.array(leader, np.intp)[directed])
    edges = np.sort(directed[:, is_undirected], axis=0)
    return Graph(labels, directed[:, ~is_undirected], edges[:, np.lexsort(edges[::-1])])
