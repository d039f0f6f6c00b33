"""The option `--plot-graph`."""

import argparse
from functools import partial
from pathlib import Path

from jaxdag._runtime.files import replacing
from jaxdag._text import printable
from jaxdag.cli import arguments as shared
from jaxdag.io.dot import dot_lines
from jaxdag.io.drawing import Drawing

_DOT_TYPES = (".dot", ".gv")


def add_plot_graph(parser: argparse.ArgumentParser, what: str) -> None:
    summary = f"draw {what}, as PNG, SVG, PDF or DOT"
    path = partial(shared.figure_path, other_types=_DOT_TYPES)
    parser.add_argument("--plot-graph", type=path, metavar="FILE", help=summary)


def save_drawing(path: Path, drawing: Drawing) -> None:
    if path.suffix.lower() in _DOT_TYPES:
        with shared.writing(path), replacing(path) as file:
            file.write("".join(f"{printable(line)}\n" for line in dot_lines(drawing)).encode())
    else:
        shared.save_figure(path, "graph", drawing)
