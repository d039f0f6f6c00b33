"""Quicksorts a poset into a chain, each comparison going the way that most samples go."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag.orders.options import Pivot
from jaxdag.orders.poset import Poset

_FEWEST_SAMPLES = 24


@dataclass(frozen=True)
class Comparison:
    """A factor of the product: the share of the poset's extensions with `lower` before `upper`."""

    successors: graphs.Adjacency
    lower: int
    upper: int
    guess: float


def to_arrays(comparisons: list[Comparison]) -> tuple[NDArray, NDArray, NDArray]:
    edges = [graphs.edge_array(own.successors).astype(np.int16) for own in comparisons]
    sizes = [
        (len(c.successors), len(e), c.lower, c.upper)
        for c, e in zip(comparisons, edges, strict=True)
    ]
    return np.array(sizes), np.vstack(edges), np.array([own.guess for own in comparisons])


def from_arrays(sizes: NDArray, edges: NDArray, guesses: NDArray) -> list[Comparison]:
    each = zip(
        sizes.tolist(), np.split(edges, sizes[:-1, 1].cumsum()), guesses.tolist(), strict=True
    )
    return [
        Comparison(graphs.adjacency(size, own.tolist()), lower, upper, guess)
        for (size, _, lower, upper), own, guess in each
    ]


def partition_step(
    successors: graphs.Adjacency,
    pivot_rule: Pivot,
    draw: Callable[[graphs.Adjacency], NDArray],
    rng: np.random.Generator,
) -> tuple[list[Comparison], graphs.Adjacency]:
    """Makes one element comparable to all others. Returns the comparisons and the poset after.

    The poset must not be a chain. `draw` gives the positions of the elements,
    as `[elements, samples]`.
    """
    comparisons: list[Comparison] = []
    positions = draw(successors)
    pivot = _choose_pivot(successors, positions, pivot_rule, rng)
    while others := list(_incomparable(successors, pivot)):
        if positions.shape[1] < _FEWEST_SAMPLES:
            positions = draw(successors)
        # The most even comparison removes the most, and settles others by transitivity.
        before = (positions[others] < positions[pivot]).mean(axis=1)
        evenest = int(np.argmin(np.abs(before - 0.5)))
        lower, upper = (others[evenest], pivot)[:: 1 if before[evenest] >= 0.5 else -1]
        guess = max(before[evenest], 1 - before[evenest])
        comparisons.append(Comparison(successors, lower, upper, guess))

        extended = [[*heads, upper] if v == lower else heads for v, heads in enumerate(successors)]
        poset = Poset.from_indices(extended)
        successors, pivot = poset._successors, poset._order.index(pivot)
        positions = positions[list(poset._order)][:, positions[lower] < positions[upper]]
    return comparisons, successors


def is_chain(successors: graphs.Adjacency) -> bool:
    return graphs.height(successors) == len(successors)


def _choose_pivot(
    successors: graphs.Adjacency, positions: NDArray, rule: Pivot, rng: np.random.Generator
) -> int:
    related = zip(graphs.ancestors(successors), graphs.descendants(successors), strict=True)
    unsettled = [v for v, (a, b) in enumerate(related) if (a | b).bit_count() < len(successors) - 1]
    if rule == "random":
        return int(rng.choice(unsettled))
    return unsettled[np.argsort(positions[unsettled].mean(axis=1))[len(unsettled) // 2]]


def _incomparable(successors: graphs.Adjacency, node: int) -> Iterator[int]:
    related = graphs.ancestors(successors)[node] | graphs.descendants(successors)[node] | 1 << node
    return graphs.members((1 << len(successors)) - 1 & ~related)
