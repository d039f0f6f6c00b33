"""Markov equivalence classes of DAGs."""

from jaxdag.mec.counting import count, marginals
from jaxdag.mec.essential import essential_graph, is_cpdag, meek_closure
from jaxdag.mec.generator import random_chordal
from jaxdag.mec.graph import Graph, GraphLike, as_graph
from jaxdag.mec.listing import iterate
from jaxdag.mec.results import ClassSize, Marginals, Orientations
from jaxdag.mec.sampling import Sampler, kernel, sample

__all__ = [
    "ClassSize",
    "Graph",
    "GraphLike",
    "Marginals",
    "Orientations",
    "Sampler",
    "as_graph",
    "count",
    "essential_graph",
    "is_cpdag",
    "iterate",
    "kernel",
    "marginals",
    "meek_closure",
    "random_chordal",
    "sample",
]
