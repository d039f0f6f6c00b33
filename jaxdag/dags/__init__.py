"""Counts and samples DAGs under modular weights, such as the posterior of a Bayesian network."""

from jaxdag.dags.causal.averaging import effects
from jaxdag.dags.causal.results import Effect, Effects
from jaxdag.dags.counting import best, count, marginals
from jaxdag.dags.graph_features.estimation import features
from jaxdag.dags.graph_features.results import Features
from jaxdag.dags.importance import sample_order_modular
from jaxdag.dags.primitives import draw, log_count
from jaxdag.dags.results import Best, DagCount, Dags, Diagnostics, Marginals, WeightedDags
from jaxdag.dags.sampling import Sampler, kernel, sample
from jaxdag.dags.scores import Scores
from jaxdag.dags.scoring.local import score
from jaxdag.dags.scoring.table import Table
from jaxdag.dags.symmetric.weights import Symmetric

__all__ = [
    "Best",
    "DagCount",
    "Dags",
    "Diagnostics",
    "Effect",
    "Effects",
    "Features",
    "Marginals",
    "Sampler",
    "Scores",
    "Symmetric",
    "Table",
    "WeightedDags",
    "best",
    "count",
    "draw",
    "effects",
    "features",
    "kernel",
    "log_count",
    "marginals",
    "sample",
    "sample_order_modular",
    "score",
]
