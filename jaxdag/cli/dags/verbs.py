"""The verbs of `jaxdag dags`."""

import argparse
from typing import Any, get_args

from jaxdag import dags, io
from jaxdag.cli import arguments as shared
from jaxdag.cli.dags.source import add_command, read_weights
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
from jaxdag.dags.sampling import Method
from jaxdag.io.edge_list import edge_rows

_SHOWN_ABOVE = 0.01


def add_to(verbs: Any) -> None:
    parser = add_command(verbs, "count", "the total weight of all DAGs", _count)
    parser.add_argument("--integer", action="store_true", help="the exact integer, even if slow")

    parser = add_command(verbs, "marginals", "the exact probability of every edge", _marginals)
    summary = "list the edges that are likelier; --json has all" + shared.DEFAULT
    parser.add_argument("--above", type=float, default=_SHOWN_ABOVE, metavar="P", help=summary)
    shared.add_plot(parser, "the probabilities")

    add_command(verbs, "best", "a DAG of the highest weight", _best)

    parser = add_command(verbs, "sample", "draw DAGs from the exact distribution", _sample)
    shared.add_samples(parser)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--method", choices=get_args(Method), default="auto", help=shared.DEFAULT)
    choice.add_argument("--order-modular", action="store_true", help="with importance weights")

    parser = add_command(verbs, "score", "write the local scores to a file", _score)
    summary = "with numbers for nodes if it ends in .jkl, and else with names"
    parser.add_argument(
        "-o", "--output", required=True, type=shared.output_path, metavar="FILE", help=summary
    )


def _count(arguments: argparse.Namespace) -> int:
    weights = read_weights(arguments, "count")
    result = dags.count(weights, integer=arguments.integer, max_memory=arguments.max_memory)
    if arguments.json:
        print_json(count_as_json(result))
    else:
        radius = result.log_upper - result.log_count
        rounding = {"rounding": f"at most {radius:.1e} in ln count"}
        fields = exact_count_fields(result, weights.is_whole)
        print_fields(
            _title(arguments, weights), fields | (rounding if result.count is None else {})
        )
    return 0


def _marginals(arguments: argparse.Namespace) -> int:
    weights = read_weights(arguments, "marginals")
    result = dags.marginals(weights, max_memory=arguments.max_memory)
    footer = f"exact to {result.error:.1e}"
    if arguments.json:
        keys = ("labels", "error", "log_count")
        table = {"edge_probability": result.edge_probability.tolist()}
        print_json({key: getattr(result, key) for key in keys} | table)
    elif isinstance(weights, dags.Symmetric):
        print_lines([f"every edge: {result.edge_probability.max(initial=0):.6f}", footer])
    else:
        lines = probability_lines(result.edges(arguments.above))
        print_lines([*lines, f"{footer}; the others are at most {arguments.above:g}"])
    shared.save_figure(arguments.plot, "edge_probabilities", result)
    return 0


def _best(arguments: argparse.Namespace) -> int:
    result = dags.best(read_weights(arguments, "best"), max_memory=arguments.max_memory)
    if arguments.json:
        print_json({"score": result.score, "edges": result.edges, "labels": result.labels})
    else:
        # An edge list, for `jaxdag mec` and `jaxdag orders` to read.
        print_lines([f"# score {result.score:.6f}", *edge_rows(result.edges, result.labels)])
    return 0


def _sample(arguments: argparse.Namespace) -> int:
    weights = read_weights(arguments, "sample")
    options = {"key": arguments.seed, "max_memory": arguments.max_memory}
    drawn: dags.Dags
    if arguments.order_modular:
        drawn = dags.sample_order_modular(weights, arguments.n, **options)
        for edges, weight in zip(drawn, drawn.weights.tolist(), strict=True):
            if arguments.json:
                print_json({"weight": weight, "edges": edges})
            else:
                print_lines([f"{weight:.3e}  " + ", ".join(f"{a} -> {b}" for a, b in edges)])
        print_note(f"effective sample size {drawn.effective_size:.1f}")
    else:
        drawn = dags.sample(weights, arguments.n, method=arguments.method, **options)
        EdgePrinter(drawn.labels, arguments.json).print_all(
            map(drawn.edge_indices, range(len(drawn)))
        )
    if arguments.seed is None:
        print_note(f"seed {drawn.seed}")
    return 0


def _score(arguments: argparse.Namespace) -> int:
    weights = read_weights(arguments, None)
    scores = weights if isinstance(weights, dags.Scores) else weights.to_scores()
    with shared.writing(arguments.output):
        io.write_scores(scores, arguments.output)
    sets = sum(map(len, scores.parent_sets))
    if arguments.json:
        print_json({"file": str(arguments.output), "labels": scores.labels, "parent_sets": sets})
    else:
        print_note(f"wrote {sets:,} scores of {len(scores)} nodes to {arguments.output}")
    return 0


def _title(arguments: argparse.Namespace, weights: dags.Scores | dags.Symmetric) -> str:
    return (f"{arguments.file}: " if arguments.file else "") + f"{len(weights.labels)} nodes"
