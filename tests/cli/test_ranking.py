import json
from functools import partial
from pathlib import Path

import pytest

from jaxdag import io, orders
from tests.cli import running

LAPTOPS = [str(Path(__file__).parents[2] / "examples" / "laptops.csv")]
LAPTOPS += ["--minimize", "price", "--minimize", "Weight"]


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.csv").write_text('$a_{1$,"b, too"\nc\n')
    return tmp_path / "small.csv"


@pytest.fixture
def run(capsys):
    return partial(running.run, "", capsys)


def test_sample_is_the_same_as_from_python(run, small):
    status, out, err = run("orders", "sample", small, "-n", 20, "--json")
    expected = orders.sample(io.read_poset(small), 20, key=int(err.split()[-1]))
    assert (status, [tuple(json.loads(line)) for line in out.splitlines()]) == (0, list(expected))


def test_list(run, small):
    lines = run("orders", "list", small)[1].splitlines()
    assert sorted(lines) == ["$a_{1$ < b, too < c", "$a_{1$ < c < b, too", "c < $a_{1$ < b, too"]
    assert run("orders", "list", small, "--limit", 2)[1].splitlines() == lines[:2]


def test_marginals_as_json(run, small):
    printed = json.loads(run("orders", "marginals", small, "--json")[1])
    assert printed["labels"] == ["$a_{1$", "b, too", "c"]
    assert printed["expected_rank"] == pytest.approx([4 / 3, 8 / 3, 2])
    assert printed["precedence"][0] == pytest.approx([0, 1, 2 / 3])
    assert printed["rank_probability"][1] == pytest.approx([0, 1 / 3, 2 / 3])
    assert printed["error"] < 1e-10


def test_ranking_a_table(run):
    status, out, err = run("orders", "marginals", *LAPTOPS)
    assert (status, err) == (0, "jaxdag: these rows are equal: Birch, Larch\n")
    assert out.splitlines()[1].endswith(("Birch", "Larch"))
    assert len(out.splitlines()) == 13


def test_mixing(run, small):
    arguments = [
        "mixing",
        small,
        "--chain",
        "insertion",
        "--start",
        'c, $a_{1$,"b, too"',
        "--seed",
        0,
    ]
    printed = json.loads(run(*arguments, "--json")[1])
    assert printed["lower"] <= printed["steps"] <= printed["upper"] < 5
    assert (printed["start"], printed["starts_tried"]) == (["c", "$a_{1$", "b, too"], 0)
    assert "not mixed after 0" in run(*arguments, "--max-steps", 0)[1]


@pytest.mark.parametrize("command", [["orders", "count"], ["orders", "marginals"], ["mixing"]])
def test_figures_take_labels_as_text(run, small, command):
    assert run(*command, small, "--plot", small.with_suffix(".png"))[0] == 0
    assert small.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        (["mixing"], ["--start", '"b, too",$a_{1$,c'], "'$a_{1$' must come before 'b, too'"),
        (["mixing"], ["--plot", "missing/figure.png"], "no folder"),
        (["orders", "count"], ["--plot", "small.csv"], "must end in"),
        (["orders", "sample"], ["-n", "-1"], "samples"),
        (["orders", "list"], ["--limit", "-1"], "limit"),
        (["orders", "marginals"], ["--error", "2"], "error"),
        (["orders", "marginals"], ["--format", "table"], "small.csv: "),
    ],
)
def test_bad_input_gives_one_line_and_status_2(run, small, command, options, message):
    status, out, err = run(*command, small, *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_questions(run, small):
    command = ["orders", "marginals", small, "--pair", 'c,"b, too"']
    assert run(*command)[1].splitlines()[1:] == ["   0.666667  c before b, too", "exact"]
    printed = json.loads(run(*command, "--top", 1, "--json")[1])
    assert printed["pairs"] == [["c", "b, too", pytest.approx(2 / 3)]]
    assert printed["top_probability"] == pytest.approx([2 / 3, 0, 1 / 3])
    assert "precedence" not in printed
    lines = run(*command[:3], "--ranks-only", "--require", "c,$a_{1$")[1].splitlines()
    assert lines[:2] == ["expected rank  element", "         1.00  c"]
    assert run(*command, "--plot", small.with_suffix(".png"))[0] == 2


@pytest.mark.parametrize("verb", ["count", "sample", "list", "marginals"])
def test_a_contradiction_names_its_cycle(verb, run, small):
    status, _, err = run("orders", verb, small, "--require", '"b, too",c', "--require", "c,$a_{1$")
    assert (status, err.count("->"), "cycle" in err) == (2, 3, True)
