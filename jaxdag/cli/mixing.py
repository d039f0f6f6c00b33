"""`jaxdag mixing`"""

import argparse
from typing import TYPE_CHECKING, Any

from jaxdag.cli.arguments import (
    DEFAULT,
    add_limits,
    add_long_run,
    add_plot,
    add_seed,
    labels_in,
    limits,
    picked,
    save_figure,
)
from jaxdag.cli.orders.source import FILE_HELP, add_command, read_poset
from jaxdag.cli.output import print_fields, print_json, reporting_partial

if TYPE_CHECKING:
    from jaxdag.mixing import MixingTime


def add_to(commands: Any) -> None:
    summary = "measure how fast a Markov chain on linear extensions mixes"
    parser = add_command(commands, "mixing", summary, _run)
    add = parser.add_argument
    add("file", metavar="FILE", help=FILE_HELP)
    add("--chain", choices=("swap", "insertion", "shuffle"), default="swap", help=DEFAULT)
    add("--distance", type=float, help="largest error in any P(a before b) (default: 0.25)")
    add("--start", metavar="a,b,c", help="a linear extension (default: the slowest of a few)")
    add("--replicas", type=int, help="more give a narrower interval (default: 16384)")
    add("--max-steps", type=int, help="default: 10 n^3 + 1000")
    add("--delta", type=float, help="chance that the interval fails (default: 0.05)")
    add_seed(parser)
    add_limits(parser, "0.6")
    add_long_run(parser)
    add_plot(parser, "the distance curve")


def _run(arguments: argparse.Namespace) -> int:
    poset = read_poset(arguments.file, arguments)
    options = picked(arguments, "distance", "replicas", "max_steps", "delta", "checkpoint")
    options |= limits(arguments)
    if arguments.start is not None:
        options["start"] = labels_in(arguments.start, poset.labels)

    from jaxdag import mixing  # imports JAX, which takes a while

    with reporting_partial(lambda partial: _report(partial, arguments)):
        result = mixing.estimate(poset, arguments.chain, key=arguments.seed, **options)
    _report(result, arguments)
    return 0


def _report(result: "MixingTime", arguments: argparse.Namespace) -> None:
    if arguments.json:
        shown = ("steps", "lower", "upper", "mixed", "start", "starts_tried", "replicas", "seed")
        curve = {key: values.tolist() for key, values in result.curve._asdict().items()}
        marks = {"wider_than_asked": True} if result.wider_than_asked else {}
        print_json({key: getattr(result, key) for key in shown} | {"curve": curve} | marks)
    else:
        title = f"{arguments.file}: {result.chain} chain, to distance {result.distance:g}"
        print_fields(title, _fields(result))
    save_figure(arguments.plot, "distance_curves", result)


def _fields(result: "MixingTime") -> dict[str, str]:
    if result.wider_than_asked:
        found = {"stopped": "early, so the interval is wider than asked for"}
    elif result.mixed:
        found = {"steps": f"about {result.steps}"}
    else:
        found = {
            "steps": f"not mixed after {result.curve.steps[-1]}, at distance "
            f"{result.curve.distance[-1]:.3f} (--max-steps goes further)"
        }
    return found | {
        "interval": f"[{result.lower}, {result.upper if result.mixed else 'unknown'}], "
        f"failing with probability at most {result.delta:g}",
        "start": f"the slowest of {result.starts_tried}"
        if result.starts_tried
        else "not searched for",
        "replicas": f"{result.replicas}, seed {result.seed}",
    }
