import itertools

import numpy as np
import pytest
from scipy import stats

from jaxdag import InputError, dags
from jaxdag.dags.causal import discrete
from tests.dags.reference import adjacency, all_dags

DIAMOND = [("u", "a"), ("u", "y"), ("a", "m"), ("m", "y"), ("a", "y")]


def only(edges, labels):
    others = set(itertools.permutations(labels, 2)) - set(edges)
    return {"required": edges, "forbidden": others}


def test_a_slope_adds_up_the_paths_in_the_columns_own_units():
    u, *noise = np.random.default_rng(0).normal(size=(4, 20_000))
    a = 2 * u + noise[0]
    m = -a + noise[1]
    table = {"u": u, "a": a / 100, "m": m, "y": 7 * (3 * u + 2 * m + 0.5 * a + noise[2])}
    found = dags.effects(table, "a", key=0, **only(DIAMOND, table))
    assert [(row.effect, row.nonzero) for row in found] == [("u", 0), ("m", 1), ("y", 1)]
    assert found[0][2:5] == (0, 0, 0)
    assert found[2].lower < -1.5 * 700 < found[2].upper < found[2].lower + 50
    assert list(found.to_pandas()) == ["cause", "effect", "mean", "lower", "upper", "nonzero"]


def test_one_slope_has_students_distribution():
    x, y = np.random.default_rng(1).normal(size=(2, 12))
    table = {"x": x, "y": y + x, "do": ["y"] * 4 + ["", "x"] * 4}
    options = {"standardize": False, "prior_mean": 0, "interventions": "do", "score": "bge"}
    [found] = dags.effects(table, "x", samples=60_000, required=[("x", "y")], key=0, **options)
    rows = np.array([x, y + x])[:, 4:]
    scale = np.eye(2) / 2 + rows @ rows.T - np.outer(rows.sum(1), rows.sum(1)) / 9
    slope, freedom = scale[0, 1] / scale[0, 0], 8 + 4
    spread = np.sqrt((scale[1, 1] - slope * scale[0, 1]) / scale[0, 0] / freedom)
    expected = stats.t(freedom, slope, spread)
    assert expected.cdf([found.lower, found.upper]) == pytest.approx([0.025, 0.975], abs=0.002)
    assert found.mean == pytest.approx(slope, abs=0.02 * spread)


@pytest.mark.parametrize("seed", range(10))
def test_the_junction_tree_against_the_joint_distribution(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    table = {node: rng.integers(2 + node % 2, size=50) for node in range(7)}
    data = dags.score(table, max_parents=0).model.data
    matrix = dags.sample(dags.Symmetric(7, edges=4 + seed), key=seed).adjacency[0]
    network, tables = discrete.Network(data, 1.0, None), []
    draw = network._table
    monkeypatch.setattr(network, "_table", lambda *a: tables.append(draw(*a)) or tables[-1])
    parents = [np.flatnonzero(column).tolist() for column in matrix.T]
    found = network.draw(parents, 3, [0, 1, 2, 4, 5, 6], 2, rng)
    operands = [own for nodes, values in tables for own in (values[..., 0, :], [*nodes, 7])]
    operands += [np.ones(3), [3]]
    expected = [np.einsum(*operands, [node, 3, 7]) for node in (0, 1, 2, 4, 5, 6)]
    assert found == pytest.approx(np.concatenate(expected), abs=1e-12)


def test_the_mean_for_states_averages_over_all_dags():
    rng = np.random.default_rng(0)
    u = rng.integers(2, size=40)
    a = u ^ (rng.random(40) < 0.3)
    states = np.array([u, a, (u + a + rng.random(40) > 1.5) * 1])
    scores = dags.score(states.T, ess=2)
    counts = np.zeros((2, 2, 2))
    np.add.at(counts, tuple(states), 1)
    means, paths, weights = [], [], []
    for matrix in adjacency(all_dags(3)):
        joint = np.ones((2, 2, 2))
        for node in 0, 2:
            others = tuple(v for v in range(3) if v != node and not matrix[v, node])
            family = (counts + 2 / 8).sum(others, keepdims=True)
            joint = joint * family / family.sum(node, keepdims=True)
        means.append(joint.sum(axis=0).ravel())
        paths.append(matrix[1, 2] or (matrix[1, 0] and matrix[0, 2]))
        weights.append(np.exp(scores.of_dag(np.argwhere(matrix).tolist())))
    found = dags.effects(scores, 1, 2, samples=20_000, key=0)
    assert [row[-2:] for row in found] == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert [row.mean for row in found] == pytest.approx(np.average(means, 0, weights), abs=0.004)
    assert found[0].nonzero == pytest.approx(np.average(paths, 0, weights), abs=found.error)


@pytest.mark.parametrize("kind", ["states", "measurements"])
def test_intervals_cover_the_truth_under_the_prior(kind):
    from benchmarks.effect_coverage import covered

    hits = sum(covered(kind, 3, 15, seed, samples=200) for seed in range(60))
    assert hits >= stats.binom.ppf(0.002, 60, 0.95)


def test_refusals():
    table = {"x": np.arange(40) / 7, "s": ["on", "off"] * 20}
    with pytest.raises(InputError, match="'s' hold states and 'x' measurements.*--measured"):
        dags.effects(table, "s")
    with pytest.raises(InputError, match="need the table"):
        dags.effects(dags.Scores.unit("ab"), "a")
    with pytest.raises(InputError, match="another variable"):
        dags.effects({"a": [0, 1], "b": [0, 1]}, "a", "a")
