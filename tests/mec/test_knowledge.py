"""A graph whose edges all have known directions does not become a DAG."""

import networkx as nx
import pytest

from jaxdag import io, mec
from tests.cli.running import printed, run

PATH = mec.Graph.from_edges(undirected=[("a", "b"), ("b", "c")])
CLOSED = mec.meek_closure(PATH, required=[("a", "b")])


@pytest.mark.parametrize(
    "graph",
    [
        CLOSED,
        CLOSED.to_networkx(),
        mec.meek_closure(CLOSED),
        mec.meek_closure([("a", "b"), ("b", "c"), ("c", "b")]),
        mec.Graph.from_edges(CLOSED.directed, partially_directed=True),
        io.parse_graph("pdag { a -> b -> c }"),
        io.parse_graph("\n".join(nx.generate_gml(CLOSED.to_networkx()))),
        io.parse_graph("a b c\n0 -1 0\n1 0 -1\n0 1 0"),
    ],
)
def test_known_directions_are_kept(graph):
    assert (mec.count(graph).count, mec.count(graph).kind) == (1, "pdag")
    assert list(mec.iterate(graph)) == list(mec.sample(graph, 1, key=0)) == [list(CLOSED.directed)]
    assert mec.essential_graph(graph) == PATH


def test_a_dag_still_stands_for_its_class():
    assert (
        mec.count(CLOSED.directed).count == mec.count(mec.meek_closure(CLOSED.directed)).count == 3
    )


@pytest.mark.parametrize("options", [[], ["--dot"], ["--json"]])
def test_known_directions_survive_a_pipe(capsys, tmp_path, options):
    (path := tmp_path / "graph").write_text("a -- b -- c")
    path.write_text(run("mec essential", capsys, path, "--require", "a,b", *options)[1])
    assert printed("mec count", capsys, path)[0]["count"] == "1"
    assert printed("orders count", capsys, path)[0]["count"] == "1"
