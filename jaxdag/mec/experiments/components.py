"""Prepares each undirected component for the sums: exactly, or from samples if it is dense."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.graphs import bitset
from jaxdag._runtime.memory import require_memory
from jaxdag._runtime.progress import aside
from jaxdag.mec.experiments.blocks import (
    TooManyBlocks,
    exact_blocks,
    fewest_steps,
    sampled_blocks,
)
from jaxdag.mec.experiments.gains import BlockGains
from jaxdag.mec.graph import Graph
from jaxdag.mec.meek import MeekClosure
from jaxdag.mec.sampling import sample

_MOST_STEPS, _BYTES_PER_STEP = 3e6, 300
_SAMPLED_STEPS, _FEWEST_SAMPLES, _MOST_SAMPLES = 5e5, 30, 4000


@dataclass
class Component:
    """Nodes that undirected edges connect. Experiments elsewhere tell nothing about them."""

    nodes: list[int]
    sums: BlockGains
    squared_range: float
    """If it was sampled, its number of undirected edges squared, over the number of samples."""
    targets: set[int] = field(default_factory=set)

    def gains(self) -> NDArray[np.float64]:
        return self.sums.gains(self.targets)


def connected_nodes(closure: MeekClosure) -> Iterator[list[int]]:
    seen: set[int] = set()
    for start, others in enumerate(closure.undirected):
        if others and start not in seen:
            seen.add(start)
            nodes = [start]
            for node in nodes:
                nodes += (new := closure.undirected[node] - seen)
                seen |= new
            yield sorted(nodes)


class Subgraph(NamedTuple):
    """A component, with its nodes renumbered from 0, before any sums."""

    nodes: list[int]
    neighbours: list[list[int]]
    required: list[int]
    """The bitset of each node's known parents."""
    exact_steps: int
    most_steps: float

    @classmethod
    def of(cls, closure: MeekClosure, nodes: list[int], max_memory: float | None) -> "Subgraph":
        index = {node: i for i, node in enumerate(nodes)}
        neighbours, parents = (
            [[index[other] for other in sets[node] if other in index] for node in nodes]
            for sets in (closure.adjacent, closure.parents)
        )
        edges, job = sum(map(len, neighbours)) // 2, f"a design on {len(nodes):,} connected nodes"
        needed = len(nodes) ** 2 / 2 + _BYTES_PER_STEP * _FEWEST_SAMPLES * edges
        require_memory(job, needed, max_memory, "raise the limit")
        most_steps = min(_MOST_STEPS + 30 * edges, (max_memory or math.inf) / _BYTES_PER_STEP)
        required = list(map(bitset, parents))
        return cls(nodes, neighbours, required, fewest_steps(neighbours), most_steps)

    @property
    def edges(self) -> int:
        return sum(map(len, self.neighbours)) // 2

    @property
    def samples(self) -> int:
        affordable = min(_SAMPLED_STEPS, self.most_steps) / self.edges
        return int(np.clip(affordable, _FEWEST_SAMPLES, _MOST_SAMPLES))

    @property
    def steps(self) -> float:
        is_exact = self.exact_steps <= self.most_steps
        return self.exact_steps if is_exact else self.samples * self.edges / 2

    def prepared(self, rng: np.random.Generator) -> Component:
        nodes, neighbours, required, exact_steps, most_steps = self
        if exact_steps <= most_steps:
            with suppress(TooManyBlocks):
                blocks = exact_blocks(list(map(bitset, neighbours)), required, most_steps)
                return Component(nodes, BlockGains(blocks, required, most_steps), 0.0)
        arcs = [(a, b) for a, own in enumerate(neighbours) for b in own if not required[a] >> b & 1]
        with aside():
            graph = Graph.from_edges(arcs, labels=range(len(nodes)))
            drawn = sample(graph, self.samples, key=int(rng.integers(2**63)))
        blocks = sampled_blocks(len(nodes), list(map(drawn.edge_indices, range(len(drawn)))))
        return Component(nodes, BlockGains(blocks, required, math.inf), self.edges**2 / len(drawn))
