"""The commands that take `--strengths`, and the tables that they read."""

import math
from functools import partial

import pandas as pd
import pytest

from jaxdag import InputError, io
from tests.cli import running

run, printed = (partial(own, "orders") for own in (running.run, running.printed))


@pytest.fixture
def files(tmp_path):
    def write(strengths, poset="a,b\nc,b\nc,d\n"):
        (tmp_path / "poset.csv").write_text(poset)
        (tmp_path / "strengths.csv").write_text(strengths)
        return tmp_path / "poset.csv", "--strengths", tmp_path / "strengths.csv"

    return write


@pytest.mark.parametrize("method", ["exact", "anneal"])
def test_probability(files, capsys, method):
    arguments = "probability", *files("a,2\nb,2\nc,2\nd,2"), "--method", method, "--seed", 0
    (found,) = printed(capsys, *arguments)
    assert found["log_lower"] <= math.log(5 / 24) <= found["log_upper"]
    assert found["log_probability"] == pytest.approx(math.log(5 / 24), abs=0.1)
    assert found["method"] == method
    assert "ln P      -1." in run(capsys, *arguments)[1]


def test_sample_puts_the_strong_first(files, capsys):
    drawn = printed(capsys, "sample", *files("a,1e-9\nb,1e-18\nc,1e9\nd,1"), "-n", 5)
    assert drawn == [list("cdab")] * 5


def test_the_rows_of_a_matrix_are_named_by_number(files, capsys):
    (found,) = printed(capsys, "probability", *files("0,1\n1,3\n2,1", "0 1 0\n0 0 0\n0 0 0\n"))
    assert found["log_probability"] == pytest.approx(math.log(1 / 4))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("a,1\nb,1\nc,1", "no strength is given for 'd'"),
        ("a,1\nb,1\nc,1\nd,1\ne,1", "no element 'e'"),
        ("a,1\nb,\nc,1\nd,1", "line 2: the strength of 'b' is missing"),
        ("a,NA\nb,1\nc,1\nd,1", "line 1: the strength of 'a' is missing"),
        ("a,inf\nb,1\nc,1\nd,1", "line 1: the strength of 'a' must be a finite number above 0"),
        ("a,1\nb,0\nc,1\nd,1", "'b' must be a finite number above 0"),
        ("a,1\nb,1\nc,high\nd,1", "'c' must be a finite number above 0, got 'high'"),
        ("a,1\nb,1\na,2", "line 3: two strengths are given for 'a'"),
        ("", "strength"),
    ],
)
def test_a_bad_table_is_refused_by_name(files, capsys, table, message):
    status, out, error = run(capsys, "probability", *files(table))
    assert (status, out) == (2, "")
    assert message in error


@pytest.mark.parametrize(
    "text",
    [
        "a,1.5\nb,2",
        "item,worth\na,1.5\nb,2",
        "item;worth\na;1,5\nb;2,0",
        "worth,item\n1.5,a\n2,b",
        "item,town,worth\na,York,1.5\nb,Hull,2",
        "a 1.5\nb 2e0",
        ",0\na,1.5\nb,2",
        ",item,worth\n0,a,1.5\n1,b,2",
        "Season 2024\n\nitem\tworth\na\t1.5\nb\t2",
    ],
)
def test_tables_as_programs_save_them(text):
    assert io.parse_strengths(text) == {"a": 1.5, "b": 2}


def test_data_frames():
    frame = pd.DataFrame({"item": ["a", "b"], "worth": [1.5, 2]})
    for form in frame, frame.set_index("item"):
        assert io.read_strengths(form) == {"a": 1.5, "b": 2}
    with pytest.raises(InputError, match="got 3 columns"):
        io.read_strengths(frame.assign(other=1))
