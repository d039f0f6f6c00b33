"""Linear extensions of posets."""

from jaxdag.orders import families, methods
from jaxdag.orders.counting import count
from jaxdag.orders.indicators import Dominance, dominance
from jaxdag.orders.listing import iterate
from jaxdag.orders.many import Failure, count_many
from jaxdag.orders.points import Points, sample_points
from jaxdag.orders.poset import Poset, PosetLike, as_poset
from jaxdag.orders.ranking import Marginals, marginals
from jaxdag.orders.sampling import Mean, Orders, Sampler, kernel, mean, sample
from jaxdag.orders.volumes import volume_curve
from jaxdag.orders.weighted.in_jax import log_count, log_probability
from jaxdag.orders.weighted.probability import Probability, probability

__all__ = [
    "Dominance",
    "Failure",
    "Marginals",
    "Mean",
    "Orders",
    "Points",
    "Poset",
    "PosetLike",
    "Probability",
    "Sampler",
    "as_poset",
    "count",
    "count_many",
    "dominance",
    "families",
    "iterate",
    "kernel",
    "log_count",
    "log_probability",
    "marginals",
    "mean",
    "methods",
    "probability",
    "sample",
    "sample_points",
    "volume_curve",
]
