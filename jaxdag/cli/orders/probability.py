"""`jaxdag orders probability`"""

import argparse
from typing import Any, get_args

from jaxdag import orders
from jaxdag.cli.arguments import DEFAULT, add_limits, add_long_run, add_seed, limits, picked
from jaxdag.cli.orders.source import FILE_HELP, add_command, read_poset
from jaxdag.cli.orders.strengths import add_strengths, read_strengths
from jaxdag.cli.output import (
    estimate_fields,
    print_fields,
    print_json,
    reporting_partial,
    scientific,
)
from jaxdag.orders.options import Options
from jaxdag.orders.weighted.probability import Method


def add_to(verbs: Any) -> None:
    summary = "find the probability that a Plackett-Luce ranking obeys the poset"
    parser = add_command(verbs, "probability", summary, _run)
    parser.set_defaults(method="auto", epsilon=Options.epsilon, delta=Options.delta)
    add = parser.add_argument
    add("file", metavar="FILE", help=FILE_HELP)
    add_strengths(parser, required=True)
    add("--method", choices=get_args(Method), help=DEFAULT)
    add("--epsilon", type=float, help="relative error of an estimate" + DEFAULT)
    add("--delta", type=float, help="chance that an estimate is further off" + DEFAULT)
    add_limits(parser, "4")
    add_seed(parser)
    add_long_run(parser)


def _run(arguments: argparse.Namespace) -> int:
    poset = read_poset(arguments.file, arguments)
    strengths = read_strengths(arguments, poset) or {}
    options = picked(arguments, "method", "epsilon", "delta", "checkpoint") | limits(arguments)
    title = f"{arguments.file}: {len(poset)} elements"
    with reporting_partial(lambda partial: _print(title, partial, arguments.json)):
        result = orders.probability(poset, strengths, key=arguments.seed, **options)
    _print(title, result, arguments.json)
    return 0


def _print(title: str, result: orders.Probability, as_json: bool) -> None:
    log = result.log_probability
    if as_json:
        keys = ["log_probability", "log_lower", "log_upper", "method", "seed"]
        keys += ["wider_than_asked"] * result.wider_than_asked
        print_json({key: getattr(result, key) for key in keys})
    elif result.method == "exact" and not result.wider_than_asked:
        fields = {"P": scientific(log, 5), "ln P": f"{log:.6f}", "method": "exact"}
        print_fields(title, fields)
    else:
        print_fields(title, estimate_fields("P", log, result))
