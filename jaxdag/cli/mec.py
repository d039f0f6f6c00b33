"""The verbs of `jaxdag mec`."""

import argparse
import itertools
from typing import Any, get_args

from jaxdag import io, mec
from jaxdag.cli import arguments as shared
from jaxdag.cli import reading
from jaxdag.cli.drawing import add_plot_graph, save_drawing
from jaxdag.cli.knowledge import add_knowledge, read_knowledge
from jaxdag.cli.output import (
    EdgePrinter,
    count_as_json,
    exact_count_fields,
    print_fields,
    print_json,
    print_lines,
    print_note,
    probability_lines,
    reporting_partial,
)
from jaxdag.io.dot import dot_lines
from jaxdag.io.drawing import Drawing
from jaxdag.io.edge_list import PARTIALLY_DIRECTED, edge_rows
from jaxdag.io.graphs import Format
from jaxdag.mec import methods
from jaxdag.mec.classes import EquivalenceClass
from jaxdag.mec.listing import member_edges

_KINDS = {
    "dag": "a DAG, taken for its class",
    "cpdag": "a CPDAG",
    "pdag": "not a CPDAG, so taken for its consistent extensions",
}


def add_to(commands: Any) -> None:
    verbs = shared.add_family(commands, "mec", "count and sample Markov equivalence classes")
    _add_method(_add(verbs, "count", "the exact number of DAGs in the class", _count))

    parser = _add(verbs, "marginals", "the exact probability of each edge's directions", _marginals)
    shared.add_limits(parser)

    parser = _add(verbs, "sample", "draw DAGs uniformly from the class", _sample)
    shared.add_samples(parser)
    _add_method(parser)

    shared.add_limit(_add(verbs, "list", "list the DAGs in the class", _list))

    parser = _add(verbs, "essential", "the edges on whose direction the class agrees", _essential)
    summary = "keep the directions of a graph that is no CPDAG: Meek's closure"
    parser.add_argument("--closure", action="store_true", help=summary)
    parser.add_argument("--dot", action="store_true", help="print DOT, for Graphviz")

    parser = _add(verbs, "design", "the interventions that orient the most edges", _design)
    parser.add_argument("-k", type=int, default=1, metavar="K", help="how many" + shared.DEFAULT)
    shared.add_seed(parser)
    shared.add_limits(parser)


def _add(verbs: Any, name: str, summary: str, run: shared.Run) -> argparse.ArgumentParser:
    parser = shared.add_command(verbs, name, summary, run)
    summary = "a DAG, a CPDAG or a partially directed graph; - is stdin"
    parser.add_argument("file", metavar="FILE", help=summary)
    add_plot_graph(parser, "the class")
    add_knowledge(group := parser.add_argument_group("what is known"))
    summary = "an experiment that was made on these nodes together; repeatable"
    group.add_argument("--target", action="append", default=[], metavar="A[,B...]", help=summary)
    add = reading.add_reading(parser, get_args(Format)).add_argument
    add("--undirected", action="store_true", help="every row is an undirected edge")
    add("--transposed", action=argparse.BooleanOptionalAction, help="as pcalg's matrices are")
    return parser


