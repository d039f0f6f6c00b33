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
