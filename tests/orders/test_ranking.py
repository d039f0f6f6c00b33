import decimal
import math
from decimal import Decimal

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings

from jaxdag import InputError, TooLargeError
from jaxdag._numerics.extended import ROUNDING
from jaxdag.orders import Poset, count, dominance, families, marginals
from jaxdag.orders.decomposition import Decomposition
from jaxdag.orders.exact import marginals as exact
from jaxdag.orders.exact.core import candidate_cores, whole_core
from jaxdag.orders.exact.ideals import best_plan
from jaxdag.orders.factor import log_factorials
from tests.reference import dags


def by_listing(graph):
    orders = list(nx.all_topological_sorts(graph))
    places = np.array([[order.index(node) for node in graph] for order in orders])
    return (
        (places[:, :, None] < places[:, None]).mean(axis=0),
        (places[:, :, None] == np.arange(len(graph))).mean(axis=0),
    )


def test_known_expected_ranks():
    result = marginals(Poset.from_edges([(1, 3), (1, 4), (1, 5), (2, 4), (3, 5)], range(1, 6)))
    assert result.expected_rank == pytest.approx(np.array([12, 19, 26, 38, 40]) / 9, abs=1e-12)
    assert (result.method, result.labels) == ("exact", (1, 2, 3, 4, 5))


@settings(max_examples=150)
@given(dags(8))
def test_exact_marginals_agree_with_listing(graph):
    result, (precedence, ranks) = marginals(graph), by_listing(graph)
    assert result.error < 1e-9
    assert result.precedence == pytest.approx(precedence, abs=result.error)
    assert result.rank_probability == pytest.approx(ranks, abs=result.error)


@settings(max_examples=100)
@given(dags(9))
def test_every_core_gives_the_same_marginals(graph):
    for part in Decomposition(Poset.from_networkx(graph).dag).parts:
        expected = by_listing(nx.DiGraph(dict(enumerate(part))))
        for core in [*candidate_cores(part), whole_core(part)]:
            *found, error = exact.exact_marginals(best_plan([core], math.inf, 1e9))
            assert np.array(found) == pytest.approx(np.array(expected), abs=min(error, 1e-12))


@pytest.mark.parametrize(
    "poset",
    [
        families.random_dag(40, 3, key=4),
        families.young_diagram((250, 60)),
        Poset.from_edges(
            [(0, 2), (0, 3), (1, 3), (2, 4), (3, 4), (3, 5)]
            + [(("low", k), k % 3) for k in range(150)]
            + [(2 + k % 3, ("high", k)) for k in range(140)]
        ),
    ],
    ids=["random", "long", "leafy"],
)
def test_precedence_is_a_ratio_of_counts(poset):
    result, whole = marginals(poset, method="exact"), count(poset, method="exact").log_count
    for axis in (0, 1):
        assert result.rank_probability.sum(axis=axis) == pytest.approx(1, abs=1e-9)
    assert result.expected_rank == pytest.approx(1 + result.precedence.sum(axis=0), abs=1e-8)
    open_pairs = np.argwhere((result.precedence > 0.01) & (result.precedence < 0.99))
    for a, b in np.random.default_rng(0).choice(open_pairs, 6):
        extended = Poset.from_edges(
            [*poset.covers, (poset.labels[a], poset.labels[b])], poset.labels
        )
        ratio = math.exp(count(extended, method="exact").log_count - whole)
        assert result.precedence[a, b] == pytest.approx(ratio, abs=1e-9)


def test_sampled_marginals_keep_their_bound():
    poset = families.random_dag(30, 3, key=0)
    truth, worst = marginals(poset, method="exact"), []
    for key in range(10):
        found = marginals(poset, method="sample", error=0.05, delta=0.01, key=key)
        assert (found.method, found.error) == ("sample", 0.05)
        assert np.abs(found.expected_rank - truth.expected_rank).max() <= 0.05 * 29
        worst += [
            np.abs(getattr(found, key) - getattr(truth, key)).max()
            for key in ("precedence", "rank_probability")
        ]
    assert 0.005 < max(worst) <= 0.05


def test_what_does_not_fit_is_sampled_or_refused():
    cube = families.boolean_lattice(7)
    result = marginals(cube, error=0.1, key=0)
    assert result.method == "sample"
    assert result.precedence[1, 2] == pytest.approx(0.5, abs=0.1)
    with pytest.raises(TooLargeError, match="method 'auto'"):
        marginals(cube, method="exact")
    with pytest.raises(TooLargeError, match="too small"):
        marginals(cube, error=1e-9)
    with pytest.raises(TooLargeError, match="5000"):
        marginals(families.chain(6000))
    with pytest.raises(InputError, match="error"):
        marginals(cube, error=0)


def test_dominance_agrees_with_its_definition():
    table = np.random.default_rng(0).integers(0, 4, (60, 3))
    found = dominance(table, minimize=[2])
    good = table * [1, 1, -1]
    beats = (good[:, None] >= good).all(axis=2) & (good[:, None] > good).any(axis=2)
    assert np.array_equal(found.poset.to_matrix(), beats)
    assert found.poset.labels == tuple(range(60))


def test_dominance_compares_numbers_exactly():
    assert dominance([[2**60], [2**60 + 1]]).poset.covers == ((1, 0),)
    assert dominance([[Decimal("0.10")], [Decimal("0.1")]]).merged == {0: (1,)}


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (
            [[1, 2], [3, np.nan]],
            {"labels": "ab", "columns": "xy"},
            "row 'b', column 'y': the cell is missing",
        ),
        ([[None, 2]], {}, "row 0, column 0: the cell is missing"),
        ([[1, "high"]], {}, "row 0, column 1: 'high' is not a number"),
        ([[1, 2], [3]], {}, "equal length"),
        ([[1], [2]], {"labels": "aa"}, "two rows are named 'a'"),
        ([[1], [2]], {"labels": "a"}, "2 row names"),
        ([[1]], {"columns": ["cost"], "minimize": "price"}, "no column 'price'"),
    ],
)
def test_bad_tables(table, options, message):
    with pytest.raises(InputError, match=message):
        dominance(table, **options)


def test_unrelated_chains_against_exact_fractions():
    lengths = {"a": 300, "b": 170, "c": 170, "d": 1}
    labels = [(name, k) for name, length in lengths.items() for k in range(length)]
    result = marginals(Poset.from_edges([((c, k - 1), (c, k)) for c, k in labels if k], labels))
    assert result.error < 1e-10
    for (first, k), (second, last) in (("a", 150), ("b", 80)), (("c", 9), ("b", 12)):
        p, q = lengths[first], lengths[second]
        ways = sum(
            math.comb(k + j, k) * math.comb(p - 1 - k + q - j, q - j) for j in range(last + 1)
        )
        found = result.precedence[labels.index((first, k)), labels.index((second, last))]
        assert abs(found - ways / math.comb(p + q, p)) < result.error
    rank = math.comb(320, 150) * math.comb(320, 149) / math.comb(641, 300)
    assert result.rank_probability[150, 320] == pytest.approx(rank, rel=result.error, abs=0)


def test_log_factorials_are_as_accurate_as_the_bounds_assume():
    factorial = Decimal(1)
    with decimal.localcontext(prec=30):
        for k, log in enumerate(log_factorials(5000).tolist()):
            factorial *= max(k, 1)
            assert abs(Decimal(log) - factorial.ln()) <= 8 * ROUNDING * (log + k)