def _add_method(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", choices=methods.NAMES, default="auto", help=shared.DEFAULT)
    shared.add_limits(parser)


@reading.notes_unless_refused()
def _read(arguments: argparse.Namespace) -> tuple[mec.Graph, dict[str, Any]]:
    """Returns the graph, and what is known about it as arguments for a verb."""
    keys = ("format", "header", "separator", "ignore_case", "undirected", "transposed")
    graph = io.parse_graph(reading.read_bytes(arguments.file), **shared.picked(arguments, *keys))
    targets = [shared.labels_in(text, graph.labels) for text in arguments.target]
    return graph, read_knowledge(arguments, graph.labels) | {"targets": targets}


def _note_kind(kind: str) -> None:
    if kind == "pdag":
        print_note(f"the graph is {_KINDS[kind]}")


def _draw_class(arguments: argparse.Namespace, graph: mec.Graph, known: dict[str, Any]) -> None:
    """An empty class is drawn as it was given."""
    if arguments.plot_graph:
        members = EquivalenceClass.of(graph, **known)
        shown = graph if members.obstacle else members.closure().graph()
        save_drawing(arguments.plot_graph, Drawing.of_graph(shown))


def _count(arguments: argparse.Namespace) -> int:
    graph, known = _read(arguments)
    result = mec.count(graph, method=arguments.method, **known, **shared.limits(arguments))
    if arguments.json:
        print_json(count_as_json(result) | {"kind": result.kind, "obstacle": result.obstacle})
    else:
        fields = exact_count_fields(result) | {"input": _KINDS[result.kind]}
        obstacle = {"because": result.obstacle} if result.obstacle else {}
        print_fields(f"{arguments.file}: {len(graph)} nodes", fields | obstacle)
    _draw_class(arguments, graph, known)
    return 0


def _marginals(arguments: argparse.Namespace) -> int:
    graph, known = _read(arguments)
    result = mec.marginals(graph, **known, **shared.limits(arguments))
    if arguments.json:
        print_json({"edges": result.edges(), "labels": result.labels, "kind": result.kind})
    else:
        print_lines(probability_lines(result.edges()))
        _note_kind(result.kind)
    if arguments.plot_graph:
        save_drawing(arguments.plot_graph, Drawing.of_marginals(result, above=0))
    return 0


def _sample(arguments: argparse.Namespace) -> int:
    graph, known = _read(arguments)
    options = {"method": arguments.method, "key": arguments.seed, **shared.limits(arguments)}
    with reporting_partial(lambda partial: _print_samples(arguments, partial)):
        _print_samples(arguments, mec.sample(graph, arguments.n, **known, **options))
    _draw_class(arguments, graph, known)
    return 0


def _print_samples(arguments: argparse.Namespace, drawn: mec.Orientations) -> None:
    EdgePrinter(drawn.labels, arguments.json).print_all(map(drawn.edge_indices, range(len(drawn))))
    _note_kind(drawn.kind)
    if arguments.seed is None:
        print_note(f"seed {drawn.seed}")


def _list(arguments: argparse.Namespace) -> int:
    graph, known = _read(arguments)
    members = EquivalenceClass.of(graph, **known)
    found = itertools.islice(member_edges(members), arguments.limit)
    EdgePrinter(graph.labels, arguments.json).print_all(found)
    _note_kind(members.kind)
    if members.obstacle:
        print_note(members.obstacle)
    _draw_class(arguments, graph, known)
    return 0


def _essential(arguments: argparse.Namespace) -> int:
    graph, known = _read(arguments)
    if any(known.values()) or arguments.closure:
        result = mec.meek_closure(graph, **known)
    else:
        result = mec.essential_graph(graph)
        if (graph.undirected_indices.size or graph.partially_directed) and result != graph:
            print_note("the graph is not a CPDAG; --closure would keep its directions")
    if arguments.json:
        keys = ["directed", "undirected", "labels"]
        keys += ["partially_directed"] * result.could_pass_for_dag
        print_json({key: getattr(result, key) for key in keys})
    elif arguments.dot:
        print_lines(dot_lines(Drawing.of_graph(result)))
    else:
        both = (edge[::way] for edge in result.undirected for way in (1, -1))
        rows = edge_rows([*result.directed, *both], result.labels)  # type: ignore[list-item]
        print_lines([*[PARTIALLY_DIRECTED] * result.could_pass_for_dag, *rows])
    if arguments.plot_graph:
        save_drawing(arguments.plot_graph, Drawing.of_graph(result))
    return 0


def _design(arguments: argparse.Namespace) -> int:
    graph, known = _read(arguments)
    with reporting_partial(lambda partial: _print_design(arguments, partial)):
        plan = mec.design(
            graph, arguments.k, key=arguments.seed, **known, **shared.limits(arguments)
        )
    _print_design(arguments, plan)
    _draw_class(arguments, graph, known)
    return 0


def _print_design(arguments: argparse.Namespace, plan: mec.Design) -> None:
    if arguments.json:
        keys = ("targets", "expected_oriented", "gains", "undirected", "error", "delta", "seed")
        print_json({key: getattr(plan, key) for key in keys})
        return
    totals = itertools.accumulate(plan.gains)
    rows = [f"{total:14.3f}  {node}" for node, total in zip(plan.targets, totals, strict=True)]
    accuracy = f"within {plan.error:.3g} with probability {1 - plan.delta:g}, seed {plan.seed}"
    footer = (
        f"of {plan.undirected} undirected edges, on average; {accuracy if plan.delta else 'exact'}"
    )
    print_lines(["edges oriented  after an intervention on", *rows, footer])
