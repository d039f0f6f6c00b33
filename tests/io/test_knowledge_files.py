import pytest

from jaxdag import InputError, io, mec

TETRAD = """/knowledge
addtemporal
1* x1 x2
2-  b
3 c
4 "d e"

forbiddirect
c x*

requiredirect
x1 b

forbiddengroup
x1 x2
c
"""
LABELS = ["x1", "x2", "b", "c", "d e"]


def test_the_format_of_tetrad():
    known = io.parse_knowledge(TETRAD, LABELS)
    assert known.tiers == [["x1", "x2"], ["b"], ["c"], ["d e"]]
    assert known.required == [("x1", "b")]
    pairs = [("x1", "x2"), ("c", "x1"), ("c", "x2")]
    assert set(known.forbidden) == {*pairs, *(pair[::-1] for pair in pairs), ("b", "d e")}
    graph = mec.Graph.from_edges([("x1", "b"), ("b", "c")], labels=LABELS)
    assert mec.count(graph, **known).count == 1


def test_tables_of_edges():
    known = io.parse_knowledge("Kind;To;From\nRequired;1;2\nforbidden;2;3\n", [1, 2, 3])
    assert (known.required, known.forbidden) == ([(2, 1)], [(3, 2)])
    from_r = '"","from","to"\n"1","a","b"\n"2","b","a"\n'
    assert io.parse_knowledge(from_r, "ab", kind="forbidden").forbidden == [("a", "b"), ("b", "a")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to\na,b", "line 2: is this edge required or forbidden"),
        ("addtemporal\n1 a z", "line 2: there is no node 'z'"),
        ("forbiddirect\na b a", "line 2: expected"),
        ("forbiddengroup\na b", "lacks the line"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        io.parse_knowledge(text, "ab")
