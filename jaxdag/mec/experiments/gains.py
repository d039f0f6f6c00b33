"""The expected gain of every intervention, by two passes over the blocks of a graph."""

from collections import defaultdict
from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime import progress
from jaxdag.mec.experiments.blocks import Block, TooManyBlocks, children_first


class _Level(NamedTuple):
    """The choices of all states whose blocks have the same height."""

    states: NDArray[np.intp]
    nodes: NDArray[np.intp]
    probabilities: NDArray[np.float64]
    undirected: NDArray[np.intp]
    """The number of edges into the node that stay undirected unless it is a target."""
    owners: NDArray[np.intp]
    """The choice that leaves each child block."""
    children: NDArray[np.intp]
    """The state of each child block, as `[whether the node is a target, children]`."""


class BlockGains:
    """Finds how many more edges an intervention on each node orients, on average.

    A state is a block with those of its parents whose edges into it the interventions above have
    oriented. A child block inherits them if it keeps them all. Otherwise, and after a target,
    Meek's rules orient all the edges into it.
    """

    def __init__(self, blocks: list[Block], required: Sequence[int], most_steps: float) -> None:
        """`required` has the colours of each node's known parents, whose edges are no gain."""
        self._size, self._states, steps = len(required), len(blocks), 0
        # A block's own index stands for the state in which all its parents are known.
        states = [{block.parents: index} for index, block in enumerate(blocks)]
        self._levels = []
        for level in _by_height(blocks):
            choices: list[tuple[int, int, float, int]] = []
            owners, observed, targeted = [], [], []
            for block in level:
                parents, own = blocks[block]
                for known, state in states[block].items():
                    for node, probability, children in own:
                        for child in children:
                            number = child
                            if not known & ~blocks[child].parents:
                                number = states[child].setdefault(known, self._states)
                                self._states += number == self._states
                            observed.append(number)
                        targeted += children
                        owners += [len(choices)] * len(children)
                        undirected = (parents & ~known & ~required[node]).bit_count()
                        choices.append((state, node, probability, undirected))
                if steps + len(choices) + len(owners) > most_steps:
                    raise TooManyBlocks
                progress.advance(len(states[block]) * len(own))
                states[block].clear()
            steps += len(choices) + len(owners)
            links = np.array([owners, observed, targeted], np.intp)
            columns = map(np.array, zip(*choices, strict=True))
            self._levels.append(_Level(*columns, links[0], links[1:]))  # type: ignore[call-arg]

    def gains(self, targets: Set[int]) -> NDArray[np.float64]:
        """Sums the undirected edges below each state, and then passes its probability down.

        A node comes first in exactly one block of an orientation. Making it a target changes only
        what lies below, so its gain is a sum over the states in which it can come first.
        """
        is_target = np.isin(np.arange(self._size), list(targets))
        below, savings = np.zeros(self._states), []
        for level in reversed(self._levels):
            now, after = (
                np.bincount(level.owners, below[own], len(level.nodes)) for own in level.children
            )
            now = np.where(is_target[level.nodes], after, now + level.undirected)
            np.add.at(below, level.states, level.probabilities * now)
            savings.append(now - after)
            progress.advance()

        reached, gains = np.zeros(self._states), np.zeros(self._size)
        reached[0] = 1
        for level, saving in zip(self._levels, reversed(savings), strict=True):
            shares = reached[level.states] * level.probabilities
            np.add.at(gains, level.nodes, shares * saving)
            children = np.where(is_target[level.nodes[level.owners]], *level.children[::-1])
            np.add.at(reached, children, shares[level.owners])
        return gains


def _by_height(blocks: list[Block]) -> list[list[int]]:
    """Groups the blocks that can occur, so that each comes before its children."""
    heights, levels = [0] * len(blocks), defaultdict(list)
    children = [[choice.children for choice in block.choices] for block in blocks]
    for block in children_first(children):
        heights[block] = max((heights[c] + 1 for own in children[block] for c in own), default=0)
        levels[heights[block]].append(block)
    return [levels[height] for height in sorted(levels, reverse=True)]
