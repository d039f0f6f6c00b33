"""`volume_curve`: how the volume of the order polytope grows as its covers are given slack."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxdag._checks import require_fraction, require_whole
from jaxdag._graphs.dag import Dag
from jaxdag._results import TpaRuns
from jaxdag._runtime import placement
from jaxdag._runtime.progress import watched
from jaxdag._runtime.run import Run
from jaxdag._runtime.seeds import Key
from jaxdag.orders.job import Job
from jaxdag.orders.methods import Tpa
from jaxdag.orders.methods.base import EXACT_BYTES, Accuracy
from jaxdag.orders.poset import PosetLike, as_poset

DEFAULT_RUNS = 1000


def volume_curve(
    poset: PosetLike,
    *,
    runs: int = DEFAULT_RUNS,
    delta: float = 0.05,
    required: Iterable[Any] = (),
    key: Key = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> TpaRuns:
    """Traces ln vol {x in [0, 1]^n : x[a] <= x[b] + beta for each cover} for beta from 0 to 1.

    The curve is that of the whole poset as given, which is neither decomposed nor relaxed. It ends
    at 0, and starts at ln(count / n!). Each run of the Tootsie Pop algorithm costs about as many
    perfect samples as the curve rises (Talvitie 2019, section 3.5).

    >>> curve = volume_curve([("a", "b")], runs=500, key=0)
    >>> len(curve.lengths), bool(curve.log_lower[0] < np.log(1 / 2) < curve.log_upper[0])
    (500, True)

    Args:
        delta: The chance that the band from `log_lower` to `log_upper` misses the curve anywhere.
        required: Further pairs (a, b) of labels, each of which puts a before b.
    """
    require_whole("runs", runs, 1)
    require_fraction("delta", delta)
    checked, method = as_poset(poset, required), Tpa(relaxed=False, runs=runs)
    dag, accuracy = checked.dag or Dag([[]]), Accuracy(runs**-0.5, float(delta))
    run = Run(("orders.volume_curve", dag, runs, accuracy), key)
    with watched("tpa", progress, time_limit), run:
        rng = np.random.default_rng(run.seed)
        job = Job(accuracy.log_error, accuracy.delta, EXACT_BYTES, rng, run)
        with placement.placed(run.device(method.cost(dag, accuracy))):
            *_, estimate = job.follow(method.estimates([dag], job))
    assert estimate.runs is not None
    return estimate.runs.labelled(checked.labels_of_nodes, run.seed)
