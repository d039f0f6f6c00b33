"""`jaxdag orders marginals`"""

import argparse
import math
from typing import Any, get_args

import numpy as np

from jaxdag import InputError, orders
from jaxdag.cli.arguments import (
    DEFAULT,
    add_edges,
    add_limits,
    add_plot,
    add_seed,
    edges_in,
    limits,
    picked,
    save_figure,
)
from jaxdag.cli.hosts import add_distributed
from jaxdag.cli.orders.source import FILE_HELP, add_command, read_poset
from jaxdag.cli.orders.strengths import add_strengths, read_strengths
from jaxdag.cli.output import print_json, print_lines, reporting_partial
from jaxdag.orders.ranking import DEFAULT_DELTA, DEFAULT_ERROR, Method


def add_to(verbs: Any) -> None:
    parser = add_command(verbs, "marginals", "rank the elements by their expected position", _run)
    add = parser.add_argument
    add("file", metavar="FILE", help=FILE_HELP)
    add_edges(parser, "--pair", "find only the probability that A comes before B")
    add("--top", type=int, metavar="K", help="find only expected ranks and P(rank <= K)")
    add("--ranks-only", action="store_true", help="find only the expected ranks")
    add_strengths(parser)
    add("--method", choices=get_args(Method), default="auto", help=DEFAULT)
    add("--error", type=float, default=DEFAULT_ERROR, help="of any sampled probability" + DEFAULT)
    add("--delta", type=float, default=DEFAULT_DELTA, help="chance of a larger error" + DEFAULT)
    add_limits(parser, "4")
    add_distributed(parser)
    add_seed(parser)
    add_plot(parser, "the rank probabilities")


def _run(arguments: argparse.Namespace) -> int:
    if arguments.plot and (arguments.pair or arguments.ranks_only or arguments.top is not None):
        raise InputError(
            "--plot draws all rank probabilities: leave out --pair, --top, --ranks-only"
        )
    poset = read_poset(arguments.file, arguments)
    options = picked(arguments, "method", "error", "delta", "top", "ranks_only") | limits(arguments)
    pairs, strengths = edges_in(arguments.pair, poset.labels), read_strengths(arguments, poset)
    with reporting_partial(lambda partial: _print(partial, arguments)):
        result = orders.marginals(
            poset, pairs=pairs, strengths=strengths, key=arguments.seed, **options
        )
    _print(result, arguments)
    save_figure(arguments.plot, "rank_probabilities", result)
    return 0


def _print(result: orders.Marginals, arguments: argparse.Namespace) -> None:
    if not arguments.json:
        print_lines([*_ranking(result, arguments.top), *_pairs(result), *_accuracy(result)])
        return
    fields = {key: getattr(result, key) for key in ("labels", "error", "method", "seed")}
    for key in ("expected_rank", "precedence", "rank_probability", "top_probability"):
        if (array := getattr(result, key)) is not None:
            fields[key] = array.tolist()
    marks = {"pairs": result.pairs, "wider_than_asked": result.wider_than_asked}
    print_json(fields | {key: value for key, value in marks.items() if value})


def _ranking(result: orders.Marginals, top: int | None) -> list[str]:
    if (expected := result.expected_rank) is None:
        return []
    columns = {"expected rank": [f"{rank:.2f}" for rank in expected]}
    order = np.argsort(expected, kind="stable")
    if result.rank_probability is not None:
        cumulative = result.rank_probability.cumsum(axis=1)
        ends = (1 + (cumulative < share).sum(axis=1) for share in (0.05 + 1e-9, 0.95 - 1e-9))
        columns["90% of ranks"] = [f"{first}-{last}" for first, last in zip(*ends, strict=True)]
    if result.top_probability is not None:
        columns[f"P(rank <= {top})"] = [f"{chance:.6f}" for chance in result.top_probability]
        order = np.lexsort((expected, -result.top_probability.round(6)))
    cells = [[text.rjust(len(title)) for text in texts] for title, texts in columns.items()]
    rows = ([*(own[index] for own in cells), str(result.labels[index])] for index in order)
    return ["  ".join(row) for row in ([*columns, "element"], *rows)]


def _pairs(result: orders.Marginals) -> list[str]:
    lines = [f"{chance:11.6f}  {a} before {b}" for a, b, chance in result.pairs or ()]
    return ["probability  pair", *lines] if lines else []


def _accuracy(result: orders.Marginals) -> list[str]:
    if result.method == "exact":
        return ["exact"]
    error = math.ceil(result.error * 1e4) / 1e4 if result.wider_than_asked else result.error
    return ["stopped early, so the error is larger than asked for"] * result.wider_than_asked + [
        f"from {result.samples} samples, seed {result.seed}: every probability is within "
        f"{error:g}, failing with probability at most {result.delta:g}"
    ]
