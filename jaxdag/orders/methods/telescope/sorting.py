"""Quicksorts a poset into a chain, each comparison going the way that most samples go."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag
from jaxdag.orders.methods.telescope import Pivot
from jaxdag.orders.poset import Poset

_FEWEST_SAMPLES = 24


@dataclass(frozen=True)
class Comparison:
    """A factor of the product: the share of the poset's extensions with `lower` before `upper`."""

    dag: Dag
    lower: int
    upper: int
    guess: float


def to_arrays(comparisons: list[Comparison]) -> tuple[NDArray, NDArray, NDArray]:
    edges = [own.dag.edges.astype(np.int16) for own in comparisons]
    sizes = [
        (len(c.dag), len(e), c.lower, c.upper) for c, e in zip(comparisons, edges, strict=True)
    ]
    return np.array(sizes), np.vstack(edges), np.array([own.guess for own in comparisons])


def from_arrays(sizes: NDArray, edges: NDArray, guesses: NDArray) -> list[Comparison]:
    each = zip(
        sizes.tolist(), np.split(edges, sizes[:-1, 1].cumsum()), guesses.tolist(), strict=True
    )
    return [
        Comparison(Dag.from_edges(size, own.tolist()), lower, upper, guess)
        for (size, _, lower, upper), own, guess in each
    ]


def partition_step(
    dag: Dag,
    pivot_rule: Pivot,
    draw: Callable[[Dag], NDArray],
    rng: np.random.Generator,
) -> tuple[list[Comparison], Dag]:
    """Makes one element comparable to all others. Returns the comparisons and the poset after.

    The poset must not be a chain. `draw` gives the positions of the elements,
    as `[elements, samples]`.
    """
    comparisons: list[Comparison] = []
    positions = draw(dag)
    pivot = _choose_pivot(dag, positions, pivot_rule, rng)
    while others := list(_incomparable(dag, pivot)):
        if positions.shape[1] < _FEWEST_SAMPLES:
            positions = draw(dag)
        # The most even comparison removes the most, and settles others by transitivity.
        before = (positions[others] < positions[pivot]).mean(axis=1)
        evenest = int(np.argmin(np.abs(before - 0.5)))
        lower, upper = (others[evenest], pivot)[:: 1 if before[evenest] >= 0.5 else -1]
        guess = max(before[evenest], 1 - before[evenest])
        comparisons.append(Comparison(dag, lower, upper, guess))

        extended = [[*heads, upper] if v == lower else heads for v, heads in enumerate(dag)]
        poset = Poset.from_indices(extended)
        dag, pivot = poset.dag, poset.order.index(pivot)
        positions = positions[list(poset.order)][:, positions[lower] < positions[upper]]
    return comparisons, dag


def is_chain(dag: Dag) -> bool:
    return dag.height == len(dag)


def _choose_pivot(dag: Dag, positions: NDArray, rule: Pivot, rng: np.random.Generator) -> int:
    related = zip(dag.ancestors, dag.descendants, strict=True)
    unsettled = [v for v, (a, b) in enumerate(related) if (a | b).bit_count() < len(dag) - 1]
    if rule == "random":
        return int(rng.choice(unsettled))
    return unsettled[np.argsort(positions[unsettled].mean(axis=1))[len(unsettled) // 2]]


def _incomparable(dag: Dag, node: int) -> Iterator[int]:
    related = dag.ancestors[node] | dag.descendants[node] | 1 << node
    return graphs.members((1 << len(dag)) - 1 & ~related)
