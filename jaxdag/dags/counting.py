"""`count` and `marginals`: sums over all DAGs."""

import dataclasses

from jaxdag._errors import InputError
from jaxdag._results import Count, Work
from jaxdag._runtime.progress import watched
from jaxdag.dags import integers
from jaxdag.dags.parent_sums import ParentSums
from jaxdag.dags.results import Marginals
from jaxdag.dags.scores import Scores
from jaxdag.dags.sources import Source, checked
from jaxdag.dags.subset_dp.totals import Totals
from jaxdag.dags.symmetric import counting as symmetric

_CHEAP_SECONDS = 0.6


def count(
    source: Source,
    *,
    integer: bool = False,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> Count:
    """The total weight of all DAGs: their number under unit weights, or a posterior's evidence.

    `log_lower` and `log_upper` bound the rounding, with that of scores from `dags.score`.

    >>> count(5).count
    29281

    Args:
        source: `Scores`, `Symmetric` weights, a dict `{node: {parents: log weight}}`, or a number
            of nodes for unit weights.
        integer: For whole weights, compute the exact int even if that is not cheap.
        max_memory: In bytes; by default most of the machine's.
        progress: Whether a long run shows a bar on stderr; by default, on a terminal only.

    Raises:
        InputError: If no DAG exists under the weights.
        TooLargeError: At once, with the memory that the job would need.
    """
    weights = checked(source, "count", max_memory)
    if integer and not weights.is_whole:
        raise InputError("an exact integer needs whole weights, as ints and not as logarithms")
    with watched("counting", progress):
        if not isinstance(weights, Scores):
            return symmetric.count(weights, integer, _CHEAP_SECONDS)
        totals = Totals.of(ParentSums.of(weights))
        work = Work(states=1 << len(weights))
        rounded = Count.of_rounded(totals.log_total, totals.error, work, totals.log_error)
        del totals
        is_cheap = integers.seconds(len(weights), rounded.log_upper) <= _CHEAP_SECONDS
        if not (integer or (weights.is_whole and is_cheap)):
            return rounded
        exact = Count.of_integer(integers.count(weights, rounded.log_upper))
    return dataclasses.replace(exact, work=work)


def marginals(
    source: Source, *, max_memory: float | None = None, progress: bool | None = None
) -> Marginals:
    """The probability of every edge. The arguments are those of `count`.

    >>> marginals(3).edge_probability.round(2).tolist()
    [[0.0, 0.32, 0.32], [0.32, 0.0, 0.32], [0.32, 0.32, 0.0]]
    """
    weights = checked(source, "marginals", max_memory)
    with watched("summing", progress):
        if not isinstance(weights, Scores):
            return symmetric.marginals(weights)
        totals = Totals.of(ParentSums.of(weights), gradient=True)
        return Marginals(weights.labels, *totals.edge_probabilities(), totals.log_total)
