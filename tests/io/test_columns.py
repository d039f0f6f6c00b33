"""Columns that are no variables or indicators, and columns that declare their states."""

import numpy as np
import pandas as pd
import pytest

from jaxdag import InputError, dags, io, mec, orders
from tests.io.notes import notes

LAPTOPS = pd.DataFrame({"model": list("ABCD"), "price": [7, 9, 9, 8], "hours": [9.5, 14, 7, 6]})
RANKED = orders.Poset.from_edges([("A", "C"), ("A", "D"), ("B", "C")])
DATA = pd.DataFrame({"x": list("aabbaabbab"), "y": list("ppqqpqqqpp")})


@pytest.mark.parametrize(
    "frame",
    [
        LAPTOPS,
        LAPTOPS.set_index("model"),
        LAPTOPS.iloc[::-1, ::-1],
        LAPTOPS.reset_index(),
        LAPTOPS.reset_index(names="id"),
        LAPTOPS.reset_index(names="#"),
        LAPTOPS.assign(Notes=["new", None, None, "sold out"]),
        LAPTOPS.assign(laptop_id=[17, 4, 9, 12]),
    ],
)
def test_row_numbers_are_not_ranked(frame):
    assert orders.dominance(frame, minimize=["price"]).poset == RANKED
    for text in frame.to_csv(), frame.to_csv(index=frame.index.name is not None, sep=";"):
        assert io.parse_indicators(text, minimize=["price"]).poset == RANKED


def test_the_row_names_of_r_are_not_ranked():
    frame = LAPTOPS.set_axis(list("1234"))
    for options in {}, {"index_label": False, "sep": " "}:
        with notes() as found:
            ranked = io.parse_indicators(frame.to_csv(quoting=2, **options), minimize=["price"])
        assert (ranked.poset, len(found)) == (RANKED, 1)


def test_a_first_column_that_counts_under_an_unknown_name():
    frame = LAPTOPS.reset_index(names="Nummer")
    for source in frame, frame.to_csv(index=False):
        with pytest.raises(InputError, match="'Nummer' name the rows"):
            io.parse_indicators(source)
        assert io.parse_indicators(source, minimize=["price"], row_names=True).poset == RANKED
        assert len(io.parse_indicators(source, row_names=False).poset.covers) == 1


def test_a_name_may_start_with_a_hash():
    found = io.parse_indicators("model,price,score\n#1 Pro,700,7\nB,800,6", minimize=["price"])
    assert found.poset.covers == (("#1 Pro", "B"),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m\tprice\tscore\nA\t1.200\t5\nB\t2.500\t5\nC\t950\t5,5", "thousands separator"),
        ("m,price\nA,1.234\nB,950", "thousands separator"),
        ("m,price,weight\nA,700,1,5\nB,800,1,4", "line 2: .*decimal comma"),
        ("m,price,weight\nA,700,1,5\nB,800,1,4\nC,900,2", "line 2: .*decimal comma"),
        ("m,price,weight\nA,1,700,1.5\nB,1,800,1.4", "line 2: .*thousands"),
        ("price,weight\n7,1.5 kg\n7,1.4 kg", "'1.5 kg' is not a number"),
        ("m,price,size\nA,7,big\nB,7,small", "'big' is not a number"),
    ],
)
def test_numbers_in_doubt(text, message):
    with pytest.raises(InputError, match=message):
        io.parse_indicators(text)


def test_equal_rows_are_all_ranked():
    found = orders.dominance([[9, 9], [9, 9], [9, 9], [1, 1]])
    assert orders.marginals(found.poset).expected_rank == pytest.approx([2, 2, 2, 4])
    assert found.merged == {0: (1, 2)}


@pytest.mark.parametrize("name", ["patient_id", "ID", "SubjectID", "Unnamed: 0", "row", "X"])
@pytest.mark.parametrize("position", [0, 2])
def test_an_identifier_is_no_variable(name, position):
    frame = DATA.copy()
    frame.insert(position, name, range(1, 11))
    for source in frame, frame.to_csv(index=False), frame.to_csv():
        with notes() as found:
            assert io.parse_table(source).labels == ("x", "y")
        assert name in found[-1]
    assert dags.score(frame).labels == ("x", "y")
    assert name in io.read_table(frame, row_names=False).labels


