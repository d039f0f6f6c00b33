"""Modular weights: for each node, a list of parent sets with their log weights."""

import functools
import math
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxdag._errors import InputError
from jaxdag._graphs import graphs
from jaxdag._graphs.labels import listed
from jaxdag._runtime.memory import require_memory
from jaxdag.dags import bitmasks, limits
from jaxdag.dags.bitmasks import Bitmasks, Members
from jaxdag.dags.priors import Prior, PriorName, require_few_nodes
from jaxdag.dags.score_error import ScoreError, total_log_weight
from jaxdag.io.named_edges import LabelIndex

if TYPE_CHECKING:
    from jaxdag.dags.scoring.model import Model

Families = Mapping[Hashable, Mapping[Any, Any]]


@dataclass(frozen=True, repr=False, eq=False)
class Scores:
    """A DAG weighs the product of its nodes' weights. A parent set that is not listed weighs 0.

    Get one from `dags.score`, `jaxdag.io.read_scores` or a `from_...` method.

    >>> scores = Scores.from_log_weights({"a": {(): 0.0, ("b",): 1.5}, "b": {(): -1.0}})
    >>> scores.of_dag([("b", "a")])
    0.5
    """

    labels: tuple[Hashable, ...]
    parent_sets: tuple[Bitmasks, ...]
    """Each node has increasing bitmasks, in which bit i stands for `labels[i]`. They are int64 up
    to 63 nodes, and Python's ints beyond."""
    log_weights: tuple[NDArray[np.float64], ...]
    """Each node has the finite natural logarithms of those sets' weights."""
    integers: tuple[NDArray[np.object_], ...] | None = None
    """The weights themselves, if they are known to be whole numbers."""
    error: ScoreError = ScoreError()
    """Bounds the rounding of the log weights, where jaxdag computed them. Results count it in."""
    is_pruned: bool = False
    """Whether sets of small weight were left out. No result from such lists is `proven`."""
    model: "Model | None" = None
    """The data and the score that `dags.score` used, for effects and for the targets of "cpdag"."""

    @classmethod
    def from_log_weights(cls, log_weights: Families) -> Self:
        """Takes `{node: {parents: log weight}}`, where `parents` is a tuple of labels."""
        sets, values = _as_lists(log_weights)
        return cls.from_arrays(tuple(log_weights), sets, values)

    @classmethod
    def from_weights(cls, weights: Families) -> Self:
        """Takes `{node: {parents: weight}}`. Under whole numbers, `count` can give an exact int."""
        sets, values = _as_lists(weights)
        logs = [list(map(log_of_weight, own)) for own in values]
        are_whole = all(isinstance(value, Integral) for own in values for value in own)
        integers = [list(map(int, own)) for own in values] if are_whole else None
        scores = cls.from_arrays(tuple(weights), sets, logs, integers)
        return replace(scores, error=ScoreError.of_logarithms(len(scores)))

    @classmethod
    def from_function(
        cls,
        labels: Iterable[Hashable],
        log_weight: Callable[[Any, tuple[Any, ...]], float],
        **prior: Any,
    ) -> Self:
        """Calls `log_weight(node, parents)` on each set that the options of `with_prior` allow."""
        unit = cls.unit(labels, **prior)
        logs = [
            own + [log_weight(label, unit.labels_in(bits)) for bits in sets.tolist()]
            for label, sets, own in zip(
                unit.labels, unit.parent_sets, unit.log_weights, strict=True
            )
        ]
        return replace(cls.from_arrays(unit.labels, unit.parent_sets, logs), error=unit.error)

    @classmethod
    def unit(cls, labels: Iterable[Hashable], **prior: Any) -> Self:
        """Gives every DAG the weight 1, and then applies the options of `with_prior`."""
        checked = Prior.of(tuple(labels), **prior)
        sets = checked.parent_sets(None)
        logs = (checked.log_weights(node, own) for node, own in enumerate(sets))
        return cls(checked.labels, sets, tuple(logs), error=checked.added_to(ScoreError()))

    @classmethod
    def from_arrays(
        cls,
        labels: Sequence[Hashable],
        parent_sets: Sequence[ArrayLike],
        log_weights: Sequence[ArrayLike],
        integers: Sequence[ArrayLike] | None = None,
    ) -> Self:
        """Takes bitmasks in any order and their log weights, for each node. -inf weighs 0."""
        require_few_nodes(len(LabelIndex(labels)))
        if not len(labels) == len(parent_sets) == len(log_weights):
            raise InputError("expected parent sets and log weights for each label")
        checked = [_checked(labels, i, parent_sets[i], log_weights[i]) for i in range(len(labels))]
        sets, logs = tuple(own.sets for own in checked), tuple(own.logs for own in checked)
        if integers is None:
            return cls(tuple(labels), sets, logs)
        whole = (np.array(integers[i], object)[own.order] for i, own in enumerate(checked))
        return cls(tuple(labels), sets, logs, tuple(whole))

    def with_prior(
        self,
        prior: PriorName = "uniform",
        *,
        max_parents: int | None = None,
        required: Any = (),
        forbidden: Any = (),
        tiers: Any = (),
        edge_odds: Any = 1.0,
    ) -> Self:
        """Multiplies these weights by a structure prior. `dags.score` describes the options."""
        checked = Prior.of(self.labels, prior, max_parents, required, forbidden, edge_odds, tiers)
        sets, logs, integers = [], [], []
        for node, own in enumerate(self.parent_sets):
            kept = checked.allows(node, own)
            sets.append(own[kept])
            logs.append(self.log_weights[node][kept] + checked.log_weights(node, own[kept]))
            if self.integers is not None and checked.is_flat:
                integers.append(self.integers[node][kept])
        error = checked.added_to(self.error)
        whole = tuple(integers) or None
        return type(self)(
            self.labels, tuple(sets), tuple(logs), whole, error, self.is_pruned, self.model
        )

    def to_dense(self) -> NDArray[np.float64]:
        """Returns the array `[node, bitmask]` for `dags.log_count`, with -inf for unlisted sets."""
        needed = 8 * len(self) * 2.0 ** min(len(self), 900)
        require_memory(f"dense scores of {len(self)} nodes", needed, None, "leave nodes out")
        dense = np.full((len(self), 1 << len(self)), -np.inf)
        for row, sets, logs in zip(dense, self.parent_sets, self.log_weights, strict=True):
            row[sets] = logs
        return dense

    def members(self, node: int) -> Members:
        """Returns the parent sets of the node at an index, as rows of indices that end in -1s."""
        return bitmasks.as_members(self.parent_sets[node], len(self))

    @property
    def number_of_sets(self) -> int:
        return sum(map(len, self.parent_sets))

    @functools.cached_property
    def strong_parts(self) -> list[list[int]]:
        """The sets of nodes that an exact method takes one at a time."""
        parents = np.array(list(map(bitmasks.union, self.parent_sets)), object)
        return limits.strong_parts(bitmasks.as_matrix(parents, len(self)))

    @property
    def is_whole(self) -> bool:
        """Whether all weights are known to be whole numbers."""
        return self.integers is not None or not any(logs.any() for logs in self.log_weights)

    def local(self, node: Hashable, parents: Iterable[Hashable] = ()) -> float:
        """Returns the log weight of one parent set."""
        index = LabelIndex(self.labels)
        return self._log_weight(index[node], _bitmask(index, node, parents))

    def of_dag(self, dag: Any) -> float:
        """Returns the log weight of a networkx graph or a list of edges."""
        successors = graphs.adjacency(len(self), LabelIndex(self.labels).of_edges(dag))
        graphs.topological_order(successors, self.labels)
        sets = (graphs.bitset(set(parents)) for parents in graphs.reverse(successors))
        return self.of_parent_sets(sets)

    def of_parent_sets(self, sets: Iterable[int]) -> float:
        """Returns the total log weight of one bitmask for each node."""
        return total_log_weight(self._log_weight(node, bits) for node, bits in enumerate(sets))

    def labels_in(self, bits: int) -> tuple[Hashable, ...]:
        return tuple(self.labels[node] for node in graphs.members(bits))

    def feasible_order(self, preferred: Iterable[int] | None = None) -> list[int]:
        """Returns an order in which every node has a parent set among the nodes before it.

        Raises:
            InputError: If there is none, so that no DAG exists.
        """
        placed, order, waiting = 0, [], list(range(len(self)) if preferred is None else preferred)
        while waiting:
            stuck = []
            for node in waiting:
                sets = self.parent_sets[node]
                if 0 in sets[:1] or (sets & ~placed == 0).any():
                    placed |= 1 << node
                    order.append(node)
                else:
                    stuck.append(node)
            if stuck == waiting:
                empty = [self.labels[node] for node in stuck if not len(self.parent_sets[node])]
                names = listed(empty or [self.labels[node] for node in stuck])
                cause = (
                    "no parent set is allowed for {}"
                    if empty
                    else "each of {} needs a parent among them"
                )
                raise InputError(f"no DAG exists under these weights: {cause.format(names)}")
            waiting = stuck
        return order

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        pruned = ", pruned" * self.is_pruned
        return f"Scores({len(self)} nodes, {self.number_of_sets:_} parent sets{pruned})"

    def _log_weight(self, node: int, bits: int) -> float:
        position = np.searchsorted(self.parent_sets[node], bits)
        is_listed = bits in self.parent_sets[node][position : position + 1]
        return float(self.log_weights[node][position]) if is_listed else -math.inf


