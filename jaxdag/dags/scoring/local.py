"""`score`: from a table of data to weights for each node's parent sets."""

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxdag._errors import InputError
from jaxdag._graphs import graphs
from jaxdag._graphs.labels import listed
from jaxdag._notes import note
from jaxdag._runtime import progress as work
from jaxdag._runtime.memory import fits, require_memory, reuse_freed_memory
from jaxdag._runtime.workers import in_order
from jaxdag.dags import bitmasks, limits
from jaxdag.dags.priors import Prior, PriorName, default_prior
from jaxdag.dags.scores import Scores
from jaxdag.dags.scoring import extension_counts, search
from jaxdag.dags.scoring.interface import LocalScore
from jaxdag.dags.scoring.model import Model, ScoreName
from jaxdag.dags.scoring.observations import Observations
from jaxdag.dags.scoring.table import Table
from jaxdag.io.tables.selection import Missing, Selection

_MOST_SETS_FOR_BEST, _MOST_SETS_IN_PARTS = 1e8, 2e7


def score(
    data: Any,
    score: ScoreName | None = None,
    *,
    max_parents: int | None = None,
    prior: PriorName | None = None,
    required: Any = (),
    forbidden: Any = (),
    tiers: Any = (),
    edge_odds: Any = 1.0,
    ess: float = 1.0,
    prior_mean: Any = None,
    standardize: bool = True,
    labels: Sequence[Hashable] | None = None,
    exclude: Any = (),
    states: Any = (),
    measured: Any = (),
    missing: Missing = "refuse",
    counts: Hashable = None,
    interventions: Hashable = None,
    max_states: int | None = None,
    ignore_case: bool | None = None,
    prune: bool | None = None,
    time_limit: float | None = None,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> Scores:
    """Returns the posterior weights of parent sets: a structure prior times a local score.

    It lists every allowed set if an exact method could use them. For a wider table it searches for
    the sets that matter, which takes O(n^3) passes over the rows for n columns.

    A constant column says nothing about its edges. It gets none but the required ones, with a note.

    >>> import math
    >>> scores = score({"M": [0, 0, 1, 1], "C": [0, 0, 1, 0]}, "bic")
    >>> round(scores.of_dag([("M", "C")]) / math.log(2), 9)
    -9.0

    Args:
        data: A data frame, a dict of columns, an array or list of rows, or the path of a table.
        score: "bdeu", "k2" or "bic" for states; "bge" or "bic-g" for measurements; "bic-cg"
            for both. The default follows the table: "bdeu", "bge" or "bic-cg", with a note.
        prior: "uniform" over DAGs, or "fair": each parent set weighs 1 / C(n - 1, its size).
            The default is "uniform" up to 30 columns, and "fair" above.
        required: Edges, as pairs `(parent, child)`, that every DAG has.
        forbidden: Edges that no DAG has.
        tiers: Lists of nodes, the earliest first. No edge points to an earlier tier.
        edge_odds: A factor on the prior for each edge that is present: one number, a matrix
            `[parent, child]`, a dict from some edges to theirs, or a data frame of either kind.
        ess: The prior's equivalent sample size, for "bdeu" and "bge".
        prior_mean: For "bge", in the columns' own units: one number, a list, or a dict or Series
            by label. By default the sample mean.
        standardize: For "bge": whether each column is divided by its standard deviation, so that
            its unit does not matter. False gives the values of bnlearn.
        labels: Names for the columns. An array's default to 0, 1, ...
        exclude: Columns to leave out.
        states: Columns to read as states, whatever their values look like.
        measured: Columns to read as measurements.
        missing: "drop" leaves out the rows that have a gap, and "state" makes a gap a state.
        counts: The column that says for how many observations each row stands.
        interventions: The column that names the variables that each row set, with `;` or `+`
            between them. A node is scored on the rows that did not set it.
        max_states: Columns with more values are taken for measurements. By default that is 32,
            or fewer for fractions and for values that seldom repeat.
        ignore_case: Whether states such as `A` and `a` are one. Words such as `Low` are.
        prune: True searches for the sets that matter, and False lists them all.
        time_limit: The limit in seconds.
        max_memory: The limit in bytes. By default it is most of the machine's memory.
    """
    selection = Selection(exclude, states, measured, missing, counts, interventions)
    table = Table.of(data, labels, selection)
    prior = prior or default_prior(len(table.labels))
    allowed = Prior.of(table.labels, prior, max_parents, required, forbidden, edge_odds, tiers)
    _require_room(table, 0, False, max_memory)
    model = Model.of(table, score, ess, prior_mean, standardize, max_states, ignore_case)
    if prune is None:
        prune = not suits_exact_methods(allowed, max_memory)
    allowed = _suited_to(model.data, allowed)
    indicators = extension_counts.memory(len(table), model.data.arities)
    _require_room(table, prune * indicators, prune, max_memory)
    reuse_freed_memory()
    with work.watched("scoring", progress, time_limit):
        local = model.local_score()
        if model.name == "bic-cg":
            _check_fits(local, model.data, allowed)
        found = _searched(local, allowed) if prune else _listed(local, allowed, max_memory)
    return replace(found, model=model)


def suits_exact_methods(prior: Prior, max_memory: float | None) -> bool:
    """Returns whether the full lists fit, and some exact verb could take them."""
    size, sets = len(prior.labels), prior.number_of_sets
    if size > limits.MOST_NODES["best"]:
        is_small = sets <= _MOST_SETS_IN_PARTS and prior.largest_part <= limits.MOST_NODES["count"]
    else:
        is_small = size <= limits.MOST_NODES["count"] or sets <= _MOST_SETS_FOR_BEST
    return is_small and fits(prior.memory, max_memory)


def _listed(local: LocalScore, prior: Prior, max_memory: float | None) -> Scores:
    logs, error = local.of_lists(parent_sets := prior.parent_sets(max_memory))
    for node, own in enumerate(() if prior.is_flat else parent_sets):
        logs[node] += prior.log_weights(node, own)
    if any(own.min(initial=0) == -np.inf for own in logs):
        parent_sets = tuple(
            sets[own > -np.inf] for sets, own in zip(parent_sets, logs, strict=True)
        )
        logs = [own[own > -np.inf] for own in logs]
    return Scores(prior.labels, parent_sets, tuple(logs), error=prior.added_to(error))


def _searched(local: LocalScore, prior: Prior) -> Scores:
    def of_team(team: list[int]) -> dict[int, search.FoundSets]:
        with work.aside():
            return dict(zip(team, search.search(local, prior, team), strict=True))

    # A fixed shuffle keeps the time left right where neighbouring columns are alike.
    teams = search.teams(local, np.random.default_rng(0).permutation(local.size).tolist())
    # Single nodes run side by side. The score of a larger team uses all cores itself.
    singles, larger = ([own for own in teams if (len(own) > 1) == kind] for kind in (False, True))
    found: dict[int, search.FoundSets] = {}
    work.expect(local.size)
    for own in itertools.chain(in_order(of_team, singles), map(of_team, larger)):
        found |= own
        work.advance(len(own))
    parent_sets, logs, are_cut = zip(*(found[node] for node in range(local.size)), strict=True)
    if cut := [label for label, is_cut in zip(prior.labels, are_cut, strict=True) if is_cut]:
        note(
            f"too many parent sets fit well, so only the most promising are kept for {listed(cut)}"
        )
    return Scores(prior.labels, parent_sets, logs, is_pruned=True)


def _require_room(table: Table, extra: float, prune: bool, max_memory: float | None) -> None:
    size = len(table.labels)
    needed = 32.0 * size * len(table) + extra + prune * search.memory(size)
    job = f"scoring {len(table):,} rows of {size:,} columns"
    require_memory(job, needed, max_memory, "leave some out, or raise --max-memory (max_memory=)")


def _suited_to(data: Observations, prior: Prior) -> Prior:
    """Bars the edges at constant columns, and those from measurements to states."""
    constant = np.flatnonzero(data.is_constant).tolist()
    if constant:
        names = listed([data.labels[column] for column in constant])
        note(f"constant columns say nothing about their edges, and are left isolated: {names}")
    reason = "bic-cg has no edge from a measurement to states"
    prior = prior.barring(np.outer(data.is_measured, ~data.is_measured), reason)
    return prior.isolating(graphs.bitset(constant))


def _check_fits(local: LocalScore, data: Observations, prior: Prior) -> None:
    """Tells the user of the edges that bic-cg rules out, since their likelihood is infinite."""
    if data.is_measured.all() or not data.is_measured.any():
        return
    lists = [
        np.array([0, *(1 << parent for parent in graphs.members(may))], object) | must
        if is_measured
        else np.zeros(0, object)
        for may, must, is_measured in zip(
            prior.optional, prior.required, data.is_measured, strict=True
        )
    ]
    with work.aside():
        logs = local.of_lists([own.astype(bitmasks.dtype_for(local.size)) for own in lists]).logs
    barred = []
    for node in np.flatnonzero(data.is_measured):
        if logs[node][0] == -np.inf:
            raise InputError(
                f"the required parents of {data.labels[node]!r} fit it without a residual in some "
                "configuration, which makes the likelihood infinite"
            )
        parents = zip(graphs.members(prior.optional[node]), logs[node][1:], strict=True)
        barred += [
            f"{data.labels[v]} -> {data.labels[node]}" for v, log in parents if log == -np.inf
        ]
    if barred:
        note(
            "these edges are ruled out, since they would fit a measurement exactly, as in a state "
            f"that has only one row: {listed(barred)}"
        )
