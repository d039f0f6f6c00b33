import itertools
import math
from dataclasses import replace

import jax
import networkx as nx
import numpy as np
import pytest
from scipy import stats

from jaxdag import CycleError, InputError
from jaxdag._runtime.hardware import CPU, H100
from jaxdag.orders.families import random_dag
from jaxdag.orders.polytope import sweep
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.perfect import settled_bounds
from jaxdag.orders.polytope.replicas import Bounds, anneal
from jaxdag.orders.polytope.rows import RowTable
from tests.reference import FIGURE_3_1, assert_uniform, assert_uniform_orders

DIAMOND = [(0, 1), (0, 2), (0, 3), (1, 3), (2, 3)]


def draw(constraints, samples, sweeps=8, lane_slack=0):
    rng = np.random.default_rng(5)
    return np.hstack(
        [
            settled_bounds(constraints, rng, sweeps, lane_slack=lane_slack)[0].lowest()
            for _ in range(samples // constraints.pairs)
        ]
    )


def log_weights(constraints, start, radii, reflect, forward, rng):
    starts = [start.astype(constraints.lattice.dtype)]
    return anneal(constraints, starts, radii, reflect, 1, forward, rng)[-1]


def feasible(size, top, edges, slacks):
    points = itertools.product(range(top + 1), repeat=size)
    limits = list(zip(edges, slacks, strict=True))
    return [x for x in points if all(x[a] - x[b] <= slack for (a, b), slack in limits)]


def test_uniform_under_hard_and_soft_slack_for_each_replica(layout):
    edges, slack = [*DIAMOND, (3, 0)], np.array([0, 1, 0, 0, 0, 1])
    hard = np.array([True, True, False, False, True, False])
    constraints = Constraints.build(4, edges, Lattice(2), slack=slack, hard=hard)
    points = draw(constraints, 8192, lane_slack=np.arange(constraints.pairs) % 2)
    for extra in (0, 1):
        assert_uniform(points.T[extra::2], feasible(4, 3, edges, slack + extra * ~hard))


def test_uniform_when_the_start_is_too_recent():
    """With one pair per batch and one sweep, any shortcut in going back would show."""
    edges = [(0, 1), (1, 2)]
    constraints = replace(Constraints.build(3, edges, Lattice(2), device=CPU), lanes=2)
    assert_uniform(draw(constraints, 2500, sweeps=1).T, feasible(3, 3, edges, [0, 0]))


@pytest.mark.parametrize("bits", [30, 44])
def test_points_give_uniform_linear_extensions(bits, layout):
    graph = nx.convert_node_labels_to_integers(nx.DiGraph(FIGURE_3_1))
    points = draw(Constraints.build(6, graph.edges, Lattice(bits)), 4096, sweeps=200)
    assert_uniform_orders(points, graph)
    assert stats.kstest(np.sort(points, axis=0)[0] / 2**bits, stats.beta(1, 6).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("hard", "holders"),
    [
        ([False] * 4, None),
        ([False, False, True, False], None),
        ([False, False, True, False], np.array([(1, 1), (1, 1), (-1, -1), (1, 3)])),
    ],
)
def test_both_directions_weigh_a_coarse_lattice_exactly(layout, hard, holders):
    """A few large steps, reflections and dead runs: any slip in the identity shows here."""
    edges = [(0, 1), (1, 2), (2, 3), (1, 3)]
    options = {"hard": hard} if holders is None else {"holders": holders, "holders_first": True}
    constraints = Constraints.build(4, edges, Lattice(3), **options)
    outer = np.array(feasible(4, 7, edges, np.where(hard, 0, 7)))
    share = len(feasible(4, 7, edges, [0] * 4)) / len(outer)
    radii, reflect = np.array([4, 2, 1, 1, 0]), np.array([False, True, True, True])
    rng, perfect = np.random.default_rng(0), draw(constraints, 32768, sweeps=32)

    def weights(start, forward):
        return np.exp(log_weights(constraints, start, radii, reflect, forward, rng))

    starts = np.hsplit(perfect, 32768 // constraints.lanes)
    forward = np.hstack([weights(rng.choice(outer, constraints.lanes).T, True) for _ in starts])
    reverse = np.hstack([weights(start, False) for start in starts])
    assert (forward == 0).any()
    assert abs(stats.ttest_1samp(forward, share).statistic) < 3.5
    balance = forward / (forward + share) - share / (reverse + share)
    assert abs(stats.ttest_1samp(balance, 0).statistic) < 3.5


def test_a_weight_far_below_the_floats_is_kept(layout):
    """A thousand chains of three fill 6**-1000 of the cube."""
    chains = 1000
    edges = [(3 * k + i, 3 * k + i + 1) for k in range(chains) for i in (0, 1)]
    constraints = Constraints.build(3 * chains, edges, Lattice(20))
    rng = np.random.default_rng(0)
    start = rng.integers(0, 2**20, (3 * chains, 64))
    radii = np.linspace(2**19, 0, 1501).astype(int)
    found = log_weights(
        replace(constraints, lanes=64), start, radii, np.zeros(1500, bool), True, rng
    )
    assert np.median(found) == pytest.approx(-chains * math.log(6), abs=5)


def test_a_draw_that_hinges_on_further_digits_gets_them(monkeypatch, layout):
    """With 2 bits for each stream, the first attempts cannot settle, and cutting off would bias."""
    if layout == "gpu-layout" and jax.__version_info__ < (0, 12):
        pytest.skip("on a CPU, older versions of JAX take minutes over so many streams")

    def coarse(words, length, carry=None):
        digits = sum((word >> 30).astype(np.int32) * 4**k for k, word in enumerate(words[-2::-2]))
        return (digits * length + (0 if carry is None else carry)) >> len(words)

    monkeypatch.setattr(sweep, "scaled", coarse)
    jax.clear_caches()
    constraints = replace(Constraints.build(2, [(0, 1)], Lattice(2)), lanes=256)
    points = draw(constraints, 2048, sweeps=64)
    jax.clear_caches()
    assert_uniform(points.T, feasible(2, 3, [(0, 1)], [0]))


def test_points_are_even_on_the_finest_lattice(layout):
    """A map from 32 bits would favour the points that get two words over those that get one."""
    lattice = Lattice(30)
    first, second = draw(Constraints.build(2, [(0, 1)], lattice), 2**16, sweeps=64).astype(object)
    # Each element is uniform in the room that the other leaves it.
    for offset, length in (first, second + 1), (second - first, 2**30 - first):
        words = -(-(offset + 1) * 2**32 // length) + (-offset * 2**32 // length)
        is_favoured, share = (words > 2**32 // length), (2**32 % length / length).astype(float)
        assert abs(is_favoured.sum() - share.sum()) < 4 * math.sqrt((share * (1 - share)).sum())


def test_both_layouts_apply_the_same_rule(monkeypatch):
    """Given the same words for each row, a colour class at a time is the same as row by row."""
    poset, lattice, found = random_dag(60, 9, key=3), Lattice(24), []
    edges = np.vstack([poset.dag.edges, [(0, v) for v in range(20, 60)]])
    monkeypatch.setattr(
        RowTable, "row", lambda *a, row=RowTable.row: row(*a)._replace(is_wide=True)
    )
    jax.clear_caches()
    for device in CPU, H100:
        options = {"hard": np.arange(len(edges)) % 3 == 0, "slack": np.arange(len(edges)) % 5}
        constraints = Constraints.build(60, edges, lattice, device=device, **options)
        bounds = Bounds(replace(constraints, lanes=64 if device == H100 else 128))
        bounds.run(np.random.default_rng(0), 7, np.arange(64) * 1000)
        found.append(np.asarray(bounds.points)[constraints.row_of])
    jax.clear_caches()
    assert np.array_equal(*found)
    assert len(np.unique(found[0])) > 60 * 64


@pytest.mark.parametrize("size", [2, 5, 9])
def test_the_bias_bound_holds_for_a_chain(size):
    lattice = Lattice(6)
    bias = math.log(math.comb(64 + size - 1, size) * math.factorial(size) / 64**size)
    assert lattice.log_bias([size]) / 2 < bias <= lattice.log_bias([size])


@pytest.mark.parametrize("size", [4, 1024, 4096, 16_384, 1_000_000])
@pytest.mark.parametrize("log_error", [0.7, 0.095, 0.001])
def test_the_lattice_widens_with_the_poset(size, log_error):
    assert Lattice.for_accuracy([size], log_error).log_bias([size]) < log_error / 7


def test_constraints_without_volume_are_refused():
    with pytest.raises(InputError, match="negative"):
        Constraints.build(2, [(0, 1)], Lattice(20), slack=-1)
    with pytest.raises(CycleError):
        Constraints.build(2, [(0, 1), (1, 0)], Lattice(20))


@pytest.mark.parametrize("bits", [3, 36])
def test_redrawing_within_cells_keeps_the_points_uniform(bits, layout):
    constraints, rng = Constraints.build(4, DIAMOND, Lattice(bits)), np.random.default_rng(0)
    batches = range(8192 // constraints.pairs)
    drawn = [settled_bounds(constraints, rng, 12, cell_bits=bits - 2)[0] for _ in batches]
    points = np.hstack([bounds.lowest() for bounds in drawn])
    if bits == 3:
        assert_uniform(points.T, feasible(4, 7, DIAMOND, [0] * 5))
    else:
        assert stats.kstest(points[0] / 2**bits, stats.beta(1, 4).cdf).pvalue > 1e-3


def test_the_bias_bound_by_height_holds():
    edges = [(0, 3), (1, 3), (1, 4), (2, 4)]  # a fence with 16 extensions
    bias = math.log(len(feasible(5, 7, edges, [0] * 4)) / 8**5 / (16 / 120))
    assert 0 < bias <= Lattice(3).log_bias([5], 2) < Lattice(3).log_bias([5])
    assert (
        Lattice.for_height([50_000], 30, 0.1).bits
        == 30
        < Lattice.for_height([50_000], 3000, 0.1).bits
    )
