"""No output destroys a file, and no stream's failure gives a traceback."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.cli.running import run

TABLE, POSET = "a,b\nx,p\ny,q\nx,q\n", "from,to\na,b\na,c\n"

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full and /dev/fd")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"g.csv": TABLE, "t.svg": TABLE, "h.svg": POSET, "log": "old\n"}.items():
        Path(name).write_text(text)
    Path("link.svg").symlink_to("h.svg")
    os.link("h.svg", "hard.svg")
    return tmp_path


def in_shell(line, stdout=subprocess.PIPE, **variables):
    root = str(Path(__file__).parents[2])
    done = subprocess.run(
        ["sh", "-c", f'"$0" -m jaxdag {line}', sys.executable],
        env=os.environ | {"PYTHONPATH": root} | variables,
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )
    assert "Traceback" not in done.stderr
    return done


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("orders count h.svg --plot h.svg", "would replace the input"),
        ("orders count h.svg --checkpoint ./h.svg", "would replace the input"),
        ("orders marginals h.svg --plot link.svg", "would replace the input"),
        ("mixing link.svg --plot hard.svg", "would replace the input"),
        ("dags marginals t.svg --plot t.svg", "would replace the input"),
        ("orders marginals h.svg --strengths t.svg --plot t.svg", "would replace the input"),
        ("mec count h.svg --plot-graph h.svg", "--plot-graph h.svg would replace the input"),
        ("dags score - -o g.csv", "may be where stdin comes from"),
        ("orders count h.svg --plot new.svg --checkpoint new.svg", "name the same file"),
        (f"mixing h.svg --checkpoint {os.devnull}", "must be a regular file"),
    ],
)
def test_outputs_that_would_destroy_a_file(folder, capsys, command, message):
    before = {path: path.read_text() for path in folder.iterdir()}
    status, out, err = run(command, capsys)
    assert (status, out) == (2, "") and message in err
    assert {path: path.read_text() for path in folder.iterdir()} == before


@needs_linux
@pytest.mark.parametrize(
    "line",
    [
        "dags score - -o g.csv < g.csv",
        "dags score g.csv -o /dev/stdout >> g.csv",
        "orders count h.svg --checkpoint /dev/stdout >> g.csv",
    ],
)
def test_redirected_files_are_not_replaced(folder, line):
    assert in_shell(line).returncode == 2
    assert Path("g.csv").read_text() == TABLE


@needs_linux
@pytest.mark.parametrize("target", ["/dev/stdout >> log", "/dev/fd/3 3>> log"])
def test_scores_are_added_to_a_log(folder, target):
    assert in_shell(f"dags score g.csv -o {target}").returncode == 0
    assert Path("log").read_text().startswith("old\n2\na 2\n")


@needs_linux
def test_a_closed_pipe_still_leaves_the_figure(folder):
    reader, writer = os.pipe()
    os.close(reader)
    done = in_shell("orders marginals h.svg --plot f.png", writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")
    assert Path("f.png").read_bytes().startswith(b"\x89PNG")


@needs_linux
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("orders list h.svg > /dev/full", "cannot write the results: No space left"),
        ("dags count --nodes 3 >&-", "cannot write the results: Bad file descriptor"),
        ("orders count - <&-", "Bad file descriptor"),
    ],
)
def test_failing_streams_give_one_line(folder, line, message):
    done = in_shell(line)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and message in done.stderr


@needs_linux
@pytest.mark.parametrize("redirection", ["2>&-", "2> /dev/full"])
def test_results_do_not_need_stderr(folder, redirection):
    done = in_shell(f"dags sample --nodes 1 {redirection}")
    assert (done.returncode, done.stdout) == (0, "no edges\n")


@needs_linux
def test_labels_keep_their_characters_in_any_locale(folder):
    labels = ["\u4e2d\u6587", "no\u00a0break", "joined\u200dby"]
    Path("p.csv").write_text("from,to\n{0},{1}\n{1},{2}\n".format(*labels), "utf-8")
    done = in_shell("orders list p.csv", PYTHONIOENCODING="cp1252")
    assert done.stdout == " < ".join(labels) + "\n"


def test_control_characters_leave_an_svg_well_formed():
    from jaxdag import plot

    plot.hasse([("a\x1b[2J", "--\x00\uffff")]).savefig(picture := io.BytesIO(), format="svg")
    assert ElementTree.fromstring(picture.getvalue()).tag.endswith("svg")
    assert rb"a\x1b[2J" in picture.getvalue()


def test_version(capsys):
    status, out, _ = run("--version", capsys)
    assert status == 0 and re.fullmatch(r"jaxdag \d+\.\d+\S*\n", out)
