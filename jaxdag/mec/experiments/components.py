"""Prepares each undirected component for the sums: exactly, or from samples if it is dense."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.chordal import first_free_bit, search
from jaxdag._graphs.edges import PackedNeighbours
from jaxdag._runtime.memory import fits, require_memory
from jaxdag._runtime.progress import aside
from jaxdag.mec.experiments.blocks import TooManyBlocks, exact_blocks, sampled_blocks
from jaxdag.mec.experiments.gains import BlockGains
from jaxdag.mec.graph import Graph
from jaxdag.mec.meek import MeekClosure
from jaxdag.mec.sampling import sample

# The exact sums may take this many steps, and more on a large graph, so that it too is exact if it
# is sparse.
_MOST_STEPS, _STEPS_PER_NODE, _STEPS_PER_EDGE = 3e6, 600, 30
_BYTES_PER_STEP = 300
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


class Subgraph(NamedTuple):
    """A component, with its nodes renumbered from 0, before any sums."""

    nodes: list[int]
    neighbours: list[set[int]]
    required: list[set[int]]
    """Each node's known parents."""
    colours: list[int]
    """A bit for each node, which differs from those of its neighbours."""
    exact_steps: int
    """The forecast of the exact sums, which visit each clique with a last node and a subset."""
    most_steps: float

    @classmethod
    def of(cls, closure: MeekClosure, nodes: list[int], max_memory: float | None) -> "Subgraph":
        index = {node: i for i, node in enumerate(nodes)}
        neighbours, required = (
            [{index[other] for other in sets[node] if other in index} for node in nodes]
            for sets in (closure.adjacent, closure.parents)
        )
        edges, job = sum(map(len, neighbours)) // 2, f"a design on {len(nodes):,} connected nodes"
        needed = _BYTES_PER_STEP * _FEWEST_SAMPLES * edges
        require_memory(job, needed, max_memory, "raise the limit")
        most_steps = _MOST_STEPS + _STEPS_PER_NODE * len(nodes) + _STEPS_PER_EDGE * edges
        while not fits(_BYTES_PER_STEP * most_steps, max_memory):
            most_steps *= 0.9
        _, earlier, _ = search(PackedNeighbours.from_lists(neighbours))
        steps = sum((count + 1) * 3**count for count in map(int.bit_count, earlier)) // 2
        if not any(required):  # a node looks at its neighbours after each one of them
            steps = max(steps, sum(len(own) ** 2 for own in neighbours))
        return cls(
            nodes, neighbours, required, list(map(first_free_bit, earlier)), steps, most_steps
        )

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
        nodes, neighbours, required, colours, exact_steps, most_steps = self
        known = [sum(colours[parent] for parent in parents) for parents in required]
        if exact_steps <= most_steps:
            with suppress(TooManyBlocks):
                blocks = exact_blocks(neighbours, required, colours, most_steps)
                return Component(nodes, BlockGains(blocks, known, most_steps), 0.0)
        arcs = [(a, b) for a, own in enumerate(neighbours) for b in own - required[a]]
        with aside():
            graph = Graph.from_edges(arcs, labels=range(len(nodes)))
            drawn = sample(graph, self.samples, key=int(rng.integers(2**63)))
        blocks = sampled_blocks(colours, map(drawn.edge_indices, range(len(drawn))))
        return Component(nodes, BlockGains(blocks, known, math.inf), self.edges**2 / len(drawn))
