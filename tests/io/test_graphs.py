import contextlib

import pytest
from hypothesis import given, settings, strategies

from jaxdag import CycleError, InputError, JaxdagError, io, mec, orders
from jaxdag.io.dot import dot_lines
from jaxdag.io.drawing import Drawing
from jaxdag.io.edge_list import edge_rows

CPDAG = mec.Graph.from_edges([("b", "d"), ("c", "d"), ("d", "NA")], [("007", "b")], ["lone"])
DAG = mec.Graph.from_edges([("007", "b"), *CPDAG.directed], labels=["lone"])

MATRIX = """"","007","b","c","d","NA","lone"
"007",0,1,0,0,0,0
"b",1,0,0,1,0,0
"c",0,0,0,1,0,0
"d",0,0,0,0,1,0
"NA",0,0,0,0,0,0
"lone",0,0,0,0,0,0
"""
MARKS = """007 b c d NA lone
0 -1.0e+00 0 0 0 0
-1 0 0 -1 0 0
0 0 0 -1 0 0
0 1 1 0 -1 0
0 0 0 1 0 0
0 0 0 0 0 0
"""
TETRAD = """Graph Nodes:
007;b;c;d;NA;lone

Graph Edges:
1. 007 --- b
2. b --> d dd nl
3. d <-- c [c --> d]:0.9;[no edge]:0.1;
4. d --> NA

Ambiguous triples (i.e. list of triples):
<007, b, d>
"""
CPDAG_FILES = [
    MATRIX,
    MARKS,
    TETRAD,
    TETRAD.replace("007;b;c;d;NA;lone", "007,b,c,d,NA,lone").replace("Graph N", "GRAPH n"),
    "007,b\nb,007\nb,d\nc,d\nd,NA\nlone\n",
    '"to","from",""\nb,007,1\n007,b,2\nd,b,3\nd,c,4\nNA,d,5\nlone,,6\n',
    "007 -- b\nb -> d\nd <- c\nd-->NA\nlone\n",
    "007,---,b\nb,-->,d\nd,<--,c\nd,-->,NA\nlone\n",
    "from,to,type\n007,b,Undirected\nb,d,directed\nc,d,directed\nd,NA,directed\nlone\n",
    "from,to,directed\n007,b,FALSE\nb,d,TRUE\nc,d,TRUE\nd,NA,TRUE\nlone\n",
    'digraph {\n"lone" ;\nedge [dir=none] "007" -> "b" ;\nedge [dir=forward] b -> d -> NA c -> d}',
    "// made by hand\nstrict DiGraph g { rankdir=LR; node [shape=box] lone [label=<<b>x</b>>]\n"
    "subgraph s { edge [arrowhead=none] 007:n -> b } /* } */ {b c} -> d; NA -> d [dir=back]\n"
    "lone -> d [style=invis] }",
    "digraph g {\n007 -> b [arrowtail=none, arrowhead=none];\nlone\n"
    "b, c -> d -> NA [arrowtail=none, arrowhead=normal];\n}",
    'digraph { 0 [label="007"]; 1 [label=b]; 2 [label=c]; 3 [label=d] 4 [label=NA] 5 [label=lone]'
    "\n0 -> 1 [dir=both, arrowtail=none, arrowhead=none]; 1 -> 3; 2 -> 3 -> 4 }",
    'pdag { bb="0,0,1,1"\nlone [exposure,pos="1,2"]\n007 -- b -> d <- c d -> NA }',
]
BIF = (
    "// a remark\nnetwork unknown {\n}\n"
    + "".join(f"variable {v} {{\n type discrete [ 2 ] {{ <5, n/a }};\n}}\n" for v in DAG.labels)
    + "probability ( 007 ) { table 0.5, 0.5; }\nprobability ( b | 007 ) { (<5) 0.1, 0.9; }\n"
    + 'probability ( c ) {}\nprobability ( d | b, c ) {}\nprobability ( "NA" "d" ) {}\n'
    + "probability(lone){}\n"
)
DAG_FILES = [
    BIF,
    "[007][b|007][c][d|b:c][NA|d][lone]\n",
    '[1] "[007][b|007][c][d|b:c][NA|d][lone]"',
    "  [007][b|007][c]\n  [d|b:c][NA|d][lone]",
    TETRAD.replace("---", "-->"),
    MARKS.replace("\n-1 0 0 -1", "\n1 0 0 -1"),
    "digraph { 007 -> b -> d -> NA; c -> d; lone }",
]


def as_saved(content):
    return [content, ("\ufeff\n# remark\n" + content + "\n\n").replace("\n", "\r\n").encode()]


