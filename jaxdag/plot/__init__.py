"""Figures. They need matplotlib, which the extra `plot` installs."""

from jaxdag.plot.curves import distance_curves
from jaxdag.plot.graphs import graph
from jaxdag.plot.heat_maps import edge_probabilities, feature_probabilities, rank_probabilities
from jaxdag.plot.intervals import effects
from jaxdag.plot.posets import hasse
from jaxdag.plot.volumes import volume_curve

__all__ = [
    "distance_curves",
    "edge_probabilities",
    "effects",
    "feature_probabilities",
    "graph",
    "hasse",
    "rank_probabilities",
    "volume_curve",
]
