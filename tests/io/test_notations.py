"""Graphs in the notations that people use, and text that is no graph."""

import json

import networkx as nx
import pytest

from jaxdag import InputError, io, mec, orders
from jaxdag.io.edge_list import edge_rows
from tests.cli.running import run
from tests.io.notes import notes

FORK = orders.Poset.from_edges([("a", "b"), ("b", "c"), ("b", "d")])
GRAPH = FORK.to_networkx()
NUMBERED = nx.convert_node_labels_to_integers(GRAPH, label_attribute="name")


def count(text, **options):
    return orders.count(io.parse_poset(text, **options)).count


@pytest.mark.parametrize(
    "text",
    [
        *(f"a{s}b\nb{s}c\nb{s}d" for s in ["->", "-->", " → ", "→", "=>", " <= ", "\t->\t"]),
        *(f"b{s}a\nc{s}b\nd{s}b" for s in ["<-", " <- ", "<--", "←"]),
        "a -> b;\nb -> c;\nb -> d;",
        "a -> b,\nb -> c,\nb -> d",
        "a -> b -> c\nd <- b",
        "a < b < c\nb < d",
        "  from to\n0    a  b\n1    b  c\n2    b  d",
        "from  to\n----  --\na     b\nb     c\nb     d",
        "+---+---+\n| from | to |\n+===+===+\n| a | b |\n| b | c |\n| b | d |\n+---+---+",
        "from,to\na,b,5\nb,c,7\nb,d,1",
        "a -> b; b -> c; b -> d",
        "a -> b, b -> c, b -> d",
        'from -> to\n"a" -> "b"\n# remark\nb -> c\nb -> "d"',
        "- a -> b\n- b -> c\n- b -> d",
        "1. a --> b dd nl\n2. b --> c\n3. b --> d",
        "('a', 'b')\n('b', 'c')\n('b', 'd')",
        "[a, b]\n[b, c]\n[b, d]",
        "[(a, b),\n (b, c),\n (b, d)]",
        "a b {}\nb c {'weight': 2, 'x': 1}\nb d {}",
        "| from | to |\n|---|:-:|\n| a | b |\n| b | c |\n| b | d |",
        "Plan\n\nto | from\n--- | ---\nb | a\nc | b\nd | b",
        "from,to,start,end\na,b,1,2\nb,c,2,3\nb,d,2,5",
        'from,to,remark\na,b,"two\nlines"\nb,c\nb,d',
        ",,\n,from,to\n,a,b\n,b,c\n,b,d",
        "task,depends_on\na,\nb,a\nc,b\nd,b",
        "task,depends on\nb,a\nc,b\nd,b",
        "Task;Duration (days);Immediate Predecessors\na;3;-\nb;2;a\nc;4;a, b\nd;1;b",
        'Activity,Start,End,Predecessor(s)\na,1,2,none\nb,2,3,a\nc,3,4,"a,b"\nd,3,5,a and b',
        "ID,Task,Prerequisites\n1,a,NA\n2,b,a\n3,c,a b\n4,d,a,b",
        ",name,deps\n0,a,[]\n1,b,['a']\n2,c,\"['a', 'b']\"\n3,d,['b']",
        "step\tsuccessors\na\tb\nb\tc|d\nc\nd",
        "node,parent\na,\nb,a\nc,b\nd,b",
        "task: depends on\nb: a\nc: a b\nd: b",
        "task: successors\na: b\nb: c d",
        ",a,b,c,d\na,0,1.5,0,0\nb,0,0,-0.7,2e-3\nc,0,0,0,0\nd,0,0,0,0",
        "a;b;c;d\n0;1,5;3;4\n0;0;-0,7;2\n0;0;0;0\n0;0;0;0",
        "Building the DAG, please wait...\nstrict digraph {\n a -> b -> {c d} }",
        'digraph"G" { a -> b -> {c d} }',
        "digraph /* x */ G // y\n{ a -> b -> {c d} }",
        'digraph { "" + "a" -> b -> {c d} }',
        "dag { bb='0,0,1,1' 'a' [pos='1,2'] a -> 'b' -> {c d} }",
        "g <- dagitty('dag {\n a -> b -> c\n b -> d\n}')",
        "```dot\npag { a -> b -> c b -> d }\n```",
        "Graph Nodes:\na;(b);c;d\n\nGraph Edges:\n1. a --> b nil:0.0 ta:0.9 at:0.1\n"
        "2. b --> c [b --> c]:0.9;[no edge]:0.1;\n3. b --> d dd nl\n\nGraph Attributes:\nBIC: 1.5",
        "Graph Nodes:\na b c d\n\nGraph Edges:\n1. a --> b\n2. b --> c\n3. b --> d",
        *("\n".join(nx.generate_gml(graph)) for graph in (GRAPH, NUMBERED)),
        'Creator "igraph"\nVersion 1\n' + "\n".join(nx.generate_gml(GRAPH)),
        *("\n".join(nx.generate_graphml(graph)) for graph in (GRAPH, NUMBERED)),
        *(json.dumps(nx.node_link_data(GRAPH, edges=key), indent=1) for key in ("edges", "links")),
        json.dumps(nx.node_link_data(NUMBERED, edges="links")),
        json.dumps(list(GRAPH.edges)),
    ],
)
def test_one_poset_in_every_notation(text):
    for saved in text, ("\ufeff" + text + "\n\n").replace("\n", "\r\n").encode():
        assert io.parse_poset(saved) == FORK


