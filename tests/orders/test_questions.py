import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxdag import InputError, TimeLimitError, TooLargeError
from jaxdag._numerics.mean_bounds import MeanBounds, Moments
from jaxdag._runtime import progress, workers
from jaxdag.orders import Poset, families, marginals, part_samplers
from jaxdag.orders.questions import replicas, sampled
from jaxdag.orders.questions.question import Question
from tests.reference import dags

FIELDS = ("precedence", "rank_probability", "top_probability")
# Two copies of one part and a second part, in series and in parallel with single elements.
MIXED = Poset.from_edges(
    [((copy, a), (copy, b)) for copy in "xy" for a, b in families.grid(3, 4).covers]
    + [*families.fence(6).covers, *(("first", end) for end in range(6))],
    ["alone"],
)


@pytest.fixture
def chains(monkeypatch):
    monkeypatch.setattr(replicas, "Fastest", part_samplers.Coupling)


def largest_error(found, truth):
    errors = [np.abs(found.expected_rank - truth.expected_rank).max() / (len(truth.labels) - 1)]
    for name in FIELDS:
        if getattr(truth, name) is not None:
            errors.append(np.abs(getattr(found, name) - getattr(truth, name)).max())
    pairs = zip(found.pairs or (), truth.pairs or (), strict=True)
    return max(errors + [abs(own[2] - true[2]) for own, true in pairs])


@settings(max_examples=100)
@given(dags(9), st.integers(1, 10))
def test_questions_agree_with_the_tables(graph, top):
    tables, pairs = marginals(graph), list(itertools.permutations(graph, 2))[::3]
    found, index = marginals(graph, top=top, pairs=pairs), tables.labels.index
    assert (found.precedence, found.rank_probability, found.method) == (None, None, "exact")
    assert found.error < 1e-9
    assert found.expected_rank == pytest.approx(tables.expected_rank, abs=1e-12)
    in_top = tables.rank_probability[:, :top].sum(axis=1)
    assert found.top_probability == pytest.approx(in_top, abs=1e-12)
    assert [own[:2] for own in found.pairs or ()] == pairs
    for a, b, chance in found.pairs or ():
        assert chance == pytest.approx(tables.precedence[index(a), index(b)], abs=1e-12)


def test_questions_about_a_poset_that_is_too_large_for_tables():
    poset = Poset.from_edges([(k, k + 2) for k in range(11_998)])  # two chains
    with pytest.raises(TooLargeError, match="--ranks-only"):
        marginals(poset)
    found = marginals(poset, top=2, pairs=[(6000, 6001), (0, 3), (4, 2)])
    first = poset.labels.index(0)
    assert found.expected_rank[first] == pytest.approx(12_001 / 6001)
    both_late = 6000 / 12_000 * 5999 / 11_999
    assert found.top_probability[first] == pytest.approx(1 - both_late, abs=found.error)
    assert [own[2] for own in found.pairs] == pytest.approx(
        [0.5, 1 - both_late, 0], abs=found.error
    )
    assert found.error < 1e-7


@pytest.mark.parametrize(
    "asked", [{}, {"top": 4, "pairs": [(MIXED.labels[1], 3), (1, 3), ("alone", 2)]}]
)
def test_chains_keep_the_bound(asked, chains, layout):
    found = marginals(MIXED, method="sample", error=0.05, delta=0.001, key=0, **asked)
    assert (found.method, found.error) == ("sample", 0.05)
    assert 0 < largest_error(found, marginals(MIXED, **asked)) < 0.025


def test_chains_need_a_tenth_of_the_samples(monkeypatch):
    cube = families.boolean_lattice(7)
    found = marginals(cube, key=0)
    assert found.samples < math.log(2 * 1.5 * 128**2 / 0.05) / (2 * 0.02**2) / 10
    atoms = [cube.labels.index(b) for a, b in cube.covers if a == cube.labels[cube.order[0]]]
    assert found.precedence[np.ix_(atoms, atoms)] == pytest.approx((1 - np.eye(7)) / 2, abs=0.02)
    assert (found.precedence[cube.to_matrix()] == 1).all()
    monkeypatch.setattr(workers, "cores", lambda: 3)
    assert np.array_equal(marginals(cube, key=0).precedence, found.precedence)


