import itertools
import math

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from jaxdag import CycleError, InputError
from jaxdag._graphs.dag import Dag
from jaxdag._runtime.compiling import compiled
from jaxdag.orders import sample_points, swaps
from jaxdag.orders.methods.armc.points import TraceBack, trace
from jaxdag.orders.methods.armc.tables import count_pieces, plan_pieces
from jaxdag.orders.methods.telescope.samplers import Source
from jaxdag.orders.polytope.lattice import Lattice
from tests.reference import FIGURE_3_1, assert_uniform_orders

POSET = Dag([[2, 3], [3], [4], [], [], []])
GRAPH = nx.DiGraph(dict(enumerate(POSET)))
SAMPLERS = ["sweep", "gibbs", "bounding", "swap"]


def take(batches, samples):
    first = next(batches)
    return np.hstack([first, *itertools.islice(batches, samples // first.shape[1])])


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_uniform_over_all_linear_extensions(sampler, layout):
    source = Source(sampler, Lattice(30), -30)
    assert_uniform_orders(
        take(source.positions(POSET, np.random.default_rng(0), 9999), 9999), GRAPH
    )


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_batch_is_independent_although_it_shares_its_scan(sampler):
    batches = Source(sampler, Lattice(30), -30).comparisons(
        POSET, (2, 3), np.random.default_rng(1), 1
    )
    outcomes = np.array(list(itertools.islice(batches, 200)))
    rate = np.mean([order.index(2) < order.index(3) for order in nx.all_topological_sorts(GRAPH)])
    scores = (outcomes.mean(axis=1) - rate) / math.sqrt(rate * (1 - rate) / outcomes.shape[1])
    assert abs(scores.mean()) < 3.5 / math.sqrt(200)
    assert 0.8 < scores.std() < 1.2


def test_the_bounding_chain_is_exact_when_it_starts_too_late(monkeypatch):
    from_the_past = swaps.from_the_past
    monkeypatch.setattr(
        swaps, "from_the_past", lambda *arguments: from_the_past(*arguments[:-1], 64)
    )
    batches = Source("bounding", Lattice(30), 0).positions(POSET, np.random.default_rng(2), 1)
    assert_uniform_orders(take(batches, 9999), GRAPH)


@pytest.mark.parametrize(
    "poset", [POSET, [[], [], [], [], []], [[1], [2], [3], [4], [], []], [[], []]]
)
def test_the_mixing_bound_holds_for_the_exact_transition_matrix(poset):
    graph, size = nx.DiGraph(dict(enumerate(poset))), len(poset)
    orders = list(nx.all_topological_sorts(graph))
    matrix = np.eye(len(orders))
    for (row, order), i in itertools.product(enumerate(orders), range(size - 1)):
        if (swapped := [*order[:i], order[i + 1], order[i], *order[i + 2 :]]) in orders:
            matrix[row, [row, orders.index(swapped)]] += np.array([-0.5, 0.5]) / (size - 1)
    for distance in (0.25, 1e-3, 1e-9):
        law = np.linalg.matrix_power(matrix, swaps.mixing_steps(size, math.log(distance)))
        assert np.abs(law - 1 / len(orders)).sum(axis=1).max() / 2 <= distance


@pytest.mark.parametrize(
    ("poset", "blocks"),
    [
        (POSET, [range(6)]),
        ([[1, 2, 3], [4], [4], [], [], []], [range(6)]),
        ([[3], [3], [3, 4], [5], [], []], [range(6)]),
        ([[1, 2], [3], [3], [4], [5], []], [[0, 1, 4], [2, 3, 5]]),
    ],
)
def test_trace_back_is_uniform_on_the_relaxation(poset, blocks, layout):
    pieces = plan_pieces(Dag(poset), blocks, 1e9)
    sampler = TraceBack(count_pieces(pieces, 1e9))
    closed = nx.transitive_closure(nx.DiGraph(dict(enumerate(poset))))
    rng = np.random.default_rng(3)
    streams = [sampler.new_stream(rng, 0) for _ in range(20)]
    traced = compiled()(trace)
    points = np.hstack([traced(sampler.tables.here(), own) for own in streams])[sampler.row_of]
    assert_uniform_orders(points, nx.union_all(closed.subgraph(block) for block in blocks))
    assert stats.kstest(points.max(axis=0), stats.beta(6, 1).cdf).pvalue > 1e-3


@pytest.mark.parametrize("chain", ["sweep", "gibbs", "relocation"])
def test_points_of_a_poset(chain, layout):
    drawn = sample_points(FIGURE_3_1, 5001, chain=chain, key=0)
    assert (drawn.labels, drawn.points.shape) == (tuple("acdbef"), (5001, 6))
    assert_uniform_orders(
        drawn.points.T, nx.convert_node_labels_to_integers(nx.DiGraph(FIGURE_3_1))
    )
    assert np.array_equal(drawn.points, sample_points(FIGURE_3_1, 5001, chain=chain, key=0).points)


@pytest.mark.parametrize("chain", ["sweep", "gibbs", "relocation"])
def test_points_under_general_constraints_match_rejection(chain, layout):
    slack = np.array([[0, 0.1, np.inf], [0.3, 0, 1], [0.25, 0.6, 0]])
    drawn = sample_points({0: [], 1: [2], 2: []}, 6000, slack=slack, chain=chain, key=1).points
    slack[1, 2] = 0

    def obeys(x):
        return (x[:, :, None] - x[:, None, :] <= slack).all(axis=(1, 2))

    cube = np.random.default_rng(0).random((200_000, 3))
    assert obeys(drawn).all()
    for direction in [*np.eye(3), [1, -1, 0], [1, 1, -2]]:
        assert stats.ks_2samp(drawn @ direction, cube[obeys(cube)] @ direction).pvalue > 1e-3


def test_one_slack_for_all_covers():
    x = sample_points([("a", "b")], 20_000, slack=0.5, key=0).points
    assert 0.49 < (x[:, 0] - x[:, 1]).max() <= 0.5
    assert np.mean(x[:, 0] <= x[:, 1]) == pytest.approx(4 / 7, abs=0.012)


def test_nothing_to_sample():
    assert sample_points([], 3).points.shape == (3, 0)
    assert sample_points(slack=np.ones((2, 2)), samples=0).points.shape == (0, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "pass a poset"),
        ({"slack": np.ones((2, 3))}, "shape"),
        ({"slack": [[1, -0.1], [1, 1]]}, "from 0 up"),
        ({"slack": [[1, np.nan], [1, 1]]}, "from 0 up"),
        ({"slack": [[1], [1, 1]]}, "square matrix"),
        ({"poset": FIGURE_3_1, "samples": -1}, "samples"),
        ({"poset": FIGURE_3_1, "chain": "hop"}, "relocation"),
    ],
)
def test_bad_requests_for_points(options, message):
    with pytest.raises(InputError, match=message):
        sample_points(**options)


def test_a_cycle_without_slack_is_named():
    with pytest.raises(CycleError, match="a -> b -> a"):
        sample_points([("a", "b")], slack=[[1, 1], [0, 1]])
