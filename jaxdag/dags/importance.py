"""Order-modular samples, with the weights that undo their bias (Talvitie's thesis, 2.1.2)."""

import numpy as np

from jaxdag import orders
from jaxdag._checks import require_whole
from jaxdag._graphs import graphs
from jaxdag._runtime.memory import require_memory
from jaxdag._runtime.progress import watched
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.dags.limits import require_feasible
from jaxdag.dags.parent_sums import ParentSums
from jaxdag.dags.results import WeightedDags, packed
from jaxdag.dags.samplers import parents
from jaxdag.dags.samplers.orders import OrderModular
from jaxdag.dags.scores import Scores
from jaxdag.dags.sources import Source, checked


def sample_order_modular(
    source: Source,
    samples: int = 1,
    *,
    key: Key = None,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> WeightedDags:
    """DAGs in proportion to their weight times their number of topological orders.

    Each gets one over that number as its importance weight. Check `effective_size`: a few of
    the weights often dwarf the rest. The arguments are those of `sample`.
    """
    require_whole("samples", samples, 0)
    scores, seed = checked(source, "sample", max_memory), seed_of(key)
    if not isinstance(scores, Scores):
        require_feasible("sample", scores.nodes, 0, max_memory)
        scores = scores.to_scores()
    needed = 64.0 * samples * len(scores)
    require_memory(f"{samples:,} samples", needed, max_memory, "draw them in turns")
    rng, drawn, error = np.random.default_rng(seed), np.zeros((samples, 0), np.int64), 0.0
    if len(scores):
        with watched("sampling", progress):
            sums = ParentSums.of(scores)
            sampler = OrderModular(sums)
            drawn = parents.draw(scores, sampler.frames(samples, rng), rng)
        log_least = sampler.log_scaled_total - len(scores) ** 2
        error = sums.error(log_least) + sums.score_variation(log_least) + parents.error(len(scores))

    distinct, which = np.unique(drawn, axis=0, return_inverse=True)
    # Reversing all edges keeps the number of orders.
    posets = (
        orders.Poset.from_indices([list(graphs.members(bits)) for bits in row])
        for row in distinct.tolist()
    )
    counts = orders.count_many(posets, method="exact", key=0, progress=progress)
    logs = np.array([count.log_count for count in counts], float)[which.ravel()]
    return WeightedDags(packed(drawn), scores.labels, min(error, 1.0), "order-modular", seed, logs)
