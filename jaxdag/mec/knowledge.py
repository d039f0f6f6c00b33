"""Turns forbidden edges, tiers and experiments into directions that edges must have."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from jaxdag._errors import InputError
from jaxdag._graphs.edges import pairs_of
from jaxdag.io.knowledge import node_groups, tier_numbers
from jaxdag.io.named_edges import LabelIndex
from jaxdag.mec.graph import Graph
from jaxdag.mec.meek import MeekClosure

Directions = list[tuple[tuple[int, int], str]]
"""Edges `(tail, head)`, each with "required" or with the words for why its reverse is ruled out."""


def is_empty(argument: Any) -> bool:
    return isinstance(argument, list | tuple) and not argument


def known_directions(graph: Graph, required: Any, forbidden: Any, tiers: Any) -> Directions:
    """All members have the same skeleton, so to forbid one direction is to require the other."""
    if all(map(is_empty, (required, forbidden, tiers))):
        return []
    index = LabelIndex(graph.labels)
    found: Directions = [(edge, "required") for edge in index.of_edges(required)]
    barred, tier = set(index.of_edges(forbidden)), tier_numbers(tiers, index)
    if barred or tier:
        skeleton = np.hstack([graph.directed_indices, graph.undirected_indices])
        for tail, head in pairs_of(np.hstack([skeleton, skeleton[::-1]])):
            if (head, tail) in barred:
                found.append(((tail, head), "forbidden"))
            elif tail in tier and tier[tail] < tier.get(head, -1):
                found.append(((tail, head), "forbidden by the tiers"))
    return found


class CutEdges(NamedTuple):
    """The edges that have exactly one end in the target of some experiment.

    Two equivalent DAGs stay equivalent under the experiments exactly if they agree on these edges
    (Hauser and Bühlmann 2012).
    """

    labels: tuple[Hashable, ...]
    directed: list[tuple[int, int]]
    undirected: list[tuple[int, int]]

    def require_settled(self, closure: MeekClosure) -> None:
        """Refuses an experiment whose outcome follows from neither the graph nor the knowledge."""
        for first, second in self.undirected:
            if second in closure.undirected[first]:
                raise InputError(
                    f"an experiment shows the direction of {self.labels[first]} - "
                    f"{self.labels[second]}, but the graph leaves it open: pass a DAG, or give "
                    "that direction with --require (required=)"
                )


def cut_edges(graph: Graph, targets: Any) -> CutEdges:
    if is_empty(targets):
        return CutEdges(graph.labels, [], [])
    experiments = defaultdict(set)
    for number, nodes in enumerate(node_groups("targets", targets, LabelIndex(graph.labels))):
        for node in nodes:
            experiments[node].add(number)
    directed, undirected = (
        [(a, b) for a, b in pairs_of(edges) if experiments.get(a) != experiments.get(b)]
        for edges in (graph.directed_indices, graph.undirected_indices)
    )
    return CutEdges(graph.labels, directed, undirected)
