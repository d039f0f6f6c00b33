import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import networkx as nx
import numpy as np
import pytest
from jax.sharding import PartitionSpec

from jaxdag import dags, mec, mixing, orders
from tests.reference import FIGURE_3_1, assert_uniform

ROOT = Path(__file__).parents[2]
POSET = orders.as_poset(FIGURE_3_1)


def chain_kernel(build):
    chain, start = build(POSET), orders.sample(POSET, key=0).indices[0]

    def run(key):
        first = chain.step(key, chain.init(start))
        last, _ = jax.lax.scan(
            lambda x, k: (chain.step(k, x), None), first, jax.random.split(key, 9)
        )
        return chain.order(last)

    return run


KERNELS = {
    "orders": lambda: orders.kernel(POSET, 3),
    "dags": lambda: dags.kernel(dags.Scores.unit("abcd"), 3),
    "symmetric": lambda: dags.kernel(5, 3),
    "mec": lambda: mec.kernel(nx.complete_graph(5), 3, required=[(0, 2), (1, 2), (1, 3)]),
    "swap": lambda: chain_kernel(mixing.swap),
    "insertion": lambda: chain_kernel(mixing.insertion),
    "shuffle": lambda: chain_kernel(mixing.shuffle),
}


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_gives_the_same_under_every_transformation(name):
    kernel, keys = KERNELS[name](), jax.random.split(jax.random.key(0), 4 * jax.device_count())
    jitted = jax.jit(kernel)
    with ThreadPoolExecutor(3) as pool:
        expected = np.array(list(pool.map(jitted, keys)))
    assert len(np.unique(expected, axis=0)) > 1
    assert isinstance(jitted(keys[0]), jax.Array)

    mesh, spec = jax.make_mesh((jax.device_count(),), ("keys",)), PartitionSpec("keys")
    for is_wide in False, True:
        with jax.enable_x64(is_wide), jax.set_mesh(mesh):
            sharded = jax.jit(jax.shard_map(jax.vmap(kernel), in_specs=spec, out_specs=spec))
            found = sharded(jax.device_put(keys, spec))
            assert (found.dtype, np.array_equal(found, expected)) == (expected.dtype, True)


def test_the_kernel_for_orders_is_uniform():
    support = [tuple(map(POSET.labels.index, order)) for order in orders.iterate(POSET)]
    assert_uniform(np.asarray(jax.jit(orders.kernel(POSET, 7000))(jax.random.key(1))), support)
    # With one sample for each key, the lattice is so coarse that ties are common.
    single = jax.jit(jax.vmap(orders.kernel(POSET)))(jax.random.split(jax.random.PRNGKey(2), 7000))
    assert_uniform(np.asarray(single[:, 0]), support)
    for size in 0, 1:
        drawn = orders.kernel(orders.families.antichain(size), 2)(jax.random.key(0))
        assert drawn.tolist() == [[0] * size] * 2


def test_kernels_on_the_host_agree_with_sample():
    key = jax.random.key(7)
    assert np.array_equal(dags.kernel(6, 5)(key), dags.sample(6, 5, key=key).adjacency)
    graph = nx.path_graph(6)
    assert np.array_equal(mec.kernel(graph, 5)(key), mec.sample(graph, 5, key=key).adjacency)


def test_the_verbs_from_threads_and_under_the_settings_of_users():
    def answers(is_wide):
        mesh = jax.make_mesh((jax.device_count(),), ("own",)) if is_wide else None
        with jax.enable_x64(is_wide), jax.set_mesh(mesh):
            return (
                orders.count(POSET, method="anneal", key=1),
                list(orders.sample(POSET, 50, key=1)),
                mixing.estimate(POSET, replicas=2048, key=1).curve.distance.tolist(),
                list(dags.sample(dags.Scores.unit("abcde"), 50, key=1)),
                list(mec.sample(nx.complete_graph(5), 50, key=1)),
            )

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answers, [False, True] * 2)) == [answers(False)] * 4
    assert not jax.config.jax_enable_x64


def test_the_kernels_on_two_devices():
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "transformation or threads"]
    assert "8 passed" in subprocess.check_output(
        command, text=True, cwd=ROOT, env=environment, timeout=200
    )


def test_the_example_on_two_devices():
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-m", "examples.inside_jax"]
    out = subprocess.check_output(command, text=True, cwd=ROOT, env=environment, timeout=200)
    edges, forward = (float(word) for word in out.splitlines()[1].split() if word[0].isdigit())
    expected = dags.marginals(dags.Symmetric(5, max_parents=2)).edge_probability.sum()
    assert (edges, forward) == (pytest.approx(expected, abs=0.15), pytest.approx(1 / 3, abs=0.04))
