"""`jaxdag mixing`"""

import argparse
from typing import Any

from jaxdag.cli.arguments import (
    DEFAULT,
    add_plot,
    add_seed,
    labels_in,
    picked,
    save_figure,
)
from jaxdag.cli.orders.source import FILE_HELP, add_command, read_poset
from jaxdag.cli.output import print_fields, print_json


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
    add_plot(parser, "the distance curve")


def _run(arguments: argparse.Namespace) -> int:
    poset = read_poset(arguments.file, arguments)
    options = picked(arguments, "distance", "replicas", "max_steps", "delta")
    if arguments.start is not None:
        options["start"] = labels_in(arguments.start, poset.labels)

    from jaxdag import mixing  # imports JAX, which takes a while

    result = mixing.estimate(poset, arguments.chain, key=arguments.seed, **options)
    if arguments.json:
        shown = ("steps", "lower", "upper", "mixed", "start", "starts_tried", "replicas", "seed")
        curve = {key: values.tolist() for key, values in result.curve._asdict().items()}
        print_json({key: getattr(result, key) for key in shown} | {"curve": curve})
    else:
        unmixed = (
            f"not mixed after {result.curve.steps[-1]}, at distance "
            f"{result.curve.distance[-1]:.3f} (--max-steps goes further)"
        )
        fields = {
            "steps": f"about {result.steps}" if result.mixed else unmixed,
            "interval": f"[{result.lower}, {result.upper if result.mixed else 'unknown'}], "
            f"failing with probability at most {result.delta:g}",
            "start": f"the slowest of {result.starts_tried}" if result.starts_tried else "as given",
            "replicas": f"{result.replicas}, seed {result.seed}",
        }
        print_fields(
            f"{arguments.file}: {result.chain} chain, to distance {result.distance:g}", fields
        )
    save_figure(arguments.plot, "distance_curves", result)
    return 0
