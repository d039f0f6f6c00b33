import contextlib
import math
import sys

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from jaxdag import InputError, JaxdagError, dags, io

NAMES = ["007", "NA", "größe"]
ROWS = [["yes", "1.5", "0"], ["no", "2.5", "1"], ["yes", "1.5", "1"], ["no", "-3", "0"]] * 4


def text(separator=",", rows=None, cell=str):
    return "\n".join(separator.join(map(cell, row)) for row in rows or [NAMES, *ROWS]) + "\n"


NUMBERED = [[f"r{i}", *row] for i, row in enumerate(ROWS)]


@pytest.mark.parametrize(
    "content",
    [
        *map(text, [",", ";", "\t", " ", "   ", ", ", "|"]),
        *(text(separator).replace(".", ",") for separator in ";\t "),
        text(cell='"{}"'.format).replace(".", ","),
        "\ufeff" + text().replace("\n", "\r\n"),
        text().replace("\n", "\n\n,,\n# remark\n"),
        text().replace("\n", ",,\n"),
        "sep=;\n" + text(";"),
        "Survey of 2020\n\n" + text(),
        "Survey of 2020,,\nSecond wave, corrected\n" + text(";").replace(";", ","),
        "A survey of some people\n" + text(" "),
        text(rows=[["", *NAMES], *NUMBERED]),
        text(rows=[[*NAMES, "Remarks"], [*ROWS[0], "checked"], *ROWS[1:]]),
        text(rows=[["id", *NAMES], *NUMBERED]),
        text(" ", [NAMES, *NUMBERED], '"{}"'.format),
    ],
)
def test_files_as_people_save_them(content):
    table = io.parse_table(content.encode())
    assert table.labels == tuple(NAMES)
    assert np.transpose(table.columns).tolist() == ROWS


def test_files_that_were_joined_repeat_their_header():
    assert len(io.parse_table(text() * 2)) == 2 * len(ROWS)
    words = ("x,y\n" + "a,b\nb,a\n" * 6) * 2
    with pytest.raises(InputError, match="repeated further down.*--header"):
        io.parse_table(words)
    assert len(io.parse_table(words, header=True)) == 24


def test_no_header():
    assert io.parse_table(text(rows=ROWS)).labels == (0, 1, 2)
    assert len(io.parse_table("1.5 2.25\n0.5 7\n3 1e3\n")) == 3
    assert len(io.parse_table("0,1,0\n1,1,0\n0,0,1\n")) == 3
    assert io.parse_table("yes,no\nno,yes\nyes,no\n", header=True).labels == ("yes", "no")


@pytest.mark.parametrize("names", ["a b c\n", "0 1 2\n", ""])
def test_a_row_of_arities_is_no_data(names, tmp_path):
    (tmp_path / "data.dat").write_text(names + "2 3 8\n" + "0 1 0\n1 2 1\n1 0 2\n0 0 3\n" * 3)
    table = io.read_table(tmp_path / "data.dat")
    assert (len(table), table.columns[2][:4].tolist()) == (12, ["0", "1", "2", "3"])
    # All 8 declared states count, though only 4 occur.
    assert dags.score(tmp_path / "data.dat", "k2").log_weights[2][0] == pytest.approx(
        math.log(6**4 * math.factorial(7) / math.factorial(19))
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n\n1,\n", r"row 2 \(line 4\), column 'b': a value is missing"),
        ("a,b\n1,2\nNA,1\n", r"row 2 \(line 3\), column 'a': a value is missing"),
        ("a\tb\n1\t2\n?\t1\n", "missing"),
        ("a,b,c\n1,2,1\n#N/A,1,1\n", r"row 2 \(line 3\), column 'a': a value is missing"),
        ("a,b,c\n1,2,1\n#2,1,1\n", "line 3: a comment, or a label"),
        ("a,b\n1,2\n1,2\n1,2,3\n", "line 4: 3 cells"),
        ("a,a\n1,2\n", "two nodes are named 'a'"),
        ("a,,b\n1,2,3\n", "column 2 has no name"),
        ("a,b\n", "no rows"),
        ("a,b\nx,1\ny,1\nTotal,2\n", "line 4: .*summary row"),
        ("", "empty"),
        ("a;b\n1.200;1\n900;2\n", "thousands"),
        ("a b\n2 2\n0 1\n1 0\n", "--format dat"),
        ("0,1\n1,0\n0,1\n", "--header"),
        ("2019,2020\n" + "1,0\n0,1\n" * 5, "--header|--format"),
        ("My survey\nsmokes coughs\n" + "yes no\nno no\n" * 6, "second header"),
    ],
)
def test_faults_are_named(content, message):
    with pytest.raises(InputError, match=message):
        io.parse_table(content)


