import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from jaxdag import CycleError, InputError, InputNote, TooLargeError, dags
from jaxdag.dags.scoring import cell_terms, chain_counts, product_counts
from jaxdag.dags.scoring.rows import Rows
from tests.dags import reference

pytestmark = pytest.mark.filterwarnings("ignore:constant columns")


def families(scores):
    for node, (sets, logs) in enumerate(zip(scores.parent_sets, scores.log_weights, strict=True)):
        for bits, log in zip(sets.tolist(), logs, strict=True):
            yield node, scores.labels_in(bits), log


@settings(max_examples=40)
@given(
    strategies.lists(strategies.integers(1, 7), min_size=1, max_size=4),
    strategies.sampled_from([1, 2, 9, 60, 700]),
    strategies.sampled_from([1, 3]),
    strategies.sampled_from([("bdeu", 1), ("bdeu", 37.5), ("k2", 1), ("bic", 1)]),
    strategies.integers(0, 2**32),
)
def test_discrete_scores_by_definition(arities, rows, copies, score, seed):
    data = np.random.default_rng(seed).integers(0, arities, (rows, len(arities))).repeat(copies, 0)
    for node, parents, log in families(dags.score(data, score[0], ess=score[1], max_states=7)):
        assert log == pytest.approx(reference.discrete_score(data, node, parents, *score), abs=1e-9)


@settings(max_examples=40)
@given(
    strategies.lists(strategies.integers(1, 5), min_size=2, max_size=7),
    strategies.sampled_from([1, 63, 64, 65, 200]),
    strategies.sampled_from([1, 3]),
    strategies.sampled_from(["bdeu", "k2", "bic"]),
    strategies.integers(1, 6),
    strategies.booleans(),
    strategies.integers(0, 2**32),
)
def test_both_ways_of_counting_in_small_pieces(arities, rows, copies, name, most, products, seed):
    rng = np.random.default_rng(seed)
    data = rng.integers(0, arities, (rows, len(arities))).repeat(copies, 0)
    odds = (rng.random((len(arities),) * 2) < rng.choice([0.6, 1])) * 1.0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(product_counts, "is_faster", lambda _, most, __: products and most > 1)
        patch.setattr(product_counts, "_FEATURES_PER_CHUNK", 0)
        patch.setattr(product_counts, "_LEAST_ROWS_PER_CHUNK", 50)
        patch.setattr(product_counts, "_CELLS_PER_CHUNK", 200)
        patch.setattr(chain_counts, "_KEYS_PER_CHUNK", 500)
        patch.setattr(chain_counts, "_MOST_DROPPED_BITS", 7)
        patch.setattr(cell_terms, "_MOST_TABULATED_COUNTS", 20)
        found = list(families(dags.score(data, name, max_parents=most, edge_odds=odds)))
    for node, parents, log in (found[i] for i in rng.permutation(len(found))[:30]):
        assert log == pytest.approx(reference.discrete_score(data, node, parents, name), abs=1e-9)


def test_counts_past_16_bits_by_products(monkeypatch):
    data = (np.random.default_rng(0).random((70_000, 6)) > [0.5, 0.9, 0.99, 0.99, 0.999, 0.01]) * 1
    monkeypatch.setattr(Rows, "of", lambda *table: Rows(*table, None, 70_000))
    found = []
    for products in False, True:
        monkeypatch.setattr(product_counts, "is_faster", lambda *_, own=products: own)
        found.append(dags.score(data, max_parents=3))
    assert abs(np.subtract(*(own.log_weights for own in found))).max() < found[0].error.absolute


@pytest.mark.parametrize("prior_mean", [None, 0, [1, -2, 30]])
@pytest.mark.parametrize(("ess", "standardize"), [(1, False), (3.5, False), (2, True)])
def test_bge_by_its_predictive_densities(prior_mean, ess, standardize):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(12, 3)) @ rng.normal(size=(3, 3)) + 5
    mean = data.mean(axis=0) if prior_mean is None else np.broadcast_to(prior_mean, 3)
    scores = dags.score(data, "bge", prior_mean=prior_mean, ess=ess, standardize=standardize)
    if standardize:
        data, mean = (values / data.std(axis=0, ddof=1) for values in (data, mean))
    for node, parents, log in families(scores):
        family, alone = (
            reference.bge_of_columns(data, [*parents, *more], mean, ess) for more in ([node], [])
        )
        assert log == pytest.approx(family - alone, abs=1e-9)


@pytest.mark.parametrize("units", [1e-3, [1e-200, 1, 1e140], [-5, 1e9, 1e-9]])
def test_bge_does_not_depend_on_units(units):
    chain = np.random.default_rng(1).normal(size=(300, 3)).cumsum(axis=1)
    plain, scaled = dags.score(chain, "bge"), dags.score((chain + 40) * units, "bge")
    assert np.allclose(scaled.log_weights, plain.log_weights, rtol=0, atol=1e-9)
    assert sorted(map(sorted, dags.best(scaled).edges)) == [[0, 1], [1, 2]]


