"""Exact rank and precedence probabilities of a tree; docs/exact-counting.md derives them."""

import math

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag._runtime.blas import single_threaded_blas
from jaxdag.orders.exact import pendants
from jaxdag.orders.exact.tree_steps import Step, rank_probabilities, steps_of
from jaxdag.orders.factor import log_factorials
from jaxdag.orders.shuffles import Shuffles

_BYTES_PER_DECIMAL = 120


def tree_ranks(dag: Dag) -> NDArray[np.float64]:
    """Returns `[element, rank]`, each right to the last place of a float."""
    size = len(dag)
    ranks = np.empty((size, size))
    progress.expect(_rank_products(dag))
    with pendants.precision():
        merges = list(pendants.merges(pendants.peeled(dag)))
        factorials, root = pendants.factorials(size - 1), merges[-1].parent
        ranks[root] = rank_probabilities(merges[-1].after, factorials)
        # The volume of everything that is not yet attached to an element, given its coordinate.
        outside = {root: pendants.ONE}
        for merge in reversed(merges):
            rest = pendants.product(outside[merge.parent], merge.before)
            outside[merge.child] = pendants.integral(rest, from_below=not merge.child_is_lower)
            whole = pendants.product(outside[merge.child], merge.subtree)
            ranks[merge.child] = rank_probabilities(whole, factorials)
            if merge.before is not pendants.ONE:
                outside[merge.parent] = pendants.product(outside[merge.parent], merge.message)
    return ranks


def tree_precedence(dag: Dag) -> NDArray[np.float64]:
    """Returns `[a, b]`: the probability that a precedes b."""
    size = len(dag)
    steps, root_ranks = steps_of(dag)
    precedence, shuffles = np.zeros((size, size)), Shuffles(log_factorials(size))
    members = [[node] for node in range(size)]
    # `[rank of the subtree's root, member, rank of the member]`, given the root's rank.
    tables = dict.fromkeys(range(size), np.ones((1, 1, 1)))
    progress.expect(1e9 * _precedence_seconds(dag))
    with single_threaded_blas():
        for step, chances in zip(steps, _posteriors(steps, root_ranks), strict=True):
            own, childs = tables.pop(step.parent), _given_parent(step, tables.pop(step.child))
            earlier, later = members[step.parent], members[step.child]
            count, added = len(earlier), len(later)
            joined = None if step is steps[-1] else np.zeros((count + added,) * 3)
            before = np.zeros((count, added))
            for i, j in np.argwhere(step.shares):
                own_ahead = _ahead(i, count - 1 - i, j, added - j, shuffles, has_pivot=True)
                is_before = own_ahead[:, :-1].cumsum(axis=1)
                before += chances[i, j] * np.linalg.multi_dot([own[i], is_before, childs[j].T])
                if joined is not None:
                    childs_ahead = _ahead(j, added - j, i, count - 1 - i, shuffles)
                    share = step.shares[i, j]
                    joined[i + j, :count] += own[i] @ _sheared(share * own_ahead)
                    joined[i + j, count:] += childs[j] @ _sheared(share * childs_ahead)
                progress.advance(_pair_nanoseconds(count, added))
            precedence[np.ix_(earlier, later)] = before
            precedence[np.ix_(later, earlier)] = 1 - before.T
            earlier += later
            if joined is not None:
                tables[step.parent] = joined
    return precedence.clip(0, 1)


def rounding_error(size: int) -> float:
    """Bounds the absolute error of a precedence, and the relative error of a rank's probability."""
    return 1.01 * size * (48 * math.lgamma(size + 1) + 64 * size) * ROUNDING


def rank_seconds(dag: Dag, max_memory: float) -> float:
    """Returns a forecast for `tree_ranks`, which is infinite if its tables would not
    fit.
    """
    needed = _BYTES_PER_DECIMAL * 2.5 * len(dag) ** 2
    return 1e-7 * _rank_products(dag) if needed <= max_memory else math.inf


def marginal_seconds(dag: Dag, max_memory: float) -> float:
    """Returns a forecast for both functions, which is infinite if their tables would not fit."""
    largest = max(max(sides) for sides in pendants.sides(dag))
    if 24 * largest**3 > max_memory:
        return math.inf
    return rank_seconds(dag, max_memory) + _precedence_seconds(dag)


def _posteriors(steps: list[Step], root_ranks: NDArray) -> list[NDArray]:
    """Returns, for each step, `[i, j]`: the chance that i and j of its sides precede the parent."""
    ranks, found = {steps[-1].parent: root_ranks}, []
    for step in reversed(steps):
        chances = step.shares * ranks[step.parent][np.indices(step.shares.shape).sum(axis=0)]
        identity = np.eye(len(step.stops))
        ranks[step.parent] = chances.sum(axis=1)
        ranks[step.child] = chances.sum(axis=0) @ _given_parent(step, identity)
        found.append(chances)
    return found[::-1]


def _given_parent(step: Step, table: NDArray) -> NDArray:
    """Conditions a table on the number that precede the parent, in place of the child's rank."""
    direction = 1 if step.child_is_lower else -1
    mixed = np.zeros((len(table) + 1, *table.shape[1:]))
    for rank, row in enumerate(table[::direction]):
        mixed[rank + 1] = step.stops[rank] * row + step.passes[rank] * mixed[rank]
        progress.advance()
    return mixed[::direction]


def _ahead(
    early: int,
    late: int,
    others_early: int,
    others_late: int,
    shuffles: Shuffles,
    has_pivot: bool = False,
) -> NDArray:
    """Returns `[r, x]`: the chance that x of the other side precede this side's element of rank r.

    The two sides are shuffled uniformly before the parent, and after it. The parent belongs to this
    side if `has_pivot`, and else to the other.
    """
    chances = np.zeros((early + late + has_pivot, others_early + others_late + 2 - has_pivot))
    chances[:early, : others_early + 1] = shuffles.others_ahead(early, others_early)
    chances[early + has_pivot :, -others_late - 1 :] = shuffles.others_ahead(late, others_late)
    if has_pivot:
        chances[early, others_early] = 1
    return chances


def _sheared(ahead: NDArray) -> NDArray:
    """Returns `[r, r + x]`, which is an element's rank after the merge."""
    rows, columns = ahead.shape
    padded = np.zeros((rows, rows + columns))
    padded[:, :columns] = ahead
    return padded.ravel()[:-rows].reshape(rows, -1)


def _rank_products(dag: Dag) -> int:
    size = len(dag)
    return sum((size - a - b) * (a + 2 * b) + 8 * size for a, b in pendants.sides(dag))


def _pair_nanoseconds(count: int, added: int) -> int:
    return 30_000 + 3 * (count + added) ** 2 // 2 + (count**2 + added**2) * (count + added) // 50


def _precedence_seconds(dag: Dag) -> float:
    return 1e-9 * sum(a * b * _pair_nanoseconds(a, b) for a, b in pendants.sides(dag))
