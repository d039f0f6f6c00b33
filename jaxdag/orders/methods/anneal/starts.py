"""Uniform lattice points at the outer end of the path, where they need no Markov chain."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag.orders.chain_costs import relaxation_sweeps
from jaxdag.orders.decomposition import Decomposition
from jaxdag.orders.exact import tree_sampling
from jaxdag.orders.exact.tree import TreePlan
from jaxdag.orders.polytope.constraints import Constraints
from jaxdag.orders.polytope.lattice import Lattice
from jaxdag.orders.positions import draw_positions

_MOST_BIAS = 0.1  # at least 70% of the draws are then accepted
_LARGEST_TREE = 2000


class Starts(Protocol):
    """One end of the path."""

    @property
    def sweeps(self) -> int:
        """The cost of a draw."""

    def draw(self, rng: np.random.Generator) -> NDArray:
        """Returns independent uniform points, as `[elements, pairs]`."""


@dataclass(frozen=True)
class CubePoints:
    path: Constraints
    sweeps: int = 0

    def draw(self, rng: np.random.Generator) -> NDArray:
        lattice, shape = self.path.lattice, (self.path.size, self.path.pairs)
        return rng.integers(0, lattice.top + 1, shape, lattice.dtype)


class ForestPoints:
    """Draws linear extensions of a forest by its exact count, and gives them coordinates."""

    sweeps = 0

    def __init__(self, tree: Decomposition, path: Constraints) -> None:
        self._tree, self._path = tree, path
        self._draws = {part: tree_sampling.TreeSampler(part).draw for part in tree.parts}

    @classmethod
    def if_faster(cls, kept: NDArray, path: Constraints, samples: float) -> "ForestPoints | None":
        """Returns None where coupling from the past should be faster, as on a low forest."""
        if path.device.is_accelerator or path.lattice.log_bias([path.size]) > _MOST_BIAS:
            return None
        forest = Dag.from_edges(path.size, kept.tolist())
        coupling = 1.5e-8 * (samples + 32) * path.size * relaxation_sweeps(forest)
        if coupling < 2e-4 * path.size:
            return None
        tree = Decomposition(forest)
        if not all(TreePlan.suits(part) and len(part) <= _LARGEST_TREE for part in tree.parts):
            return None
        steps = 6e-5 * path.size * samples / path.pairs
        seconds = steps + sum(tree_sampling.seconds(part, samples) for part in tree.parts)
        return cls(tree, path) if seconds < coupling else None

    @staticmethod
    def total_variation(size: int) -> float:
        """Bounds the distance of a point from uniform, which the rounding of the count causes."""
        return 3 * tree_sampling.total_variation(size)

    def draw(self, rng: np.random.Generator) -> NDArray:
        found, missing = [], self._path.pairs
        while missing > 0:
            positions = draw_positions(self._tree, self._draws, missing + missing // 8 + 2, rng)
            found.append(lattice_points(positions, self._path.lattice, rng)[:missing])
            missing -= len(found[-1])
        return np.vstack(found).T


def lattice_points(positions: NDArray, lattice: Lattice, rng: np.random.Generator) -> NDArray:
    """Turns most of the uniform extensions `[samples, elements]` into uniform lattice points.

    Sorting a point, with ties in the order of the elements, gives one extension, along which the
    coordinates rise strictly at each descent. Spreading them apart maps those points one to one
    onto sets of distinct integers. Rejection weighs each extension by its number of such sets.
    """
    size, orders = positions.shape[1], positions.argsort(axis=1)
    spread = np.sort(rng.integers(lattice.top + size, size=positions.shape), axis=1)
    rising = spread.copy()
    rising[:, 1:] -= (np.diff(orders, axis=1) > 0).cumsum(axis=1)
    is_accepted = np.diff(spread, axis=1).all(axis=1) & (rising[:, -1] <= lattice.top)
    return np.take_along_axis(rising, positions, axis=1)[is_accepted].astype(lattice.dtype)
