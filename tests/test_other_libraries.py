"""What the families share, and the large libraries that small commands do without."""

import subprocess
import sys

import pytest

from jaxdag import dags, mec, orders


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
    assert not loaded & {"jax", "networkx", "scipy", "pandas", "matplotlib", "pyarrow"}


def test_a_closed_pipe_ends_quietly():
    for arguments in "dags sample --nodes 300 -n 99", "mec list - --undirected":
        script = f'"$0" -m jaxdag {arguments} | head -c 1; echo "${{PIPESTATUS[0]}}"'
        edges = "".join(f"{a},{b}\n" for a in range(12) for b in range(a))
        command = ["bash", "-c", script, sys.executable]
        done = subprocess.run(command, input=edges, capture_output=True, text=True, timeout=60)
        assert (done.stdout[1:], done.stderr) == ("141\n", "")
