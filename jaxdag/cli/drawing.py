"""The option `--plot-graph`."""

import argparse
import importlib.util
from pathlib import Path

from jaxdag._runtime.files import replacing
from jaxdag._text import printable
from jaxdag.cli import arguments as shared
from jaxdag.io.dot import dot_lines
from jaxdag.io.drawing import Drawing

_DOT_TYPES, _FIGURE_TYPES = (".dot", ".gv"), (".png", ".svg", ".pdf")


def add_plot_graph(parser: argparse.ArgumentParser, what: str) -> None:
    summary = f"draw {what}, as PNG, SVG, PDF or DOT"
    parser.add_argument("--plot-graph", type=_drawing_path, metavar="FILE", help=summary)


def save_drawing(path: Path, drawing: Drawing) -> None:
    if path.suffix.lower() in _DOT_TYPES:
        with shared.writing(path), replacing(path) as file:
            file.write("".join(f"{printable(line)}\n" for line in dot_lines(drawing)).encode())
    else:
        shared.save_figure(path, "graph", drawing)


def _drawing_path(text: str) -> Path:
    suffix, known = Path(text).suffix.lower(), _FIGURE_TYPES + _DOT_TYPES
    if suffix not in known:
        raise argparse.ArgumentTypeError(f"the name must end in {', '.join(known)}")
    if suffix in _FIGURE_TYPES and importlib.util.find_spec("matplotlib") is None:
        raise argparse.ArgumentTypeError(
            "figures need matplotlib: install it, or write a .dot file"
        )
    return shared.output_path(text)