@pytest.mark.parametrize("content", CPDAG_FILES)
def test_every_format_of_a_cpdag(content):
    for saved in as_saved(content):
        assert io.parse_graph(saved) == CPDAG
    with pytest.raises(InputError, match="007.*b|b.*007"):
        io.parse_poset(content)


@pytest.mark.parametrize("content", DAG_FILES)
def test_every_format_of_a_dag_also_gives_a_poset(content):
    for saved in as_saved(content):
        assert io.parse_graph(saved) == DAG
        assert io.parse_poset(saved) == orders.as_poset(DAG.to_networkx())


def test_transposed_matrices():
    rows = [line.split(",") for line in MATRIX.splitlines()]
    transposed = "\n".join(map(",".join, zip(*rows, strict=True)))
    with pytest.raises(InputError, match="CPDAG only once transposed"):
        io.parse_graph(transposed)
    assert io.parse_graph(transposed, transposed=True) == CPDAG
    assert ("d", "b") in io.parse_graph(transposed, transposed=False).directed
    assert io.parse_poset("0 1\n0 0", transposed=True).covers == ((1, 0),)


def test_undirected_files():
    expected = mec.Graph.from_edges(undirected=[("a", "b"), ("b", "c")])
    assert io.parse_graph("a,b\nc,b\n", undirected=True) == expected
    assert io.parse_graph("graph { a -- b -- c }") == expected


def test_written_graphs_read_back():
    labels = ['say "hi"', "back\\", "=cmd|x", "a,b", "# no", "from", "to", "x -> y", "edge", "-"]
    graph = mec.Graph.from_edges(zip(labels[:6], labels[1:7], strict=True), [labels[7:9]], labels)
    assert io.parse_graph("\n".join(dot_lines(Drawing.of_graph(graph)))) == graph
    edges = list(graph.to_networkx().edges)
    assert io.parse_graph("\n".join(edge_rows(edges, labels))) == graph


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TETRAD.replace("b --> d", "b <-> d"), "line 6: b <-> d is a bidirected edge"),
        (TETRAD.replace("b --> d", "b o-> d"), "line 6: .*PAG"),
        (TETRAD.replace("> NA", "> N"), "line 8: 'N' is not among"),
        (TETRAD[:25], "cut short"),
        (TETRAD[:56], "line 5: expected one edge"),
        (MARKS.replace("0 0 0 -1 0 0\n0 1", "0 0 0 1 0 0\n0 1"), "c <-> d is a bidirected"),
        (MARKS.replace("0 1 1 0", "0 2 1 0"), "d o-- b has a circle"),
        (MARKS.replace("0 1 1 0", "0 0 1 0"), "in pairs"),
        ("digraph {\na -> b [dir=both]\n}", "line 2: a <-> b is a bidirected"),
        ("digraph { a -> b [arrowtail=normal] }", "bidirected"),
        ("digraph { a -> b [arrowhead=odot] }", "PAG"),
        ("digraph {\na -> b\nb -> ", "line 3: the file ends too early"),
        ('digraph {\n"a -> b\n}', "line 2: a quotation"),
        ("digraph { a } digraph { b }", "goes on"),
        ("digraph " + "{" * 5000, "nested too deeply"),
        (BIF[: BIF.index("probability ( d")], "has no table"),
        (BIF[:-3], "ends too early"),
        (BIF.replace("| 007", "| 008"), "'008', a parent of 'b'"),
        ("[a][b|a][c|", "expected"),
        ("[a][a]", "twice"),
        (MATRIX.replace('"b",1', '"b",NA'), "line 3: a matrix holds only"),
        ("rain,wet\nwet.,slip\n", "is 'wet.' the same as 'wet'"),
        ("from,to,directed\na,b,maybe\n", "line 2: is the edge directed"),
    ],
)
def test_faults_are_named(content, message):
    with pytest.raises(InputError, match=message):
        io.parse_graph(content)


def test_mutual_parents_are_a_cycle():
    with pytest.raises(CycleError):
        io.parse_graph("[a|b][b|a]")


PIECES = [
    *'ab01 ,;:\n"#{}[]()|=<>\\',
    "-1",
    "->",
    "--",
    " --> ",
    " o-o ",
    "/*",
    "*/",
    "edge",
    "dir",
]
STARTS = [
    "",
    "digraph {",
    "network x {}",
    "variable a {} probability (",
    "[a][",
    "Graph Nodes:\na;b\n",
]


@settings(max_examples=2000)
@given(
    strategies.sampled_from(STARTS), strategies.lists(strategies.sampled_from(PIECES), max_size=20)
)
def test_any_text_gives_a_graph_or_our_error(start, pieces):
    for format in None, "dot", "bif", "tetrad", "modelstring":
        with contextlib.suppress(JaxdagError):
            assert mec.count(io.parse_graph(start + "".join(pieces), format=format)).count >= 0