def log_of_weight(weight: Any) -> float:
    if not (isinstance(weight, Real) and 0 <= weight < math.inf):  # type: ignore[operator]
        raise InputError(f"a weight must be a finite number from 0 up, got {weight!r:.80}")
    return math.log(weight) if weight else -math.inf


def _as_lists(families: Families) -> tuple[list[list[int]], list[list[Any]]]:
    if not (
        isinstance(families, Mapping) and all(isinstance(f, Mapping) for f in families.values())
    ):
        raise InputError("expected a dict of the form {node: {parents: number}}")
    require_few_nodes(len(families))
    index = LabelIndex(tuple(families))
    sets = [[_bitmask(index, node, parents) for parents in own] for node, own in families.items()]
    return sets, [list(own.values()) for own in families.values()]


def _bitmask(index: LabelIndex, node: Hashable, parents: Any) -> int:
    if isinstance(parents, str | bytes) or not isinstance(parents, Iterable):
        raise InputError(f"the parents of {node!r} must be a tuple of labels, got {parents!r:.80}")
    return graphs.bitset({index[parent] for parent in parents})


class _SortedList(NamedTuple):
    sets: Bitmasks
    logs: NDArray[np.float64]
    order: NDArray[np.intp]
    """The index of each set in the list as it was given."""


