"""Structure priors: which parent sets are allowed, and what they weigh before any data."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_choice, require_whole
from jaxdag._errors import InputError, TooLargeError
from jaxdag._graphs import graphs
from jaxdag._runtime.memory import in_gigabytes, require_memory
from jaxdag.dags import subsets
from jaxdag.dags.limits import memory
from jaxdag.dags.score_error import LOG_ROUNDINGS, ScoreError
from jaxdag.dags.subsets import Sets
from jaxdag.io.named_edges import Places

PriorName = Literal["uniform", "fair"]

MOST_NODES = 63  # a parent set is an int64
_BYTES_PER_SET = 24


@dataclass(frozen=True)
class Prior:
    labels: tuple[Hashable, ...]
    name: PriorName
    max_parents: int
    required: list[int]
    """For each node, a bitmask of parents."""
    optional: list[int]
    log_odds: NDArray[np.float64]
    """`[parent, child]`."""

    @classmethod
    def of(
        cls,
        labels: tuple[Hashable, ...],
        prior: PriorName = "uniform",
        max_parents: int | None = None,
        required: Any = (),
        forbidden: Any = (),
        edge_odds: Any = 1.0,
    ) -> Self:
        require_choice("prior", prior, PriorName)
        require_few_nodes(size := len(labels))
        if max_parents is not None:
            require_whole("max_parents", max_parents, 0)
        most, places = size if max_parents is None else int(max_parents), Places(labels)
        odds, needed = _odds(places, edge_odds), sorted(set(places.of_edges(required)))
        for edge in places.of_edges(forbidden):
            odds[edge] = 0
        successors = graphs.adjacency(size, needed)
        graphs.topological_order(successors, labels)
        for tail, head in needed:
            if not odds[tail, head]:
                raise InputError(f"{labels[tail]!r} -> {labels[head]!r} is required and forbidden")
        must = list(map(graphs.bitset, graphs.reverse(successors)))
        for label, bits in zip(labels, must, strict=True):
            if bits.bit_count() > most:
                raise InputError(f"{label!r} has more required parents than the limit of {most}")
        may = [graphs.bitset(np.flatnonzero(column).tolist()) for column in odds.T]
        may = [bits & ~must[node] for node, bits in enumerate(may)]
        return cls(labels, prior, most, must, may, np.log(np.where(odds > 0, odds, 1)))

    @property
    def is_flat(self) -> bool:
        return self.name == "uniform" and not self.log_odds.any()

    @property
    def number_of_sets(self) -> int:
        return sum(
            math.comb(may.bit_count(), more)
            for may, must in zip(self.optional, self.required, strict=True)
            for more in range(min(self.max_parents - must.bit_count(), may.bit_count()) + 1)
        )

    def isolating(self, nodes: int) -> Self:
        """Without the edges at a bitmask of nodes, except for the required ones."""
        may = [0 if nodes >> node & 1 else bits & ~nodes for node, bits in enumerate(self.optional)]
        return replace(self, optional=may)

    def added_to(self, error: ScoreError) -> ScoreError:
        """The error of scores after `log_weights` have been added to them."""
        size = len(self.labels)
        largest = float(abs(self.log_odds).sum()) + size**2 * (self.name == "fair")
        return error.after_adding(largest, size + LOG_ROUNDINGS + 1)

    def parent_sets(self, max_memory: float | None) -> tuple[Sets, ...]:
        """All that are allowed, for each node."""
        count = self.number_of_sets
        job = f"{count:,} parent sets of {len(self.labels)} nodes"
        way_out = "limit the number of parents, or leave nodes out"
        require_memory(job, _BYTES_PER_SET * count, max_memory, way_out)
        return tuple(
            subsets.within(may, self.max_parents - must.bit_count()) | must
            for may, must in zip(self.optional, self.required, strict=True)
        )

    def allows(self, node: int, sets: Sets) -> NDArray[np.bool_]:
        is_within = sets & ~self.optional[node] == self.required[node]
        return is_within & (np.bitwise_count(sets) <= self.max_parents)

    def log_weights(self, node: int, sets: Sets) -> NDArray[np.float64]:
        logs, others = np.zeros(len(sets)), len(self.labels) - 1
        if self.name == "fair":
            logs -= np.array(log_binomials(others))[np.bitwise_count(sets)]
        for parent in np.flatnonzero(self.log_odds[:, node]):
            logs += self.log_odds[parent, node] * (sets >> parent & 1)
        return logs


def log_binomials(size: int) -> list[float]:
    binomial, logs = 1, [0.0]
    for chosen in range(size):
        binomial = binomial * (size - chosen) // (chosen + 1)
        logs.append(math.log(binomial))
    return logs


def require_few_nodes(size: int) -> None:
    if size > MOST_NODES:
        raise TooLargeError(
            f"scores can have at most {MOST_NODES} nodes, got {size:,}; a sum over all their DAGs "
            f"would need over {in_gigabytes(memory('count', size))} of memory"
        )


def _odds(places: Places, edge_odds: Any) -> NDArray[np.float64]:
    odds = np.ones((len(places),) * 2)
    if hasattr(edge_odds, "stack") and hasattr(edge_odds, "loc"):  # a data frame, by its labels
        edge_odds = edge_odds.stack().to_dict()
    entries = [(..., edge_odds)]
    if isinstance(edge_odds, Mapping):
        entries = list(zip(places.of_edges(list(edge_odds)), edge_odds.values(), strict=True))  # type: ignore[arg-type]
    try:
        for where, value in entries:
            if np.shape(value) not in ((), odds[where].shape):
                raise ValueError
            odds[where] = value
    except (TypeError, ValueError):
        odds[:] = -1
    np.fill_diagonal(odds, 0)
    if not ((odds >= 0) & (odds < math.inf)).all():
        raise InputError(
            "edge_odds must be a finite number from 0 up, a square matrix of them, or a dict "
            "from edges to them"
        )
    return odds
