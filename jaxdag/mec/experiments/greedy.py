"""Chooses one intervention after another, each with the largest expected gain."""

import math
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_whole
from jaxdag._errors import InputError, with_partial
from jaxdag._graphs.graphs import bitset
from jaxdag._runtime.memory import require_memory
from jaxdag._runtime.progress import advance, aside, expect, watched
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.mec.classes import EquivalenceClass
from jaxdag.mec.experiments.blocks import (
    BlockGains,
    TooManyBlocks,
    exact_blocks,
    fewest_steps,
    sampled_blocks,
)
from jaxdag.mec.graph import Graph, GraphLike
from jaxdag.mec.meek import MeekClosure
from jaxdag.mec.sampling import sample

_DELTA = 0.05
_MOST_STEPS, _BYTES_PER_STEP = 3e6, 300
_SAMPLED_STEPS, _FEWEST_SAMPLES, _MOST_SAMPLES = 5e5, 30, 4000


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


@dataclass
class _Component:
    """Nodes that undirected edges connect. Experiments elsewhere tell nothing about them."""

    nodes: list[int]
    sums: BlockGains
    squared_range: float
    """If it was sampled, its number of undirected edges squared, over the number of samples."""
    targets: set[int] = field(default_factory=set)

    def gains(self) -> NDArray[np.float64]:
        return self.sums.gains(self.targets)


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
        groups = list(_connected(closure))
        expect(sum(map(len, groups)))
        gains, spread = np.zeros(len(labels)), 0.0
        owner: dict[int, _Component] = {}
        for nodes in groups:
            component = _prepared(closure, nodes, rng, max_memory)
            gains[nodes], spread = component.gains(), spread + component.squared_range
            owner |= dict.fromkeys(nodes, component)
            advance(len(nodes))

        chosen: dict[Hashable, float] = {}

        def result() -> Design:
            found = list(chosen), list(chosen.values()), undirected
            if not spread:
                return Design(*found)
            # Hoeffding's inequality, for all sets of up to k nodes at once.
            log_sets = min(k * math.log(len(owner) + 1), len(owner) * math.log(2))
            error = math.sqrt(spread * (log_sets + math.log(2 / _DELTA)) / 2)
            return Design(*found, min(error, undirected), _DELTA, seed)

        expect(min(k, len(owner)))
        with with_partial(result):
            while len(chosen) < k and gains.max() > 0:
                node = int(np.argmax(gains >= gains.max() * (1 - 1e-12)))  # the first of any ties
                chosen[labels[node]], component = float(gains[node]), owner[node]
                component.targets.add(component.nodes.index(node))
                gains[component.nodes] = component.gains()
                advance(1)
    return result()


def _connected(closure: MeekClosure) -> Iterator[list[int]]:
    seen: set[int] = set()
    for start, others in enumerate(closure.undirected):
        if others and start not in seen:
            seen.add(start)
            nodes = [start]
            for node in nodes:
                nodes += (new := closure.undirected[node] - seen)
                seen |= new
            yield sorted(nodes)


def _prepared(
    closure: MeekClosure, nodes: list[int], rng: np.random.Generator, max_memory: float | None
) -> _Component:
    size, index = len(nodes), {node: i for i, node in enumerate(nodes)}
    neighbours, parents = (
        [[index[other] for other in sets[node] if other in index] for node in nodes]
        for sets in (closure.adjacent, closure.parents)
    )
    required = list(map(bitset, parents))
    edges = sum(map(len, neighbours)) // 2
    needed = size**2 / 4 + _BYTES_PER_STEP * _FEWEST_SAMPLES * edges
    require_memory(f"a design on {size:,} connected nodes", needed, max_memory, "raise the limit")
    most_steps = min(_MOST_STEPS + 30 * edges, (max_memory or math.inf) / _BYTES_PER_STEP)
    if fewest_steps(neighbours) <= most_steps:
        with suppress(TooManyBlocks):
            blocks = exact_blocks(list(map(bitset, neighbours)), required, most_steps)
            return _Component(nodes, BlockGains(blocks, required, most_steps), 0.0)

    arcs = [(a, b) for a in range(size) for b in neighbours[a] if not required[a] >> b & 1]
    samples = int(np.clip(min(_SAMPLED_STEPS, most_steps) / edges, _FEWEST_SAMPLES, _MOST_SAMPLES))
    with aside():
        graph = Graph.from_edges(arcs, labels=range(size))
        drawn = sample(graph, samples, key=int(rng.integers(2**63)))
    blocks = sampled_blocks(size, list(map(drawn.edge_indices, range(samples))))
    return _Component(nodes, BlockGains(blocks, required, math.inf), edges**2 / samples)