def test_prior_means_are_read_by_label():
    import pandas as pd

    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)), columns=list("abc"))
    expected, means = dags.score(frame, "bge", prior_mean=[1, 2, 30]), {"c": 30, "a": 1, "b": 2}
    for form in means, pd.Series(means):
        found = dags.score(frame, "bge", prior_mean=form)
        assert np.array_equal(found.log_weights, expected.log_weights)
    for wrong in pd.Series([1, 2, 30]), {"a": 1}, pd.Series([1, 2, 3, 4], list("abcc")):
        with pytest.raises(InputError, match="but the columns are 'a', 'b', 'c'"):
            dags.score(frame, "bge", prior_mean=wrong)


@pytest.mark.parametrize(
    "options",
    [{"score": name} for name in ("bdeu", "k2", "bic", "bge", "bic-g")]
    + [{"score": "bge", "standardize": False}],
)
def test_a_constant_column_is_isolated(options):
    data = dict(zip("ab", reference.simulated_rows(2, 30, 0).T, strict=True))
    with pytest.warns(InputNote, match="left isolated: 'same'"):
        scores = dags.score(data | {"same": [0.1] * 30}, **options)
    marginals = dags.marginals(scores)
    assert not marginals.edge_probability[2].any() and not marginals.edge_probability[:, 2].any()
    assert marginals.error < 1e-8
    if options.get("standardize", True):
        assert marginals.log_count == pytest.approx(
            dags.count(dags.score(data, **options)).log_count
        )
    known = dags.score(data | {"same": [7] * 30}, required=[("same", "a")], **options)
    assert dags.marginals(known).edge_probability[2] == pytest.approx([1, 0, 0])


def test_gaussian_bic_by_regression():
    data = np.random.default_rng(0).normal(size=(50, 4)).cumsum(axis=1)
    for node, parents, log in families(dags.score(data, "bic-g")):
        design = np.column_stack([np.ones(50), data[:, list(parents)]])
        variance = np.linalg.lstsq(design, data[:, node])[1][0] / 50
        fit = -25 * (math.log(2 * math.pi * variance) + 1)
        assert log == pytest.approx(fit - (len(parents) + 2) / 2 * math.log(50))
    with pytest.raises(InputError, match="columns 0, 1, 4 are linearly dependent"):
        dags.score(np.column_stack([data, data[:, 0] - data[:, 1]]), "bic-g")


def test_the_cases_of_users():
    bic = dags.score({"M": [0, 0, 1, 1], "C": [0, 0, 1, 0]}, "bic")
    assert bic.of_dag([("M", "C")]) == pytest.approx(-9 * math.log(2))
    assert dags.score({"X": [0, 1]}, ess=30).local("X") == pytest.approx(math.log(15 / 62))
    k2 = dags.score({"P": [0, 0, 1, 1], "Q": [0, 0, 1, 1], "X": [0, 1, 2, 2]}, "k2")
    assert k2.local("X", ["P", "Q"]) == pytest.approx(math.log(1 / 72))
    twins = dags.score({"X": [-1, 1], "Y": [-1, 1]}, "bge", prior_mean=0, standardize=False)
    assert twins.local("Y", ["X"]) == pytest.approx(-2.875821, abs=1e-6)


@pytest.mark.parametrize("copies", [1, 3])
def test_more_configurations_than_int64_holds(copies):
    data = np.arange(20).repeat(copies)[:, None].repeat(16, axis=1)
    scores = dags.score(
        data,
        required=[(parent, 15) for parent in range(13)],
        forbidden=[(a, b) for a in range(16) for b in range(15)],
    )
    expected = (
        -20 * math.log(20) if copies == 1 else reference.discrete_score(data, 15, range(15), "bdeu")
    )
    assert scores.local(15, range(15)) == pytest.approx(expected)


def test_large_collinear_measurements_keep_their_digits():
    x = np.array([-3, -1, 1, 3]) * 1e9
    scores, small = (
        dags.score({"x": s * x, "y": s * x}, "bge", standardize=False) for s in (1, 1e-9)
    )

    def determinants(squares):  # of 1/2 + S, and of the 2 x 2 matrix with that on its diagonal
        return 3.5 * math.log(Fraction(1, 2) + squares) - 4 * math.log(Fraction(1, 4) + squares)

    expected = determinants(20 * 10**18) - determinants(20)
    assert scores.local("y", ["x"]) - small.local("y", ["x"]) == pytest.approx(expected, abs=1e-6)


