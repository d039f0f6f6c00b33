"""The verbs of `jaxdag dags`."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

from jaxdag import InputError, Interrupted, TimeLimitError, dags, io
from jaxdag._runtime.deadline import time_limited
from jaxdag.cli import arguments as shared
from jaxdag.cli.dags import reports
from jaxdag.cli.dags.source import add_command, read_weights
from jaxdag.cli.output import print_json, print_note
from jaxdag.dags import methods
from jaxdag.dags.limits import Verb
from jaxdag.dags.sources import Weights

_SHOWN_ABOVE = 0.01
_ACCURACY = ("error", "delta")

Compute = Callable[..., Any]
"""Takes the weights, the parsed arguments, and the options that all verbs share."""

Report = Callable[[Any, Weights, argparse.Namespace], None]


def add_to(verbs: Any) -> None:
    parser = add_verb(verbs, "count", "the total weight of all DAGs", _count, reports.count)
    parser.add_argument("--integer", action="store_true", help="the exact integer, even if slow")

    summary = "the probability of every edge"
    parser = add_verb(verbs, "marginals", summary, _marginals, reports.marginals)
    summary = "list the edges that are likelier; --json has all" + shared.DEFAULT
    parser.add_argument("--above", type=float, default=_SHOWN_ABOVE, metavar="P", help=summary)
    shared.add_plot(parser, "the probabilities")

    add_verb(verbs, "best", "a DAG of the highest weight", _best, reports.best)

    summary = "draw DAGs in proportion to their weights"
    parser = add_verb(verbs, "sample", summary, _sample, reports.samples)
    parser.add_argument("-n", type=int, default=1, metavar="K", help="how many" + shared.DEFAULT)
    parser.add_argument("--order-modular", action="store_true", help="with importance weights")

    parser = add_command(verbs, "score", "write the local scores to a file", _score)
    summary = "with numbers for nodes if it ends in .jkl, and else with names"
    parser.add_argument(
        "-o", "--output", required=True, type=shared.output_path, metavar="FILE", help=summary
    )


def add_verb(
    verbs: Any, verb: Verb, summary: str, compute: Compute, report: Report
) -> argparse.ArgumentParser:
    """Adds a verb that has a choice of methods."""
    parser = add_command(verbs, verb, summary, partial(_run, verb, compute, report))
    add = parser.add_argument
    summary = "auto is exact wherever that fits, and else takes the chain gibbs"
    add("--method", choices=methods.names(verb), default="auto", help=summary)
    if verb != "best":
        summary = "the chain's estimated error of every edge probability" + shared.DEFAULT
        add("--error", type=float, default=methods.DEFAULT_ERROR, help=summary)
        summary = "the chance that some edge is further off" + shared.DEFAULT
        add("--delta", type=float, default=methods.DEFAULT_DELTA, help=summary)
    shared.add_seed(parser)
    shared.add_long_run(parser)
    return parser


def _run(verb: Verb, compute: Compute, report: Report, arguments: argparse.Namespace) -> int:
    options = shared.limits(arguments) | {"key": arguments.seed}
    options |= shared.picked(arguments, "method", "checkpoint", *_ACCURACY * (verb != "best"))
    with time_limited(arguments.time_limit):  # which the scoring counts towards
        weights = read_weights(arguments, verb)
        try:
            result = compute(weights, arguments, **options)
        except (TimeLimitError, Interrupted) as stop:
            # A chain that stops before its replicas agree leaves only the edge probabilities.
            is_other_kind = isinstance(stop.partial, dags.Marginals) and verb != "marginals"
            if stop.partial is not None and not is_other_kind:
                report(stop.partial, weights, arguments)
            raise
    report(result, weights, arguments)
    return 0


def _count(weights: Weights, arguments: argparse.Namespace, **options: Any) -> dags.DagCount:
    return dags.count(weights, integer=arguments.integer, **options)


def _marginals(weights: Weights, _: argparse.Namespace, **options: Any) -> dags.Marginals:
    return dags.marginals(weights, **options)


def _best(weights: Weights, _: argparse.Namespace, **options: Any) -> dags.Best:
    return dags.best(weights, **options)


def _sample(weights: Weights, arguments: argparse.Namespace, **options: Any) -> dags.Dags:
    if not arguments.order_modular:
        return dags.sample(weights, arguments.n, **options)
    if arguments.method != "auto":
        raise InputError("--order-modular has no choice of --method")
    limits = shared.limits(arguments)
    return dags.sample_order_modular(weights, arguments.n, key=arguments.seed, **limits)


def _score(arguments: argparse.Namespace) -> int:
    weights = read_weights(arguments, None)
    scores = weights if isinstance(weights, dags.Scores) else weights.to_scores()
    with shared.writing(arguments.output):
        io.write_scores(scores, arguments.output)
    sets, pruned = scores.number_of_sets, scores.is_pruned
    if arguments.json:
        written = {"file": str(arguments.output), "labels": scores.labels, "parent_sets": sets}
        print_json(written | {"pruned": pruned})
    else:
        kind = "pruned scores" if pruned else "scores"
        print_note(f"wrote {sets:,} {kind} of {len(scores)} nodes to {arguments.output}")
    return 0
