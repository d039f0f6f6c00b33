import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from jaxdag import dags, io, orders
from tests.cli import running

ROOT = Path(__file__).parents[2]
TABLE = ROOT / "examples" / "garden.csv"


run, printed = partial(running.run, "dags"), partial(running.printed, "dags")


def test_the_verbs_agree_with_python(capsys, tmp_path):
    options = ["--score", "K2", "--prior", "fair", "--max-parents", 2, "--forbid", "wet,rain"]
    options += ["--edge-odds", "season,rain,3"]
    scores = dags.score(
        TABLE,
        "k2",
        prior="fair",
        max_parents=2,
        forbidden=[("wet", "rain")],
        edge_odds={("season", "rain"): 3},
    )
    assert run(capsys, "score", TABLE, *options, "-o", tmp_path / "s.jkl")[0] == 0
    for source in [TABLE, *options], [tmp_path / "s.jkl"]:
        (count,), (marginals,) = (printed(capsys, verb, *source) for verb in ("count", "marginals"))
        assert (count["log_count"], count["count"]) == (dags.count(scores).log_count, None)
        assert marginals["labels"] == list(scores.labels)
        assert np.array_equal(
            marginals["edge_probability"], dags.marginals(scores).edge_probability
        )
        assert printed(capsys, "best", *source)[0]["score"] == dags.best(scores).score
        drawn = printed(capsys, "sample", *source, "-n", 9, "--seed", 4)
        assert [list(map(tuple, dag)) for dag in drawn] == list(dags.sample(scores, 9, key=4))


def test_symmetric_weights(capsys):
    for options, count in [
        ([5], "29281"),
        ([4, "--edges", 3], "152"),
        ([3, "--require", "0,1"], "8"),
        ([4, "--max-parents", 1], "125"),
        ([2, "--weights", "2,5"], "24"),
    ]:
        assert printed(capsys, "count", "--nodes", *options)[0]["count"] == count
    assert len(printed(capsys, "count", "--nodes", 200)[0]["count"]) > 4300
    assert printed(capsys, "sample", "--nodes", 1) == [[]]
    weighted = printed(capsys, "sample", "--nodes", 3, "-n", 5, "--order-modular")
    assert sum(dag["weight"] for dag in weighted) == pytest.approx(1)


def test_the_best_dag_prints_as_an_edge_list(capsys, tmp_path):
    (tmp_path / "t.csv").write_text('=1+1,"a, ""b""",alone\n' + "0,0,0\n1,1,0\n0,0,1\n1,1,1\n" * 9)
    out = run(capsys, "best", tmp_path / "t.csv", "--require", '=1+1,"a, ""b"""')[1]
    assert io.parse_poset(out) == orders.Poset.from_edges([("=1+1", 'a, "b"')], ["alone"])
    assert '" =1+1"' in out


def test_text_and_figure(capsys, tmp_path):
    status, out, _ = run(capsys, "marginals", TABLE, "--plot", tmp_path / "edges.svg")
    assert (status, "rain -> wet" in out) == (0, True)
    assert "sprinkler" in (tmp_path / "edges.svg").read_text()


def test_too_many_columns_are_refused_before_scoring(capsys, tmp_path, monkeypatch):
    monkeypatch.delattr(dags, "score")
    np.savetxt(tmp_path / "wide.csv", np.eye(40), "%d", ",")
    status, _, err = run(
        capsys, "marginals", tmp_path / "wide.csv", "--max-parents", 2, "--method", "exact"
    )
    assert (status, "40 nodes would need 791,648 GB" in err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["count"], "either a SOURCE or --nodes"),
        (["count", TABLE, "--score", "bge"], "column 'season'"),
        (["count", TABLE, "--edges", 3], "--edges applies only"),
        (["count", "--nodes", 3, "--score", "k2"], "--score applies only"),
        (["count", TABLE, "--require", "rain"], "pair"),
        (["count", TABLE, "--require", "rain,snow"], "no node 'snow'"),
        (["count", TABLE, "--edge-odds", "a,b"], "must end in a number"),
        (["sample", "--nodes", 3, "--edges", 4], "no DAG exists"),
        (["score", TABLE, "-o", TABLE], "would replace the input"),
        (["best", "missing.csv"], "No such file"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(capsys, arguments, message):
    status, out, err = run(capsys, *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_posterior_from_stdin_imports_no_jax():
    command = [sys.executable, "-X", "importtime", "-m", "jaxdag", "dags", "marginals", "-"]
    done = subprocess.run(
        command, input=TABLE.read_bytes(), capture_output=True, cwd=ROOT, check=True
    )
    loaded = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"jax", "networkx", "scipy"}
