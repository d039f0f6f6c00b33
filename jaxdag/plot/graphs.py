"""Drawings of DAGs, equivalence classes and likely edges."""

from collections import defaultdict
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from jaxdag import mec
from jaxdag._errors import TooLargeError
from jaxdag.io.drawing import LIKELY, Drawing, DrawnEdge
from jaxdag.plot.layout import LARGEST_INCHES, layered
from jaxdag.plot.text import AS_TEXT, MOST_LABELS, NODE_BOX, short_names

_MOST_EDGES, _HALF_HEIGHT = 2000, 0.115
_LABEL_BOX = {"boxstyle": "round,pad=0.1", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}


def graph(subject: Any, *, above: float = LIKELY) -> Figure:
    """Draws a graph in layers, with causes above their effects.

    Undirected edges are dashed. Of marginals, it draws the edges that are likelier than `above`,
    with their probabilities. A pair with several such edges gets the likeliest, and the others
    follow in its label, marked "rev." for the reverse, "dir." for the same direction and "und."
    for an undirected edge.

    >>> [text.get_text() for text in graph(mec.marginals([("a", "b")])).axes[0].texts]
    ['a', 'b', '0.50\\nrev. 0.50']

    Args:
        subject: The result of `dags.best`, `dags.marginals`, `dags.features` or `mec.marginals`,
            or any graph that `mec.count` takes. It may have up to 400 nodes and 2,000 edges.
    """
    if isinstance(subject, Drawing):
        drawing = subject
    elif hasattr(subject, "to_pandas") and hasattr(subject, "labels"):
        drawing = Drawing.of_marginals(subject, above)
    else:
        drawing = Drawing.of_graph(mec.as_graph(subject))
    if len(drawing.labels) > MOST_LABELS or len(drawing.edges) > _MOST_EDGES:
        raise TooLargeError(
            f"a drawing can have {MOST_LABELS} nodes and {_MOST_EDGES:,} edges, got "
            f"{len(drawing.labels):,} and {len(drawing.edges):,}: write DOT, and use Graphviz"
        )
    names, pairs = short_names(drawing.labels), _by_pair(drawing.edges)
    is_weighted = any(edge.probability is not None for edge in drawing.edges)
    widths = np.array([max(0.085 * len(name) + 0.35, 0.7 * is_weighted) for name in names])
    downwards = _without_cycles(len(names), [edges[0] for edges in pairs])
    layout = layered(widths, downwards, *((1.0, 0.3) if is_weighted else (0.7, 0.15)))

    figure, axes = layout.blank_figure()
    axes.invert_yaxis()
    scale = min(1, LARGEST_INCHES / max(layout.width, layout.height))
    style = {"ha": "center", "va": "center", **AS_TEXT}
    for name, (x, y) in zip(names, layout.centres, strict=True):
        axes.text(x, y, name, size=9 * scale, bbox=NODE_BOX, zorder=4, **style)
    _attach(layout.routes, downwards, widths)
    taken = layout.centres
    for edges, (top, _), route in zip(pairs, downwards, layout.routes, strict=True):
        curve = _smoothed(route)
        _draw_edge(axes, edges[0], curve if edges[0].tail == top else curve[::-1], scale)
        if is_weighted:
            x, y = spot = _free_spot(curve, taken)
            taken = np.vstack([taken, spot])
            axes.text(x, y, _label(edges), size=7 * scale, bbox=_LABEL_BOX, zorder=3, **style)
    return figure


def _by_pair(edges: list[DrawnEdge]) -> list[list[DrawnEdge]]:
    """Groups the edges by their ends, with the likeliest first."""
    pairs = defaultdict(list)
    for edge in sorted(edges, key=lambda edge: -(edge.probability or 0)):
        pairs[frozenset(edge[:2])].append(edge)
    return list(pairs.values())


def _without_cycles(size: int, edges: list[DrawnEdge]) -> list[tuple[int, int]]:
    """Returns the upper and the lower end of each edge. Directed edges have the first say."""
    kept = nx.empty_graph(size, nx.DiGraph)
    for tail, head, *_ in sorted(edges, key=lambda edge: not edge.is_directed):
        kept.add_edge(*((head, tail) if nx.has_path(kept, head, tail) else (tail, head)))
    return [edge[:2] if kept.has_edge(*edge[:2]) else (edge.head, edge.tail) for edge in edges]


def _attach(routes: list[NDArray], ends: list[tuple[int, int]], widths: NDArray) -> None:
    """Moves the ends of the routes apart along the borders of their nodes' boxes."""
    for end, inner, outwards in (0, 1, 1), (-1, -2, -1):
        at_node = defaultdict(list)
        for route, nodes in zip(routes, ends, strict=True):
            at_node[nodes[end]].append(route)
        for node, own in at_node.items():
            step = min(0.12, (widths[node] - 0.3) / len(own))
            for rank, route in enumerate(sorted(own, key=lambda route: route[inner, 0])):
                route[end] += (rank - (len(own) - 1) / 2) * step, outwards * _HALF_HEIGHT


def _smoothed(route: NDArray) -> NDArray:
    """Eases the horizontal moves, so that the curve crosses each layer nearly upright."""
    t = np.linspace(0, 1, 16, endpoint=False)
    shares = np.column_stack([0.25 * t + 0.75 * t**2 * (3 - 2 * t), t])
    pieces = route[:-1, None] + np.diff(route, axis=0)[:, None] * shares
    return np.vstack([*pieces, route[-1]])


def _draw_edge(axes: Axes, edge: DrawnEdge, curve: NDArray, scale: float) -> None:
    weight = 0.6 if edge.probability is None else edge.probability
    style = {"color": str(0.7 - 0.55 * weight), "linewidth": (0.5 + 1.1 * weight) * scale}
    if not edge.is_directed:
        axes.plot(*curve.T, linestyle="--", **style | {"color": "C1"})  # type: ignore[arg-type]
        return
    axes.plot(*curve[:-1].T, **style)  # type: ignore[arg-type]
    tip = Path(curve[[-3, -1]])
    axes.add_artist(FancyArrowPatch(path=tip, arrowstyle="-|>", mutation_scale=11 * scale, **style))  # type: ignore[arg-type]


def _free_spot(curve: NDArray, taken: NDArray) -> NDArray:
    """Returns the point nearest the middle of the curve that is clear of other text, if any."""
    inner = curve[3:-4]
    room = (abs(inner[:, None] - taken) / (0.5, 0.24)).max(axis=2).min(axis=1).clip(max=1)
    return inner[np.argmax(room - 1e-3 * abs(np.linspace(-1, 1, len(inner))))]


def _label(edges: list[DrawnEdge]) -> str:
    def mark(edge: DrawnEdge) -> str:
        if not edge.is_directed:
            return "und."
        return "dir." if edge.tail == edges[0].tail else "rev."

    others = (f"\n{mark(edge)} {edge.probability:.2f}" for edge in edges[1:])
    return f"{edges[0].probability:.2f}{''.join(others)}"
