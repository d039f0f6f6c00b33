"""Random graphs and tables, written in every spelling, read back the same or are refused."""

import csv
import json
from io import StringIO

import networkx as nx
import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxdag import InputError, io, mec, orders
from jaxdag.io.dot import dot_lines
from jaxdag.io.drawing import Drawing
from jaxdag.io.edge_list import edge_rows
from tests.reference import dags

SYMBOLS = list("abcdefghijkl")
WORDS = [
    "dig",
    "pour",
    "wire",
    "roof",
    "paint",
    "sell",
    "größe",
    "屋根",
    "survey",
    "permit",
    "clean",
    "inspect",
]
AWKWARD = ["#1", "a b", "x,y", 'say "hi"', "007", "1.5", "p;q", "a->b", "f(x)", "-", "=1", "C++"]
NUMBERS = [str(number) for number in range(2, 14)]
NAMES = st.sampled_from([SYMBOLS, WORDS, NUMBERS, AWKWARD]).flatmap(st.permutations)


def saved(draw, rows, has_header=True):
    """As some program writes the rows."""
    separator = draw(st.sampled_from(",;\t| " if all(map(all, rows)) else ",;\t|"))
    if has_header and draw(st.booleans()):
        rows = [["", *rows[0]], *([str(i), *row] for i, row in enumerate(rows[1:], 1))]
    if has_header and draw(st.booleans()):
        rows = [["Export of 4 May"], [], *rows]
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    end = draw(st.sampled_from(["\n", "\r\n", "\r", "\n\n"]))
    csv.writer(
        file := StringIO(), delimiter=separator, quoting=quoting, lineterminator=end
    ).writerows(rows)
    return file.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig"])))


def edge_list(draw, graph):
    rows = [*map(list, graph.edges), *([node, ""] for node in nx.isolates(graph))]
    header = draw(
        st.sampled_from([None, ["from", "to"], ["Source", "TARGET"], ["child", "parent"]])
    )
    if header == ["child", "parent"]:
        rows = [row[::-1] for row in rows]
    return saved(draw, [header, *rows] if header else rows, bool(header))


def task_list(draw, graph):
    between = draw(st.sampled_from([";", ", ", "|"]))
    rows = [[node, "2", between.join(graph.predecessors(node))] for node in graph]
    return saved(draw, [["Task", "Days", "Depends on"], *rows])


def matrix(draw, graph):
    edge, gap = draw(st.sampled_from([("1", "0"), ("TRUE", "FALSE"), ("-0.25", "0.0")]))
    rows = [[a, *(edge if graph.has_edge(a, b) else gap for b in graph)] for a in graph]
    return saved(draw, [["", *graph], *rows], False)


def arrows(draw, graph):
    form = draw(st.sampled_from(["{} -> {}", "{}->{};", "{1} <- {0}", "{} → {}", "{} --> {}"]))
    name = {n: n if n.isalnum() else '"{}"'.format(n.replace('"', '""')) for n in graph}
    edges = [form.format(name[a], name[b]) for a, b in graph.edges]
    return "\n".join([*edges, *map(name.get, nx.isolates(graph))])


def by_networkx(draw, graph):
    as_json = lambda graph: [json.dumps(nx.node_link_data(graph, edges="links"))]  # noqa: E731
    return "\n".join(draw(st.sampled_from([nx.generate_gml, nx.generate_graphml, as_json]))(graph))


def by_jaxdag(draw, graph):
    lines = [edge_rows(list(graph.edges), graph), dot_lines(Drawing.of_graph(mec.as_graph(graph)))]
    return "\n".join(lines[draw(st.integers(0, 1))])


def frame(_draw, graph):
    rows = [*graph.edges, *((node, None) for node in nx.isolates(graph))]
    return pd.DataFrame(rows, columns=["from", "to"])


@settings(max_examples=700)
@given(dags().filter(len), NAMES, st.data())
def test_graphs(graph, names, data):
    graph = nx.relabel_nodes(graph, dict(enumerate(names)))
    never_refused = [by_networkx, by_jaxdag, frame]
    write = data.draw(st.sampled_from([edge_list, task_list, matrix, arrows, *never_refused]))
    content = write(data.draw, graph)
    try:
        poset = io.parse_poset(content)
    except InputError:
        assert write not in never_refused, content
        assert set(names) != set(SYMBOLS), content
    else:
        assert poset == orders.as_poset(graph), content


def written_numbers(draw, table):
    mark = draw(st.sampled_from(".,"))
    return [[f"{number:g}".replace(".", mark) for number in row] for row in table.tolist()]


TABLES = st.tuples(st.integers(0, 2**32), st.integers(3, 9), st.integers(2, 4)).map(
    lambda drawn: np.random.default_rng(drawn[0]).integers(-4, 9, drawn[1:]) / 4
)


@settings(max_examples=200)
@given(TABLES, NAMES.filter(lambda names: not names[0].isdigit()), st.data())
def test_indicators(table, names, data):
    rows = [
        [name, *row] for name, row in zip(names, written_numbers(data.draw, table), strict=False)
    ]
    content = saved(data.draw, [["model", *WORDS[: table.shape[1]]], *rows])
    try:
        found = io.parse_indicators(content, minimize=["dig"])
    except InputError:
        assert set(names) == set(AWKWARD), content
    else:
        expected = orders.dominance(table, labels=names[: len(table)], minimize=[0])
        assert found.poset == expected.poset, content


@settings(max_examples=200)
@given(TABLES, st.data())
def test_data(table, data):
    names = WORDS[: table.shape[1]]
    content = saved(data.draw, [names, *written_numbers(data.draw, table)])
    found = io.parse_table(content)
    assert (list(found.labels), found.numbers().T.tolist()) == (names, table.tolist()), content
