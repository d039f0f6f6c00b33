"""`jaxdag orders sample` and `jaxdag orders list`"""

import argparse
import itertools
import json
import sys
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from jaxdag import orders
from jaxdag._text import printable
from jaxdag.cli.arguments import (
    DEFAULT,
    add_limit,
    add_limits,
    add_samples,
    limits,
)
from jaxdag.cli.hosts import add_distributed
from jaxdag.cli.orders.source import FILE_HELP, add_command, read_poset
from jaxdag.cli.orders.strengths import add_strengths, read_strengths
from jaxdag.cli.output import print_note
from jaxdag.orders.part_samplers import METHODS


def add_to(verbs: Any) -> None:
    parser = add_command(
        verbs, "sample", "draw linear extensions, uniformly or by strengths", _sample
    )
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    add_samples(parser)
    parser.add_argument("--method", choices=METHODS, default="auto", help=DEFAULT)
    add_strengths(parser)
    add_limits(parser, "4")
    add_distributed(parser)

    parser = add_command(verbs, "list", "list the linear extensions", _list)
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    add_limit(parser)


def _sample(arguments: argparse.Namespace) -> int:
    poset = read_poset(arguments.file, arguments)
    options: dict[str, Any] = limits(arguments) | {"strengths": read_strengths(arguments, poset)}
    drawn = orders.sample(
        poset, arguments.n, method=arguments.method, key=arguments.seed, **options
    )
    _print_orders(drawn, poset.labels, arguments.json)
    if arguments.seed is None:
        print_note(f"seed {drawn.seed}")
    return 0


def _list(arguments: argparse.Namespace) -> int:
    poset = read_poset(arguments.file, arguments)
    _print_orders(
        itertools.islice(orders.iterate(poset), arguments.limit), poset.labels, arguments.json
    )
    return 0


def _print_orders(found: Iterable[tuple], labels: Sequence[Hashable], as_json: bool) -> None:
    text = {label: json.dumps(label) if as_json else printable(str(label)) for label in labels}
    line, between = ("[{}]\n", ", ") if as_json else ("{}\n", " < ")
    sys.stdout.writelines(
        line.format(between.join(map(text.__getitem__, order))) for order in found
    )
    sys.stdout.flush()