def test_only_the_pairs_that_need_it_are_sampled():
    cube = families.boolean_lattice(7)
    poset = Poset.from_edges([*cube.covers, ("a", "b"), ("a", "c")])
    found = marginals(poset, pairs=[("b", "c"), cube.labels[1:3], ("b", "c")], key=0)
    assert (found.method, found.expected_rank) == ("sample", None)
    exact, estimate, again = found.to_pandas()["probability"]
    assert (exact, again) == pytest.approx((0.5, 0.5), abs=1e-12)
    assert 0 < abs(estimate - 0.5) < 0.02


def test_a_stopped_job_has_a_valid_answer(chains, monkeypatch):
    calls, limit = itertools.count(), math.inf

    def check():
        if next(calls) >= limit:
            raise TimeLimitError

    monkeypatch.setattr(progress, "check_deadline", check)
    unbroken = marginals(MIXED, top=3, method="sample", key=0)
    reports, partials = next(calls), []
    for share in 0, 0.6:
        calls, limit = itertools.count(), share * reports
        with pytest.raises(TimeLimitError) as stop:
            marginals(MIXED, top=3, method="sample", key=0)
        partials.append(stop.value.partial)
    nothing, some, limit = *partials, math.inf
    assert (nothing, some.wider_than_asked, unbroken.wider_than_asked) == (None, True, False)
    assert 0 < some.samples < unbroken.samples
    assert largest_error(some, marginals(MIXED, top=3)) < 0.02 < some.error < 0.2


@pytest.mark.parametrize("method", ["exact", "sample"])
def test_strengths_and_required_pairs(method):
    strengths = {"c": 1, "b": 2, "a": 5}
    options = {"required": [("b", "c")], "strengths": strengths, "method": method, "key": 0}
    found = marginals({"c": [], "b": [], "a": []}, top=1, pairs=[("c", "a")], **options)
    chances = np.array([5 / 8 * 2 / 3, 2 / 8 * 5 / 6, 2 / 8 * 1 / 6]) / (2 / 3)  # abc, bac, bca
    assert found.top_probability == pytest.approx([0, 1 - chances[0], chances[0]], abs=found.error)
    assert found.pairs == (("c", "a", pytest.approx(chances[2], abs=found.error)),)
    assert list(found.to_pandas()) == ["expected_rank", "top_probability"]


@pytest.mark.parametrize("readings", [1, 32])
def test_the_moments_are_those_of_the_replicas(readings):
    everywhere = np.broadcast_to(np.arange(70)[:, None, None], (70, readings, 128))
    positions = np.random.default_rng(0).permuted(everywhere, axis=0)
    precedence, ranks = sampled._moments(Question(tables=True), positions)
    before = (positions[:, None] < positions).sum(axis=2) * np.triu(np.ones((70, 70)), 1)[..., None]
    at = (positions[:, None] == everywhere).sum(axis=2)
    for found, counts in (precedence, before), (ranks, at):
        assert np.array_equal(found[:2], Moments.of(counts, readings)[:2])


@pytest.mark.parametrize("shape", [(0.02, 0.02), (0.01, 0.3), (20, 5)])
def test_the_bound_holds_whenever_it_is_read(shape):
    rng, bounds, mean = np.random.default_rng(0), MeanBounds(1, 0.5, 0.05), shape[0] / sum(shape)
    misses = 0
    for values in rng.binomial(32, rng.beta(*shape, (100, 1, 640))):
        moments = [(Moments.of(values[:, :count], 32), count) for count in (10, 40, 160, 640)]
        misses += any(abs(own.sums[0] / 32 / n - mean) > bounds.error(own, n) for own, n in moments)
    assert misses <= 50
    assert bounds.error(*moments[-1]) < math.sqrt(bounds.log_bar / 2 / 640) * 1.1


def test_the_bound_is_below_that_of_the_values_themselves():
    values, bounds = np.random.default_rng(0).integers(0, 9, 300), MeanBounds(1, 0.05, 0.05)
    growth = np.log(values / 8 + bounds.offsets[:, None]).mean(axis=1) - bounds.log_bar / 300
    sharp = values.mean() / 8 - (np.exp(growth) - bounds.offsets).max()
    assert sharp <= bounds.error(Moments.of(values[None], 8), 300) < 1.2 * sharp


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairs": [("a", "z")]}, "no element 'z'"),
        ({"pairs": [("a", "a")]}, "'a' twice"),
        ({"pairs": ("a", "b")}, "a pair of labels"),
        ({"top": 0}, "top"),
        ({"top": 1.5}, "top"),
        ({"required": [("b", "a")]}, "cycle"),
        ({"strengths": {"a": 1}}, "'b'"),
    ],
)
def test_bad_questions(options, message):
    with pytest.raises(InputError, match=message):
        marginals([("a", "b")], **options)
