"""Structure priors: which parent sets are allowed, and what they weigh before any data."""

import functools
import math
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_choice, require_whole
from jaxdag._errors import InputError, TooLargeError
from jaxdag._graphs import graphs
from jaxdag._notes import note
from jaxdag._runtime.memory import require_memory
from jaxdag.dags import bitmasks, subsets
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.limits import strong_parts
from jaxdag.dags.score_error import LOG_ROUNDINGS, ScoreError
from jaxdag.io.edge_odds import is_edge_table, parse_edge_odds
from jaxdag.io.knowledge import tier_numbers
from jaxdag.io.named_edges import LabelIndex
from jaxdag.io.tables.frames import is_frame

PriorName = Literal["uniform", "fair"]

MOST_NODES = 2000
_MOST_FOR_UNIFORM = 30
_BYTES_PER_SET = 24


@dataclass(frozen=True)
class Prior:
    """A structure prior whose options have been checked."""

    labels: tuple[Hashable, ...]
    name: PriorName
    max_parents: int
    required: list[int]
    """The bitmask of the parents that each node must have."""
    optional: list[int]
    """The bitmask of the other parents that it may have."""
    log_odds: NDArray[np.float64]
    """The logarithm of the factor on each edge, as `[parent, child]`."""

    @classmethod
    def of(
        cls,
        labels: tuple[Hashable, ...],
        prior: PriorName = "uniform",
        max_parents: int | None = None,
        required: Any = (),
        forbidden: Any = (),
        edge_odds: Any = 1.0,
        tiers: Any = (),
    ) -> Self:
        require_choice("prior", prior, PriorName)
        require_few_nodes(size := len(labels))
        if max_parents is not None:
            require_whole("max_parents", max_parents, 0)
        most, index = size if max_parents is None else int(max_parents), LabelIndex(labels)
        odds, needed = _odds(index, edge_odds), sorted(set(index.of_edges(required)))
        for edge in index.of_edges(forbidden):
            odds[edge] = 0
        successors = graphs.adjacency(size, needed)
        graphs.topological_order(successors, labels)
        if clashes := [(tail, head) for tail, head in needed if not odds[tail, head]]:
            raise InputError(f"{_edges_are(labels, clashes)} required and forbidden")
        must = list(map(graphs.bitset, graphs.reverse(successors)))
        for label, bits in zip(labels, must, strict=True):
            if bits.bit_count() > most:
                raise InputError(f"{label!r} has more required parents than the limit of {most}")
        may = [graphs.bitset(np.flatnonzero(column).tolist()) for column in odds.T]
        may = [bits & ~must[node] for node, bits in enumerate(may)]
        tier = np.full(size, np.nan)
        for node, number in tier_numbers(tiers, index).items():
            tier[node] = number
        found = cls(labels, prior, most, must, may, np.log(np.where(odds > 0, odds, 1)))
        return found.barring(tier[:, None] > tier, "the tiers allow no edge into an earlier one")

    @property
    def is_flat(self) -> bool:
        return self.name == "uniform" and not self.log_odds.any()

    @functools.cached_property
    def number_of_sets(self) -> int:
        kinds = Counter(
            (may.bit_count(), self.max_parents - must.bit_count())
            for may, must in zip(self.optional, self.required, strict=True)
        )
        return sum(
            nodes * (1 << may if room >= may else sum(math.comb(may, k) for k in range(room + 1)))
            for (may, room), nodes in kinds.items()
        )

    @property
    def memory(self) -> float:
        """The bytes that the full lists take."""
        size = len(self.labels)
        each = _BYTES_PER_SET + (size > bitmasks.NODES_IN_A_WORD) * (100 + size / 2)
        return each * min(self.number_of_sets, 2**900)

    @property
    def largest_part(self) -> int:
        """The most nodes that an exact method must take at once."""
        size, room = len(self.labels), self.max_parents
        parents = [
            must | (may if must.bit_count() < room else 0)
            for may, must in zip(self.optional, self.required, strict=True)
        ]
        return max(map(len, strong_parts(bitmasks.as_matrix(np.array(parents, object), size))))

    @functools.cached_property
    def log_weights_by_size(self) -> NDArray[np.float64]:
        """What a parent set of each size weighs, before the factors on its edges."""
        if self.name == "fair":
            return -np.array(log_binomials(len(self.labels) - 1))
        return np.zeros(len(self.labels))

    def barring(self, is_barred: NDArray[np.bool_], reason: str) -> Self:
        """Bars the edges of a matrix `[parent, child]`. It is an error if some are required."""
        if not is_barred.any():
            return self
        barred = [graphs.bitset(np.flatnonzero(column).tolist()) for column in is_barred.T]
        clashes = [
            (tail, head)
            for head, bits in enumerate(barred)
            for tail in graphs.members(bits & self.required[head])
        ]
        if clashes:
            raise InputError(f"{_edges_are(self.labels, clashes)} required, but {reason}")
        return replace(self, optional=[a & ~b for a, b in zip(self.optional, barred, strict=True)])

    def isolating(self, nodes: int) -> Self:
        """Bars the edges at a bitmask of nodes, except for the required ones."""
        may = [0 if nodes >> node & 1 else bits & ~nodes for node, bits in enumerate(self.optional)]
        return replace(self, optional=may)

    def added_to(self, error: ScoreError) -> ScoreError:
        """Returns the error of scores after `log_weights` have been added to them."""
        size = len(self.labels)
        largest = float(abs(self.log_odds).sum()) + size**2 * (self.name == "fair")
        return error.after_adding(largest, size + LOG_ROUNDINGS + 1)

    def parent_sets(self, max_memory: float | None) -> tuple[Bitmasks, ...]:
        """Lists all sets that are allowed, for each node."""
        count = self.number_of_sets
        job = f"{f'{count:,}' if count < 1e18 else 'all'} parent sets of {len(self.labels)} nodes"
        way_out = "limit the number of parents, or leave nodes out"
        require_memory(job, self.memory, max_memory, way_out)
        return tuple(
            subsets.within(may, self.max_parents - must.bit_count(), len(self.labels)) | must
            for may, must in zip(self.optional, self.required, strict=True)
        )

    def allows(self, node: int, sets: Bitmasks) -> NDArray[np.bool_]:
        is_within = sets & ~self.optional[node] == self.required[node]
        return is_within & (bitmasks.sizes(sets) <= self.max_parents)

    def log_weights(self, node: int, sets: Bitmasks) -> NDArray[np.float64]:
        logs = self.log_weights_by_size[bitmasks.sizes(sets)]
        if sets.dtype == object and self.log_odds[:, node].any():
            odds = np.append(self.log_odds[:, node], 0)
            return logs + odds[bitmasks.as_members(sets, len(self.labels))].sum(axis=1)
        for parent in np.flatnonzero(self.log_odds[:, node]):
            logs += self.log_odds[parent, node] * (sets >> parent & 1)
        return logs


