import pytest
from hypothesis import given, settings, strategies

from jaxdag import InputError
from jaxdag.io import parse_indicators

CLEAN = "town,price,air\nA,1.5,3\nB,2,3\nC,10,0.25\nD,1.50,3\nE,0.5,1\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", ";").replace(".", ","),
        "\ufeff" + CLEAN.replace("\n", ",\r\n\r\n"),
        "Towns in 2026\n\n" + CLEAN,
        "Towns,,\n2026,,\n,,\n" + CLEAN,
        "Towns, by price and air\n" + CLEAN,
        CLEAN.replace("town", '""').replace("price", '"PRICE"'),
        CLEAN.replace("town,", ""),
        "price,town,air\n1.5,A,3\n2,B,3\n10,C,0.25\n1.5,D,3\n0.5,E,1",
        CLEAN.replace("air", "2026").replace("10", "1e1"),
    ],
)
def test_tables_as_people_save_them(text):
    found = parse_indicators(text, minimize=["price"])
    assert set(found.poset.covers) == {("A", "B"), ("D", "B"), ("B", "C"), ("E", "C")}
    assert found.merged == {"A": ("D",)}


def test_rows_without_names_are_numbered():
    assert parse_indicators("x,y\n1.5,2\n0.5,1").poset.covers == (("1", "2"),)


def test_a_first_column_of_whole_numbers_needs_a_decision():
    text = "code,score\n10,1\n7,2"
    with pytest.raises(InputError, match="--row-names"):
        parse_indicators(text)
    assert parse_indicators(text, row_names=True).poset.covers == (("7", "10"),)
    assert parse_indicators(text, row_names=False).poset.covers == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("B,2,3", "B,,3"), "row 'B', column 'price': the cell is missing"),
        (CLEAN.replace("B,2,3", "B,2"), "row 'B', column 'air': the cell is missing"),
        (CLEAN.replace("A,1.5,3", "A,NA,NA"), "row 'A', column 'price': the cell is missing"),
        (CLEAN.replace("A,1.5,3", "A"), "row 'A', column 'price': the cell is missing"),
        (CLEAN.replace("B,2,3", "B,2,3%"), "row 'B', column 'air': '3%' is not a number"),
        (CLEAN.replace("B,2,3", "B,2,3,4"), "line 3: 4 cells"),
        (CLEAN.replace("B,", "A,"), "two rows are named 'A'"),
        (CLEAN.split("\n", 1)[1], "expected a header"),
        (CLEAN + "Total,15.5,10.25", "line 7: a summary row"),
        ("", "expected a header"),
        ("name;people\nA;1,200\nB;900", "decimal comma"),
        ("name;people\nA;1.200\nB;900", "decimal point"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_indicators(text)


@settings(max_examples=1500)
@given(
    strategies.lists(strategies.sampled_from([*"12ab,,;. \n\n", "x,y,z\n", "c,1,2\n"])).map("".join)
)
def test_any_text_gives_a_poset_or_our_error(text):
    try:
        found = parse_indicators(text)
    except InputError as error:
        assert str(error)
    else:
        assert 0 < len(found.poset) <= text.count("\n")
