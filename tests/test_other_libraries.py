"""Objects of the shape that pgmpy and causal-learn give, without those large libraries."""

import subprocess
import sys
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest

from jaxdag import InputError, dags, mec, orders

EXPECTED = mec.Graph.from_edges([("X1", "X3"), ("X2", "X3")], [("X1", "X4")])


def causal_learn(marks):
    names = [f"X{i + 1}" for i in range(len(marks))]
    return SimpleNamespace(graph=np.array(marks), get_node_names=lambda: names)


def test_causal_learn():
    graph = causal_learn([[0, 0, -1, -1], [0, 0, -1, 0], [1, 1, 0, 0], [-1, 0, 0, 0]])
    for result in graph, SimpleNamespace(G=graph), {"G": graph, "score": 0}:
        assert mec.as_graph(result) == EXPECTED
    assert orders.as_poset(causal_learn([[0, 1], [-1, 0]])).covers == (("X2", "X1"),)
    with pytest.raises(InputError, match="X1 <-> X2"):
        mec.count(causal_learn([[0, 1], [1, 0]]))


def test_pgmpy():
    pdag = nx.DiGraph(EXPECTED.to_networkx())
    pdag.directed_edges, pdag.undirected_edges = set(EXPECTED.directed), set(EXPECTED.undirected)
    assert mec.as_graph(pdag) == EXPECTED


def test_one_family_takes_the_results_of_another():
    best = dags.best({"a": {(): 0}, "b": {("a",): 0}, "c": {(): 0}})
    assert (mec.count(best).count, orders.count(best).count) == (2, 3)


@pytest.mark.parametrize(
    "arguments",
    ["--help", "mec sample -", "orders sample -", "orders marginals -", "dags sample --nodes 9"],
)
def test_commands_that_import_no_large_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "jaxdag", *arguments.split()]
    done = subprocess.run(
        command, input="a,c\nb,c\nb,d", capture_output=True, text=True, check=True
    )
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "jaxdag.cli" in loaded
    assert not loaded & {"jax", "networkx", "scipy", "pandas", "matplotlib"}


def test_a_closed_pipe_ends_quietly():
    for arguments in "dags sample --nodes 300 -n 99", "mec list - --undirected":
        script = f'"$0" -m jaxdag {arguments} | head -c 1; echo "${{PIPESTATUS[0]}}"'
        edges = "".join(f"{a},{b}\n" for a in range(12) for b in range(a))
        command = ["bash", "-c", script, sys.executable]
        done = subprocess.run(command, input=edges, capture_output=True, text=True, timeout=60)
        assert (done.stdout[1:], done.stderr) == ("141\n", "")