def _checked(
    labels: Sequence[Hashable], node: int, parent_sets: ArrayLike, log_weights: ArrayLike
) -> _SortedList:
    """Checks the list of one node, and sorts the sets that weigh anything."""
    name = repr(labels[node])
    try:
        sets: Bitmasks = np.asarray(parent_sets, bitmasks.dtype_for(len(labels)))
        if sets.dtype == object:
            sets = np.array(list(map(operator.index, sets)), object)
        logs = np.asarray(log_weights, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the weights of {name}: {error}") from None
    if sets.ndim != 1 or sets.shape != logs.shape:
        raise InputError(f"{name} must have one log weight for each parent set")
    if (sets >> len(labels)).any() or (sets >> node & 1).any():
        raise InputError(f"the parents of {name} must be among the other nodes")
    if not (logs < math.inf).all():
        raise InputError(f"{name} has a log weight of {logs[~(logs < math.inf)][0]}")
    order = np.argsort(sets, kind="stable")
    if len(twice := sets[order][1:][np.diff(sets[order]) == 0]):
        parents = [labels[parent] for parent in graphs.members(int(twice[0]))]
        raise InputError(f"{name} has two weights for the parents {parents}")
    order = order[logs[order] > -math.inf]
    return _SortedList(sets[order], logs[order], order)
