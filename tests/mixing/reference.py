"""Exact transition matrices, straight from the definitions in Talvitie's thesis."""

import functools
import itertools

import networkx as nx
import numpy as np


@functools.cache
def transition_matrix(graph, chain):
    """The orders, as indices into the graph's nodes, and the matrix between them."""
    closed = nx.transitive_closure(nx.convert_node_labels_to_integers(graph))
    orders = list(map(tuple, nx.all_topological_sorts(closed)))
    index = {order: i for i, order in enumerate(orders)}
    matrix = np.zeros((len(orders),) * 2)
    for order in orders:
        for proposal, chance in globals()[f"_{chain}"](order, closed):
            matrix[index[order], index.get(tuple(proposal), index[order])] += chance
    assert np.allclose(matrix.sum(axis=1), 1)
    return np.array(orders), matrix


def _swap(x, _):
    yield x, 0.5
    for j in range(len(x) - 1):
        yield [*x[:j], x[j + 1], x[j], *x[j + 2 :]], 0.5 / (len(x) - 1)


def _insertion(x, _):
    for i, j in itertools.product(range(len(x)), repeat=2):
        moved = list(x)
        moved.insert(j, moved.pop(i))
        yield moved, 1 / len(x) ** 2


def _shuffle(x, closed):
    n = len(x)
    for i, stop in itertools.combinations(range(n + 1), 2):
        if (length := stop - i) < 2:
            continue
        parts = list(nx.weakly_connected_components(closed.subgraph(x[i:stop])))
        inner = [
            new
            for new in itertools.permutations(x[i:stop])
            if all([v for v in new if v in part] == [v for v in x if v in part] for part in parts)
        ]
        chance = n / (length * (length - 1) * (n - 1)) / (n - length + 1) / len(inner)
        for new in inner:
            yield [*x[:i], *new, *x[stop:]], chance


def distances(orders, matrix, start, steps, events=None):
    places = orders.argsort(axis=1)
    holds = (
        (places[:, :, None] < places[:, None]).reshape(len(orders), -1)
        if events is None
        else events
    )
    law, found = (orders == start).all(axis=1).astype(float), []
    for _ in range(steps + 1):
        found.append(np.abs(law @ holds - holds.mean(axis=0)).max())
        law = law @ matrix
    return np.array(found)
