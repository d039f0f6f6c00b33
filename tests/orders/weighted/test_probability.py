import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from jaxdag import CycleError, InputError, TimeLimitError, TooLargeError
from jaxdag.orders import as_poset, count, families, probability
from jaxdag.orders.exact import ideals
from jaxdag.orders.weighted.ideals import core_of
from jaxdag.orders.weighted.pieces import Pieces
from jaxdag.orders.weighted.splitting import WeightedSkeleton, WeightedSplitting
from jaxdag.orders.weighted.strengths import strengths_of_nodes
from tests.orders.weighted.reference import MIXED, MIXED_STRENGTHS, exact_log, weighted_dags
from tests.reference import zigzag_number


def assert_exact(result, expected, within=1e-10):
    assert (result.method, result.delta) == ("exact", 0)
    assert result.log_lower - 1e-15 <= expected <= result.log_upper + 1e-15
    assert result.log_upper - result.log_lower < within


def assert_estimates(result, expected):
    assert result.method == "anneal"
    assert result.log_lower <= expected <= result.log_upper
    assert result.log_upper - result.log_lower <= 2 * math.log1p(result.epsilon) + 1e-8


@settings(max_examples=120)
@given(weighted_dags(9))
def test_agrees_with_brute_force(case):
    assert_exact(probability(*case), exact_log(*case))


def test_the_compiled_sweep_takes_strengths(monkeypatch):
    monkeypatch.setattr(ideals.IdealPlan, "_engine_seconds", lambda *_: (1, 0))
    result = probability(MIXED, MIXED_STRENGTHS, method="exact")
    assert_exact(result, exact_log(MIXED, MIXED_STRENGTHS))


@pytest.mark.parametrize("poset", [families.grid(6, 7), families.young_diagram((400, 100))])
def test_equal_strengths_give_the_share_of_all_orders(poset):
    expected = math.log(count(poset, integer=True).count) - math.lgamma(len(poset) + 1)
    assert_exact(probability(poset, np.full(len(poset), 0.3)), expected, within=1e-9)


def test_a_top_ten_list_among_thousands_has_its_closed_form():
    strengths = np.random.default_rng(0).lognormal(size=3000)
    edges = [*nx.utils.pairwise(range(10)), *((9, v) for v in range(10, 3000))]
    expected = sum(math.log(strengths[v] / strengths[v:].sum()) for v in range(10))
    assert_exact(probability(edges, dict(enumerate(strengths))), expected, within=1e-9)


def test_strengths_come_as_a_dict_a_series_or_a_list():
    forms = {"b": 1, "a": 3}, pd.Series({"b": 1.0, "a": 3.0}), [3, 1], np.array([3e-300, 1e-300])
    for strengths in forms:
        assert probability([("a", "b")], strengths).probability == pytest.approx(0.75)


def test_required_pairs_join_the_poset():
    poset, strengths = {"a": ["b"], "c": []}, {"a": 1, "b": 2, "c": 3}
    assert probability(poset, strengths, required=[("c", "a")]).probability == pytest.approx(1 / 6)
    with pytest.raises(CycleError):
        probability(poset, strengths, required=[("b", "a")])


@pytest.mark.parametrize(
    ("strengths", "message"),
    [
        ({"a": 1}, "no strength is given for 'b'"),
        ({"a": 1, "b": 1, "z": 1}, "no element 'z'"),
        ({"a": 1, "b": None}, "'b' is missing"),
        ({"a": 1, "b": math.nan}, "'b' is missing"),
        *(
            ({"a": 1, "b": bad}, "'b' must be a finite number above 0")
            for bad in (0, -1.0, math.inf, "2", True, 10**400, [1])
        ),
        (pd.Series([1, 2, 3], list("abb")), "two strengths are given for 'b'"),
        ([1, 2, 3], "a list of 2 numbers"),
        (None, "a list of 2 numbers"),
    ],
)
def test_bad_strengths_are_refused_by_name(strengths, message):
    with pytest.raises(InputError, match=message):
        probability([("a", "b")], strengths)


def test_limits_are_refused_at_once():
    with pytest.raises(TooLargeError, match="'a' and 'b' differ"):
        probability([("a", "b")], {"a": 1e200, "b": 1e-200})
    with pytest.raises(TooLargeError, match="use method 'anneal'"):
        probability(families.grid(30, 30), np.ones(900), method="exact")
    with pytest.raises(TooLargeError, match="span a factor"):
        probability(families.fence(4), [1, 1e-20, 1, 1], method="anneal")


@pytest.mark.parametrize("spread", [0, 1, 2.5])
def test_annealing_covers_the_exact_value(spread):
    poset = families.random_dag(22, 4, key=1)
    strengths = np.random.default_rng(1).lognormal(0, spread, len(poset))
    result = probability(poset, strengths, method="anneal", epsilon=0.05, key=0)
    assert_estimates(result, probability(poset, strengths).log_probability)


def test_annealing_on_both_layouts_and_from_a_checkpoint(layout, tmp_path):
    options = {"method": "anneal", "epsilon": 0.3, "checkpoint": tmp_path / "run"}
    result = probability(MIXED, MIXED_STRENGTHS, key=0, **options)
    assert_estimates(result, exact_log(MIXED, MIXED_STRENGTHS))
    assert probability(MIXED, MIXED_STRENGTHS, **options).log_probability == result.log_probability
    with pytest.raises(InputError):
        probability(MIXED, MIXED_STRENGTHS | {"a": 9}, **options)


def test_a_run_that_is_stopped_has_a_valid_interval():
    poset = families.grid(8, 8)
    with pytest.raises(TimeLimitError) as stop:
        probability(poset, np.ones(64), method="exact", time_limit=1e-3)
    partial, expected = stop.value.partial, count(poset).log_count - math.lgamma(65)
    assert partial.wider_than_asked
    assert partial.log_lower <= expected <= partial.log_upper <= 0


@given(weighted_dags(9))
def test_splitting_agrees_with_brute_force(case):
    poset = as_poset(case[0])
    for block in Pieces.of(poset.dag, strengths_of_nodes(poset, case[1])).blocks:
        skeleton = WeightedSkeleton.of_core(core_of(block.dag), block.strengths)
        found = WeightedSplitting.within(skeleton, math.inf, 1e9).log_count()
        expected = exact_log(nx.DiGraph(dict(enumerate(block.dag))), block.strengths)
        assert found.log_lower - 1e-15 <= expected <= found.log_upper + 1e-15
        assert found.radius < 1e-10


def test_a_long_fence_is_exact_by_splitting():
    expected = math.log(zigzag_number(100)) - math.lgamma(101)
    assert_exact(probability(families.fence(100), np.ones(100)), expected, within=1e-9)