def test_priors():
    data = reference.simulated_rows(4, 30, 0)
    plain = dags.score(data)
    odds = np.arange(16.0).reshape(4, 4)
    prior = {"prior": "fair", "max_parents": 2, "required": [(0, 1)], "forbidden": [(3, 2)]}
    for scores in (
        dags.score(data, edge_odds=odds, **prior),
        plain.with_prior(edge_odds=dict(np.ndenumerate(odds)), **prior),
        dags.Scores.from_function(range(4), plain.local, edge_odds=odds, **prior),
    ):
        for node, parents, log in families(plain):
            is_out = (
                len(parents) > 2 or (node == 1 and 0 not in parents) or (node == 2 and 3 in parents)
            )
            factor = odds[list(parents), node].prod() / math.comb(3, len(parents))
            expected = -math.inf if is_out else log + math.log(factor)
            assert scores.local(node, parents) == pytest.approx(expected)


def test_equivalent_dags_score_alike():
    data = reference.simulated_rows(3, 40, 0)
    for name in ("bdeu", "bic", "bge", "bic-g"):
        scores = dags.score(data, name)
        assert scores.of_dag([(0, 1), (1, 2)]) == pytest.approx(scores.of_dag([(2, 1), (1, 0)]))


def test_all_forms_of_data_agree():
    import pandas as pd

    data = reference.simulated_rows(3, 40, 0)
    words = np.array(["low", "None", "high"])[data]
    shouted = np.where(np.arange(40)[:, None] % 2, np.char.upper(words), words)
    frame = pd.DataFrame(words)
    forms = [data.tolist(), data / 2, words, shouted, frame, frame.astype("category")]
    for form in [*forms, dict(enumerate(data.T)), pd.DataFrame(data).astype("Int64")]:
        assert np.allclose(dags.score(form).log_weights, dags.score(data).log_weights)
    assert dags.score(data, labels="xyz").labels == ("x", "y", "z")
    with pytest.raises(InputError, match="row 2, column 'a': a value is missing"):
        dags.score(pd.DataFrame({"a": pd.array([True, None], dtype="boolean")}))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"a": [1, 2], "b": [1.0, math.nan]}, {}, "row 2, column 'b': a value is missing"),
        ({"a": [None, "x"]}, {}, "row 1, column 'a': a value is missing"),
        (np.ma.masked_equal([[1, 2], [9, 1]], 9), {}, "row 2, column 0: a value is missing"),
        ({"a": [1.5, 2], "b": [1, "high"]}, {"score": "bge"}, "row 2, column 'b': 'high'"),
        ({"a": [1, math.inf]}, {"score": "bge"}, "row 2, column 'a': inf"),
        ({"a": [0.1, 0.7, 0.3, 1.9]}, {"score": "bdeu"}, "'a' has 4 different values.*bge"),
        ({"a": range(50)}, {"score": "k2"}, "'a' has 50 different values.*bge"),
        ({"a": ["Aa", "aa"]}, {}, "ignore_case"),
        ({"a": [1], "b": [1, 2]}, {}, "one length"),
        ([[1, 2], [1]], {}, "equal length"),
        ({"a": []}, {}, "from 1 up"),
        ({"a": [1]}, {"ess": 0}, "ess"),
        ({"a": [1]}, {"score": "k2", "ess": 5}, "applies only"),
        ({"a": [1]}, {"score": "bge", "prior_mean": [1, 2]}, "prior_mean"),
        ({"a": [1]}, {"required": [("a", "z")]}, "no node 'z'"),
        ({"a": [1], "b": [1]}, {"required": [("a", "b")], "max_parents": 0}, "limit of 0"),
        ({"a": [1], "b": [1]}, {"required": [("a", "b")], "forbidden": [("a", "b")]}, "and forb"),
        ({"a": [1], "b": [1]}, {"edge_odds": -1}, "edge_odds"),
        ([[1, 2]], {"labels": "aa"}, "two nodes are named 'a'"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(InputError, match=message):
        dags.score(data, **options)


def test_limits():
    with pytest.raises(CycleError):
        dags.score([[1, 2]], required=[(0, 1), (1, 0)])
    with pytest.raises(TooLargeError, match="GB"):
        dags.score(np.eye(45), prune=False)
    with pytest.raises(TooLargeError, match="at most 2,000 nodes"):
        dags.score(np.eye(2, 2001), max_parents=1)
    with pytest.raises(TooLargeError, match="500 rows of 500 columns.* 0.01 GB"):
        dags.score(np.eye(500), max_memory=1e7)
    assert len(dags.score(np.eye(63), max_parents=1, prune=False).parent_sets[62]) == 63
    assert len(dags.score({"a": range(50)}, max_states=50)) == 1
