"""Hands the positions of random linear extensions down the decomposition tree."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime import progress
from jaxdag.orders.decomposition import Node


def positions_of_leaves(
    root: Node, samples: int, rng: np.random.Generator
) -> Iterator[tuple[Node, NDArray]]:
    """Yields each leaf with the positions `[samples, its size]` that it fills, in rising order.

    Children in series get consecutive positions, and children in parallel a uniform share.
    """
    everywhere = np.broadcast_to(np.arange(root.size, dtype=np.int32), (samples, root.size))
    pending = [(root, everywhere)]
    while pending:
        node, positions = pending.pop()
        if not node.children:
            yield node, positions
            continue
        children, bounds, rest = _small_branches(node)
        if children:
            positions = _drawn_first(positions, np.array(bounds), rng)
            children.append(rest)
        else:
            children = list(node.children)
            positions = rng.permuted(positions, axis=1) if node.kind == "parallel" else positions
        first = 0
        for child in children:
            share = positions[:, first : (first := first + child.size)]
            pending.append((child, np.sort(share) if child.size > 1 else share))
        progress.advance()


def _small_branches(node: Node) -> tuple[list[Node], list[tuple[int, int]], Node]:
    """The branches beside the path of largest children, up to about √n elements, and its end.

    Splitting them off together saves a pass over all positions for each level of a deep tree. For
    each of their elements in turn, the second result bounds its index among the positions left.
    """
    branches: list[Node] = []
    bounds: list[tuple[int, int]] = []
    size = node.size
    while node.children:
        index, largest = max(enumerate(node.children), key=lambda pair: pair[1].size)
        if (size - largest.size) ** 2 > size:
            break
        lower, upper = node.children[:index], node.children[:index:-1]
        for is_upper, branch in [(False, own) for own in lower] + [(True, own) for own in upper]:
            branches.append(branch)
            for _ in range(branch.size):
                left = size - len(bounds)
                in_series = (left - 1, left) if is_upper else (0, 1)
                bounds.append((0, left) if node.kind == "parallel" else in_series)
        node = largest
    return branches, bounds, node


def _drawn_first(positions: NDArray, bounds: NDArray, rng: np.random.Generator) -> NDArray:
    """Each row with the positions that are drawn within `bounds[draws, 2]` moved to its front."""
    indices = rng.integers(bounds[:, :1], bounds[:, 1:], (len(bounds), len(positions)), np.int32)
    for earlier in reversed(range(len(indices) - 1)):
        indices[earlier + 1 :] += indices[earlier + 1 :] >= indices[earlier]
    is_left = np.ones(positions.shape, bool)
    np.put_along_axis(is_left, indices.T, False, axis=1)
    rest = positions[is_left].reshape(len(positions), -1)
    return np.hstack([np.take_along_axis(positions, indices.T, axis=1), rest])