@pytest.mark.parametrize(
    ("text", "labels", "extensions"),
    [
        ("#12,#13\n#13,#14", ["#12", "#13", "#14"], 1),
        ("# issues\n#12 #13\n#14", ["#12", "#13", "#14"], 3),
        ("#red,#blue\n#blue,x", ["#red", "#blue", "x"], 1),
        ("from,to\n1,2.0\n2,3.0\n3,4.0\n5,", list("12345"), 5),
        ("1.0,1.1\n1.1,2.0", ["1.0", "1.1", "2.0"], 1),
        ('"from","to"\n"a","b"\n"c",NA\n"d",NA', list("abcd"), 12),
        ('"from" "to"\n"1" "a" "NA"\n"2" "c" NA', ["a", "NA", "c"], 3),
        ('"from","to"\n1,2\n3,NA', list("123"), 3),
        ("id,depends_on\n1,\n2,1.0\n3,1.0", list("123"), 2),
        ("ID,Name,Predecessors\n1,dig,\n2,pour,1FS+2 days\n3,roof,1;2", list("123"), 1),
        ("id,predecessor,successor\n1,1,3\n2,3,2", list("132"), 1),
        ("task,depends_on\ndig,\npour,dig\nwire,dig\nroof,pour;wire", "dig pour wire roof", 2),
        ("Task,Duration,Predecessor\nA,3,\nB,2,A\nC,4,A\nD,1,B", list("ABCD"), 3),
        ("n1,n2\nn3,n4", "n1 n2 n3 n4", 6),
        ("V1,V2\nV3,V4", "V1 V2 V3 V4", 6),
        ("7,8\na,b", list("78ab"), 6),
        ("a,b\nn1,n2", "a b n1 n2", 6),
        ("f(x),x[1]\nx[1],a=1", "f(x) x[1] a=1", 1),
        ("{} {1}\n{} {2}", "{} {1} {2}", 2),
        ("a-1 -> b-2\nb-2 -> -3", "a-1 b-2 -3", 1),
        ("x--y,z\nz,w", "x--y z w", 1),
        ("item-1\nitem-2", "item-1 item-2", 2),
        ("0,1.5,0\n0,0,-0.7\n0,0,0", [0, 1, 2], 1),
        ('"","x"\n"1","a"\n"2","b"', "a b", 2),
        ("0 0.5\n0 0", [0, 1], 1),
        ("3\n0 1 0\n0 0 1\n0 0 0", [0, 1, 2], 1),
    ],
)
def test_labels_and_counts(text, labels, extensions):
    poset = io.parse_poset(text)
    assert list(poset.labels) == (labels.split() if isinstance(labels, str) else labels)
    assert orders.count(poset).count == extensions


