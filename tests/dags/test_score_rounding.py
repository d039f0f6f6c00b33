"""Results from data against 50-digit arithmetic, and weights at the edge of float64."""

import decimal
import functools
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from jaxdag import InputError, dags, mec, orders
from jaxdag._numerics.extended import ROUNDING
from jaxdag.dags.score_error import summation_roundings
from jaxdag.dags.scoring import product_counts
from tests.dags import reference

ROWS = 100_000
PI = Decimal("3.14159265358979323846264338327950288419716939937510")


@pytest.fixture(autouse=True)
def fifty_digits():
    with decimal.localcontext(prec=50, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN):
        yield


def as_decimal(fraction):
    return Decimal(fraction.numerator) / fraction.denominator


@functools.cache
def log_rising(start, count):
    return math.prod((start + i for i in range(count)), start=Decimal(1)).ln()


def discrete_scores(data, name):
    """A function from a node and its parents to their score, for three states in each column."""

    @functools.cache
    def total(columns, start):
        counts = np.bincount(data[:, list(columns)] @ 3 ** np.arange(len(columns))).tolist()
        if name == "bic":
            return sum(count * Decimal(count).ln() for count in counts if count)
        start = Decimal(start) if name == "k2" else Decimal(1) / 3 ** len(columns)
        return sum(log_rising(start, count) for count in counts)

    def local(node, parents):
        penalty = Decimal(ROWS).ln() * 3 ** len(parents) if name == "bic" else 0
        family = tuple(sorted([*parents, node]))
        return total(family, 1) - total(parents, 3 if name == "k2" else 1) - penalty

    return local


