"""Tables, knowledge, features and effects on the command line."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from jaxdag import dags, io, mec
from tests.cli import running

EXAMPLES = Path(__file__).parents[2] / "examples"
GARDEN, GREENHOUSE = EXAMPLES / "garden.csv", EXAMPLES / "greenhouse.csv"
OPTIONS = ["--interventions", "set", "--missing", "drop", "--exclude", "sown"]

run, printed = partial(running.run, "dags"), partial(running.printed, "dags")


def test_the_table_of_the_tutorial_is_what_make_greenhouse_simulates():
    lines = runpy.run_path(str(EXAMPLES / "make_greenhouse.py"))["lines"]
    assert list(lines()) == GREENHOUSE.read_text().splitlines()


def test_each_refusal_names_the_way_on(capsys):
    for options, hint in [
        ([], "--interventions"),
        (OPTIONS[:2], "28 in 'nitrogen', 11 in 'moisture'. --missing drop"),
        (OPTIONS[:4], "--exclude"),
        (OPTIONS, "--measured"),
    ]:
        status, _, error = run(capsys, "effects", GREENHOUSE, "--cause", "ph", *options)
        assert (status, hint in error.splitlines()[-1]) == (2, True)


def test_notes_and_a_drawing(capsys, tmp_path):
    path = tmp_path / "best.dot"
    status, out, notes = run(capsys, "best", GREENHOUSE, *OPTIONS, "--plot-graph", path)
    assert status == 0
    assert all(part in notes for part in ("'pot_id'", "561 of 600", "'shaded' as states", "bic-cg"))
    assert io.read_graph(path) == io.parse_graph(out)


def test_knowledge_from_files(capsys, tmp_path):
    (tiers := tmp_path / "tiers.txt").write_text("/knowledge\naddtemporal\n1 wet\n2 rain\n")
    (odds := tmp_path / "odds.csv").write_text("from,to,weight\nwet,rain,3\n")
    [found] = printed(capsys, "count", GARDEN, "--knowledge", tiers, "--edge-odds", odds)
    scores = dags.score(GARDEN, forbidden=[("rain", "wet")], edge_odds={("wet", "rain"): 3})
    assert found["log_count"] == dags.count(scores).log_count
    status, _, error = run(capsys, "count", GARDEN, "--knowledge", tiers, "--require", "rain,wet")
    assert (status, "'rain' -> 'wet' is required, but the tiers" in error) == (2, True)
    assert (
        "would replace the input"
        in run(capsys, "score", GARDEN, "--knowledge", tiers, "-o", tiers)[2]
    )


@pytest.mark.parametrize("feature", ["adjacent", "cpdag", "ancestor", "blanket"])
def test_features(capsys, tmp_path, feature):
    options = ["--feature", feature, "--plot-graph", path := tmp_path / "likely.dot"]
    [found] = printed(capsys, "marginals", GARDEN, *options)
    expected = dags.marginals(dags.score(GARDEN), feature=feature)
    assert found["probability"] == expected.probability.tolist()
    assert ("undirected" in found, found["proven"]) == (feature == "cpdag", True)
    drawn = len(expected.edges(0.25)) + len(expected.undirected_edges(0.25))
    assert path.read_text().count("label=") == drawn > 0
    assert "exact to" in run(capsys, "marginals", GARDEN, "--feature", feature)[1]


def test_targets_for_weights_without_a_table(capsys):
    [found] = printed(capsys, "marginals", "--nodes", 2, "--feature", "cpdag", "--target", 0)
    assert found["undirected"] == [[0, 0], [0, 0]]
    assert found["probability"][0][1] == pytest.approx(1 / 3)


def test_effects(capsys, tmp_path):
    options = [*OPTIONS, "--measured", "shaded", "--cause", "water", "--seed", 0]
    lines = printed(capsys, "effects", GREENHOUSE, *options, "--plot", path := tmp_path / "e.svg")
    assert [line["effect"] for line in lines][-2:] == ["height", "harvest"]
    assert lines[-1]["lower"] < 0.9 < lines[-1]["upper"]
    assert ("cause_state" in lines[0], path.exists()) == (False, True)
    lines = printed(capsys, "effects", GARDEN, "--cause", "rain", "--effect", "wet", "-n", 50)
    assert len({(line["cause_state"], line["effect_state"]) for line in lines}) == len(lines) == 4
    assert sum(line["mean"] for line in lines) == pytest.approx(2)
    assert "| do(rain = " in run(capsys, "effects", GARDEN, "--cause", "rain", "-n", 50)[1]


def test_the_chain_answers_the_same_questions():
    scores = dags.score(
        GREENHOUSE, interventions="set", missing="drop", exclude="sown", measured="shaded"
    )
    exact = dags.features(scores, "cpdag", key=0)
    chain = dags.features(scores, "cpdag", method="gibbs", error=0.03, key=0)
    assert (chain.proven, chain.method, chain.error <= 0.03) == (False, "gibbs", True)
    assert np.abs(chain.undirected - exact.undirected).max() < 0.05
    assert mec.count(dags.best(scores), targets=scores.model.data.targets).count == 3
