"""Puts the linear extensions of a poset's parts together, as the position of each element."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag.orders.decomposition import Decomposition
from jaxdag.orders.interleaving import positions_of_leaves

Draw = Callable[[int, np.random.Generator], NDArray]
"""Gives that many orders of a part, as `[samples, positions]`."""


def draw_positions(
    tree: Decomposition, draws: Mapping[Dag, Draw], samples: int, rng: np.random.Generator
) -> NDArray[np.int32]:
    """Returns `[samples, elements]`. Each row is uniform if the rows of each part's orders are."""
    found, rows = np.empty((samples, tree.root.size), np.int32), np.arange(samples)[:, None]
    for leaf, positions in positions_of_leaves(tree.root, samples, rng):
        elements = np.array(leaf.elements, np.intp)
        found[rows, elements[draws[leaf.part](samples, rng)] if leaf.part else elements] = positions
    return found
