"""`jaxdag orders count`"""

import argparse
from typing import Any, get_args

from jaxdag import Count, InputError, Interrupted, JaxdagError
from jaxdag.cli.arguments import (
    DEFAULT,
    add_limits,
    add_long_run,
    add_plot,
    add_seed,
    picked,
    save_figure,
)
from jaxdag.cli.orders.source import FILE_HELP, add_command, read_poset
from jaxdag.cli.output import (
    count_as_json,
    estimate_fields,
    exact_count_fields,
    exit_status,
    print_error,
    print_fields,
    print_json,
)
from jaxdag.orders import Failure, Poset
from jaxdag.orders.many import counts_with
from jaxdag.orders.methods import METHODS
from jaxdag.orders.methods.telescope import Pivot, SamplerName
from jaxdag.orders.options import Options


def add_to(verbs: Any) -> None:
    summary = "count linear extensions, exactly or within a factor 1 + epsilon"
    parser = add_command(verbs, "count", summary, _run)
    parser.set_defaults(method="auto", epsilon=Options.epsilon, delta=Options.delta)
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help=FILE_HELP)
    add("--method", choices=METHODS, help="how to count" + DEFAULT)
    add("--epsilon", type=float, help="relative error of an estimate" + DEFAULT)
    add("--delta", type=float, help="chance that an estimate is further off" + DEFAULT)
    add("--integer", action="store_true", help="find the exact integer even if that is slow")
    add_limits(parser, "4, or 1 for armc")
    add("--sampler", choices=get_args(SamplerName), help="of the telescopes (default: sweep)")
    add("--pivot", choices=get_args(Pivot), help="of the telescopes (default: random)")
    add("--runs", type=int, metavar="N", help="of tpa or tpa-basic, in place of --epsilon")
    add_seed(parser)
    add_long_run(parser)
    add_plot(parser, "the Hasse diagram")


def _run(arguments: argparse.Namespace) -> int:
    options = Options.of(
        **picked(arguments, "sampler", "pivot", "runs", *Options.__dataclass_fields__)
    )
    if (arguments.plot or arguments.checkpoint) and len(arguments.files) > 1:
        raise InputError("--plot and --checkpoint take one file at a time")

    posets = [_poset_or_error(name, arguments) for name in arguments.files]
    results, statuses = counts_with(options, posets, arguments.seed), []
    for name, poset in zip(arguments.files, posets, strict=True):
        try:
            result = next(results)
        except Interrupted as stop:
            _print(name, poset, stop.partial, arguments.json)
            raise
        if isinstance(result, Failure):  # which costs no other file its result
            _print(name, poset, getattr(result.error, "partial", None), arguments.json)
            print_error(f"{name}: {result.error}")
            statuses.append(exit_status(result.error))
        else:
            _print(name, poset, result, arguments.json)
        if isinstance(poset, Poset):
            save_figure(arguments.plot, "hasse", poset)
    return min(statuses, default=0)


def _print(name: str, poset: Poset | JaxdagError, result: Count | None, as_json: bool) -> None:
    if result is None or not isinstance(poset, Poset):
        return
    if as_json:
        marks = {"wider_than_asked": True} if result.wider_than_asked else {}
        print_json(count_as_json(result) | {"seed": result.seed, "file": name} | marks)
    else:
        print_fields(f"{name}: {len(poset)} elements", _fields(result))


def _poset_or_error(name: str, arguments: argparse.Namespace) -> Poset | JaxdagError:
    try:
        return read_poset(name, arguments)
    except JaxdagError as error:
        return error


def _fields(result: Count) -> dict[str, str]:
    if result.method == "exact":
        return exact_count_fields(result) | {"method": "exact"}
    return estimate_fields("count", result.log_count, result)
