"""Draws order-modular samples, with weights that undo their bias (Talvitie's thesis, 2.1.2)."""

import numpy as np

from jaxdag._checks import require_whole
from jaxdag._graphs import graphs
from jaxdag._runtime.deadline import time_limited
from jaxdag._runtime.memory import require_memory
from jaxdag._runtime.progress import watched
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.dags import bitmasks
from jaxdag.dags.limits import require_feasible
from jaxdag.dags.parent_sums import ParentSums
from jaxdag.dags.results import WeightedDags
from jaxdag.dags.samplers import parents
from jaxdag.dags.samplers.orders import OrderModular
from jaxdag.dags.scores import Scores
from jaxdag.dags.sources import Source, checked


def sample_order_modular(
    source: Source,
    samples: int = 1,
    *,
    key: Key = None,
    time_limit: float | None = None,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> WeightedDags:
    """Draws DAGs in proportion to their weight times their number of topological orders.

    Each gets one over that number as its importance weight. Check `effective_size`: a few of
    the weights often dwarf the rest. The arguments are those of `sample`. It takes O(n^2 2^n)
    time, and a count of orders for each different DAG.

    >>> drawn = sample_order_modular(3, 100, key=0)
    >>> round(float(drawn.weights.sum()), 9)
    1.0
    """
    require_whole("samples", samples, 0)
    weights, seed = checked(source), seed_of(key)
    require_feasible("sample", len(weights.labels), 0, max_memory)
    scores = weights if isinstance(weights, Scores) else weights.to_scores()
    needed = 64.0 * samples * len(scores)
    require_memory(f"{samples:,} samples", needed, max_memory, "draw them in turns")
    with time_limited(time_limit):
        with watched("sampling", progress):
            drawn, error = _draw(scores, samples, np.random.default_rng(seed), max_memory)
        logs = _log_orders(drawn, progress)
    packed, proven = bitmasks.as_octets(drawn, len(scores)).copy(), not scores.is_pruned
    return WeightedDags(packed, scores.labels, error, "order-modular", seed, logs, proven=proven)


def _draw(
    scores: Scores, samples: int, rng: np.random.Generator, max_memory: float | None
) -> tuple[np.ndarray, float]:
    if not len(scores):
        return np.zeros((samples, 0), np.int64), 0.0
    sampler = OrderModular(sums := ParentSums.of(scores))
    drawn = parents.ParentSampler(scores, max_memory).draw(sampler.draw_bounds(samples, rng), rng)
    log_least = sampler.log_scaled_total - len(scores) ** 2
    error = sums.error(log_least) + sums.score_variation(log_least) + parents.error(len(scores))
    return drawn, min(error, 1.0)


def _log_orders(drawn: np.ndarray, progress: bool | None) -> np.ndarray:
    from jaxdag import orders  # which no other verb of this family has to load

    distinct, which = np.unique(drawn, axis=0, return_inverse=True)
    # Reversing all edges keeps the number of orders.
    posets = (
        orders.Poset.from_indices([list(graphs.members(bits)) for bits in row])
        for row in distinct.tolist()
    )
    counts = orders.count_many(posets, method="exact", key=0, progress=progress)
    return np.array([count.log_count for count in counts], float)[which.ravel()]
