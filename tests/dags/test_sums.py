import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import special

from jaxdag import InputError, TooLargeError, dags
from jaxdag._runtime.hardware import CPU, H100
from jaxdag.dags import parent_sums
from jaxdag.dags.parent_sums import ParentSums
from jaxdag.dags.subset_dp import layout, totals
from jaxdag.dags.subset_dp.totals import Totals
from tests.dags import reference

LABELLED_DAGS = [1, 1, 3, 25, 543, 29281, 3781503, 1138779265, 783702329343]


@settings(max_examples=60)
@given(reference.tables)
def test_all_verbs_against_brute_force(table):
    scores, logs = reference.scores_from(table), reference.log_weights_of_all(table)
    assert dags.count(scores).log_count == pytest.approx(special.logsumexp(logs), abs=1e-9)
    edges = reference.adjacency(reference.all_dags(len(table)))
    expected = np.tensordot(special.softmax(logs), edges, 1)
    assert dags.marginals(scores).edge_probability == pytest.approx(expected, abs=1e-9)
    best = dags.best(scores)
    assert best.score == pytest.approx(logs.max(), abs=1e-9)
    assert scores.of_dag(best.to_networkx()) == best.score


def test_labelled_dags():
    assert [dags.count(dags.Scores.unit(range(n))).count for n in range(9)] == LABELLED_DAGS
    assert dags.count(dags.Scores.unit(range(14)), integer=True).count == dags.count(14).count


def test_required_and_forbidden_edges():
    assert dags.count(dags.Scores.unit(range(3), required=[(0, 1)])).count == 8
    without = dags.Scores.unit(range(3)).with_prior(forbidden=[(0, 1)])
    assert dags.count(without).count == 17
    assert dags.marginals(without).edge_probability[0, 1] == 0


def whole_weights(size, shape):
    """The shapes that cancel the most: many nodes are roots, or sinks, or both by turns."""
    rng, unit = np.random.default_rng(size), dags.Scores.unit(range(size), max_parents=2)

    def weight(node, parents):
        usual = {
            "empty": (),
            "star": (0,) if node else (),
            "pairs": (size - 1 - node,) if rng.random() < 0.7 else (),
        }[shape]
        return int(rng.integers(1, 99)) * (10**5 if parents in ((), usual) else 1)

    return {
        node: {(p := unit.labels_in(bits)): weight(node, p) for bits in sets.tolist()}
        for node, sets in enumerate(unit.parent_sets)
    }


@pytest.mark.parametrize("shape", ["empty", "star", "pairs"])
def test_the_bounds_hold_under_cancellation(shape):
    scores = dags.Scores.from_weights(whole_weights(14, shape))
    exact = dags.count(scores, integer=True).count
    rounded = dags.Scores(scores.labels, scores.parent_sets, scores.log_weights)
    result, marginals = dags.count(rounded), dags.marginals(rounded)
    assert result.count is None
    assert Decimal(result.log_lower) < Decimal(exact).ln() < Decimal(result.log_upper)
    assert result.log_upper - result.log_lower < 1e-10
    for edge in (0, 13), (13, 0), (2, 1):
        share = Fraction(dags.count(scores.with_prior(required=[edge]), integer=True).count, exact)
        assert abs(marginals.edge_probability[edge] - share) < marginals.error < 1e-9


def test_the_bound_is_below_1e_8_at_the_largest_size():
    for size in range(1, 26):
        inner = layout.inner_nodes(size)
        assert totals.rounding_error(inner, size - inner) < 0.95e-8


def test_jax_gives_what_numpy_does():
    sums = ParentSums.of(reference.scores_from(reference.random_table(7, "zeros", 1)))
    host, device = (Totals.of(sums, gradient=True, device=own) for own in (CPU, H100))
    assert device.log_total == pytest.approx(host.log_total, abs=1e-13)
    expected, error = host.edge_probabilities()
    found, device_error = device.edge_probabilities()
    assert found == pytest.approx(expected, abs=1e-14)
    assert device_error == pytest.approx(error, rel=0.5)


