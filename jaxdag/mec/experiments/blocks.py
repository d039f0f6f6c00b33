"""The expected gain of every intervention, by dynamic programming over the Hasse tree.

An orientation of a chordal graph without v-structures is built from the top down. A block is a
clique of parents together with a component of the graph without them, to which all are adjacent.
One node of the component gets exactly these parents, and the rest splits into smaller blocks, which
are oriented independently.
"""

import math
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.chordal import search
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
    return sum((len(earlier) + 1) * 3 ** len(earlier) for earlier in search(neighbours)[1]) // 2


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
    for block in _children_first([[children for _, children in own] for own in options]):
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


def _children_first(children: Sequence[Sequence[Sequence[int]]]) -> list[int]:
    """Sorts the vertices of an acyclic graph, all of which vertex 0 reaches, topologically."""
    waiting = [0] * len(children)
    flat = [[child for group in groups for child in group] for groups in children]
    for own in flat:
        for child in own:
            waiting[child] += 1
    order = [0]
    for vertex in order:
        for child in flat[vertex]:
            waiting[child] -= 1
            if not waiting[child]:
                order.append(child)
    return order[::-1]


class BlockGains:
    """Finds how many more edges an intervention on each node orients, on average.

    A state is a block with those of its parents whose edges into it the interventions above have
    oriented. A child block inherits them if it keeps them all. Otherwise, and after a target,
    Meek's rules orient all the edges into it.
    """

    def __init__(self, blocks: list[Block], required: Sequence[int], most_steps: float) -> None:
        """The edges from `required` parents are known already, so they are no gain."""
        self._size, states, steps = len(required), [(0, 0)], 0
        index = {states[0]: 0}

        def state_of(child: int, known: int) -> int:
            parents = blocks[child].parents
            state = child, (parents if known & ~parents else known)
            if (number := index.setdefault(state, len(states))) == len(states):
                states.append(state)
            return number

        self._choices: list[list[tuple[int, float, int, list[int], list[int]]]] = []
        for block, known in states:
            self._choices.append(own := [])  # type: ignore[var-annotated]
            for node, probability, children in blocks[block].choices:
                observed = [state_of(child, known) for child in children]
                targeted = [state_of(child, -1) for child in children]
                undirected = (blocks[block].parents & ~known & ~required[node]).bit_count()
                own.append((node, probability, undirected, observed, targeted))
                steps += 1 + len(children)
            if steps > most_steps:
                raise TooManyBlocks
            progress.advance(len(own))
        self._order = _children_first([[o + t for *_, o, t in own] for own in self._choices])

    def gains(self, targets: Set[int]) -> NDArray[np.float64]:
        """Sums the undirected edges below each state, and then passes its probability down.

        A node comes first in exactly one block of an orientation. Making it a target changes only
        what lies below, so its gain is a sum over the states in which it can come first.
        """
        below, savings = [0.0] * len(self._choices), [[0.0]] * len(self._choices)
        left = below.__getitem__
        for state in self._order:
            total, savings[state] = 0.0, []
            for node, probability, undirected, observed, targeted in self._choices[state]:
                after = sum(map(left, targeted))
                now = after if node in targets else undirected + sum(map(left, observed))
                total += probability * now
                savings[state].append(now - after)
            below[state] = total
        progress.advance(sum(map(len, savings)) // 4)

        reached, gains = [1.0] + [0.0] * (len(below) - 1), [0.0] * self._size
        for state in reversed(self._order):
            for choice, saving in zip(self._choices[state], savings[state], strict=True):
                node, probability, _, observed, targeted = choice
                share = reached[state] * probability
                gains[node] += share * saving
                for child in targeted if node in targets else observed:
                    reached[child] += share
        return np.array(gains)
