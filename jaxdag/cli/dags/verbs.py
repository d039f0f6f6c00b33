"""The verbs of `jaxdag dags`."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any, get_args

from jaxdag import InputError, dags, io
from jaxdag._runtime.deadline import time_limited
from jaxdag.cli import arguments as shared
from jaxdag.cli.dags import answers, reports
from jaxdag.cli.dags.source import add_command, read_weights
from jaxdag.cli.drawing import add_plot_graph
from jaxdag.cli.output import print_json, print_note, reporting_partial
from jaxdag.dags import methods
from jaxdag.dags.graph_features.results import Feature
from jaxdag.dags.limits import Verb
from jaxdag.dags.sources import Weights
from jaxdag.io.drawing import LIKELY

_ACCURACY = ("error", "delta")

Compute = Callable[..., Any]
"""Takes the weights, the parsed arguments, and the options that all verbs share."""

Report = Callable[[Any, Weights, argparse.Namespace], None]


def add_to(verbs: Any) -> None:
    parser = add_verb(verbs, "count", "the total weight of all DAGs", _count, reports.count)
    parser.add_argument("--integer", action="store_true", help="the exact integer, even if slow")

    summary = "the probability of every edge"
    parser = add_verb(verbs, "marginals", summary, _marginals, _report_marginals)
    add = parser.add_argument
    add("--feature", choices=get_args(Feature), help="its probabilities, in place of the edges'")
    summary = "for cpdag from a score file: an experiment that was made; repeatable"
    add("--target", action="append", metavar="A[,B...]", help=summary)
    summary = f"list what is likelier (default: {reports.SHOWN_ABOVE}, and {LIKELY} in a drawing)"
    add("--above", type=float, metavar="P", help=summary + "; --json has all")
    shared.add_plot(parser, "the probabilities")
    add_plot_graph(parser, "the likely edges")

    summary = "the total causal effects of a variable, averaged over DAGs"
    parser = add_verb(verbs, "sample", summary, _effects, answers.effects, name="effects")
    add = parser.add_argument
    add("--cause", required=True, metavar="A", help="the variable that is set")
    add("--effect", action="append", metavar="B", help="repeatable (default: all others)")
    add("--level", type=float, default=0.95, help="of the intervals" + shared.DEFAULT)
    add("-n", type=int, metavar="K", help="how many DAGs (default: 4000, or 1000 for states)")
    shared.add_plot(parser, "the intervals")

    parser = add_verb(verbs, "best", "a DAG of the highest weight", _best, reports.best)
    add_plot_graph(parser, "it")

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
    verbs: Any, verb: Verb, summary: str, compute: Compute, report: Report, name: str = ""
) -> argparse.ArgumentParser:
    """Adds a command that has the methods of `verb`, and by default its name."""
    parser = add_command(verbs, name or verb, summary, partial(_run, verb, compute, report))
    add = parser.add_argument
    summary = "auto is exact wherever that fits, and else takes the chain gibbs"
    add("--method", choices=methods.names(verb), default="auto", help=summary)
    if verb != "best":
        summary = "of every probability, for the chain and for sampled features" + shared.DEFAULT
        add("--error", type=float, default=methods.DEFAULT_ERROR, help=summary)
        summary = "the chance that some probability is further off" + shared.DEFAULT
        add("--delta", type=float, default=methods.DEFAULT_DELTA, help=summary)
    shared.add_seed(parser)
    shared.add_long_run(parser)
    return parser


def _run(verb: Verb, compute: Compute, report: Report, arguments: argparse.Namespace) -> int:
    options = shared.limits(arguments) | {"key": arguments.seed}
    options |= shared.picked(arguments, "method", "checkpoint", *_ACCURACY * (verb != "best"))
    with time_limited(arguments.time_limit):  # which the scoring counts towards
        weights = read_weights(arguments, "sample" if _needs_samples(arguments) else verb)

        def report_partial(found: Any) -> None:
            # A chain that stops before its replicas agree leaves only the edge probabilities.
            wants_edges = verb == "marginals" and arguments.feature is None
            if wants_edges or not isinstance(found, dags.Marginals):
                report(found, weights, arguments)

        with reporting_partial(report_partial):
            result = compute(weights, arguments, **options)
    report(result, weights, arguments)
    return 0


def _needs_samples(arguments: argparse.Namespace) -> bool:
    return vars(arguments).get("feature") not in (None, "adjacent")


def _count(weights: Weights, arguments: argparse.Namespace, **options: Any) -> dags.DagCount:
    return dags.count(weights, integer=arguments.integer, **options)


def _marginals(weights: Weights, arguments: argparse.Namespace, **options: Any) -> Any:
    if arguments.target and arguments.feature != "cpdag":
        raise InputError("--target applies only to --feature cpdag; for rows, use --interventions")
    if arguments.feature is None:
        return dags.marginals(weights, **options)
    targets = arguments.target and [
        shared.labels_in(own, weights.labels) for own in arguments.target
    ]
    return dags.features(weights, arguments.feature, targets=targets, **options)


def _report_marginals(result: Any, weights: Weights, arguments: argparse.Namespace) -> None:
    (answers.features if arguments.feature else reports.marginals)(result, weights, arguments)


def _effects(weights: Weights, arguments: argparse.Namespace, **options: Any) -> dags.Effects:
    if not isinstance(weights, dags.Scores):
        raise InputError("effects need a table of data")
    cause = shared.label_of(arguments.cause, weights.labels)
    effect = arguments.effect and [shared.label_of(own, weights.labels) for own in arguments.effect]
    options |= {"level": arguments.level, "samples": arguments.n}
    return dags.effects(weights, cause, effect, **options)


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
