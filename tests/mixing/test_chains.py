from collections import Counter

import jax
import networkx as nx
import numpy as np
import pytest
from scipy import stats

from jaxdag import mixing
from jaxdag._runtime import compiling
from jaxdag._runtime.progress import Meter
from jaxdag._runtime.run import Run
from jaxdag.mixing import replicas, shuffle_chain
from tests.mixing.reference import transition_matrix

CHAINS = ["swap", "insertion", "shuffle"]
GRAPH = nx.DiGraph({"e": [], "c": ["d"], "a": ["c", "f"], "b": ["d"]})


def assert_law(drawn, orders, law):
    seen = Counter(map(tuple, np.asarray(drawn).tolist()))
    counts = np.array([seen[tuple(order)] for order in orders])
    assert counts[law > 0].sum() == len(drawn)
    assert stats.chisquare(counts[law > 0], len(drawn) * law[law > 0]).pvalue > 1e-3


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("name", CHAINS)
def test_one_step_under_jit_and_vmap_follows_the_matrix(name, x64):
    orders, matrix = transition_matrix(GRAPH, name)
    with jax.enable_x64(x64), jax.numpy_dtype_promotion("strict"):
        chain = getattr(mixing, name)(GRAPH)
        once = jax.jit(
            jax.vmap(lambda key, x: chain.order(chain.step(key, chain.init(x))), (0, None))
        )
        for row in (0, 37, len(orders) - 1):
            assert_law(
                once(jax.random.split(jax.random.key(row), 60_000), orders[row]),
                orders,
                matrix[row],
            )


@pytest.mark.parametrize("is_cpu", [True, False])
@pytest.mark.parametrize("name", CHAINS)
def test_the_estimators_fast_path_follows_the_matrix(name, is_cpu, monkeypatch):
    for module in (compiling, shuffle_chain):
        monkeypatch.setattr(module, "on_cpu", lambda: is_cpu)
    monkeypatch.setattr(replicas, "chunk_size", lambda _: 2048)
    replicas._built_in_kernel.cache_clear()
    orders, matrix = transition_matrix(GRAPH, name)
    many = replicas.Replicas(
        getattr(mixing, name)(GRAPH), orders[5], 30, [0, 1, 25], 0, Run.alone(), Meter("", False)
    )
    for total in 1, 25:
        seen = []
        many.observe(total, lambda places, seen=seen: seen.append(places.T.argsort(axis=1)) or 0)
        assert_law(np.vstack(seen), orders, np.linalg.matrix_power(matrix, total)[5])
    replicas._built_in_kernel.cache_clear()


@pytest.mark.parametrize("name", CHAINS)
@pytest.mark.parametrize("size", [1, 2, 15, 64])
def test_a_total_order_never_moves(name, size):
    chain = getattr(mixing, name)(nx.path_graph(size, nx.DiGraph))
    keys = jax.random.split(jax.random.key(0), 300)
    final, _ = jax.lax.scan(
        lambda x, key: (chain.step(key, x), None), chain.init(np.arange(size)), keys
    )
    assert chain.order(final).tolist() == list(range(size))
