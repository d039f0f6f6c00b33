import itertools
import math

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from jaxdag import CycleError, InputError, orders
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.random_bits import new_stream
from jaxdag._runtime.compiling import compiled
from jaxdag.orders import families, sample_points, swaps
from jaxdag.orders.methods.armc import kernel
from jaxdag.orders.methods.armc.trials import Trials
from jaxdag.orders.methods.telescope.samplers import Source
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.relaxations.pieces import Pieces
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
    extensions = list(nx.all_topological_sorts(graph))
    matrix = np.eye(len(extensions))
    for (row, order), i in itertools.product(enumerate(extensions), range(size - 1)):
        if (swapped := [*order[:i], order[i + 1], order[i], *order[i + 2 :]]) in extensions:
            matrix[row, [row, extensions.index(swapped)]] += np.array([-0.5, 0.5]) / (size - 1)
    for distance in (0.25, 1e-3, 1e-9):
        law = np.linalg.matrix_power(matrix, swaps.mixing_steps(size, math.log(distance)))
        assert np.abs(law - 1 / len(extensions)).sum(axis=1).max() / 2 <= distance


def on_the_host(trials, rng):
    points = np.empty((6, 20_000))
    for piece in trials.pieces:
        points[piece.elements] = piece.draw(trials.tables, 20_000, rng)
    return points


def in_a_kernel(trials, rng):
    layout, row_of = kernel.laid_out(trials.pieces, trials.tables.below.shape[1])
    stream = new_stream(rng, (20_000,), np.uint64)
    return np.asarray(compiled()(kernel.trace)(trials.tables, layout, stream))[row_of]


@pytest.mark.parametrize("draw", [on_the_host, in_a_kernel])
@pytest.mark.parametrize(
    ("poset", "blocks"),
    [
        (POSET, [range(6)]),
        ([[1, 2, 3], [4], [4], [], [], []], [range(6)]),
        ([[3], [3], [3, 4], [5], [], []], [range(6)]),
        ([[1, 2], [3], [3], [4], [5], []], [[0, 1, 4], [2, 3, 5]]),
    ],
)
def test_trace_back_is_uniform_on_the_relaxation(poset, blocks, draw):
    points = draw(Trials(Pieces.planned(Dag(poset), blocks, 1e9)), np.random.default_rng(3))
    closed = nx.transitive_closure(nx.DiGraph(dict(enumerate(poset))))
    assert_uniform_orders(points, nx.union_all(closed.subgraph(block) for block in blocks))
    assert stats.kstest(points.max(axis=0), stats.beta(6, 1).cdf).pvalue > 1e-3


@pytest.mark.parametrize(("size", "count"), [(5, 5), (12, 4), (16, 3), (24, 2), (30, 2)])
def test_trials_that_end_early_succeed_at_the_ratio_of_the_volumes(size, count):
    poset, rng = families.random_dag(size, 2, key=size), np.random.default_rng(size)
    blocks = [range(first, size, count) for first in range(count)]
    trials = Trials(Pieces.planned(poset.dag, blocks, 1e9))
    log_volume = orders.count(poset).log_count - math.lgamma(size + 1)
    outcomes = np.concatenate([trials.outcomes(8000, rng) for _ in range(12)])
    rate = math.exp(log_volume - trials.volume.log_value)
    assert 30 < rate * len(outcomes) < len(outcomes) / 2
    assert stats.binomtest(int(outcomes.sum()), len(outcomes), rate).pvalue > 1e-3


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
