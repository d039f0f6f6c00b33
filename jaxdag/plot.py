"""Figures. They need matplotlib, which the extra `plot` installs."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from jaxdag import dags
from jaxdag._graphs.dag import Dag
from jaxdag._text import printable
from jaxdag.orders import Marginals, PosetLike, as_poset

if TYPE_CHECKING:
    from jaxdag.mixing import MixingTime

_LONGEST_LABEL, _MOST_LABELS = 24, 400
_LARGEST_INCHES = 60
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def hasse(poset: PosetLike) -> Figure:
    """The Hasse diagram, with earlier elements lower. Labels are left out past 400 elements."""
    checked = as_poset(poset)
    covers = checked.dag
    names = _names(checked.labels[index] for index in checked.order)
    is_labelled = len(names) <= _MOST_LABELS
    widths = np.array([0.085 * len(name) + 0.3 if is_labelled else 0.15 for name in names])
    level = _levels(covers)
    x, y = _across(covers, level, widths), 0.7 * level
    width, height = (np.ptp(np.append(v, v[:1] if len(v) else 0)) for v in (x, y))
    margin = widths.max(initial=0) / 2 + 0.2

    figure = Figure(
        (min(max(width + 2 * margin, 1), _LARGEST_INCHES), min(height + 0.8, _LARGEST_INCHES))
    )
    axes = figure.add_axes((0, 0, 1, 1))
    left = x.min(initial=np.inf) if len(x) else 0
    axes.set(xlim=(left - margin, left + width + margin), ylim=(-0.4, height + 0.4))
    axes.set_axis_off()
    figure.text(0.01, 0, "earlier is lower", size=7, color="0.4", va="bottom")
    axes.add_collection(
        LineCollection(_edges(covers, x, y), colors="0.55", linewidths=0.8, zorder=1)
    )
    if not is_labelled:
        axes.scatter(x, y, s=10, zorder=2)
        return figure
    size = 9 * min(1, _LARGEST_INCHES / (width + 2 * margin))
    box = {"boxstyle": "round", "facecolor": "#e8f0fa", "edgecolor": "C0"}
    for name, across, up in zip(names, x, y, strict=True):
        axes.text(across, up, name, size=size, ha="center", va="center", bbox=box, **_AS_TEXT)
    return figure


def rank_probabilities(marginals: Marginals) -> Figure:
    """A heat map, with the elements in order of expected rank."""
    order, size = np.argsort(marginals.expected_rank), max(len(marginals.labels), 1)
    shown = min(size, _MOST_LABELS)
    figure = Figure(
        (min(5.5 + 0.08 * size, 16), 1.6 + (0.3 if size < 30 else 0.13) * shown),
        layout="constrained",
    )
    axes = figure.subplots()
    table = marginals.rank_probability[order] if len(order) else np.zeros((1, 1))
    extent = (0.5, size + 0.5, size - 0.5, -0.5)
    image = axes.imshow(
        table, "Blues", PowerNorm(0.5, 0), aspect="auto", interpolation="nearest", extent=extent
    )
    axes.plot(
        marginals.expected_rank[order], range(len(order)), ".", color="C1", label="expected rank"
    )
    rows = range(0, len(order), -(-size // _MOST_LABELS))
    names = _names(marginals.labels[order[row]] for row in rows)
    axes.set_yticks(rows, names, size=10 if size < 30 else 7, **_AS_TEXT)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.tick_params(labeltop=size >= 30)
    axes.set_xlabel("rank")
    figure.legend(loc="outside lower right", frameon=False)
    figure.colorbar(image, label="probability", shrink=min(1, 30 / shown))
    return figure


def edge_probabilities(marginals: dags.Marginals) -> Figure:
    """A heat map, with a row for each parent and a column for each child."""
    shown = slice(_MOST_LABELS // 4)  # only symmetric weights have more nodes
    names, table = _names(marginals.labels[shown]), marginals.edge_probability[shown, shown]
    side = min(2 + 0.36 * len(names), 16) + 0.07 * max(map(len, names), default=0)
    figure = Figure((side + 1.1, side), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(table if names else np.zeros((1, 1)), "Blues", vmin=0, vmax=1)
    size = 10 if len(names) <= 30 else 6
    axes.set_xticks(range(len(names)), names, rotation=90, size=size, **_AS_TEXT)
    axes.set_yticks(range(len(names)), names, size=size, **_AS_TEXT)
    axes.set(xlabel="child", ylabel="parent")
    for parent, child in np.argwhere(table >= 0.05) if len(names) <= 30 else ():
        chance = table[parent, child]
        colour = "white" if chance > 0.55 else "black"
        axes.text(child, parent, f"{chance:.2f}", size=7, color=colour, ha="center", va="center")
    figure.colorbar(image, label="probability of the edge", shrink=0.7)
    return figure


def distance_curves(results: "MixingTime | Sequence[MixingTime]") -> Figure:
    """Distance against steps, with its bounds, for one result or several."""
    results = results if isinstance(results, Sequence) else [results]
    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    for result in results:
        curve = result.curve
        time = f"{result.steps:,} steps" if result.mixed else "not mixed"
        axes.plot(curve.steps, curve.distance, label=printable(f"{result.chain}: {time}"))
        axes.fill_between(curve.steps, curve.lower, curve.upper, alpha=0.2)
        axes.axhline(result.distance, color="0.4", linestyle=":", linewidth=1)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set(
        xlabel="steps",
        ylabel="largest error in an event's probability",
        xlim=(0, None),
        ylim=(0, 1.02),
    )
    for text in axes.legend(loc="lower left").get_texts():
        text.set(**_AS_TEXT)
    return figure


def _names(labels: Iterable[Hashable]) -> list[str]:
    names = (printable(" ".join(str(label).split())) for label in labels)
    return [
        name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…" for name in names
    ]


def _levels(covers: Dag) -> NDArray:
    """Depths, with each minimal element lifted to just below its first successor."""
    level = np.array(covers.depths, int)
    for node in np.flatnonzero(level == 0).tolist():
        level[node] = min((level[head] for head in covers[node]), default=1) - 1
    return level


def _across(covers: Dag, level: NDArray, widths: NDArray) -> NDArray:
    """Pulls each element towards its neighbours, and then spreads each level out."""
    neighbours, x = covers.neighbours, np.arange(len(covers)) * 1e-3
    rows = [np.flatnonzero(level == height) for height in np.unique(level)]
    for row in (rows + rows[::-1]) * 8:
        wanted = np.array([x[neighbours[node] or [node]].mean() for node in row.tolist()])
        row, wanted = row[np.argsort(wanted)], np.sort(wanted)
        packed = widths[row].cumsum() - widths[row] / 2
        slack = wanted - packed
        x[row] = (
            packed + (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
        )
    return x


def _edges(covers: Dag, x: NDArray, y: NDArray) -> list[NDArray]:
    """An edge that skips levels bows out, so that it does not seem to end at what it passes."""
    t, lines = np.linspace(0, 1, 12), []
    for pair in covers.edges:
        bow = 2 * t * (1 - t) * (np.ptp(y[pair]) > 1)
        lines.append(
            np.column_stack([np.interp(t, [0, 1], x[pair]) + bow, np.interp(t, [0, 1], y[pair])])
        )
    return lines
