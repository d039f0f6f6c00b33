"""The snippets in the manual and the docstrings, and the examples."""

import doctest
import importlib
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from jaxdag import mec

ROOT = Path(__file__).parents[1]
SOURCES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("jaxdag/**/*.py")]


@pytest.mark.parametrize(
    "path", sorted(p for p in SOURCES if ">>>" in p.read_text("utf-8")), ids=lambda path: path.name
)
def test_snippets(path, monkeypatch):
    monkeypatch.chdir(ROOT)
    if path.suffix == ".md":
        outcome = doctest.testfile(str(path), module_relative=False, encoding="utf-8")
    else:
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        outcome = doctest.testmod(importlib.import_module(name))
    assert outcome.attempted
    assert not outcome.failed


COMMANDS = [
    line
    for path in SOURCES
    for block in re.findall(r"```sh\n(.*?)```", path.read_text("utf-8"), re.DOTALL)
    for line in block.splitlines()
    if line.startswith("jaxdag ")
]


@pytest.mark.parametrize("command", sorted(COMMANDS))
def test_commands(command, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = f'set -o pipefail; jaxdag() {{ "$PYTHON" -m jaxdag "$@"; }}; {command}'
    settings = {"PYTHON": sys.executable, "PYTHONPATH": str(ROOT), "XDG_CACHE_HOME": str(tmp_path)}
    assert subprocess.check_output(["bash", "-c", script], cwd=tmp_path, env=os.environ | settings)


def test_every_example_is_run():
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/*.py"))
    assert [path.name for path in ROOT.glob("examples/*.py") if path.stem not in tests] == []


def test_the_counting_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "count_orders.py"))
    assert "count=1583280" in capsys.readouterr().out


def test_the_mixing_example(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "times.png"), "10", "24"])
    runpy.run_path(str(ROOT / "examples" / "mixing_times.py"))
    swap, insertion, shuffle = map(float, re.findall(r"n\^(\S+)", capsys.readouterr().out))
    assert swap > 2.7 > max(insertion, shuffle)
    assert (tmp_path / "times.png").exists()


def test_the_intervention_example():
    example = runpy.run_path(str(ROOT / "examples" / "interventions.py"))
    # The middle of a path shows both of its edges, and with them one whole half.
    path = mec.Graph.from_edges(undirected=[(node, node + 1) for node in range(4)])
    ((node, edges),) = example["choose"](path, 1, key=0)
    assert (node, edges) == (2, pytest.approx(3.2, abs=0.15))


def test_the_causal_effect_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "causal_effect.py"), run_name="__main__")
    ranges = re.findall(r"between (\S+) and (\S+)", capsys.readouterr().out)
    assert ranges == [("-0.9", "0.0"), ("-0.9", "-0.9")]


def test_the_own_chain_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "own_chain.py"))
    swap, *_, own = map(int, re.findall(r"about (\d+)", capsys.readouterr().out))
    assert 5 < swap / own < 15  # it tries about half of the 19 pairs in a step
