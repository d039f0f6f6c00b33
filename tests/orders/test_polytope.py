import itertools
import math

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from jaxdag import CycleError, InputError
from jaxdag._runtime.progress import Meter
from jaxdag.orders.polytope.constraints import Constraints, Tile
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.polytope.perfect import perfect_points
from jaxdag.orders.polytope.replicas import Replicas
from tests.reference import FIGURE_3_1, assert_uniform, assert_uniform_orders

METER = Meter("", False)
TILES = [Tile(rows=1, lanes=128, fan=2), Tile(rows=4, lanes=256, fan=3)]
DIAMOND = [(0, 1), (0, 2), (0, 3), (1, 3), (2, 3)]


def draw(constraints, samples, sweeps=8, lane_slack=0):
    rng = np.random.default_rng(5)
    batches = range(2 * samples // constraints.tile.lanes)
    return np.hstack([perfect_points(constraints, rng, METER, sweeps, lane_slack) for _ in batches])


def feasible(size, top, edges, slacks):
    points = itertools.product(range(top + 1), repeat=size)
    limits = list(zip(edges, slacks, strict=True))
    return [x for x in points if all(x[a] - x[b] <= slack for (a, b), slack in limits)]


@pytest.mark.parametrize("tile", TILES)
def test_uniform_under_hard_and_soft_slack_for_each_replica(tile):
    edges, slack = [*DIAMOND, (3, 0)], np.array([0, 1, 0, 0, 0, 1])
    hard = np.array([True, True, False, False, True, False])
    constraints = Constraints.build(4, edges, Lattice(2), slack=slack, hard=hard, tile=tile)
    points = draw(constraints, 8192, lane_slack=np.arange(tile.lanes // 2) % 2)
    for extra in (0, 1):
        assert_uniform(points.T[extra::2], feasible(4, 3, edges, slack + extra * ~hard))


def test_uniform_when_the_start_is_too_recent():
    """With one pair per batch and one sweep, any shortcut in going back would show."""
    edges = [(0, 1), (1, 2)]
    constraints = Constraints.build(3, edges, Lattice(2), tile=Tile(1, 2, 1))
    assert_uniform(draw(constraints, 2500, sweeps=1).T, feasible(3, 3, edges, [0, 0]))


@pytest.mark.parametrize("bits", [30, 44])
def test_points_give_uniform_linear_extensions(bits):
    graph = nx.convert_node_labels_to_integers(nx.DiGraph(FIGURE_3_1))
    points = draw(Constraints.build(6, graph.edges, Lattice(bits)), 4096, sweeps=200)
    assert_uniform_orders(points, graph)
    assert stats.kstest(np.sort(points, axis=0)[0] / 2**bits, stats.beta(1, 6).cdf).pvalue > 1e-3


@pytest.mark.parametrize("tile", TILES)
@pytest.mark.parametrize("hard", [[False] * 4, [False, False, True, False]])
def test_both_directions_weigh_a_coarse_lattice_exactly(tile, hard):
    """A few large steps, reflections and dead runs: any slip in the identity shows here."""
    edges = [(0, 1), (1, 2), (2, 3), (1, 3)]
    constraints = Constraints.build(4, edges, Lattice(3), hard=hard, tile=tile)
    outer = np.array(feasible(4, 7, edges, np.where(hard, 0, 7)))
    share = len(feasible(4, 7, edges, [0] * 4)) / len(outer)
    radii, reflect = np.array([4, 2, 1, 1, 0]), np.array([False, True, True, True])
    rng, perfect = np.random.default_rng(0), draw(constraints, 32768, sweeps=32)

    def weights(start, forward):
        replicas = Replicas(constraints, start, METER)
        replicas.reseed(rng)
        return np.exp(replicas.anneal(radii, reflect, forward=forward))

    starts = np.hsplit(perfect, 32768 // tile.lanes)
    forward = np.hstack([weights(rng.choice(outer, tile.lanes).T, True) for _ in starts])
    reverse = np.hstack([weights(start, False) for start in starts])
    assert (forward == 0).any()
    assert abs(stats.ttest_1samp(forward, share).statistic) < 3.5
    balance = forward / (forward + share) - share / (reverse + share)
    assert abs(stats.ttest_1samp(balance, 0).statistic) < 3.5


def test_a_weight_far_below_the_floats_is_kept():
    """A thousand chains of three fill 6**-1000 of the cube."""
    chains = 1000
    edges = [(3 * k + i, 3 * k + i + 1) for k in range(chains) for i in (0, 1)]
    constraints = Constraints.build(3 * chains, edges, Lattice(20))
    rng = np.random.default_rng(0)
    replicas = Replicas(constraints, rng.integers(0, 2**20, (3 * chains, 128)), METER)
    replicas.reseed(rng)
    radii = np.linspace(2**19, 0, 1501).astype(int)
    log_weights = replicas.anneal(radii, np.zeros(1500, bool), forward=True)
    assert np.median(log_weights) == pytest.approx(-chains * math.log(6), abs=5)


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
