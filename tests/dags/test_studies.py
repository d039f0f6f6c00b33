"""Mixed and incomplete tables, weights, interventions and knowledge."""

import itertools
import math
from collections import defaultdict
from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln

from jaxdag import InputError, InputNote, dags, io
from jaxdag.dags.scoring import regression_extensions, search
from jaxdag.io.edge_odds import parse_edge_odds

SCORES = ["bdeu", "k2", "bic", "bge", "bic-g", "bic-cg"]
PI = Decimal("3.14159265358979323846264338327950288419716939937510")


def table_for(score, rows=60, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(2, size=rows), rng.integers(3, size=rows)
    x = 1e3 + a + rng.normal(size=rows)
    y = 1e-3 * (x * (b - 1) + rng.normal(size=rows))
    if score in ("bge", "bic-g"):
        return pd.DataFrame({"a": rng.normal(size=rows), "b": b + x, "x": x, "y": y})
    if score == "bic-cg":
        return pd.DataFrame({"a": a, "b": b, "x": x, "y": y})
    return pd.DataFrame({"a": a, "b": b, "x": (x > 1e3) * 1, "y": np.sign(y).astype(int)})


def families(scores):
    for node, sets, logs in zip(scores.labels, scores.parent_sets, scores.log_weights, strict=True):
        for bits, log in zip(sets.tolist(), logs.tolist(), strict=True):
            yield node, scores.labels_in(bits), log


def assert_equal(found, expected, tolerance=1e-9):
    assert list(map(list, found.parent_sets)) == list(map(list, expected.parent_sets))
    difference = np.concatenate(found.log_weights) - np.concatenate(expected.log_weights)
    assert abs(difference).max() < tolerance


def conditional_gaussian(table, weights, node, parents):
    """The BIC by its definition, in 50 digits."""
    given, measured = ([p for p in parents if (p in "ab") == kind] for kind in (True, False))
    cells = defaultdict(list)
    for row, weight in zip(table.to_dict("records"), weights, strict=True):
        values = [1, *(row[name] for name in (*measured, node))]
        cells[tuple(row[name] for name in given)].append([*map(Decimal, [*values, weight])])
    with localcontext(prec=50):
        log = Decimal(0)
        for rows in map(np.array, cells.values()):
            gram = rows[:, :-1].T @ (rows[:, :-1] * rows[:, -1:])
            size = gram[0, 0]
            while len(gram) > 1:
                gram = gram[1:, 1:] - np.outer(gram[1:, 0], gram[0, 1:]) / gram[0, 0]
            log -= size / 2 * ((2 * PI * gram[0, 0] / size).ln() + 1)
        parameters = math.prod(table[name].nunique() for name in given) * (len(measured) + 2)
        return log - parameters * sum(map(Decimal, weights)).ln() / 2


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_mixed_score_is_its_definition_within_its_bound(is_weighted):
    table = table_for("bic-cg")
    weights = np.random.default_rng(1).uniform(0.2, 3, 60) if is_weighted else np.ones(60)
    with pytest.warns(InputNote, match="'a', 'b' as states, and 'x', 'y' as measurements.*bic-cg"):
        scores = dags.score(table.assign(w=weights), counts="w")
    of_states = dags.score(table[["a", "b"]].assign(w=weights), "bic", counts="w")
    assert list(map(len, scores.parent_sets)) == [2, 2, 8, 8]
    assert scores.error.absolute < 1e-5
    for node, parents, log in families(scores):
        if node in "ab":
            assert log == pytest.approx(of_states.local(node, parents), abs=1e-11)
        else:
            error = abs(Decimal(log) - conditional_gaussian(table, weights.tolist(), node, parents))
            assert error < min(scores.error.absolute / 4, 1e-9)


@pytest.mark.parametrize(("pure", "default"), [("bic", "bdeu"), ("bic-g", "bge")])
def test_tables_of_one_kind(pure, default):
    table = table_for(pure)
    assert_equal(dags.score(table, "bic-cg"), dags.score(table, pure))
    assert_equal(dags.score(table.assign(c=1)), dags.score(table.assign(c=1), default))


def test_overriding_how_a_column_is_read():
    table = table_for("bic-cg")
    assert_equal(dags.score(table, measured=["a", "b"]), dags.score(table, "bge"))
    assert dags.score(table, states="x", exclude=["y"]).model.data.arities.tolist() == [2, 3, 60]
    with pytest.raises(InputError, match="'x' is given to exclude and to states"):
        dags.score(table, states="x", exclude="x")
    with pytest.raises(InputError, match="there is no column 'z'"):
        dags.score(table, exclude="z")
    with pytest.raises(InputError, match="row 60, column 'x': '<0.1' is no number"):
        dags.score(table.assign(x=[*table.x[1:], "<0.1"]))


def test_a_perfect_fit_weighs_nothing():
    table = table_for("bic-cg")
    table.loc[0, "b"] = 3
    with pytest.warns(InputNote, match="ruled out.*b -> x"):
        scores = dags.score(table)
    assert scores.local("x", ["b"]) == -math.inf < scores.local("x", ["a", "y"])
    with pytest.raises(InputError, match="required parents of 'x'"):
        dags.score(table, required=[("b", "x")])
    with pytest.raises(InputError, match="'x' -> 'a' is required, but bic-cg has no edge"):
        dags.score(table, required=[("x", "a")])


@pytest.mark.parametrize("score", SCORES)
def test_counts_equal_repeated_rows(score):
    table = table_for(score, 40)
    counts = np.random.default_rng(2).integers(4, size=40)
    for scale in 1, 1500:  # the larger counts stay weights
        repeated = {name: table[name].to_numpy().repeat(scale * counts) for name in table}
        scores = dags.score(table.assign(n=scale * counts), score, counts="n")
        assert (scores.model.data.weights is None) == (scale == 1)
        assert_equal(scores, dags.score(repeated, score), 1e-9 * scale)


def test_fractional_counts():
    table = table_for("bdeu").assign(w=np.random.default_rng(3).uniform(0.01, 2, 60))
    scores = dags.score(table, ess=3, counts="w")
    counts = table.pivot_table("w", "b", "a", "sum").to_numpy()
    expected = (gammaln(counts + 0.5) - gammaln(0.5)).sum()
    expected -= (gammaln(counts.sum(axis=1) + 1) - gammaln(1)).sum()
    assert abs(scores.local("a", ["b"]) - expected) < 1e-12 < scores.error.absolute < 1e-7
    with pytest.raises(InputError, match="row 2, column 'w': a count must be"):
        dags.score({"a": [0, 1], "w": [3, -1]}, counts="w")


@pytest.mark.parametrize("prune", [False, True])
@pytest.mark.parametrize("score", SCORES)
def test_a_node_is_scored_on_the_rows_that_did_not_set_it(score, prune):
    table = table_for(score, 240)
    targets = np.resize(["", "a", "x;a", "y + b", "", "x"], 240)
    options = {"standardize": False, "prior_mean": 0} if score == "bge" else {}
    scores = dags.score(table.assign(do=targets), score, interventions="do", prune=prune, **options)
    rest = {
        node: dags.score(table[[node not in cell for cell in targets]], score, **options)
        for node in table
    }
    for node, parents, log in families(scores):
        assert log == pytest.approx(rest[node].local(node, parents), abs=1e-6)


def test_the_default_prior_of_bge_comes_from_all_rows():
    table, targets = table_for("bge"), np.resize(["", "x"], 60)
    scores = dags.score(table.assign(do=targets), interventions="do")
    units = ((table - table.mean()) / table.std())[targets == ""]
    expected = dags.score(units, standardize=False, prior_mean=0).local("x", ["a", "y"])
    assert scores.local("x", ["a", "y"]) == pytest.approx(expected, abs=1e-9)


def test_the_cells_of_a_column_of_interventions():
    text = "CD4+,b,set\n0,1,\n1,1,CD4+\n1,0,b;CD4+\n0,0,\n"
    table = io.parse_table(text, interventions="set")
    assert (table.labels, table.experiments.targets) == (("CD4+", "b"), [(), (0,), (0, 1)])
    with pytest.raises(InputError, match=r"line 6\), column 'set': 'c' is no column"):
        io.parse_table(text + "0,0,c\n", interventions="set")
    with pytest.warns(InputNote, match="only the prior chooses"):
        scores = dags.score({"a": [0, 1], "b": [0, 1], "do": ["a", "a"]}, "bic", interventions="do")
    assert scores.local("a", ["b"]) == scores.local("a") == 0


def test_missing_cells():
    table = table_for("bic-cg").astype(float)
    table.loc[[3, 4, 5], "a"] = table.loc[[5, 6], "x"] = np.nan
    with pytest.raises(InputError, match="3 in 'a', 2 in 'x'.*drop keeps the 56.*--missing state"):
        dags.score(table)
    with pytest.warns(InputNote, match="56 of 60 are left"):
        assert_equal(dags.score(table, missing="drop"), dags.score(table.dropna()))
    with pytest.raises(InputError, match="column 'x': a measurement is missing"):
        dags.score(table, missing="state")
    filled = table.drop(columns="x").fillna(7)
    assert_equal(dags.score(table, missing="state", exclude=["x"]), dags.score(filled))


def test_tiers_are_forbidden_edges():
    table, tiers = table_for("bdeu"), [["a"], ["b", "x"]]
    forbidden = [("b", "a"), ("x", "a")]
    assert_equal(dags.score(table, tiers=tiers), dags.score(table, forbidden=forbidden))
    assert_equal(dags.score(table).with_prior(tiers=tiers), dags.score(table, tiers=tiers))
    assert dags.count(dags.Symmetric(3).with_prior(tiers=[0, 1, 2])).count == 8
    with pytest.raises(InputError, match="'b' -> 'a', 'x' -> 'a' are required, but the tiers"):
        dags.score(table, tiers=tiers, required=forbidden)


@pytest.mark.parametrize(
    "text",
    [
        "from,to,weight\na,b,2\nb,c,0.5\n",
        "Prior;Child;Parent\n2;b;a\n0,5;c;b\n",
        "My priors\n\nfrom,to,source of it,odds\na,b,a paper,2\nb,c,,0.5\n",
        "a b 2\nb c 0.5\n",
        ",b,c\nb,,0.5\na,2,1\n",
        "a,b,c\n0,2,1\n1,0,0.5\n1,1,0\n",
        "1 2 1\n1 1 0.5\n1 1 1\n",
    ],
)
def test_a_weight_for_each_edge(text):
    odds = parse_edge_odds(text, "abc")
    assert {edge: w for edge, w in odds.items() if w != 1} == {("a", "b"): 2, ("b", "c"): 0.5}


def test_a_data_frame_of_edge_weights():
    frame = pd.DataFrame({"from": [0], "to": [1], "weight": [3.0]})
    assert dags.count(dags.Scores.unit(range(2), edge_odds=frame)).log_count == pytest.approx(
        math.log(5)
    )


@pytest.mark.parametrize("in_pieces", [False, True])
def test_measurements_that_are_searched_together_score_as_in_full_lists(in_pieces, monkeypatch):
    rng = np.random.default_rng(4)
    table = table_for("bic-cg", 150).assign(c=rng.integers(4, size=150), same=0.5)
    table = table.assign(z=rng.normal(size=150) * table.a, u=rng.normal(size=150) + table.x)
    options = {"required": [("b", "y"), ("same", "u")], "measured": ["same"], "max_parents": 4}
    if in_pieces:
        table, options["counts"] = table.assign(w=rng.uniform(0.5, 2, 150)), "w"
        for name in "_VALUES_PER_CHUNK", "_MOST_SUMS":
            monkeypatch.setattr(regression_extensions, name, 400)
        monkeypatch.setattr(regression_extensions, "_LEAST_ROWS_PER_CHUNK", 20)
    monkeypatch.setattr(search, "MARGIN", 1e9)
    full, searched = (dags.score(table, prune=prune, **options) for prune in (False, True))
    assert full.local("z", ["a"]) == -math.inf
    assert_equal(searched, full, 1e-6)


def test_a_wide_mixed_table_is_searched():
    rng = np.random.default_rng(0)
    table = {f"s{i}": rng.integers(2, size=300) for i in range(33)}
    table |= {f"m{i}": rng.normal(size=300) for i in range(3)}
    table["m0"] += 4 * (table["s1"] ^ table["s2"]) + 2 * table["m1"]
    scores = dags.score(table, max_parents=3)
    found = {parents: log for node, parents, log in families(scores) if node == "m0"}
    assert scores.is_pruned
    assert max(found, key=found.get) == ("s1", "s2", "m1")
    assert not any(
        set(parents) & {"m0", "m1"} for node, parents, _ in itertools.islice(families(scores), 50)
    )
