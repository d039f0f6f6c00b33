"""Chooses one intervention after another, each with the largest expected gain."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxdag._checks import require_whole
from jaxdag._errors import InputError, with_partial
from jaxdag._graphs import graphs
from jaxdag._runtime.progress import expect, watched
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.mec.classes import EquivalenceClass
from jaxdag.mec.experiments.components import Component, Subgraph
from jaxdag.mec.graph import GraphLike

_DELTA = 0.05


@dataclass(frozen=True)
class Design:
    """Single-node interventions, in the order in which they were chosen."""

    targets: list[Hashable]
    gains: list[float]
    """The expected number of edges that each orients beyond those before it."""
    undirected: int
    """The number of edges that are undirected before any of them."""
    error: float = 0.0
    """With probability 1 - `delta`, this bounds the error of `expected_oriented`."""
    delta: float = 0.0
    """This is 0 unless some component was too dense for the exact sums, and was sampled."""
    seed: int | None = None

    @property
    def expected_oriented(self) -> float:
        return math.fsum(self.gains)


def design(
    graph: GraphLike,
    k: int = 1,
    *,
    required: Any = (),
    forbidden: Any = (),
    tiers: Any = (),
    targets: Any = (),
    key: Key = None,
    time_limit: float | None = None,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> Design:
    """Chooses `k` single-node interventions that orient the most edges in expectation.

    The true DAG is taken to be uniform among those that `count` counts, whose arguments this takes.
    The first choice is the best one, and each later one is the best addition to those before it.
    There are fewer than `k` if they already orient every edge.

    The sums are exact, and take time about linear in the number of cliques of all sizes. A
    component with too many is sampled instead, and the result then has an `error`.

    >>> plan = design([(0, 1), (1, 2), (2, 3), (3, 4)])
    >>> plan.targets, round(plan.expected_oriented, 9), plan.undirected
    ([2], 3.2, 4)
    """
    require_whole("k", k, 1)
    seed = seed_of(key)
    with watched("designing", progress, time_limit):
        members = EquivalenceClass.of(graph, required, forbidden, tiers, targets).nonempty()
        closure, labels = members.closure(), members.essential.labels
        if not labels:
            raise InputError("the graph has no nodes to intervene on")
        undirected, rng = sum(map(len, closure.undirected)) // 2, np.random.default_rng(seed)
        connected = graphs.components(list(map(list, closure.undirected)))
        groups = [Subgraph.of(closure, nodes, max_memory) for nodes in connected if len(nodes) > 1]
        expect(2 * sum(part.steps for part in groups))
        gains, spread = np.zeros(len(labels)), 0.0
        owner: dict[int, Component] = {}
        for part in groups:
            nodes, component = part.nodes, part.prepared(rng)
            gains[nodes], spread = component.gains(), spread + component.squared_range
            owner |= dict.fromkeys(nodes, component)

        chosen: dict[Hashable, float] = {}

        def result() -> Design:
            found = list(chosen), list(chosen.values()), undirected
            if not spread:
                return Design(*found)
            # Hoeffding's inequality, for all sets of up to k nodes at once.
            log_sets = min(k * math.log(len(owner) + 1), len(owner) * math.log(2))
            error = math.sqrt(spread * (log_sets + math.log(2 / _DELTA)) / 2)
            return Design(*found, min(error, undirected), _DELTA, seed)

        with with_partial(result):
            while len(chosen) < k and gains.max() > 0:
                node = int(np.argmax(gains >= gains.max() * (1 - 1e-12)))  # the first of any ties
                chosen[labels[node]], component = float(gains[node]), owner[node]
                component.targets.add(component.nodes.index(node))
                gains[component.nodes] = component.gains()
    return result()
