"""The verb `features`, which chooses between exact sums and samples."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from jaxdag._checks import require_choice, require_fraction
from jaxdag._errors import InputError, with_partial
from jaxdag._notes import note
from jaxdag._runtime.deadline import time_limited
from jaxdag._runtime.progress import watched
from jaxdag._runtime.run import CheckpointPath
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.dags import methods
from jaxdag.dags.exact import Exact
from jaxdag.dags.gibbs.method import Gibbs
from jaxdag.dags.graph_features import averages
from jaxdag.dags.graph_features.averages import Indicator
from jaxdag.dags.graph_features.results import Feature, Features
from jaxdag.dags.methods import DEFAULT_DELTA, DEFAULT_ERROR
from jaxdag.dags.results import Dags, Marginals
from jaxdag.dags.sampling import Prepared
from jaxdag.dags.scores import Scores
from jaxdag.dags.sources import Source, checked
from jaxdag.dags.symmetric.weights import Symmetric

_PILOT, _PATIENCE = 4096, 4
_THINNING = 0.25  # the replicas measure the error of an average, so its samples may be correlated
_SHARE_FOR_SAMPLING = 0.99  # the rest of the error is for the samples' own rounding


def features(
    source: Source | Dags,
    feature: Feature,
    *,
    targets: Any = None,
    method: str = "auto",
    error: float = DEFAULT_ERROR,
    delta: float = DEFAULT_DELTA,
    key: Key = None,
    checkpoint: CheckpointPath = None,
    time_limit: float | None = None,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> Features:
    """Returns the probability of a feature for every pair of nodes.

    "adjacent" follows from exact `marginals`. The others are exact sums up to 5 nodes. Beyond, they
    are shares of O(log(n / delta) / error^2) samples, which by Hoeffding's inequality are all
    within `error` with probability 1 - `delta`. For the chain, that error is an estimate.

    >>> found = features(Scores.unit("abc"), "ancestor")
    >>> float(found.probability[0, 1].round(9)), found.samples
    (0.36, 0)

    Args:
        source: Weights as for `count`, or the result of `sample`.
        feature: "adjacent", for an edge in either direction; "cpdag", for the edges of the
            essential graph; "ancestor", for a directed path; or "blanket", for membership in the
            Markov blanket.
        targets: For "cpdag", the experiments that were made, as in `mec.count`. By default they are
            those in the table that `score` was given.
        method: This and the other arguments are those of `sample`.
    """
    require_choice("feature", feature, Feature)
    require_fraction("error", error)
    require_fraction("delta", delta)
    if targets is not None and feature != "cpdag":
        raise InputError("targets apply only to the feature cpdag")
    if isinstance(source, Dags):
        if not len(source):
            raise InputError("features need at least one sample")
        with watched("features", progress, time_limit):
            indicator = Indicator(feature, source.labels, () if targets is None else targets)
            return averages.over_samples(indicator, source, delta)

    weights = checked(source)
    if isinstance(weights, Symmetric) and 0 < weights.nodes <= 5 and weights.edges is None:
        weights = weights.to_scores()
    if targets is None:
        targets = (
            weights.model.data.targets if isinstance(weights, Scores) and weights.model else ()
        )
    indicator = Indicator(feature, weights.labels, targets)
    options, own = methods.Options(error, delta, seed := seed_of(key), checkpoint, max_memory), None
    if feature == "adjacent" and method in methods.names("marginals"):
        own = methods.chosen(method, "marginals", weights, options)
    if isinstance(own, Exact):
        with watched("summing", progress, time_limit):
            return _adjacent(own.marginals(weights))
    with time_limited(time_limit):
        may_list = method in ("auto", "exact")
        if may_list and isinstance(weights, Scores) and averages.can_list(weights):
            with watched("features", progress):
                return averages.over_all_dags(indicator, weights, not weights.is_pruned)

        def average(drawn: Dags) -> Features:
            with watched("features", progress):
                return averages.over_samples(indicator, drawn, delta)

        own = own or methods.chosen(method, "sample", weights, options)
        samples = averages.samples_needed(indicator.events, _SHARE_FOR_SAMPLING * error, delta)
        limits = time_limit, max_memory, progress
        if isinstance(own, Gibbs):
            chain = Prepared(replace(own, thinning=_THINNING), weights, *limits)
            found = _from_chain(chain, average, samples, error, seed)
        else:
            found = average(Prepared(own, weights, *limits).sample(samples, seed))
    if found.error > error:
        note(f"the estimates are only within {found.error:.2g}, and not {error:g} as was asked")
    return found


def _from_chain(
    chain: Prepared, average: Callable[[Dags], Features], independent: int, error: float, seed: int
) -> Features:
    """Draws only as many samples as the replicas show to be needed, since a chain's are dear.

    `independent` samples would be enough for sure, and the chain gets a few times their updates.
    """
    drawn, rng = chain.sample(min(independent, _PILOT), seed), np.random.default_rng(seed)
    found = average(drawn)
    with with_partial(lambda: found):
        while found.error > error and len(drawn) * _THINNING < _PATIENCE * independent:
            assert drawn.diagnostics is not None
            kept = drawn.packed[: len(drawn) - len(drawn) % drawn.diagnostics.replicas]
            growth = np.clip((found.error / error) ** 2 - 1, 0.25, 2)
            more = chain.sample(math.ceil(growth * len(drawn)), int(rng.integers(2**63)))
            found = average(drawn := replace(drawn, packed=np.concatenate([kept, more.packed])))
    return found


def _adjacent(edges: Marginals) -> Features:
    """The two directions exclude each other, so their probabilities add up."""
    probability = np.minimum(edges.edge_probability + edges.edge_probability.T, 1)
    error = min(2 * edges.error + math.ulp(1), 1)
    return Features(
        "adjacent", edges.labels, probability, None, error, "exact", proven=edges.proven
    )