def default_prior(columns: int) -> PriorName:
    """Returns the prior for a table. The uniform one would fill a wide table with false edges."""
    if columns <= _MOST_FOR_UNIFORM:
        return "uniform"
    note(
        f"with over {_MOST_FOR_UNIFORM} columns the structure prior is 'fair', which favours few "
        "parents; --prior (prior=) chooses another"
    )
    return "fair"


def log_binomials(size: int) -> list[float]:
    binomial, logs = 1, [0.0]
    for chosen in range(size):
        binomial = binomial * (size - chosen) // (chosen + 1)
        logs.append(math.log(binomial))
    return logs


def require_few_nodes(size: int) -> None:
    if size > MOST_NODES:
        raise TooLargeError(
            f"scores can have at most {MOST_NODES:,} nodes, got {size:,}: leave some out"
        )


def _edges_are(labels: tuple[Hashable, ...], edges: list[tuple[int, int]]) -> str:
    names = ", ".join(f"{labels[tail]!r} -> {labels[head]!r}" for tail, head in edges[:10])
    return (
        names
        + f" and {len(edges) - 10} more" * (len(edges) > 10)
        + (" are" if edges[1:] else " is")
    )


def _odds(index: LabelIndex, edge_odds: Any) -> NDArray[np.float64]:
    odds = np.ones((len(index),) * 2)
    if is_frame(edge_odds) and is_edge_table(edge_odds):
        edge_odds = parse_edge_odds(edge_odds, list(index))
    elif hasattr(edge_odds, "stack") and hasattr(edge_odds, "loc"):  # a matrix, by its labels
        edge_odds = edge_odds.stack().to_dict()
    entries = [(..., edge_odds)]
    if isinstance(edge_odds, Mapping):
        entries = list(zip(index.of_edges(list(edge_odds)), edge_odds.values(), strict=True))  # type: ignore[arg-type]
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
