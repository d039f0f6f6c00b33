import math

import jax
import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from jaxdag import InputError, TooLargeError
from jaxdag.orders import Sampler, as_poset, families, marginals, sample
from jaxdag.orders.polytope import decay
from jaxdag.orders.weighted.marginals import exact_marginals
from jaxdag.orders.weighted.strengths import strengths_of_nodes
from tests.orders.weighted.reference import (
    MIXED,
    MIXED_STRENGTHS,
    assert_follows,
    conditional_law,
    weighted_dags,
)

FENCE = nx.DiGraph(["ab", "cb", "cd", "ed"])


@pytest.mark.parametrize("method", ["auto", "trace-back", "coupling"])
def test_samples_follow_the_conditional_law(method):
    drawn = sample(MIXED, 40_000, strengths=MIXED_STRENGTHS, method=method, key=0)
    assert_follows(list(drawn), conditional_law(MIXED, MIXED_STRENGTHS))
    assert 0 < drawn.total_variation < (1e-7 if method == "coupling" else 1e-11)


def test_coupling_where_obeying_is_rare(layout):
    strengths = {"a": 1, "b": 300, "c": 2, "d": 900, "e": 40}
    drawn = sample(FENCE, 4000, strengths=strengths, method="coupling", key=1)
    assert_follows(list(drawn), conditional_law(FENCE, strengths))


def test_strengths_far_apart_keep_the_order_of_the_weak_and_of_the_strong():
    graph = nx.DiGraph({"a": [], "b": [], "c": ["e"], "d": ["e"]})
    strengths = {"a": 1e100, "b": 3e100, "c": 1e-100, "d": 2e-100, "e": 1.0}
    drawn = sample(graph, 5000, strengths=strengths, key=0)
    assert_follows(list(drawn), conditional_law(graph, strengths))


def test_a_sampler_repeats_by_key_and_takes_required_pairs():
    sampler = Sampler(FENCE, strengths=[1, 2, 3, 4, 5], required=[("d", "a")])
    first, second = (list(sampler.sample(50, key=3)) for _ in range(2))
    assert first == second
    assert set(first) == {tuple("cedab"), tuple("ecdab")}
    assert list(sample([], 2, strengths={})) == [(), ()]


def test_methods_that_cannot_serve_are_refused():
    with pytest.raises(InputError, match="with strengths"):
        sample(FENCE, strengths=np.ones(5), method="unrank")
    with pytest.raises(TooLargeError, match="do not fit"):
        sample(families.grid(30, 30), strengths=np.ones(900), method="trace-back")


@given(weighted_dags(6))
def test_exact_marginals_agree_with_brute_force(case):
    poset, law = as_poset(case[0]), conditional_law(*case)
    strengths = strengths_of_nodes(poset, case[1])
    precedence, ranks, error = exact_marginals(poset.dag, strengths, math.inf, 1e9)
    positions = np.array([list(map(order.index, poset.labels_of_nodes)) for order in law])
    before = positions[:, :, None] < positions[:, None]
    at_rank = positions[:, :, None] == np.arange(len(poset))
    for found, events in (precedence, before), (ranks, at_rank):
        expected = np.tensordot(list(law.values()), events, 1)
        assert np.abs(found - expected).max(initial=0) <= error + 1e-14 < 1e-12


def test_the_logarithm_of_the_ceilings_is_within_its_bound():
    values = np.exp(-np.geomspace(1e-15, 89, 20_000))
    with jax.enable_x64(True):
        found = np.asarray(jax.jit(decay._log)(values))
    expected = np.log(values.astype(np.longdouble))
    assert (np.abs(found - expected) <= 2.0**-53 * (1.5 - 3 * expected)).all()


@pytest.mark.parametrize("method", ["exact", "sample"])
def test_the_verb_gives_marginals_by_label(method):
    found = marginals(MIXED, strengths=MIXED_STRENGTHS, method=method, key=0)
    law = conditional_law(MIXED, MIXED_STRENGTHS)
    positions = np.array([list(map(order.index, found.labels)) for order in law])
    expected = np.tensordot(list(law.values()), positions[:, :, None] < positions[:, None], 1)
    assert np.abs(found.precedence - expected).max() <= found.error + 1e-14
