"""Describes all orientations of a chordal graph by the choices that build their Hasse trees.

An orientation of a chordal graph without v-structures is built from the top down. A block is a
clique of parents together with a component of the graph without them, to which all are adjacent.
One node of the component gets exactly these parents, and the rest splits into smaller blocks, which
are oriented independently.
"""

import decimal
import math
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from numpy.typing import NDArray

from jaxdag._graphs.edges import pairs_of
from jaxdag._runtime import progress

# Exact counts would be as long as the graph is large. No float64 can show this rounding.
_COUNTS = decimal.Context(prec=38, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)

_Key = tuple[frozenset[int], tuple[int, ...]]


class TooManyBlocks(Exception):
    """The graph has too many cliques for the exact sums."""


class Choice(NamedTuple):
    node: int
    probability: float
    children: list[int]
    """The indices of the blocks that are left."""


class Block(NamedTuple):
    parents: int
    """The clique, as a bitmask of the colours of its nodes."""
    choices: list[Choice]


def exact_blocks(
    adjacent: Sequence[Set[int]],
    required: Sequence[Set[int]],
    colours: Sequence[int],
    most_steps: float,
) -> list[Block]:
    """Returns all blocks of a connected graph, with the whole graph first.

    Each node has neighbours, required parents, and one bit that none of its neighbours has. A block
    is identified by its parents and by the nodes that are adjacent to all of them.
    """
    keys: list[_Key] = [(frozenset(), tuple(range(len(adjacent))))]
    index, steps = {keys[0]: 0}, 0
    options: list[dict[int, list[int]]] = []
    for parents, firsts in keys:
        options.append({node: [] for node in firsts if required[node] <= parents})
        for node, children in options[-1].items():
            for key in _split(adjacent, parents, node):
                children.append(index.setdefault(key, len(keys)))
                if children[-1] == len(keys):
                    keys.append(key)
            steps += len(adjacent[node])
            if steps > most_steps:
                raise TooManyBlocks
            progress.advance(2)

    one = decimal.Decimal(1)
    counts, blocks = [one] * len(keys), [Block(0, [])] * len(keys)
    with decimal.localcontext(_COUNTS):
        for block in children_first([own.values() for own in options]):
            own = options[block]
            ways = [math.prod(map(counts.__getitem__, left), start=one) for left in own.values()]
            counts[block] = total = sum(ways, decimal.Decimal(0))
            blocks[block] = Block(
                sum(colours[parent] for parent in keys[block][0]),
                [
                    Choice(node, float(share / total), children)
                    for (node, children), share in zip(own.items(), ways, strict=True)
                    if share
                ],
            )
    return blocks


def sampled_blocks(colours: Sequence[int], samples: Iterable[NDArray]) -> list[Block]:
    """Returns blocks that stand for the empirical distribution of some orientations.

    In the Hasse tree, a node hangs under its last parent.
    """
    blocks, roots = [Block(0, [])], []
    for edges in samples:
        parents: list[set[int]] = [set() for _ in colours]
        children: list[list[int]] = [[] for _ in colours]
        for tail, head in pairs_of(edges):
            parents[head].add(tail)
        for node, own in enumerate(parents):
            if not own:
                roots.append((node, children[node]))
                continue
            last, clique = min(own), 0
            for parent in own:
                clique |= colours[parent]
                if last in parents[parent]:
                    last = parent
            children[last].append(len(blocks))
            blocks.append(Block(clique, [Choice(node, 1.0, children[node])]))
        progress.advance()
    blocks[0].choices.extend(Choice(node, 1 / len(roots), below) for node, below in roots)
    return blocks


def _split(adjacent: Sequence[Set[int]], parents: frozenset[int], node: int) -> Iterator[_Key]:
    """Yields the blocks that are left once the node has these parents.

    The graph is chordal, so two of its children that are connected at all without it and its
    parents are connected through its other children.
    """
    left = set(adjacent[node] - parents)
    while left:
        component, kept = [left.pop()], {node}
        for child in component:
            if new := adjacent[child] & left:
                left -= new
                component += new
            kept |= adjacent[child] & parents
        yield frozenset(kept), tuple(sorted([own for own in component if kept <= adjacent[own]]))


def children_first(children: Sequence[Iterable[Sequence[int]]]) -> list[int]:
    """Sorts the blocks that block 0 reaches, given the children of each of their choices."""
    order, is_seen, pending = [], [False] * len(children), [0]
    while pending:
        if (block := pending.pop()) < 0:
            order.append(~block)
        elif not is_seen[block]:
            is_seen[block] = True
            pending.append(~block)
            pending += (child for own in children[block] for child in own if not is_seen[child])
    return order