@pytest.mark.parametrize("kind", [np.int32, np.int64])
def test_pieces_and_both_types_of_exponents_change_nothing(kind, monkeypatch):
    scores = reference.scores_from(reference.random_table(9, "zeros", 2))
    expected = dags.count(scores).log_count, dags.marginals(scores).edge_probability
    monkeypatch.setattr(parent_sums, "exponent_type", lambda _: kind)
    monkeypatch.setattr(layout, "_PAIRS_IN_A_PIECE", 20)
    monkeypatch.setattr(layout, "_CELLS_IN_CACHE", 400)
    monkeypatch.setattr(totals, "layout_of", layout.layout_of.__wrapped__)
    assert dags.count(scores).log_count == pytest.approx(expected[0], abs=1e-12)
    assert dags.marginals(scores).edge_probability == pytest.approx(expected[1], abs=1e-13)


@pytest.mark.parametrize("nats", [1e6, 1e7, 1e9])
def test_weights_on_both_sides_of_the_range_of_int32(nats):
    """Each node of a cycle wants the one before it, and one of them must do without."""
    weights = {node: {(): -nats * (node == 0) - 800, ((node - 1) % 7,): 0.0} for node in range(7)}
    assert dags.count(weights).log_count == pytest.approx(math.log(6) - 800, abs=1e-9)
    assert dags.marginals(weights).edge_probability[[6, 0], [0, 1]] == pytest.approx([1, 5 / 6])


def test_integers_of_any_length():
    large = 7**400
    scores = dags.Scores.from_weights({"a": {(): 2, ("b",): large}, "b": {(): 3, ("a",): 5}})
    assert dags.count(scores).count == 6 + 3 * large + 10


def test_labels_come_back():
    weights = {"007": {(): 0.0, (("x", 1),): math.log(3)}, ("x", 1): {(): 0.0}}
    result = dags.marginals(weights)
    assert result.edges() == [(("x", 1), "007", pytest.approx(0.75))]
    assert result.to_networkx().edges[("x", 1), "007"]["probability"] == pytest.approx(0.75)
    assert dags.best(weights).edges == ((("x", 1), "007"),)


@pytest.mark.parametrize("verb", [dags.count, dags.marginals, dags.best, dags.sample])
def test_refusals(verb):
    with pytest.raises(InputError, match="each of 'b', 'c' needs a parent"):
        verb({"a": {(): 0}, "b": {("c",): 0}, "c": {("a", "b"): 0}})
    with pytest.raises(InputError, match="no parent set is allowed for 'a'"):
        verb({"a": {(): -math.inf}})
    with pytest.raises(TooLargeError, match=r"40 nodes would need [\d,]+ GB"):
        verb(dags.Scores.unit(range(40), max_parents=1), method="exact")
    with pytest.raises(TooLargeError, match="the limit is 0.001 GB"):
        verb(dags.Scores.unit(range(20), max_parents=1), method="exact", max_memory=1e6)
    with pytest.raises(InputError, match="dags.score"):
        verb(np.zeros((5, 3)))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"a": {("a",): 0}}, "among the other nodes"),
        ({"a": {("z",): 0}}, "no node 'z'"),
        ({"a": {"b": 0}, "b": {(): 0}}, "tuple of labels"),
        ({"a": {(): math.nan}}, "nan"),
        ({"a": {(): "high"}}, "weights of 'a'"),
        ({"a": {("b", "c"): 0, ("c", "b"): 1}, "b": {(): 0}, "c": {(): 0}}, "two weights"),
        ({"a": {(): -1e300, ("b",): 0}, "b": {(): -1e300, ("a",): 0}}, "use -inf"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(InputError, match=message):
        dags.count(weights)


def test_a_huge_negative_log_weight_acts_as_zero():
    weights = {"a": {(): 0, ("b",): -1e300}, "b": {(): 0, ("a",): 0}}
    assert dags.count(weights).log_count == pytest.approx(math.log(2))
    with pytest.raises(InputError, match="whole weights"):
        dags.count(weights, integer=True)
