"""Markov equivalence classes of DAGs."""

from jaxdag.mec.counting import count, marginals
from jaxdag.mec.essential import essential_graph, is_cpdag, meek_closure
from jaxdag.mec.experiments.greedy import Design, design
from jaxdag.mec.generator import random_chordal
from jaxdag.mec.graph import Graph, GraphLike, as_graph
from jaxdag.mec.listing import iterate
from jaxdag.mec.results import ClassSize, Marginals, Orientations
from jaxdag.mec.sampling import Sampler, kernel, sample

__all__ = [
    "ClassSize",
    "Design",
    "Graph",
    "GraphLike",
    "Marginals",
    "Orientations",
    "Sampler",
    "as_graph",
    "count",
    "design",
    "essential_graph",
    "is_cpdag",
    "iterate",
    "kernel",
    "marginals",
    "meek_closure",
    "random_chordal",
    "sample",
]
