"""Splits a poset into as few chains as possible."""

from collections import Counter

from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag

MOST_CHAINS = 32  # a wider poset has over 2**32 ideals
MOST_ELEMENTS = 100_000  # the matching keeps n^2 bits


def few_chains(dag: Dag) -> list[list[int]] | None:
    """Returns Dilworth's partition, or None if the poset is too wide or too long."""
    widest_level = max(Counter(dag.depths).values())
    if widest_level > MOST_CHAINS or len(dag) > MOST_ELEMENTS:
        return None
    following = _maximum_matching(dag.descendants)
    chains = [[node] for node in sorted(set(range(len(dag))) - set(following.values()))]
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return chains if len(chains) <= MOST_CHAINS else None


def _maximum_matching(above: list[int]) -> dict[int, int]:
    """Gives as many elements as possible a later one of their own, by augmenting paths."""
    following: dict[int, int] = {}
    preceding: dict[int, int] = {}
    unmatched = (1 << len(above)) - 1
    for start in range(len(above)):
        queue, seen = [start], 0
        reached_from: dict[int, int] = {}
        for node in queue:
            if free := above[node] & unmatched:
                later = next(graphs.members(free))
                unmatched ^= 1 << later
                while node != start:
                    displaced = following[node]
                    following[node], preceding[later] = later, node
                    node, later = reached_from[displaced], displaced
                following[start], preceding[later] = later, start
                break
            for later in graphs.members(above[node] & ~seen):
                reached_from[later] = node
                queue.append(preceding[later])
            seen |= above[node]
    return following
