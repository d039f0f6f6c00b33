import os
import subprocess
import sys
from pathlib import Path

import jax
import networkx as nx
import numpy as np
import pytest

from jaxdag import dags, mec, orders
from tests.reference import FIGURE_3_1, assert_uniform

ROOT = Path(__file__).parents[2]
POSET = orders.as_poset(FIGURE_3_1)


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


def test_the_kernels_on_two_devices():
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-m", "pytest", "-q", "tests/scale/on_two_devices.py"]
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
