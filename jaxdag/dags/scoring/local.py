"""`score`: each local score as a difference between a family's value and its parents'."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_choice, require_positive, require_whole
from jaxdag._errors import InputError
from jaxdag._graphs import graphs
from jaxdag._graphs.labels import listed
from jaxdag._notes import note
from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime.memory import reuse_freed_memory
from jaxdag._runtime.progress import watched
from jaxdag.dags.priors import Prior, PriorName
from jaxdag.dags.score_error import ScoreError
from jaxdag.dags.scores import Scores
from jaxdag.dags.scoring import discrete, discrete_error, gaussian
from jaxdag.dags.scoring.table import Table
from jaxdag.dags.subsets import Sets

ScoreName = Literal["bdeu", "k2", "bic", "bge", "bic-g"]

_Local = Callable[[int, NDArray, NDArray], NDArray[np.float64]]
"""A node's scores, from the places of its families and of its parent sets among all sets."""


def score(
    data: Any,
    score: ScoreName = "bdeu",
    *,
    max_parents: int | None = None,
    prior: PriorName = "uniform",
    required: Any = (),
    forbidden: Any = (),
    edge_odds: Any = 1.0,
    ess: float = 1.0,
    prior_mean: Any = None,
    standardize: bool = True,
    labels: Sequence[Hashable] | None = None,
    max_states: int | None = None,
    ignore_case: bool | None = None,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> Scores:
    """The posterior weights of all parent sets: a structure prior times a local score.

    A constant column says nothing about its edges. It gets none but the required ones, with a note.

    >>> scores = score({"M": [0, 0, 1, 1], "C": [0, 0, 1, 0]}, "bic")
    >>> round(scores.of_dag([("M", "C")]) / math.log(2), 9)
    -9.0

    Args:
        data: A data frame, a dict of columns, an array or list of rows, or the path of a table.
        score: "bdeu", "k2" or "bic" for states; "bge" or "bic-g" for measurements.
        prior: "uniform" over DAGs, or "fair": each parent set weighs 1 / C(n - 1, its size).
        required: Edges, as pairs `(parent, child)`, that every DAG has.
        forbidden: Edges that no DAG has.
        edge_odds: A factor on the prior for each edge that is present: one number, a matrix
            `[parent, child]`, or a dict from some edges to theirs.
        ess: The prior's equivalent sample size, for "bdeu" and "bge".
        prior_mean: For "bge", in the columns' own units: one number, a list, or a dict or Series
            by label. By default the sample mean.
        standardize: For "bge": whether each column is divided by its standard deviation, so that
            its unit does not matter. False gives the values of bnlearn.
        labels: Names for the columns. An array's default to 0, 1, ...
        max_states: Columns with more values are refused as measurements. By default that is 32,
            or fewer for fractions and for values that seldom repeat.
        ignore_case: Whether states such as `A` and `a` are one. Words such as `Low` are.
        max_memory: In bytes; by default most of the machine's.
    """
    require_choice("score", score, ScoreName)
    require_positive("ess", ess)
    if max_states is not None:
        require_whole("max_states", max_states, 1)
    if ess != 1 and score not in ("bdeu", "bge"):
        raise InputError("ess applies only to the scores bdeu and bge")
    if prior_mean is not None and score != "bge":
        raise InputError("prior_mean applies only to the score bge")
    table = Table.of(data, labels)
    allowed = Prior.of(table.labels, prior, max_parents, required, forbidden, edge_odds)
    is_gaussian = score in ("bge", "bic-g")
    columns = table.numbers() if is_gaussian else table.states(max_states, ignore_case)
    means = gaussian.prior_means(prior_mean, table.labels)
    constant = _constant_columns(columns, table.labels)
    allowed = allowed.isolating(constant)

    reuse_freed_memory()
    parent_sets = allowed.parent_sets(max_memory)
    sets, places = _needed_sets(parent_sets)
    with watched("scoring", progress):
        if is_gaussian:
            # A constant column has no scale, so it scores 0 unless the prior supplies one.
            scored = sets if score == "bge" and not standardize else sets & ~constant
            if score == "bge":
                found = gaussian.bge(columns, scored, ess, means, standardize)
            else:
                found = gaussian.bic(columns, scored, table.labels)
            local = _difference(found.values)
            error = ScoreError(2 * len(columns) * float(found.error), ROUNDING)
        else:
            local, error = _discrete(score, columns, table.arities(columns), sets, ess)
    logs = []
    for node, own in enumerate(parent_sets):
        logs.append(local(node, places(own | 1 << node), places(own)))
        if not allowed.is_flat:
            logs[-1] += allowed.log_weights(node, own)
    return Scores(table.labels, parent_sets, tuple(logs), error=allowed.added_to(error))


def _constant_columns(columns: NDArray, labels: Sequence[Hashable]) -> int:
    """Their bitmask."""
    constant = np.flatnonzero((columns == columns[:, :1]).all(axis=1)).tolist()
    if constant:
        names = listed([labels[column] for column in constant])
        note(f"constant columns say nothing about their edges, and are left isolated: {names}")
    return graphs.bitset(constant)


def _needed_sets(parent_sets: tuple[Sets, ...]) -> tuple[Sets, Callable[[Sets], NDArray]]:
    """All families and parent sets in increasing order, and a way to find their places."""
    size, families = len(parent_sets), (own | 1 << v for v, own in enumerate(parent_sets))
    if sum(map(len, parent_sets)) == size << size >> 1:
        return np.arange(1 << size), lambda sets: sets
    needed = np.sort(np.concatenate([*parent_sets, *families]))
    needed = needed[np.diff(needed, prepend=-1) != 0]
    return needed, needed.searchsorted


def _difference(values: NDArray) -> _Local:
    return lambda _, families, parents: values.take(families) - values.take(parents)


def _discrete(
    score: str, states: NDArray, arities: NDArray, sets: Sets, ess: float
) -> tuple[_Local, ScoreError]:
    most_members = int(np.bitwise_count(sets).max())
    error = discrete_error.bound(score, arities, states.shape[1], most_members, ess)
    return _from_counts(score, states, arities, sets, ess), error


def _from_counts(score: str, states: NDArray, arities: NDArray, sets: Sets, ess: float) -> _Local:
    if score == "bdeu":
        cell = partial(discrete.bdeu_cell, ess)
        return _difference(discrete.cell_sums(states, arities, sets, [cell])[0])
    if score == "k2":
        starts = sorted({1, *arities.tolist()})
        cells: list[discrete.Cell] = [partial(discrete.rising_cell, start) for start in starts]
        sums = dict(zip(starts, discrete.cell_sums(states, arities, sets, cells), strict=True))
        return lambda node, families, parents: sums[1][families] - sums[arities[node]][parents]
    fit = _difference(discrete.cell_sums(states, arities, sets, [discrete.entropy_cell])[0])
    penalty = discrete.configurations(arities, sets) * math.log(states.shape[1]) / 2
    return lambda node, families, parents: (
        fit(node, families, parents) - penalty[parents] * (arities[node] - 1)
    )
