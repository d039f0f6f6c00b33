"""`jaxdag orders marginals`"""

import argparse
from typing import Any, get_args

import numpy as np

from jaxdag import orders
from jaxdag.cli.arguments import (
    DEFAULT,
    add_limits,
    add_plot,
    add_seed,
    limits,
    picked,
    save_figure,
)
from jaxdag.cli.hosts import add_distributed
from jaxdag.cli.orders.source import FILE_HELP, add_command, read_poset
from jaxdag.cli.output import print_json, print_lines
from jaxdag.orders.ranking import DEFAULT_DELTA, DEFAULT_ERROR, Method


def add_to(verbs: Any) -> None:
    parser = add_command(verbs, "marginals", "rank the elements by their expected place", _run)
    add = parser.add_argument
    add("file", metavar="FILE", help=FILE_HELP)
    add("--method", choices=get_args(Method), default="auto", help=DEFAULT)
    add("--error", type=float, default=DEFAULT_ERROR, help="of any sampled probability" + DEFAULT)
    add("--delta", type=float, default=DEFAULT_DELTA, help="chance of a larger error" + DEFAULT)
    add_limits(parser, "4")
    add_distributed(parser)
    add_seed(parser)
    add_plot(parser, "the rank probabilities")


def _run(arguments: argparse.Namespace) -> int:
    options = picked(arguments, "method", "error", "delta") | limits(arguments)
    result = orders.marginals(read_poset(arguments.file, arguments), key=arguments.seed, **options)
    if arguments.json:
        arrays = ("expected_rank", "precedence", "rank_probability")
        print_json(
            {key: getattr(result, key) for key in ("labels", "error", "method", "seed")}
            | {key: getattr(result, key).tolist() for key in arrays}
        )
    else:
        print_lines(_table(result))
    save_figure(arguments.plot, "rank_probabilities", result)
    return 0


def _table(result: orders.Marginals) -> list[str]:
    cumulative, expected = result.rank_probability.cumsum(axis=1), result.expected_rank
    first, last = (1 + (cumulative < share).sum(axis=1) for share in (0.05 + 1e-9, 0.95 - 1e-9))
    lines = ["expected rank  90% of ranks  element"]
    for i in np.argsort(expected, kind="stable"):
        span = f"{first[i]}-{last[i]}"
        lines.append(f"{expected[i]:13.2f}  {span:>12}  {result.labels[i]!s}")
    if result.method == "exact":
        return [*lines, "exact"]
    return [
        *lines,
        f"from {result.samples} samples, seed {result.seed}: every probability is within "
        f"{result.error:g}, failing with probability at most {result.delta:g}",
    ]
