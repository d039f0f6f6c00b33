from functools import partial
from pathlib import Path

import pytest

from jaxdag import io, mec
from tests.cli import running

LEARNED = Path(__file__).parents[2] / "examples" / "learned.txt"


run, printed = partial(running.run, "mec"), partial(running.printed, "mec")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "graph").write_text(content)
        return tmp_path / "graph"

    return save


def test_the_verbs(capsys):
    (count,), graph = printed(capsys, "count", LEARNED), io.read_graph(LEARNED)
    assert (count["count"], count["kind"], count["obstacle"]) == ("3", "cpdag", None)
    assert printed(capsys, "count", LEARNED, "--require", "rain,season")[0]["count"] == "1"
    (marginals,) = printed(capsys, "marginals", LEARNED)
    assert ["season", "rain", 2 / 3] in marginals["edges"]
    assert ["rain", "wet", 1] in marginals["edges"]
    drawn = printed(capsys, "sample", LEARNED, "-n", 9, "--seed", 1)
    assert [list(map(tuple, dag)) for dag in drawn] == list(mec.sample(graph, 9, key=1))
    listed = printed(capsys, "list", LEARNED)
    assert [list(map(tuple, dag)) for dag in listed] == list(mec.iterate(graph))
    assert printed(capsys, "list", LEARNED, "--limit", 2) == listed[:2]


def test_essential_graphs(capsys, saved):
    dag = saved("a,b\nb,c\nd,c\nlone\n")
    (found,) = printed(capsys, "essential", dag)
    assert (found["directed"], found["undirected"]) == ([["b", "c"], ["d", "c"]], [["a", "b"]])
    for options in [], ["--dot"]:
        text = run(capsys, "essential", dag, *options)[1]
        assert io.parse_graph(text) == mec.essential_graph(io.read_graph(dag))
    partial = saved("b --> a\nb --- c\n")
    assert "not a CPDAG" in run(capsys, "essential", partial)[2]
    assert printed(capsys, "essential", partial, "--closure")[0]["directed"] == [["b", "a"]]


def test_no_extension(capsys, saved):
    square = saved("a,b\nb,c\nc,d\nd,a\n")
    (count,) = printed(capsys, "count", square, "--undirected")
    assert (count["count"], count["log_count"], "no chord" in count["obstacle"]) == (
        "0",
        None,
        True,
    )
    assert "no chord" in run(capsys, "count", square, "--undirected")[1]
    assert printed(capsys, "list", square, "--undirected") == []
    for arguments, message in [
        (["sample", square, "--undirected"], "no chord"),
        (["count", square], "a -> b -> c -> d -> a"),
        (["list", square, "--limit", -1], "limit"),
    ]:
        status, out, err = run(capsys, *arguments)
        assert (status, out, err.count("\n"), message in err) == (2, "", 1, True)


def test_a_count_of_over_4300_digits(capsys, saved):
    pairs = saved("".join(f"a{i},b{i}\n" for i in range(15_000)))
    digits = printed(capsys, "count", pairs)[0]["count"]
    assert (len(digits), int(digits[-9:])) == (4516, pow(2, 15_000, 10**9))
    assert digits in run(capsys, "count", pairs)[1]


def test_knowledge_and_experiments(capsys, saved, tmp_path):
    path = saved("a -> b -> c -> d")
    (known := tmp_path / "known.txt").write_text("/knowledge\naddtemporal\n1 c\n2 d\n")
    (barred := tmp_path / "barred.csv").write_text("from,to\na,b\n")
    for options, count in [
        (["--forbid", "b,a", "--forbid", "a,d"], 1),
        (["--tier", "a,b", "--tier", "c"], 2),
        (["--target", "d"], 3),
        (["--target", "c,d"], 2),
        (["--knowledge", known, "--forbid-file", barred], 2),
    ]:
        assert printed(capsys, "count", path, *options)[0]["count"] == str(count)
        assert len(printed(capsys, "list", path, *options)) == count
    status, _, error = run(capsys, "count", path, "--knowledge", barred)
    assert (status, f"in {barred}: line 2" in error) == (2, True)


def test_design(capsys, saved):
    (plan,) = printed(capsys, "design", path := saved("a -- b -- c -- d -- e"), "-k", 2)
    assert (plan["targets"], plan["expected_oriented"]) == (["c", "a"], pytest.approx(3.6))
    assert "3.200  c" in run(capsys, "design", path)[1]


@pytest.mark.parametrize("verb", ["count", "marginals", "sample", "list", "essential", "design"])
def test_drawings(capsys, tmp_path, verb):
    assert run(capsys, verb, LEARNED, "--plot-graph", path := tmp_path / "class.dot")[0] == 0
    assert io.read_graph(path) == io.read_graph(LEARNED)
    assert ('label="0.67"' in path.read_text()) == (verb == "marginals")


def test_limits(capsys, saved):
    path = saved("".join(f"{node} -- {node + 1}\n" for node in range(3000)))
    for verb in "count", "marginals", "sample", "design":
        assert run(capsys, verb, path, "--time-limit", 1e-9)[0] == 3
        status, _, error = run(capsys, verb, path, "--max-memory", 1e-4, "--no-progress")
        assert (status, "the limit is 0.0001 GB" in error) == (2, True)
