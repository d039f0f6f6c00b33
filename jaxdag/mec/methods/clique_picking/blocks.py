"""Draws the orders of those root cliques that may not take just any order."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from jaxdag.mec.methods.clique_picking import knowledge
from jaxdag.mec.methods.clique_picking.root_cliques import RootCliqueDistribution


class Blocks:
    """The blocks of all distributions, numbered consecutively.

    Blocks of equal length and equal required edges share a table, and are drawn together.
    """

    def __init__(self, distributions: list[RootCliqueDistribution], row_of_node: NDArray) -> None:
        blocks = [own.block(clique) for own in distributions for clique in own.possible.tolist()]
        self.firsts = np.cumsum([0, *(len(own.possible) for own in distributions)]).tolist()
        kinds = defaultdict(list)
        for number, block in enumerate(blocks):
            if block.cuts or block.relation:
                kinds[len(block.nodes), block.relation].append(number)
        self._kind, self._column = np.full(len(blocks), -1), np.zeros(len(blocks), np.intp)
        self._tables = []
        for kind, ((length, relation), numbers) in enumerate(kinds.items()):
            self._kind[numbers], self._column[numbers] = kind, range(len(numbers))
            rows = row_of_node[np.array([blocks[number].nodes for number in numbers]).T]
            is_cut = np.zeros((length - 1, len(numbers)), bool)
            cuts = [(cut - 1, i) for i, number in enumerate(numbers) for cut in blocks[number].cuts]
            is_cut[*np.array(cuts, int).reshape(-1, 2).T] = True
            self._tables.append((rows, is_cut, relation))

    def reorder(
        self, priorities: NDArray, blocks: NDArray, samples: NDArray, rng: np.random.Generator
    ) -> None:
        """Overwrites the priorities of each block, in its sample, with a uniform allowed order."""
        kinds = self._kind[blocks]
        for kind, (rows, is_cut, relation) in enumerate(self._tables):
            own = np.flatnonzero(kinds == kind)
            columns, owners = self._column[blocks[own]], samples[own]
            steps = np.arange(len(rows))[:, None]
            while len(columns):
                if relation:
                    ranks = knowledge.draw_ranks(relation, len(columns), rng)
                else:
                    ranks = rng.permuted(steps.repeat(len(columns), axis=1), axis=0)
                priorities[rows[:, columns], owners] = ranks
                breaks = np.maximum.accumulate(ranks[:-1]) == steps[:-1]
                again = (breaks & is_cut[:, columns]).any(axis=0)
                columns, owners = columns[again], owners[again]
