import jax
import networkx as nx
import numpy as np
import pytest
from scipy import stats

from jaxdag import mixing, use_device
from jaxdag._runtime import placement
from jaxdag._runtime.run import Run
from jaxdag.mixing.replicas import Chunks, Replicas
from jaxdag.orders.families import random_dag
from tests.mixing.reference import transition_matrix

CHAINS = ["swap", "insertion", "shuffle"]
GRAPH = nx.DiGraph({"e": [], "c": ["d"], "a": ["c", "f"], "b": ["d"]})


def assert_law(drawn, orders, law):
    shape = (len(GRAPH),) * len(GRAPH)
    seen = np.bincount(np.ravel_multi_index(np.asarray(drawn).T, shape), minlength=np.prod(shape))
    counts = seen[np.ravel_multi_index(orders.T, shape)]
    assert counts[law > 0].sum() == len(drawn)
    assert stats.chisquare(counts[law > 0], len(drawn) * law[law > 0]).pvalue > 1e-3


@pytest.mark.parametrize("name", CHAINS)
def test_one_step_under_jit_and_vmap_follows_the_matrix(name):
    (orders, matrix), chain = transition_matrix(GRAPH, name), getattr(mixing, name)(GRAPH)
    once = jax.jit(jax.vmap(lambda key, x: chain.order(chain.step(key, chain.init(x))), (0, None)))
    with jax.numpy_dtype_promotion("strict"):
        for row in (0, 37, len(orders) - 1):
            keys = np.random.default_rng(row).integers(2**32, size=(60_000, 2), dtype=np.uint32)
            assert_law(once(keys, orders[row]), orders, matrix[row])


def orders_after(chain, start, stops, chunks):
    """Yields the orders of all replicas at each stop but the first."""
    many = Replicas(chain, None, start, chunks, stops, 0, Run.alone())
    for stop in stops[1:]:
        seen = []
        many.observe(stop, lambda places, seen=seen: seen.append(np.asarray(places)) or 0)
        yield np.hstack(seen)[: len(start)].T.argsort(axis=1)


@pytest.mark.parametrize("name", CHAINS)
def test_the_estimators_fast_path_follows_the_matrix(name, layout):
    orders, matrix = transition_matrix(GRAPH, name)
    chain, chunks = getattr(mixing, name)(GRAPH), Chunks(30, 2048, 60_000)
    for steps, drawn in zip([1, 6], orders_after(chain, orders[5], [0, 1, 6], chunks), strict=True):
        assert len(drawn) == 60_000
        assert_law(drawn, orders, np.linalg.matrix_power(matrix, steps)[5])


@pytest.mark.parametrize("name", CHAINS)
@pytest.mark.parametrize("size", [37, 270])  # the second has several words, and wider states
def test_both_layouts_give_the_same_bits(name, size):
    poset, found = random_dag(size, 3, key=1), []
    start = np.array(poset.order)
    for device in "cpu", "gpu-layout":
        with use_device(device), placement.placed(placement.current()):
            stops = orders_after(
                getattr(mixing, name)(poset), start, [0, 3, 200], Chunks(2, 32, 64)
            )
            found.append([sorted(map(tuple, drawn)) for drawn in stops])
    assert found[0] == found[1]
    assert len(set(found[0][1])) == 64
    positions = np.argsort(found[0][1], axis=1)
    assert not ((positions[:, :, None] > positions[:, None]) & poset.to_matrix()).any()


def order_after(chain, start):
    """Takes 300 steps one at a time, so that posets of about one size share a program."""
    state = chain.init(np.array(start))
    with jax.numpy_dtype_promotion("strict"):
        for key in np.random.default_rng(0).integers(2**32, size=(300, 2), dtype=np.uint32):
            state = chain.step(key, state)
    return chain.order(state).tolist()


@pytest.mark.parametrize("name", CHAINS)
@pytest.mark.parametrize("size", [1, 2, 15, 64])
def test_a_total_order_never_moves(name, size):
    chain = getattr(mixing, name)(nx.path_graph(size, nx.DiGraph))
    assert order_after(chain, range(size)) == list(range(size))


@pytest.mark.parametrize("name", CHAINS)
def test_steps_are_the_same_with_64_bit_types(name):
    poset = random_dag(64, 3, key=1)
    chain, found = getattr(mixing, name)(poset), []
    for x64 in False, True:
        with jax.enable_x64(x64):
            found.append(order_after(chain, poset.order))
    assert found[0] == found[1] != list(poset.order)
