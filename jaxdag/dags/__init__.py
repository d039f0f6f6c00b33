"""DAGs under modular weights, such as the posterior of a Bayesian network."""

from jaxdag.dags.counting import count, marginals
from jaxdag.dags.importance import sample_order_modular
from jaxdag.dags.optimum import best
from jaxdag.dags.results import Best, Dags, Marginals, WeightedDags
from jaxdag.dags.sampling import Sampler, kernel, sample
from jaxdag.dags.scores import Scores
from jaxdag.dags.scoring.local import score
from jaxdag.dags.scoring.table import Table
from jaxdag.dags.symmetric.weights import Symmetric

__all__ = [
    "Best",
    "Dags",
    "Marginals",
    "Sampler",
    "Scores",
    "Symmetric",
    "Table",
    "WeightedDags",
    "best",
    "count",
    "kernel",
    "marginals",
    "sample",
    "sample_order_modular",
    "score",
]
