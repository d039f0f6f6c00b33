"""What the commands share: their common options, and saving a figure."""

import argparse
import csv
import importlib.util
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

from jaxdag import InputError
from jaxdag._runtime.files import replacing
from jaxdag._runtime.placement import DeviceName
from jaxdag.cli.hosts import add_distributed

Run = Callable[[argparse.Namespace], int]

DEFAULT = " (default: %(default)s)"
_FIGURE_TYPES = (".png", ".svg", ".pdf")


def add_family(commands: Any, name: str, summary: str) -> Any:
    parser = commands.add_parser(name, help=summary, description=summary)
    return parser.add_subparsers(required=True, metavar="VERB")


def add_command(commands: Any, name: str, summary: str, run: Run) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    parser.add_argument("--json", action="store_true", help="print one JSON value per line")
    parser.add_argument("--device", choices=get_args(DeviceName), help="default: by forecast")
    return parser


def add_samples(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", type=int, default=1, metavar="K", help="how many" + DEFAULT)
    add_seed(parser)


def add_limit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", type=whole_number, metavar="K", help="stop after this many")


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, help="default: a fresh one, which is reported")


def add_limits(
    parser: argparse.ArgumentParser, default_memory: str = "most of the machine's"
) -> None:
    """The options that every verb takes. `limits` turns them into the verb's arguments."""
    add = parser.add_argument
    add("--time-limit", type=float, metavar="SECONDS", help="then stop, with any partial result")
    add(
        "--max-memory", type=gigabytes, metavar="GB", help=f"for tables (default: {default_memory})"
    )
    add("--progress", action=argparse.BooleanOptionalAction, help="default: a bar on a terminal")


def limits(arguments: argparse.Namespace) -> dict[str, Any]:
    return picked(arguments, "time_limit", "max_memory", "progress")


def add_long_run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--checkpoint", type=output_path, metavar="FILE", help="keep the progress, and resume")
    add_distributed(parser)


def add_plot(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("--plot", type=figure_path, metavar="FILE", help=f"save {what}")


def add_edges(group: Any, flag: str, summary: str) -> None:
    group.add_argument(
        flag, action="append", default=[], metavar="A,B", help=summary + "; repeatable"
    )


def whole_number(text: str) -> int:
    if not 0 <= int(text) <= sys.maxsize:
        raise argparse.ArgumentTypeError(f"the limit must be a whole number from 0 up, got {text}")
    return int(text)


def gigabytes(text: str) -> float:
    return float(text) * 1e9


def picked(arguments: argparse.Namespace, *keys: str) -> dict[str, Any]:
    """Returns those of the options that were given."""
    return {key: value for key in keys if (value := vars(arguments)[key]) is not None}


def labels_in(text: str, labels: Sequence[Hashable]) -> list[Hashable]:
    """Reads labels from a list with commas, in which a label may be quoted."""
    by_text = {str(label): label for label in labels}
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [by_text.get(name.strip(), name) for row in rows for name in row]


def label_of(text: str, labels: Sequence[Hashable]) -> Hashable:
    return next((label for label in labels if str(label) == text), text)


def edges_in(texts: Sequence[str], labels: Sequence[Hashable]) -> list[tuple[Hashable, ...]]:
    return [tuple(labels_in(text, labels)) for text in texts]


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def save_figure(path: Path | None, function: str, subject: Any) -> None:
    """Draws with that function of `jaxdag.plot`, which is slow to import, and saves the figure."""
    if path is not None:
        figure = getattr(importlib.import_module("jaxdag.plot"), function)(subject)
        with writing(path), replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower())


def output_path(text: str) -> Path:
    """Checks the path before the work starts, so that none is lost."""
    path = Path(text)
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {str(path.parent)!r}")
    if path.is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is a folder")
    return path


def figure_path(text: str, other_types: tuple[str, ...] = ()) -> Path:
    """The `other_types` need no matplotlib."""
    suffix, known = Path(text).suffix.lower(), _FIGURE_TYPES + other_types
    if suffix not in known:
        raise argparse.ArgumentTypeError(f"the name must end in {', '.join(known)}")
    if suffix in _FIGURE_TYPES and importlib.util.find_spec("matplotlib") is None:
        way_out = f", or write a {other_types[0]} file" if other_types else ""
        raise argparse.ArgumentTypeError(
            f"figures need matplotlib: pip install matplotlib{way_out}"
        )
    return output_path(text)