def gaussian_scores(data, name, standardize):
    """The same for measurements that are whole numbers."""
    whole = data.astype(np.int64).astype(object)
    scatter = whole.T @ whole - np.outer(whole.sum(axis=0), whole.sum(axis=0)) * Fraction(1, ROWS)
    scatter = np.vectorize(as_decimal)(scatter)
    if standardize:
        deviations = np.sqrt(scatter.diagonal() / (ROWS - 1))
        scatter = scatter / np.outer(deviations, deviations)

    @functools.cache
    def total(columns):
        size, matrix = len(columns), scatter[np.ix_(columns, columns)]
        matrix = matrix + np.diag([Decimal("0.5")] * size) if name == "bge" else matrix / ROWS
        log = Decimal(0)
        for _ in columns:
            log += matrix[0, 0].ln()
            matrix = matrix[1:, 1:] - np.outer(matrix[1:, 0], matrix[0, 1:]) / matrix[0, 0]
        if name == "bic-g":
            fit = -ROWS * (log + size * ((2 * PI).ln() + 1)) / 2
            return fit - size * (size + 3) * Decimal(ROWS).ln() / 4
        gammas = sum(log_rising(Decimal(3 + i) / 2, ROWS // 2) for i in range(size))
        constants = Decimal(ROWS + 1).ln() + ROWS * PI.ln() + (2 + size) * Decimal(2).ln()
        return gammas - (size * constants + (ROWS + 2 + size) * log) / 2

    return lambda node, parents: total(tuple(sorted([*parents, node]))) - total(parents)


def assert_bounds_hold(scores, local, widest):
    every = reference.all_dags(3)

    def of_every_dag(local):
        return [sum(local(v, scores.labels_in(int(row[v]))) for v in range(3)) for row in every]

    logs = of_every_dag(local)
    log_total = sum(log.exp() for log in logs).ln()
    count, marginals = dags.count(scores), dags.marginals(scores)
    assert Decimal(count.log_lower) < log_total < Decimal(count.log_upper)
    assert count.log_upper - count.log_lower < widest

    chances = np.array([(log - log_total).exp() for log in logs])
    edges = np.tensordot(chances, reference.adjacency(every).astype(object), 1).astype(float)
    assert abs(marginals.edge_probability - edges).max() < marginals.error < widest

    used = np.array([log.exp() for log in of_every_dag(lambda *own: Decimal(scores.local(*own)))])
    variation = abs(used / used.sum() - chances).sum() / 2
    for drawn in dags.sample(scores, key=0), dags.sample_order_modular(scores, key=0):
        assert variation < drawn.total_variation < widest


@pytest.mark.parametrize("name", ["bdeu", "k2", "bic"])
def test_discrete_scores_of_many_rows(name, monkeypatch):
    data = reference.simulated_rows(3, ROWS, 1)
    local = discrete_scores(data, name)
    for products in False, True:
        monkeypatch.setattr(product_counts, "is_faster", lambda *_, own=products: own)
        assert_bounds_hold(dags.score(data, name), local, 2e-7)


@pytest.mark.parametrize(
    ("name", "standardize", "noise", "widest"),
    [
        ("bge", True, 1, 1e-6),
        ("bge", False, 1, 1e-6),
        ("bic-g", False, 1, 1e-6),
        ("bic-g", False, 1e-4, 1e-2),
    ],
)
def test_gaussian_scores_of_many_rows(name, standardize, noise, widest):
    steps = np.random.default_rng(0).normal(size=(ROWS, 3)) * [1e6, 1e6 * noise, 1e6]
    data = np.round(steps.cumsum(axis=1)) + [0, 1e15, -3e9]
    scores = dags.score(data, name, standardize=standardize)
    assert_bounds_hold(scores, gaussian_scores(data, name, standardize), widest)


def test_a_prior_adds_its_rounding():
    plain = dags.score(reference.simulated_rows(3, 50, 0))
    assert plain.with_prior(max_parents=1).error == plain.error
    assert plain.with_prior("fair", edge_odds=1e-200).error.absolute > plain.error.absolute + 1e-13


def test_the_penalties_of_hopeless_sets_do_not_widen_the_bounds():
    data = np.random.default_rng(0).integers(0, 30, (300, 9))
    assert dags.marginals(dags.score(data, "bic")).error < 1e-8


def test_numpy_sums_pairwise():
    """One by one, each small term would be lost."""
    terms = np.r_[1.0, np.full(2**20, ROUNDING / 2)]
    for total in terms.sum(), terms[None].sum(axis=1)[0], np.add.reduceat(np.r_[0, terms], [0])[0]:
        assert abs(total - math.fsum(terms)) <= summation_roundings(len(terms)) * ROUNDING


@pytest.mark.parametrize(
    "verb", [dags.count, dags.marginals, dags.sample, dags.sample_order_modular]
)
def test_weights_that_float64_cannot_resolve(verb):
    with pytest.raises(InputError, match="cannot resolve"):
        verb({"a": {(): 0, ("b",): 1e30}, "b": {(): 0, ("a",): 3e30}})


def test_a_large_common_term_costs_no_digits():
    result = dags.marginals({"a": {(): 1e30, ("b",): 1e30}, "b": {(): 0, ("a",): math.log(2)}})
    assert abs(result.edge_probability - [[0, 0.5], [0.25, 0]]).max() <= result.error < 1e-13


@pytest.mark.parametrize("verb", [dags.count, dags.marginals, dags.sample, dags.best])
@pytest.mark.parametrize("log", [-1.7e308, 1.7e308])
def test_totals_past_float64(verb, log):
    with pytest.raises(InputError, match="more than float64 holds"):
        verb({"a": {(): log}, "b": {(): log}})


def test_the_lowest_float_acts_as_zero():
    low = -1.7e308
    weights = {"a": {(): low, ("b",): 1e308}, "b": {(): 0, ("a",): low}, "c": {(): 0, ("a",): low}}
    assert dags.best(weights).edges == (("b", "a"),)
    assert dags.marginals(weights).edges(1e-9) == [("b", "a", pytest.approx(1))]
    assert dags.count(weights).log_count == 1e308


def test_bounds_enclose_the_logarithm_of_an_exact_count():
    path = [("a", "b"), ("b", "c")]
    for result in dags.count(2), dags.count(60), mec.count(path), orders.count([*path, ("a", "d")]):
        assert Decimal(result.log_lower) < Decimal(result.count).ln() < Decimal(result.log_upper)
    assert dags.count(1).log_lower == dags.count(1).log_upper == 0


def test_symmetric_weights_with_a_large_common_term():
    weights = dags.Symmetric(1300, log_weights=[9e11] * 1300)
    result, plain = dags.count(weights), dags.count(dags.Symmetric(1300))
    truth = 1300 * Decimal(9e11) + Decimal(plain.log_count)
    assert truth - 3 < Decimal(result.log_lower) < truth < Decimal(result.log_upper) < truth + 3
    assert dags.marginals(weights).error < 1e-9
    assert dags.sample(weights, key=0).total_variation < 1e-9


@pytest.mark.parametrize(
    "weights",
    [[3, 1, 4, 1, 5], [10**400, 1], [10**400, 0, 7], [1, 10**400, 10**30], [1, 0, 0, 10**350]],
)
def test_symmetric_bounds_against_exact_integers(weights):
    whole = dags.Symmetric(24, weights)
    rounded = dags.Symmetric(24, weights)
    rounded.integers = None
    result, total = dags.count(rounded), dags.count(whole, integer=True).count
    assert result.count is None
    assert Decimal(result.log_lower) < Decimal(total).ln() < Decimal(result.log_upper)
    assert result.log_upper - result.log_lower < 1e-9

    # The mean number of edges is the derivative of ln Z in the logarithm of a factor on each edge.
    scale = 10**20
    tilted = [w * (scale + 1) ** p * scale ** (4 - p) for p, w in enumerate(weights)]
    moved = dags.count(dags.Symmetric(24, tilted), integer=True).count
    edges = (Fraction(moved, total * scale ** (4 * 24)) - 1) * scale
    marginals = dags.marginals(rounded)
    assert abs(marginals.edge_probability[0, 1] - edges / (24 * 23)) < marginals.error < 1e-9


def test_symmetric_weights_too_far_apart():
    with pytest.raises(InputError, match="use -inf"):
        dags.count(dags.Symmetric(1300, log_weights=[0, -9e11]))


def test_rejection_for_a_number_of_edges_is_charged():
    free, fixed = (dags.sample(dags.Symmetric(30, [1, 1, 1], edges=m), key=0) for m in (None, 40))
    assert 10 * free.total_variation < fixed.total_variation < 1e-8
