import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest

from jaxdag import InputError, mixing
from jaxdag._runtime import workers
from jaxdag.orders import families
from tests.mixing.reference import distances, transition_matrix

GRAPH = nx.DiGraph({"a": ["b"], "b": ["c"], "c": [], "d": ["e"], "e": [], "f": []})
START = "abcdef"


def assert_brackets(result, exact):
    time = int(np.argmax(exact <= result.distance))
    assert result.mixed
    assert result.lower <= time <= result.upper < 2 * result.lower + 2
    assert result.lower <= result.steps <= result.upper
    assert (result.curve.lower <= exact[result.curve.steps] + 1e-9).all()
    assert (result.curve.upper >= exact[result.curve.steps] - 1e-9).all()
    assert result.steps == pytest.approx(time, rel=0.1, abs=1)


@pytest.mark.parametrize("name", ["swap", "insertion", "shuffle"])
@pytest.mark.parametrize("start", [START, None])
def test_the_interval_brackets_the_exact_time(name, start):
    result = mixing.estimate(GRAPH, name, start=start, distance=0.15, replicas=50_000, key=0)
    assert result.starts_tried == (0 if start else 4)
    begin = [START.index(label) for label in result.start]
    assert_brackets(result, distances(*transition_matrix(GRAPH, name), begin, 500))


def test_the_search_finds_a_slow_start():
    orders, matrix = transition_matrix(GRAPH, "swap")
    times = [np.argmax(distances(orders, matrix, order, 200) <= 0.25) for order in orders]
    assert mixing.estimate(GRAPH, key=0).steps > np.quantile(times, 0.75)


def test_sampled_stationary_probabilities_widen_the_bounds(monkeypatch):
    exact = mixing.estimate(GRAPH, start=START, key=0)
    monkeypatch.setattr("jaxdag.orders.questions.exact.plan_marginals", lambda *_, **__: None)
    graph = families.fence(6).to_networkx()
    result = mixing.estimate(graph, start=[0, 2, 1, 4, 3, 5], key=0)
    assert_brackets(result, distances(*transition_matrix(graph, "swap"), [0, 2, 1, 4, 3, 5], 500))
    widths = [own.curve.upper[-1] - own.curve.lower[-1] for own in (result, exact)]
    assert widths[0] > 1.5 * widths[1]


def test_a_users_chain_and_events():
    is_below = jnp.asarray(nx.to_numpy_array(nx.transitive_closure(GRAPH), dtype=bool))

    def step(key, state):
        x, j = state["order"], jax.random.bits(key) % 10  # past 4, the step is idle
        swapped = x.at[j].set(x[j + 1]).at[j + 1].set(x[j])
        return {"order": jnp.where((j > 4) | is_below[x[j], x[j + 1]], x, swapped)}

    chain = mixing.Chain(step, init=lambda x: {"order": x}, order=lambda state: state["order"])
    result = mixing.estimate(
        GRAPH,
        chain,
        start=START,
        events=lambda x: x[:2] == 5,
        distance=0.08,
        replicas=80_000,
        key=0,
    )
    orders, matrix = transition_matrix(GRAPH, "swap")
    assert_brackets(result, distances(orders, matrix, range(6), 500, orders[:, :2] == 5))


def test_the_distance_at_equilibrium_is_not_biased_upwards():
    poset, chain = families.antichain(30), mixing.Chain(jax.random.permutation)
    curves = [
        mixing.estimate(poset, chain, start=range(30), replicas=2048, key=key).curve
        for key in range(4)
    ]
    noise = 0.5 / np.sqrt(2048)
    assert np.mean([curve.distance[-1] for curve in curves]) < 1.5 * noise  # the maximum is at 3


def test_the_spread_shrinks_with_the_replicas():
    def spread(replicas):
        runs = [
            mixing.estimate(GRAPH, start=START, replicas=replicas, max_steps=6, key=k)
            for k in range(25)
        ]
        return np.std([run.curve.distance[-1] for run in runs])

    assert 2.3 < spread(2048) / spread(16 * 2048) < 7


def test_a_chain_that_has_not_mixed_says_so():
    result = mixing.estimate(GRAPH, mixing.Chain(lambda _, x: x), start=START, max_steps=100, key=0)
    assert (result.mixed, result.steps, result.lower, result.upper) == (False, None, 101, None)
    assert result.curve.steps[-1] == 100
    assert (result.curve.distance > 0.5).all()


def test_a_start_that_is_already_near():
    result = mixing.estimate(families.chain(1), key=0)
    assert (result.steps, result.lower, result.upper) == (0, 0, 0)


def test_the_seed_alone_decides_the_answer(monkeypatch):
    first = mixing.estimate(GRAPH, "shuffle")
    monkeypatch.setattr(workers, "cores", lambda: 5)
    assert np.array_equal(mixing.estimate(GRAPH, "shuffle", key=first.seed).curve, first.curve)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "abcedf"}, "'d' must come before 'e'"),
        ({"start": "abcde"}, "lacks 'f'"),
        ({"start": "abcdeg"}, "'g', which is not an element"),
        ({"start": "abcdee"}, "'e' 2 times"),
        ({"chain": "hop"}, "swap, insertion, shuffle"),
        ({"chain": mixing.swap(families.chain(6))}, "another poset"),
        ({"distance": 1}, "distance"),
        ({"distance": 0.01}, "use about"),
        ({"replicas": 0}, "replicas"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(InputError, match=message):
        mixing.estimate(GRAPH, **options)


def test_the_replicas_and_the_readings_are_as_documented():
    poset = families.random_dag(12, 2, key=0)
    for asked in 700, 2500:
        result = mixing.estimate(poset, replicas=asked, key=0)
        assert result.replicas == asked
        steps = result.curve.steps
        assert (np.diff(steps) <= np.maximum(0.0905 * steps[:-1] + 0.5, 1)).all()
        assert result.curve.distance[0] > 0.7  # the early readings are among them


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda key, order: order[::-1], "left the poset.*'a' must come before 'b'"),
        (lambda key, order: 0 * order, "left the poset.*'a' 3 times"),
        (lambda key, order: order + 1, "left the poset.*no index from 0 to 2"),
    ],
)
def test_a_chain_that_leaves_the_poset_is_refused(step, message):
    with pytest.raises(InputError, match=message):
        mixing.estimate(
            {"a": ["b"], "c": []}, mixing.Chain(step), start="abc", replicas=2000, key=0
        )