def test_a_column_that_counts_may_be_a_variable():
    text = DATA.reset_index(names="day").to_csv(index=False)
    with pytest.raises(InputError, match="--row-names or --no-row-names"):
        io.parse_table(text)
    assert io.parse_table(text, row_names=True).labels == ("x", "y")
    assert io.parse_table(text, row_names=False).labels == ("day", "x", "y")
    assert "group_id" in io.read_table(DATA.assign(group_id=[1, 2] * 5)).labels


@pytest.mark.parametrize("name", ["Freq", "count", "n"])
def test_frequencies_count_the_rows(name):
    frame = DATA.value_counts().reset_index(name=name)
    for source in frame, frame.to_csv(quoting=2):
        scores = dags.score(io.parse_table(source))
        assert np.allclose(scores.log_weights, dags.score(DATA).log_weights)
    assert dags.score(frame.assign(**{name: 10**14})).model.data.total == 10**14 * len(frame)


def test_a_count_among_repeated_rows_is_a_variable():
    assert dags.score(DATA.assign(count=[1, 2] * 5)).labels == ("x", "y", "count")


@pytest.mark.parametrize("rows", [12, 30, 100])
def test_whole_measurements_are_no_states(rows):
    data = np.random.default_rng(0).integers(20, 45, (rows, 3))
    with pytest.raises(InputError, match="looks like measurements: use the score bge"):
        dags.score(data, "bdeu")
    assert dags.score(data).model.name == "bge"
    assert len(dags.score(data, max_states=32)) == len(dags.score(data, "bge")) == 3


def test_row_numbers_in_an_array_are_no_states():
    with pytest.raises(InputError, match="column 0 has 20 different values in 20 rows"):
        dags.score(np.column_stack([np.arange(20), np.arange(20) % 2]), "bdeu")


def test_declared_states_count():
    plain = pd.DataFrame({"a": list("xxyy"), "b": list("ppqq")})
    declared = plain.assign(a=pd.Categorical(plain.a, list("xyz")))
    in_file = io.parse_table("a b\n3 2\n0 0\n0 0\n1 1\n1 1", format="dat")
    assert dags.count(dags.score(plain)).log_count == pytest.approx(-4.745889, abs=1e-6)
    for scores in dags.score(declared), dags.score(in_file), dags.score(in_file, labels="uv"):
        assert dags.count(scores).log_count == pytest.approx(-5.700701, abs=1e-6)
    extra = dags.score(declared, "bic").local("b", ["a"]) - dags.score(plain, "bic").local(
        "b", ["a"]
    )
    assert extra == pytest.approx(-np.log(4) / 2)


def test_categories_are_no_measurements():
    with pytest.raises(InputError, match="'a' is declared to hold states"):
        dags.score(pd.DataFrame({"a": pd.Categorical([1, 2, 3]), "b": [0.5, 1, 3]}), "bge")


@pytest.mark.parametrize(
    "columns",
    [
        {"from": ["a", "b", "c"], "to": ["b", "c", None]},
        {"id": [1, 2], "to": ["b", "c"], "from": ["a", "b"]},
        {"from": ["a", "b"], "to": ["b", "c"], "type": ["directed", "undirected"]},
        {"from": ["a", "b"], "to": ["b", "c"], "directed": [True, False]},
        {"task": ["a", "b", "c"], "days": [3, 1, 2], "predecessors": [[], ["a"], ["a", "b"]]},
        {"a": [0, 0, 0], "b": [1.5, 0, 0], "c": [0, -2, 0]},
    ],
)
def test_a_frame_is_read_as_its_file(columns):
    frame = pd.DataFrame(columns)
    graph = mec.as_graph(frame)
    assert (set(graph.labels), ("a", "b") in graph.directed) == (set("abc"), True)
    assert graph == io.parse_graph(frame.to_csv()) == io.parse_graph(frame.to_csv(index=False))


def test_the_labels_of_a_frame_stay_objects():
    poset = orders.as_poset(pd.DataFrame({"from": [1, 2, 3, 5], "to": [2, 3, 4, None]}))
    assert (repr(poset.labels), orders.count(poset).count) == ("(1, 2, 3, 4, 5)", 5)


def test_required_edges_may_be_a_frame():
    required = pd.DataFrame({"to": ["y"], "from": ["x"]})
    assert mec.count([("y", "x"), ("y", "z")], required=required).count == 1
    assert dags.best(dags.score(DATA, required=required)).edges == (("x", "y"),)
