"""`jaxdag mec`"""

import argparse
import itertools
from collections.abc import Hashable
from typing import Any, get_args

from jaxdag import io, mec
from jaxdag.cli import arguments as shared
from jaxdag.cli import reading
from jaxdag.cli.output import (
    EdgePrinter,
    count_as_json,
    exact_count_fields,
    print_fields,
    print_json,
    print_lines,
    print_note,
    probability_lines,
)
from jaxdag.io.dot import dot_lines
from jaxdag.io.edge_list import PARTIALLY_DIRECTED, edge_rows
from jaxdag.io.graphs import Format
from jaxdag.mec.classes import Members
from jaxdag.mec.counting import Method
from jaxdag.mec.listing import member_ends

_KINDS = {
    "dag": "a DAG, taken for its class",
    "cpdag": "a CPDAG",
    "pdag": "not a CPDAG, so taken for its consistent extensions",
}


def add_to(commands: Any) -> None:
    verbs = shared.add_family(commands, "mec", "count and sample Markov equivalence classes")
    _add_method(_add(verbs, "count", "the exact number of DAGs in the class", _count))
    _add(verbs, "marginals", "the exact probability of each edge's directions", _marginals)

    parser = _add(verbs, "sample", "draw DAGs uniformly from the class", _sample)
    shared.add_samples(parser)
    _add_method(parser)

    shared.add_limit(_add(verbs, "list", "list the DAGs in the class", _list))

    parser = _add(verbs, "essential", "the edges on whose direction the class agrees", _essential)
    summary = "keep the directions of a graph that is no CPDAG: Meek's closure"
    parser.add_argument("--closure", action="store_true", help=summary)
    parser.add_argument("--dot", action="store_true", help="print DOT, for Graphviz")


def _add(verbs: Any, name: str, summary: str, run: shared.Run) -> argparse.ArgumentParser:
    parser = shared.add_command(verbs, name, summary, run)
    summary = "a DAG, a CPDAG or a partially directed graph; - is stdin"
    parser.add_argument("file", metavar="FILE", help=summary)
    shared.add_edges(parser, "--require", "only the DAGs with A -> B")
    add = reading.add_reading(parser, get_args(Format)).add_argument
    add("--undirected", action="store_true", help="every row is an undirected edge")
    add("--transposed", action=argparse.BooleanOptionalAction, help="as pcalg's matrices are")
    return parser


def _add_method(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", choices=get_args(Method), default="auto", help=shared.DEFAULT)
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help="of the slow methods")


@reading.notes_unless_refused()
def _read(arguments: argparse.Namespace) -> tuple[mec.Graph, list[tuple[Hashable, ...]]]:
    keys = ("format", "header", "separator", "ignore_case", "undirected", "transposed")
    graph = io.parse_graph(reading.read_bytes(arguments.file), **shared.picked(arguments, *keys))
    return graph, shared.edges_in(arguments.require, graph.labels)


def _note_kind(kind: str) -> None:
    if kind == "pdag":
        print_note(f"the graph is {_KINDS[kind]}")


def _count(arguments: argparse.Namespace) -> int:
    graph, required = _read(arguments)
    result = mec.count(graph, required=required, **shared.picked(arguments, "method", "time_limit"))
    if arguments.json:
        print_json(count_as_json(result) | {"kind": result.kind, "obstacle": result.obstacle})
    else:
        fields = exact_count_fields(result) | {"input": _KINDS[result.kind]}
        obstacle = {"because": result.obstacle} if result.obstacle else {}
        print_fields(f"{arguments.file}: {len(graph)} nodes", fields | obstacle)
    return 0


def _marginals(arguments: argparse.Namespace) -> int:
    graph, required = _read(arguments)
    result = mec.marginals(graph, required=required)
    if arguments.json:
        print_json({"edges": result.edges(), "labels": result.labels, "kind": result.kind})
    else:
        print_lines(probability_lines(result.edges()))
        _note_kind(result.kind)
    return 0


def _sample(arguments: argparse.Namespace) -> int:
    graph, required = _read(arguments)
    options = shared.picked(arguments, "method", "time_limit")
    drawn = mec.sample(graph, arguments.n, required=required, key=arguments.seed, **options)
    EdgePrinter(graph.labels, arguments.json).print_all(map(drawn.edge_indices, range(len(drawn))))
    _note_kind(drawn.kind)
    if arguments.seed is None:
        print_note(f"seed {drawn.seed}")
    return 0


def _list(arguments: argparse.Namespace) -> int:
    graph, required = _read(arguments)
    members = Members.of(graph, required)
    found = itertools.islice(member_ends(members), arguments.limit)
    EdgePrinter(graph.labels, arguments.json).print_all(found)
    _note_kind(members.kind)
    if members.obstacle:
        print_note(members.obstacle)
    return 0


def _essential(arguments: argparse.Namespace) -> int:
    graph, required = _read(arguments)
    if required or arguments.closure:
        result = mec.meek_closure(graph, required=required)
    else:
        result = mec.essential_graph(graph)
        if (graph.lines.size or graph.partially_directed) and result != graph:
            print_note("the graph is not a CPDAG; --closure would keep its directions")
    if arguments.json:
        keys = (
            "directed",
            "undirected",
            "labels",
            *["partially_directed"] * result.could_pass_for_dag,
        )
        print_json({key: getattr(result, key) for key in keys})
    elif arguments.dot:
        print_lines(dot_lines(result))
    else:
        both = (edge[::way] for edge in result.undirected for way in (1, -1))
        rows = edge_rows([*result.directed, *both], result.labels)  # type: ignore[list-item]
        print_lines([*[PARTIALLY_DIRECTED] * result.could_pass_for_dag, *rows])
    return 0