@pytest.mark.parametrize(
    ("text", "as_header", "as_data"),
    [
        ("winner,loser\ndesign,build\nbuild,test\nbuild,docs\norder,deliver", 30, 840),
        ("V1,V2\nX1,X2\nX2,X3\nX1,X4", 3, 45),
        ("0,1\na,b\nb,c", 1, 10),
        ("id1,id2\n1,2\n2,3", 1, 10),
        ("A,B\ndig,pour\npour,roof", 1, 10),
        ("前,后\n甲,乙\n乙,丙", 1, 10),
        ("socks,shoes\nshirt,tie", 1, 6),
        ("a\nb\nc\nstart,end\nx,y", 1, 1260),
        ("3\n0 1\n0 2", 2, 8),
        ("5\n1 2\n1 3", 40, 8),
        ("4 2\n1 2\n1 3", 8, 5),
        ("task\ndig\npour", 2, 6),
        ("from,to\na,b\nfrom,to\nb,c", 1, 10),
    ],
)
def test_a_first_row_with_two_readings(text, as_header, as_data):
    with pytest.raises(InputError, match="--header or --no-header"):
        io.parse_poset(text)
    assert (count(text, header=True), count(text, header=False)) == (as_header, as_data)


def test_greater_than_has_two_readings():
    with pytest.raises(InputError, match="--separator '>'.*--transposed"):
        io.parse_poset("a > b\nb > c\nb > d")
    assert io.parse_poset("a > b\nb > c\nb > d", separator=">") == FORK
    assert io.parse_poset("b>a\nc>b\nd>b", separator=">", transposed=True) == FORK


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("app: main.o\nmain.o: main.c", "line 1: .*Makefile.*task: depends on"),
        ("app: main.o util.o\n\tcc -o app main.o", "Makefile"),
        ("a b;\nb c;", "one label, or two"),
        ("a depends on b", "expected 2 cells"),
        ("b requires a\nc requires b", "expected 2 cells"),
        ("nodes\na\nb\nedges\na,b", "line 1: is 'nodes' a heading"),
        *((f"a -> b{rest}\nb -> c", "line 1: is all of") for rest in [" 3", " (0.5)", " # why"]),
        ("from,to\na,b\nc,-", "is - a missing cell"),
        ("from,to\n1,2,5\n2,3,7", "give every column a name"),
        ("course,prerequisites\nm2,m1\nm3,m1 or m2", "line 3: .* is a choice"),
        ("task,days,needs\na,3,\nb,2,a\nTotal,5,", "line 4: .*summary row"),
        ("a:b\nb:c", "one label, or two"),
        ("a-b\nb-c", "one label, or two"),
        ("a = 1\nb = 2", "line 1"),
        ("a -> b, c\nb -> d\nd -> e", "line 1: expected one label on each side"),
        ("a -> b\nb ->", "line 2: expected one label on each side"),
        ("a,b\nb,c\nc -> d", "line 3"),
        ("[(1, 2), (2, 3)]", "bracket"),
        ("from,to\na,b\nc,NA\nd,NA", "line 3: is NA a missing cell"),
        ("parent,child\nnull,a\na,b", "line 2: is null a missing cell"),
        ("1,2\n2.0,3\n3,4", "is '2.0' the same as '2'"),
        ("from,to\na,b\nc,d\nb;d,e", "line 4: is 'b;d' one label, or a list"),
        ("from,to\na,b\nTotal: 1 edge", "line 3"),
        ("from,to,type\na,b,directed\nb,c,mutual", "line 3: is the edge directed"),
        ("task,predecessors\na,\nb,a\nc,a;bb", "line 4: 'bb' is not among the tasks"),
        ("task,predecessors\n1,\n2,1SS", "line 3: .*overlap"),
        ("task,days,needs\n,3,a", "line 2: the task has no"),
        ('a,"b\nb,c\nc,"d', "line 1: a quotation mark"),
        ("net\n{\n}\nnode a\n{\n}", "Hugin.*BIF"),
        ('<?xml version="1.0"?>\n<BIF VERSION="0.3">\n</BIF>', "XMLBIF.*BIF"),
        ("\n".join(nx.generate_gexf(GRAPH)), "GEXF.*GraphML"),
        ("\n".join(nx.generate_pajek(GRAPH)), "Pajek"),
        ("%%MatrixMarket matrix coordinate\n2 2 1\n1 2", "Matrix Market"),
        ("graph TD\n a --> b", "Mermaid"),
        ("1 a\n2 b\n#\n1 2", "Trivial Graph Format"),
        ("a:\n  - b\n  - c", "YAML"),
        ("<edges>\n<edge/>\n</edges>", "XML"),
        ('{"a": ["b"]}', "no node-link graph"),
        ('{"nodes": [{"id": 1}], "links": [{"source": 1, "target": 2}]}', "not declared"),
        ('{"nodes": [', "no valid JSON"),
        ("graph [ node [ id 0 ]", "no valid GML"),
        ("<graphml><graph>", "no valid GraphML"),
        ("pag { a @-> b }", "a o-> b has a circle"),
        (b"\x1f\x8b\x08\0", "gzip"),
        (b"\xd0\xcf\x11\xe0\0", r"\.xls"),
        (b"\x93NUMPY\1\0", "savetxt"),
    ],
)
def test_the_cause_is_named(content, message):
    with pytest.raises(InputError, match=message):
        io.parse_poset(content)


