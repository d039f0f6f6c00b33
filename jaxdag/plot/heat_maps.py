"""Heat maps of marginal probabilities."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from jaxdag import InputError, dags, orders
from jaxdag.plot.text import AS_TEXT, MOST_LABELS, short_names


def rank_probabilities(marginals: orders.Marginals) -> Figure:
    """Draws the probability of each rank, with the elements in order of their expected rank.

    >>> rank_probabilities(orders.marginals([("a", "b")])).axes[0].get_xlabel()
    'rank'
    """
    if marginals.rank_probability is None or marginals.expected_rank is None:
        raise InputError(
            "the figure needs all rank probabilities: leave out pairs, top, ranks_only"
        )
    order, size = np.argsort(marginals.expected_rank), max(len(marginals.labels), 1)
    shown = min(size, MOST_LABELS)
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
    rows = range(0, len(order), -(-size // MOST_LABELS))
    names = short_names(marginals.labels[order[row]] for row in rows)
    axes.set_yticks(rows, names, size=10 if size < 30 else 7, **AS_TEXT)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.tick_params(labeltop=size >= 30)
    axes.set_xlabel("rank")
    figure.legend(loc="outside lower right", frameon=False)
    figure.colorbar(image, label="probability", shrink=min(1, 30 / shown))
    return figure


def edge_probabilities(marginals: dags.Marginals) -> Figure:
    """Draws the probability of each edge, with a row for each parent and a column for each child.

    >>> edge_probabilities(dags.marginals(3)).axes[0].get_xlabel()
    'child'
    """
    words = "parent", "child", "probability of the edge"
    return _square(marginals.labels, marginals.edge_probability, *words)


def feature_probabilities(features: dags.Features) -> Figure:
    """Draws the matrix `probability` of a feature.

    >>> feature_probabilities(dags.features(3, "ancestor", key=0)).axes[0].get_xlabel()
    'descendant'
    """
    words = {
        "adjacent": ("", "", "probability of an edge either way"),
        "cpdag": ("parent", "child", "probability of the compelled edge"),
        "ancestor": ("ancestor", "descendant", "probability of a directed path"),
        "blanket": ("", "", "probability of being in the Markov blanket"),
    }
    return _square(features.labels, features.probability, *words[features.feature])


def _square(
    labels: Sequence[Hashable], table: NDArray, rows: str, columns: str, title: str
) -> Figure:
    names, table = short_names(labels[:MOST_LABELS]), table[:MOST_LABELS, :MOST_LABELS]
    side = min(2 + 0.36 * len(names), max(16, 0.1 * len(names))) + 0.07 * max(
        map(len, names), default=0
    )
    figure = Figure((side + 1.1, side), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(table if names else np.zeros((1, 1)), "Blues", vmin=0, vmax=1)
    size = 10 if len(names) <= 30 else 6
    axes.set_xticks(range(len(names)), names, rotation=90, size=size, **AS_TEXT)
    axes.set_yticks(range(len(names)), names, size=size, **AS_TEXT)
    axes.set(xlabel=columns, ylabel=rows)
    for parent, child in np.argwhere(table >= 0.05) if len(names) <= 30 else ():
        probability = table[parent, child]
        colour = "white" if probability > 0.55 else "black"
        axes.text(
            child, parent, f"{probability:.2f}", size=7, color=colour, ha="center", va="center"
        )
    figure.colorbar(image, label=title, shrink=0.7)
    return figure
