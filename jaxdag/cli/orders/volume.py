"""`jaxdag orders volume`"""

import argparse
from typing import Any

from jaxdag import orders
from jaxdag.cli.arguments import DEFAULT, add_plot, add_seed, picked, save_figure
from jaxdag.cli.hosts import add_distributed
from jaxdag.cli.orders.source import FILE_HELP, add_command, read_poset
from jaxdag.cli.output import print_json, print_lines
from jaxdag.orders.volumes import DEFAULT_RUNS

_COLUMNS = ("slacks", "log_volumes", "log_lower", "log_upper")
_MOST_LINES = 20


def add_to(verbs: Any) -> None:
    summary = "trace the volume of the order polytope against the slack of its covers, by TPA"
    parser = add_command(verbs, "volume", summary, _run)
    add = parser.add_argument
    add("file", metavar="FILE", help=FILE_HELP)
    add("--runs", type=int, default=DEFAULT_RUNS, metavar="N", help="of TPA" + DEFAULT)
    add("--delta", type=float, default=0.05, help="chance that the band misses" + DEFAULT)
    add("--time-limit", type=float, metavar="SECONDS", help="then stop")
    add("--progress", action=argparse.BooleanOptionalAction, help="default: a bar on a terminal")
    add_distributed(parser)
    add_seed(parser)
    add_plot(parser, "the curve and its band")


def _run(arguments: argparse.Namespace) -> int:
    options = picked(arguments, "runs", "delta", "time_limit", "progress")
    poset = read_poset(arguments.file, arguments)
    curve = orders.volume_curve(poset, key=arguments.seed, **options)
    arrays = {key: getattr(curve, key).tolist() for key in (*_COLUMNS, "lengths")}
    if arguments.json:
        print_json(arrays | {"delta": curve.delta, "seed": curve.seed})
    else:
        *rows, last = zip(*(arrays[key] for key in _COLUMNS), strict=True)
        shown = [*rows[:: len(rows) // _MOST_LINES + 1], last]
        lines = ["{:8.6f}  {:10.3f}  [{:.3f}, {:.3f}]".format(*row) for row in shown]
        accuracy = f"the band fails with probability at most {curve.delta:g}"
        source = f"from {len(curve.lengths)} runs, seed {curve.seed}"
        print_lines(["   slack   ln volume  band", *lines, f"{source}: {accuracy}"])
    save_figure(arguments.plot, "volume_curve", curve)
    return 0
