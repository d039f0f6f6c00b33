"""Checks symmetric weights, and applies priors to them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from jaxdag._checks import require_choice, require_whole
from jaxdag._errors import InputError, TooLargeError
from jaxdag._numerics.extended import ROUNDING
from jaxdag.dags.limits import require_feasible
from jaxdag.dags.priors import PriorName, log_binomials
from jaxdag.dags.score_error import LOG_ROUNDINGS, ScoreError
from jaxdag.dags.scores import Scores, log_of_weight
from jaxdag.dags.symmetric.layers import largest_finite
from jaxdag.io.named_edges import edges_of

MOST_NODES = 50_000


class Symmetric:
    """DAGs on the nodes 0, 1, ..., in which a node with p parents weighs `weights[p]`.

    Counts and samples take polynomial time under such weights (Talvitie's thesis, section 4.3).

    >>> Symmetric(4, max_parents=2)
    Symmetric(4 nodes, up to 2 parents)

    Args:
        weights: They are all 1 by default. Numbers of parents past the end weigh 0.
        log_weights: Their natural logarithms, which may be given in place of `weights`.
        edges: If it is given, only the DAGs with exactly so many edges count.
    """

    def __init__(
        self,
        nodes: int,
        weights: Iterable[float] | None = None,
        *,
        log_weights: Iterable[float] | None = None,
        max_parents: int | None = None,
        edges: int | None = None,
    ) -> None:
        require_whole("the number of nodes", nodes, 0)
        for name, limit in (("max_parents", max_parents), ("the number of edges", edges)):
            if limit is not None:
                require_whole(name, limit, 0)
        if nodes > MOST_NODES:
            raise TooLargeError(
                f"symmetric weights take at most {MOST_NODES:,} nodes, got {nodes:,}"
            )
        self.nodes, self.edges = int(nodes), None if edges is None else int(edges)
        most = min(int(k) for k in (max(nodes - 1, 0), max_parents, edges) if k is not None)
        logs, integers = _logs_and_integers(weights, log_weights, most + 1)
        if not len(logs) or logs[0] == -math.inf:
            raise InputError("no DAG exists under these weights: a root's weight is 0")
        length = np.flatnonzero(logs > -math.inf)[-1] + 1
        self.log_weights = logs[:length]
        """There is one for each number of parents, up to the last weight above 0."""
        self.log_error = 0.0
        """Bounds the error of each log weight, where jaxdag computed them."""
        if log_weights is None and weights is not None:
            self.log_error = (LOG_ROUNDINGS * largest_finite(self.log_weights) + 1) * ROUNDING
        self.integers = None if integers is None else integers[:length]
        if edges is not None and not self._allows(self.edges):
            raise InputError(
                f"no DAG exists on {nodes} nodes with {edges} edges under these weights"
            )

    @property
    def labels(self) -> tuple[int, ...]:
        return tuple(range(self.nodes))

    @property
    def is_whole(self) -> bool:
        return self.integers is not None

    @property
    def most_edges(self) -> int:
        sizes = np.arange(len(self.log_weights)) * (self.log_weights > -math.inf)
        return int(np.maximum.accumulate(sizes).take(range(self.nodes), mode="clip").sum())

    def with_prior(
        self,
        prior: PriorName = "uniform",
        *,
        max_parents: int | None = None,
        required: Any = (),
        forbidden: Any = (),
        tiers: Any = (),
        edge_odds: Any = 1.0,
    ) -> "Symmetric | Scores":
        """Does what `Scores.with_prior` does. A prior that tells nodes apart gives `Scores`."""
        require_choice("prior", prior, PriorName)
        required, forbidden = (list(edges_of(edges)) for edges in (required, forbidden))
        if required or forbidden or (tiers := list(tiers)) or not isinstance(edge_odds, Real):
            scores = self.with_prior(max_parents=max_parents)
            assert isinstance(scores, Symmetric)
            require_feasible("count", self.nodes, 0, None)
            return scores.to_scores().with_prior(
                prior, required=required, forbidden=forbidden, tiers=tiers, edge_odds=edge_odds
            )
        limits: dict[str, Any] = {"max_parents": max_parents, "edges": self.edges}
        if prior == "uniform" and edge_odds == 1 and self.integers is not None:
            return Symmetric(self.nodes, self.integers, **limits)
        factors = np.zeros(len(self.log_weights))
        factors[1:] = np.arange(1, len(factors)) * log_of_weight(edge_odds)
        divisors = np.zeros(len(factors))
        if prior == "fair":
            divisors[:] = log_binomials(self.nodes - 1)[: len(factors)]
        result = Symmetric(
            self.nodes, log_weights=self.log_weights + (factors - divisors), **limits
        )
        result.log_error = self.log_error
        used = slice(len(result.log_weights))
        if added := largest_finite(factors[used]) + largest_finite(divisors[used]):
            roundings = (LOG_ROUNDINGS + 3) * added + len(result.log_weights)
            result.log_error += (roundings + largest_finite(result.log_weights)) * ROUNDING
        return result

    def to_scores(self) -> Scores:
        """Returns the same weights, with every parent set listed."""
        if self.edges is not None:
            raise InputError(
                "a fixed number of edges is no modular weight, and cannot be used here"
            )
        sets = Scores.unit(self.labels, max_parents=len(self.log_weights) - 1).parent_sets
        sizes = [np.bitwise_count(own) for own in sets]
        integers = np.array(self.integers, object)
        whole = [integers[own] for own in sizes] if self.is_whole else None
        scores = Scores.from_arrays(self.labels, sets, [self.log_weights[s] for s in sizes], whole)
        return replace(scores, error=ScoreError(self.nodes * self.log_error))

    def __repr__(self) -> str:
        edges = "" if self.edges is None else f", {self.edges} edges"
        return f"Symmetric({self.nodes} nodes, up to {len(self.log_weights) - 1} parents{edges})"

    def _allows(self, edges: Any) -> bool:
        """The node at position t of an order can have any allowed number of parents up to t."""
        sizes = np.flatnonzero(self.log_weights > -math.inf).tolist()
        if edges > self.most_edges or len(sizes) == len(self.log_weights):
            return edges <= self.most_edges
        if self.nodes * len(sizes) * edges > 1e12:
            raise TooLargeError("too many edges to fix under weights that have gaps")
        totals = 1
        for position in range(self.nodes):
            before = totals
            for size in sizes:
                totals |= before << size if size <= position else 0
            totals &= (2 << edges) - 1
        return bool(totals >> edges)


def _logs_and_integers(
    weights: Any, log_weights: Any, length: int
) -> tuple[np.ndarray, list[int] | None]:
    if weights is not None and log_weights is not None:
        raise InputError("pass weights or log_weights, not both")
    try:
        if log_weights is None:
            values = [1] * length if weights is None else list(weights)
            are_whole = all(isinstance(value, Integral) for value in values)
            logs = np.array(list(map(log_of_weight, values)))
            return logs[:length], list(map(int, values)) if are_whole else None
        logs = np.array(list(log_weights), float)
    except (TypeError, ValueError) as error:
        raise InputError(f"expected a weight for each number of parents: {error}") from None
    if logs.ndim != 1 or not (logs < 1e12).all():
        raise InputError("log_weights must be a list of numbers below 1e12, or -inf")
    logs = logs[:length]
    if (logs[logs > -math.inf] < -1e12).any():
        raise InputError("a log weight below -1e12 is past float64; for a weight of zero, use -inf")
    return logs, (logs == 0).astype(int).tolist() if np.isin(logs, [0, -math.inf]).all() else None
