"""The estimators in an accelerator's layout, on the GPU or else on the CPU."""

import math
from dataclasses import replace

import chex
import jax
import numpy as np
import pytest

from jaxdag._numerics.random_bits import new_stream
from jaxdag._runtime import placement
from jaxdag._runtime.hardware import CPU, H100
from jaxdag._runtime.loops import Steps
from jaxdag.orders import count, families
from jaxdag.orders.methods.anneal.runs import log_weights, rounding_error
from jaxdag.orders.methods.anneal.schedule import Schedule
from jaxdag.orders.methods.armc.trials import Trials
from jaxdag.orders.polytope import sweep
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.relaxations.pieces import Pieces

NARROW = replace(H100, memory=4e5)  # gives batches of 64, which a CPU gets through


@pytest.mark.parametrize("method", ["anneal", "tpa-basic", "armc", "telescope"])
def test_coverage_and_bias(method, monkeypatch):
    monkeypatch.setattr("jaxdag.orders.methods.armc.search._search", two_blocks)
    with placement.placed(H100 if method == "armc" else NARROW):
        results = [
            count(families.fence(6), method=method, epsilon=0.2, delta=0.25, key=key)
            for key in range(40)
        ]
    errors = np.array([result.log_count - math.log(61) for result in results])
    assert np.mean([not r.log_lower <= math.log(61) <= r.log_upper for r in results]) <= 0.35
    assert 0.005 < errors.std() < 0.2
    assert abs(errors.mean()) < 3.5 * errors.std() / math.sqrt(40)


def two_blocks(parts, successes, job):
    return Trials(Pieces.planned(parts[0], [[0, 1, 3], [2, 4, 5]], 1e9)), 0.1


def test_the_weights_on_a_32_by_32_grid_agree_within_their_rounding(monkeypatch):
    """Given the same words, an accelerator's sums of logarithms must match a CPU's products."""

    def from_a_counter(interval, stream, block, *others, draw=sweep._draw):
        return draw(interval, stream, block._replace(is_wide=True), *others)

    monkeypatch.setattr(sweep, "_draw", from_a_counter)
    jax.clear_caches()
    grid, lattice, found = families.grid(32, 32), Lattice(29), []
    schedule = Schedule(np.append(np.geomspace(2**28, 2**16, 32), 0), 64, 3)
    start = np.sort(np.random.default_rng(0).integers(0, 2**29, (1024, 16), np.int32), axis=0)
    for device in CPU, H100:
        path = replace(Constraints.build(1024, grid.dag.edges, lattice, device=device), lanes=16)
        found.append(log_weights(path, schedule, [start], False, np.random.default_rng(1))[-1])
    jax.clear_caches()
    assert -np.inf < found[0].max() < -750  # too small for a float64
    assert found[1] == pytest.approx(
        found[0], rel=0, abs=2 * rounding_error(path, schedule, found[0])
    )


@pytest.mark.parametrize("device", [CPU, H100], ids=["cpu", "accelerator"])
def test_the_kernels_keep_their_shapes_under_strict_promotion(device):
    own = Constraints.build(
        6, families.fence(6).dag.edges, Lattice(20), hard=[True, *[False] * 4], device=device
    )
    stream, steps = new_stream(np.random.default_rng(0), (1, 8), np.uint32), Steps.on(device, 3)
    pairs, singles = (
        sweep.Chains(np.zeros((own.height, copies, 8), np.int32), stream) for copies in (2, 1)
    )
    coupling = sweep.Coupling(np.zeros(8, np.int32), np.array([[0], [1]], np.int32))
    radii = sweep.Radii(*np.zeros((2, 64), np.int32), np.zeros(64, bool), np.zeros(64, np.int32))
    history = np.ones((3, 2, 8))
    with jax.enable_x64(True), jax.numpy_dtype_promotion("strict"):
        bathed = jax.eval_shape(sweep.heat_bath, own.table.source, pairs, steps, coupling)
        annealed = jax.eval_shape(
            lambda *a: sweep.anneal(*a, True), own.table.source, singles, history, radii, steps
        )
    chex.assert_trees_all_equal_shapes_and_dtypes((bathed, annealed), (pairs, (singles, history)))
