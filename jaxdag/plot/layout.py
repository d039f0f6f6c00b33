"""Lays a DAG out in layers, after Sugiyama, Tagawa and Toda."""

from collections.abc import Sequence
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from jaxdag._graphs.edges import array_of_pairs, neighbours_of

LARGEST_INCHES = 60
_MOST_BENDS, _SWEEPS, _MOST_COMPARED = 3000, 12, 300


class Layout(NamedTuple):
    """All lengths are in inches."""

    centres: NDArray[np.float64]
    """The position of each node, as `[nodes, 2]`."""
    routes: list[NDArray[np.float64]]
    """The points along each edge, from the centre of its tail to that of its head."""
    width: float
    height: float

    def blank_figure(self) -> tuple[Figure, Axes]:
        figure = Figure((min(self.width, LARGEST_INCHES), min(self.height, LARGEST_INCHES)))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, self.width), ylim=(0, self.height))
        axes.set_axis_off()
        return figure, axes


def layered(
    widths: NDArray, edges: Sequence[tuple[int, int]], spacing: float, lane: float = 0.12
) -> Layout:
    """Puts every head in a higher layer than its tail. The layers are `spacing` apart.

    In each layer that an edge skips, it gets a lane of its own, so that it passes no node.
    """
    size, levels = len(widths), _levels(len(widths), edges)
    has_room = sum(levels[b] - levels[a] - 1 for a, b in edges) <= _MOST_BENDS
    paths = []
    for tail, head in edges:
        skipped = range(levels[tail] + 1, levels[head] if has_room else 0)
        paths.append([tail, *range(len(levels), len(levels) + len(skipped)), head])
        levels += skipped
    widths = np.append(widths, np.full(len(levels) - size, lane))
    x = _across(array_of_pairs(link for path in paths for link in pairwise(path)), levels, widths)
    x += 0.2 - (x - widths / 2).min(initial=np.inf)
    points = np.column_stack([x, 0.4 + spacing * np.array(levels)])
    width, height = (x + widths / 2).max(initial=0.8) + 0.2, points[:, 1].max(initial=0.4) + 0.4
    return Layout(points[:size], [points[path] for path in paths], width, height)


def _levels(size: int, edges: Sequence[tuple[int, int]]) -> list[int]:
    """Starts from the depths, and lifts a node towards its children if that shortens the edges."""
    parents, children = ([[] for _ in range(size)] for _ in range(2))  # type: ignore[var-annotated]
    for tail, head in edges:
        parents[head].append(tail)
        children[tail].append(head)
    order, levels = list(TopologicalSorter(dict(enumerate(parents))).static_order()), [0] * size
    for node in order:
        levels[node] = max((levels[parent] + 1 for parent in parents[node]), default=0)
    for node in reversed(order):
        if len(children[node]) > len(parents[node]):
            levels[node] = min(levels[child] for child in children[node]) - 1
    return levels


def _across(links: NDArray, levels: list[int], widths: NDArray) -> NDArray:
    """Sorts each layer by the mean position of its neighbours, and then pushes it apart.

    The first sweeps look at one adjacent layer at a time, which removes crossings. The best of
    them is then straightened by looking at both.
    """
    level, neighbours = np.array(levels, int), neighbours_of(len(levels), links)
    rows = [np.flatnonzero(level == height) for height in np.unique(level)]
    x = np.arange(len(level)) * 1e-3

    def sweep(side: int, keep_order: bool = False) -> None:
        for row in rows[:: side or 1]:
            near = [
                [other for other in neighbours[node] if (levels[node] - levels[other]) * side >= 0]
                or [node]
                for node in row.tolist()
            ]
            wanted = np.array([x[others].mean() for others in near])
            order = np.argsort(x[row] if keep_order else wanted, kind="stable")
            packed = widths[row[order]].cumsum() - widths[row[order]] / 2
            slack = wanted[order] - packed
            rising = np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]
            x[row[order]] = packed + rising / 2

    tried = []
    for turn in range(_SWEEPS):
        sweep((1, -1, 0)[turn % 3])
        tried.append((_crossings(links, level, x), -turn, x.copy()))
    x[:] = min(tried)[2]
    for _ in range(_SWEEPS // 2):
        sweep(0, keep_order=True)
    return x


def _crossings(links: NDArray, level: NDArray, x: NDArray) -> int:
    total = 0
    for height in np.unique(level[links[0]]):
        low, high = x[links[:, level[links[0]] == height][:, :_MOST_COMPARED]]
        total += int(((low[:, None] < low) & (high[:, None] > high)).sum())
    return total
