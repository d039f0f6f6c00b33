"""Hasse diagrams."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from jaxdag.orders import PosetLike, as_poset
from jaxdag.plot.layout import LARGEST_INCHES, layered
from jaxdag.plot.text import AS_TEXT, MOST_LABELS, NODE_BOX, short_names


def hasse(poset: PosetLike) -> Figure:
    """Draws the Hasse diagram, with earlier elements lower. Past 400 elements it has no labels.

    >>> [text.get_text() for text in hasse([("a", "b")]).axes[0].texts]
    ['a', 'b']
    """
    checked = as_poset(poset)
    names, index = short_names(checked.labels), {label: i for i, label in enumerate(checked.labels)}
    is_labelled = len(names) <= MOST_LABELS
    widths = np.array([0.085 * len(name) + 0.3 if is_labelled else 0.15 for name in names])
    layout = layered(widths, [(index[a], index[b]) for a, b in checked.covers], 0.7)

    figure, axes = layout.blank_figure()
    figure.text(0.01, 0, "earlier is lower", size=7, color="0.4", va="bottom")
    axes.add_collection(LineCollection(layout.routes, colors="0.55", linewidths=0.8, zorder=1))
    if not is_labelled:
        axes.scatter(layout.centres[:, 0], layout.centres[:, 1], s=10, zorder=2)
        return figure
    size = 9 * min(1, LARGEST_INCHES / layout.width)
    for name, (x, y) in zip(names, layout.centres, strict=True):
        axes.text(x, y, name, size=size, ha="center", va="center", bbox=NODE_BOX, **AS_TEXT)
    return figure
