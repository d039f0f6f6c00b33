"""The options that read a poset."""

import argparse
from typing import Any, get_args

from jaxdag import io
from jaxdag._notes import note
from jaxdag.cli import arguments as shared
from jaxdag.cli import reading
from jaxdag.io.graphs import Format
from jaxdag.orders import Poset

FILE_HELP = "a DAG in any format, or a table of indicators; - is stdin"


def add_command(commands: Any, name: str, summary: str, run: shared.Run) -> argparse.ArgumentParser:
    parser = shared.add_command(commands, name, summary, run)
    add = reading.add_reading(parser, (*get_args(Format), "table")).add_argument
    add(
        "--minimize",
        action="append",
        default=[],
        metavar="COLUMN",
        help="less is better there; implies a table, which is never guessed; repeatable",
    )
    add("--transposed", action="store_true", help="reverse every edge, as for pcalg's matrices")
    shared.add_edges(parser, "--require", "only the orders with A before B")
    return parser


@reading.notes_unless_refused()
def read_poset(name: str, arguments: argparse.Namespace) -> Poset:
    poset = _read(name, arguments)
    return poset.requiring(shared.edges_in(arguments.require, poset.labels))


def _read(name: str, arguments: argparse.Namespace) -> Poset:
    content = reading.read_bytes(name)
    if arguments.format != "table" and not arguments.minimize:
        keys = ("format", "header", "separator", "ignore_case", "transposed")
        return io.parse_poset(content, **shared.picked(arguments, *keys))
    options = shared.picked(arguments, "minimize", "row_names", "separator")
    found = io.parse_indicators(content, **options)
    for kept, others in found.merged.items():
        note(f"these rows are equal: {', '.join(map(str, (kept, *others)))}")
    return found.poset
