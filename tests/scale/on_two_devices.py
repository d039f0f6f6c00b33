"""Tests that need a process with two devices, which `test_inside_jax` starts."""

from concurrent.futures import ThreadPoolExecutor

import jax
import networkx as nx
import numpy as np
import pytest
from jax.sharding import PartitionSpec

from jaxdag import dags, mec, mixing, orders
from tests.reference import FIGURE_3_1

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
