"""The verbs that sum or maximise over all DAGs: `count`, `marginals` and `best`."""

from typing import Any, overload

from jaxdag._runtime.progress import watched
from jaxdag._runtime.run import CheckpointPath
from jaxdag._runtime.seeds import Key
from jaxdag.dags.graph_features.estimation import features
from jaxdag.dags.graph_features.results import Feature, Features
from jaxdag.dags.methods import DEFAULT_DELTA, DEFAULT_ERROR, Options, chosen, time_limit_of
from jaxdag.dags.results import Best, DagCount, Marginals
from jaxdag.dags.sources import Source, checked


def count(
    source: Source,
    *,
    method: str = "auto",
    integer: bool = False,
    error: float = DEFAULT_ERROR,
    delta: float = DEFAULT_DELTA,
    key: Key = None,
    checkpoint: CheckpointPath = None,
    time_limit: float | None = None,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> DagCount:
    """Returns the total weight Z of all DAGs: their number, or the evidence of a posterior.

    The exact method takes O(3^n) time and O(n 2^n) memory for n nodes, and polynomial time under
    symmetric weights (Talvitie's thesis, chapter 4). Its `log_lower` and `log_upper` bound the
    rounding, including that of scores from `dags.score`. The chain runs until ln Z has a standard
    error of 0.1, and its result is not `proven`.

    >>> count(5).count
    29281

    Args:
        source: `Scores`, `Symmetric` weights, a dict `{node: {parents: log weight}}`, or a number
            of nodes for unit weights.
        method: "exact", or "gibbs" for a Markov chain. "auto" is exact wherever that fits.
        integer: Whether to compute the exact int for whole weights, even if that is not cheap.
        error: The chain runs until every edge probability is estimated to be this close.
        delta: The chance that it accepts of some edge being further off.
        key: The seed of the chain, as an int or a JAX key. By default it is fresh.
        checkpoint: A file in which the chain keeps its progress, and from which it resumes.
        time_limit: The limit in seconds. The chain has 600 by default, and exact methods none.
        max_memory: The limit in bytes. By default it is most of the machine's memory.
        progress: Whether a long run shows a bar on stderr. By default it does on a terminal.

    Raises:
        InputError: If no DAG exists under the weights.
        TooLargeError: At once, with the memory that the job would need.
        TimeLimitError: With the result so far as its `partial`, if there is one.
    """
    options = Options(error, delta, key, checkpoint, max_memory, integer)
    own = chosen(method, "count", weights := checked(source), options)
    with watched("counting", progress, time_limit_of(own, time_limit)):
        return own.count(weights)


@overload
def marginals(source: Source, *, feature: None = None, **options: Any) -> Marginals: ...
@overload
def marginals(source: Source, *, feature: Feature, **options: Any) -> Features: ...
def marginals(  # type: ignore[misc]
    source: Source,
    *,
    feature: Feature | None = None,
    method: str = "auto",
    error: float = DEFAULT_ERROR,
    delta: float = DEFAULT_DELTA,
    key: Key = None,
    checkpoint: CheckpointPath = None,
    time_limit: float | None = None,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> Marginals | Features:
    """Returns the probability of every edge, or with a `feature` what `features` returns.

    The other arguments are those of `count`. The exact method differentiates its sums, and takes
    four to five times as long.

    >>> marginals(3).edge_probability.round(2).tolist()
    [[0.0, 0.32, 0.32], [0.32, 0.0, 0.32], [0.32, 0.32, 0.0]]
    """
    options = Options(error, delta, key, checkpoint, max_memory)
    if feature is not None:
        limits: dict[str, Any] = {"time_limit": time_limit, "progress": progress}
        shared = {name: value for name, value in options._asdict().items() if name != "integer"}
        return features(source, feature, method=method, **shared, **limits)
    own = chosen(method, "marginals", weights := checked(source), options)
    with watched("summing", progress, time_limit_of(own, time_limit)):
        return own.marginals(weights)


def best(
    source: Source,
    *,
    method: str = "auto",
    key: Key = None,
    checkpoint: CheckpointPath = None,
    time_limit: float | None = None,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> Best:
    """Returns a DAG of the highest weight, which under a posterior is the MAP DAG.

    The exact method is Silander and Myllymäki's recurrence over subsets, and takes O(n^2 2^n)
    time. The chain searches until its replicas stop improving, and its result is not `proven`. The
    arguments are those of `count`.

    >>> best({"a": {(): 0.0, ("b",): 1.0}, "b": {(): 0.0, ("a",): 2.0}})
    Best(score=2.0, edges=(('a', 'b'),), labels=('a', 'b'))
    """
    options = Options(key=key, checkpoint=checkpoint, max_memory=max_memory)
    own = chosen(method, "best", weights := checked(source), options)
    with watched("searching", progress, time_limit_of(own, time_limit)):
        return own.best(weights)