@pytest.mark.parametrize("name", ["scores.jkl", "scores.txt"])
@pytest.mark.parametrize("labels", [["b", "a", "007"], ["M. Work", "#", "x\ny"], ["2", "0", "1"]])
def test_score_files_round_trip(tmp_path, name, labels):
    scores = dags.score(np.random.default_rng(0).normal(size=(9, 3)), "bge", labels=labels)
    io.write_scores(scores, tmp_path / name)
    back = io.read_scores(tmp_path / name)
    assert back.labels == scores.labels
    assert np.array_equal(back.parent_sets, scores.parent_sets)
    assert np.array_equal(back.log_weights, scores.log_weights)
    assert [path.name for path in tmp_path.iterdir()] == [name]


PRUNED = "3\n# by hand\nB 2\n  -1.5 2 A C\n-2 0\nA 1\n-1 0 \nC 2\n-3 0\n-0.5 1 A\n"


def test_a_pruned_score_file():
    for content in PRUNED, "\ufeffScores\r\n" + PRUNED.replace(" ", "\t").replace("\n", "\r\n\r\n"):
        scores = io.parse_scores(content.encode())
        assert (scores.labels, scores.local("B", ["A"])) == (("B", "A", "C"), -math.inf)
        assert dags.best(scores).score == -3


def test_the_stored_form_of_labels():
    scores = io.parse_scores('2\n1 1\n-2.0 1 0\n0 1\n-1.0 0\n# labels: ["M. Work", "b"]\n')
    assert dags.best(scores).edges == (("M. Work", "b"),)


def test_every_truncation_of_a_score_file_is_noticed():
    for length in range(1, len(PRUNED) - 1):
        with pytest.raises(InputError, match=r"line \d+: "):
            io.parse_scores(PRUNED[:length])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2 A C", "2 A D", "line 4: there is no node 'D'"),
        ("2 A C", "2 A A", "line 4: expected"),
        ("2 A C", "1 B", "line 4: 'B' is its own parent"),
        ("2 A C", "0", "line 5: 'B' has this parent set twice"),
        ("-1.5", "nan", "line 4: expected"),
        ("C 2", "A 2", "line 8: the node 'A' comes twice"),
        ("C 2", "C 1", "line 10: the file goes on"),
    ],
)
def test_faults_of_score_files(old, new, message):
    with pytest.raises(InputError, match=message):
        io.parse_scores(PRUNED.replace(old, new))


PIECES = [*'012 ,;\t\n\n\n"#a.-', "NA", "1e999", "²", "sep=", "9" * 30, "# labels: ", "2 2\n", "id"]


@settings(max_examples=1500)
@given(strategies.lists(strategies.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_a_result_or_our_error(content):
    with contextlib.suppress(JaxdagError):
        assert len(io.parse_scores(content)) < 64
    for options in {}, {"format": "dat"}, {"header": True}:
        with contextlib.suppress(JaxdagError):
            table = io.parse_table(content, **options)
            assert table.states(None, True).shape == (len(table.labels), len(table))


@pytest.mark.parametrize(
    ("content", "package"), [(b"PAR1\x15\0", "pyarrow"), (b"PK\3\4\0xl/workbook.xml", "openpyxl")]
)
def test_a_missing_extra_is_named(monkeypatch, content, package):
    for module in "pyarrow.parquet", "openpyxl":
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"pip install {package}"):
        io.parse_table(content)
