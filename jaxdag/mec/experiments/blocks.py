"""Describes all orientations of a chordal graph by the choices that build their Hasse trees.

An orientation of a chordal graph without v-structures is built from the top down. A block is a
clique of parents together with a component of the graph without them, to which all are adjacent.
One node of the component gets exactly these parents, and the rest splits into smaller blocks, which
are oriented independently.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from numpy.typing import NDArray

from jaxdag._graphs.chordal import search
from jaxdag._graphs.edges import PackedNeighbours
from jaxdag._graphs.graphs import members
from jaxdag._runtime import progress


class TooManyBlocks(Exception):
    """The graph has too many cliques for the exact sums."""


class Choice(NamedTuple):
    node: int
    probability: float
    children: list[int]
    """The indices of the blocks that are left."""


class Block(NamedTuple):
    parents: int
    """The clique, as a bitset."""
    choices: list[Choice]


def fewest_steps(neighbours: Sequence[Sequence[int]]) -> int:
    """Forecasts the exact sums, which visit each clique with a last node and a subset."""
    counts = map(int.bit_count, search(PackedNeighbours.from_lists(neighbours))[1])
    return sum((count + 1) * 3**count for count in counts) // 2


def exact_blocks(
    adjacent: Sequence[int], required: Sequence[int], most_steps: float
) -> list[Block]:
    """Returns all blocks of a connected graph, with the whole graph first.

    Each node has a bitset of neighbours, and one of required parents. A block is identified by its
    parents and by the nodes that are adjacent to all of them.
    """
    keys = [(0, (1 << len(adjacent)) - 1)]
    index, steps = {keys[0]: 0}, 0
    options: list[list[tuple[int, list[int]]]] = []
    for parents, firsts in keys:
        options.append(own := [])  # type: ignore[var-annotated]
        for node in members(firsts):
            if required[node] & ~parents:
                continue
            own.append((node, children := []))  # type: ignore[var-annotated]
            for key in _split(adjacent, parents, node):
                children.append(index.setdefault(key, len(keys)))
                if children[-1] == len(keys):
                    keys.append(key)
            steps += adjacent[node].bit_count()
            if steps > most_steps:
                raise TooManyBlocks
            progress.advance(2)

    counts, blocks = [0] * len(keys), [Block(0, [])] * len(keys)
    for block in children_first([[children for _, children in own] for own in options]):
        ways = [math.prod(counts[child] for child in children) for _, children in options[block]]
        counts[block] = total = sum(ways)
        choices = zip(options[block], ways, strict=True)
        blocks[block] = Block(
            keys[block][0], [Choice(v, w / total, c) for (v, c), w in choices if w]
        )
    return blocks


def sampled_blocks(size: int, samples: Sequence[NDArray]) -> list[Block]:
    """Returns blocks that stand for the empirical distribution of some orientations.

    In the Hasse tree, a node hangs under its last parent.
    """
    blocks = [Block(0, [])]
    for edges in samples:
        parents: list[list[int]] = [[] for _ in range(size)]
        children: list[list[int]] = [[] for _ in range(size)]
        for tail, head in edges.T.tolist():
            parents[head].append(tail)
        bits = [sum(1 << parent for parent in own) for own in parents]
        for node, own in enumerate(parents):
            if own:
                last = next(parent for parent in own if bits[node] & ~bits[parent] == 1 << parent)
                children[last].append(len(blocks))
                blocks.append(Block(bits[node], [Choice(node, 1.0, children[node])]))
            else:
                blocks[0].choices.append(Choice(node, 1 / len(samples), children[node]))
        progress.advance()
    return blocks


def _split(adjacent: Sequence[int], parents: int, node: int) -> Iterator[tuple[int, int]]:
    """Yields the blocks that are left once the node has these parents.

    The graph is chordal, so two of its children that are connected at all without it and its
    parents are connected through its other children.
    """
    left = adjacent[node] & ~parents
    while left:
        component = new = left & -left
        around = 0
        while new:
            for child in members(new):
                around |= adjacent[child]
            new = around & left & ~component
            component |= new
        left ^= component
        for parent in members(kept := around & parents):
            component &= adjacent[parent]
        yield kept | 1 << node, component


def children_first(children: Sequence[Sequence[Sequence[int]]]) -> list[int]:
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