def test_a_no_break_space_survives_a_pipe(capsys, tmp_path):
    (path := tmp_path / "graph").write_text("a\u00a0b,c\nd,c", encoding="utf-8")
    assert io.parse_graph(run("mec essential", capsys, path)[1]) == io.read_graph(path)


def test_unknown_names_do_not_make_durations_elements():
    with pytest.raises(InputError, match="task and predecessors"):
        io.parse_poset("Aufgabe,Dauer,Vorher\nA,3,\nB,2,A", header=True)
    assert io.parse_poset("u,v,w\na,b,1\nb,c,2\nb,d,1", header=True) == FORK


def test_whatever_is_left_out_gets_a_note():
    with notes() as found:
        io.parse_poset("My plan\n,from,to,weight\n0,a,b,2")
    assert found == ["left out line 1 as a title: 'My plan'", "left out the columns 1, 'weight'"]
    with notes() as found:
        io.parse_poset("# remark\nfrom,to,\na,b,")
    assert found == []


@pytest.mark.parametrize(
    "text",
    [
        "a--b\nb--c",
        "a --- b; b --- c",
        "\n".join(nx.generate_gml(nx.path_graph("abc"))),
        "\n".join(nx.generate_graphml(nx.path_graph("abc"))),
        json.dumps(nx.node_link_data(nx.path_graph("abc"), edges="links")),
    ],
)
def test_undirected_edges(text):
    assert mec.count(io.parse_graph(text)).count == 3
    with pytest.raises(InputError, match="a - b is undirected"):
        io.parse_poset(text)


def test_weights_are_not_taken_for_a_transposed_cpdag():
    assert io.parse_graph("0,1.5,2\n0,0,0\n0,0,0").directed == ((0, 1), (0, 2))


@pytest.mark.parametrize(
    "labels",
    [
        ["Rain", "rain", "rain."],
        ["a", "NA", "null", "None"],
        ["-1", "-2"],
        ["1", "2.0", "2"],
        ["from", "to", "before", "after", "from_"],
        ["#1", "a\u00a0b", "x;y", "x", "y", "(", "a: b", "caf\u00e9", "cafe\u0301"],
    ],
)
def test_nothing_that_is_written_is_ambiguous(labels):
    for edges in [], [labels[:2]], [(labels[0], label) for label in labels[1:]]:
        graph = mec.Graph.from_edges(edges, labels=labels)
        assert io.parse_graph("\n".join(edge_rows(graph.directed, labels))) == graph
