import itertools
import math
from dataclasses import replace

import jax
import numpy as np
import pytest

from jaxdag import InputError, TooLargeError
from jaxdag._runtime import workers
from jaxdag.orders import Poset, count, families, sample
from jaxdag.orders.methods.anneal import rounds
from jaxdag.orders.methods.anneal.starts import lattice_points
from jaxdag.orders.polytope.lattice import Lattice
from tests.reference import assert_covers, assert_uniform, hook_length_formula, zigzag_number

GRID, LOG_GRID = families.grid(6, 6), math.log(hook_length_formula([6] * 6))


def anneal(poset, key=0, **options):
    return count(poset, method="anneal", key=key, **options)


@pytest.mark.parametrize(
    "poset",
    [GRID, families.random_bipartite(24, 0.3, key=0), families.random_dag(40, 5, key=1)],
    ids=["grid", "bipartite", "random"],
)
@pytest.mark.parametrize("relaxed", [False, True])
def test_coverage_and_bias(poset, relaxed, monkeypatch):
    monkeypatch.setattr(rounds, "relaxation_pays", lambda *_: relaxed)
    expected = count(poset, method="exact").log_count
    results = [anneal(poset, key, delta=0.2) for key in range(100)]
    errors = np.array([result.log_count - expected for result in results])
    assert np.mean([not r.log_lower <= expected <= r.log_upper for r in results]) <= 0.2
    assert np.mean(np.abs(errors) > math.log(1.1)) <= 0.2
    assert abs(errors.mean()) < 3.5 * errors.std() / 10


@pytest.mark.parametrize("epsilon", [0.005, 1, 1e6])
def test_any_accuracy(epsilon):
    assert_covers(anneal(GRID, epsilon=epsilon, delta=0.001), LOG_GRID)


def test_a_large_tree_is_its_own_relaxation():
    result = anneal(families.fence(600))
    assert result.log_count == pytest.approx(math.log(zigzag_number(600)), abs=1e-6)


def test_a_tiny_delta():
    assert_covers(anneal(GRID, delta=1e-30), LOG_GRID)


def test_a_large_grid():
    result = anneal(families.grid(20, 20), epsilon=0.3, delta=0.01)
    assert_covers(result, math.log(hook_length_formula([20] * 20)))


def test_auto_anneals_what_it_cannot_count_and_counts_the_rest():
    edges = [*families.boolean_lattice(7).covers, *families.fence(20).covers]
    result = count(edges, key=0, delta=0.001)
    assert_covers(result, 317.295 + math.log(zigzag_number(20) * math.comb(148, 20)))
    assert result.work.states > 0
    assert result.work.samples > 0


def test_many_parts_share_one_error_bound():
    fences = [((k, a), (k, b)) for k in range(30) for a, b in families.fence(4 + k % 3).covers]
    assert_covers(anneal(fences, delta=0.001), count(fences).log_count)


def test_series_parallel_posets_need_no_sampling():
    assert anneal(families.antichain(5)).count == 120


@pytest.mark.parametrize("difficulty", [1e-3, 3000])
def test_a_bad_pilot_only_costs_time(difficulty, monkeypatch):
    def bad_pilot(path, schedule, *_):
        return replace(schedule, knots=np.linspace(schedule.knots[0], 0, 33)), difficulty

    monkeypatch.setattr(rounds, "_pilot", bad_pilot)
    assert_covers(anneal(GRID, delta=0.001), LOG_GRID)


def test_wide_coordinates(monkeypatch, layout):
    monkeypatch.setattr(Lattice, "for_accuracy", lambda *_: Lattice(52))
    assert_covers(anneal(GRID, delta=0.001), LOG_GRID)


def test_the_seed_alone_decides_the_answer(monkeypatch):
    first = anneal(GRID, None)
    assert anneal(GRID, None).seed != first.seed
    assert anneal(GRID, first.seed + 1).log_count != first.log_count
    for cores in (1, 5):
        monkeypatch.setattr(workers, "cores", lambda cores=cores: cores)
        assert anneal(GRID, first.seed) == first


def test_jax_keys():
    assert anneal(GRID, jax.random.key(7)) == anneal(GRID, jax.random.PRNGKey(7)) == anneal(GRID, 7)
    derived = anneal(GRID, jax.random.split(jax.random.key(7))[1])
    assert anneal(GRID, derived.seed) == derived
    with pytest.raises(InputError, match="one JAX key"):
        anneal(GRID, jax.random.split(jax.random.key(7)))


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("jax_enable_x64", True),
        ("jax_numpy_dtype_promotion", "strict"),
        ("jax_numpy_rank_promotion", "raise"),
    ],
)
def test_the_users_jax_settings_neither_matter_nor_change(setting, value):
    expected, before = anneal(GRID), getattr(jax.config, setting)
    assert not jax.config.jax_enable_x64
    jax.config.update(setting, value)
    try:
        assert anneal(GRID) == expected
        assert getattr(jax.config, setting) == value
    finally:
        jax.config.update(setting, before)


def test_a_second_poset_of_similar_size_compiles_nothing(caplog):
    jax.clear_caches()
    with caplog.at_level("DEBUG", logger="jax"):
        anneal(families.random_dag(120, 5, key=0), epsilon=0.5)
        assert caplog.text.count("Finished XLA compilation") == 2
        caplog.clear()
        anneal(families.random_dag(140, 3, key=1))
        anneal(families.random_bipartite(128, 0.5, key=2))
        assert "Finished XLA compilation" not in caplog.text


def test_an_unreachable_accuracy_is_refused():
    with pytest.raises(TooLargeError, match="epsilon"):
        anneal(GRID, epsilon=1e-15)
    assert count(GRID, epsilon=1e-300).method == "exact"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"epsilon": bad}, "epsilon") for bad in (0, -1, math.nan, math.inf, "0.1")),
        *(({"delta": bad}, "delta") for bad in (0, 1, math.nan, None)),
        *(({"key": bad}, "seed|key") for bad in (-1, 1.5, "x")),
        ({"method": "guess"}, "auto, exact, anneal"),
        ({"method": "anneal", "integer": True}, "no exact integer"),
        ({"max_memory": 0}, "memory"),
        ({"time_limit": -1}, "time"),
        ({"sampler": "swap"}, "only to the methods telescope"),
        ({"method": "telescope", "pivot": "best"}, "random, median"),
    ],
)
def test_bad_options_are_refused_even_for_an_easy_poset(options, message):
    with pytest.raises(InputError, match=message):
        count(Poset.from_edges([]), **options)


def test_a_forests_extensions_become_uniform_lattice_points():
    edges, rng = [(0, 2), (1, 2), (1, 3)], np.random.default_rng(0)
    positions = sample(Poset.from_edges(edges, range(4)), 60_000, key=0).ranks - 1
    points = itertools.product(range(4), repeat=4)
    feasible = [x for x in points if all(x[a] <= x[b] for a, b in edges)]
    assert_uniform(lattice_points(positions, Lattice(2), rng), feasible)


def test_the_pilot_for_very_large_posets_plans_as_well(monkeypatch):
    usual = anneal(GRID, epsilon=0.02)
    monkeypatch.setattr(rounds, "_MOST_FOR_WHOLE_RUNS", 0)
    found = anneal(GRID, epsilon=0.02)
    assert_covers(found, LOG_GRID)
    assert found.work.updates < 2 * usual.work.updates
