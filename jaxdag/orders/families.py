"""Standard posets, and the random ones of Talvitie's thesis."""

import itertools
from collections.abc import Sequence

import numpy as np

from jaxdag._checks import require_whole
from jaxdag._errors import InputError
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.orders.poset import Poset, PosetLike, as_poset


def chain(size: int) -> Poset:
    """0 < 1 < ... < size - 1."""
    return Poset.from_edges(itertools.pairwise(_range(size)), range(size))


def antichain(size: int) -> Poset:
    """No relations."""
    return Poset.from_edges((), _range(size))


def fence(size: int) -> Poset:
    """0 < 1 > 2 < 3 ..., counted by the Euler zigzag numbers."""
    steps = itertools.pairwise(_range(size))
    return Poset.from_edges(((b, a) if a % 2 else (a, b) for a, b in steps), range(size))


def grid(*sides: int) -> Poset:
    """The product of chains of these lengths. The labels are tuples of coordinates."""
    return _by_coordinates(list(itertools.product(*map(_range, sides))))


def young_diagram(rows: Sequence[int]) -> Poset:
    """The cells (row, column) of a partition. Its extensions are the standard Young tableaux."""
    if any(upper < lower for upper, lower in itertools.pairwise(rows)):
        raise InputError(f"the rows of a Young diagram must not grow, got {tuple(rows)}")
    return _by_coordinates([(i, j) for i, length in enumerate(rows) for j in _range(length)])


def boolean_lattice(rank: int) -> Poset:
    """The subsets of `rank` things under inclusion, as tuples of 0 and 1."""
    return grid(*(2 for _ in _range(rank)))


def random_dag(size: int, average_degree: float, *, key: Key = None) -> Poset:
    """Along a random order, each pair is an edge with chance average_degree / (size - 1)."""
    chance = _probability(average_degree / max(size - 1, 1), "average_degree / (size - 1)")
    rng = np.random.default_rng(seed_of(key))
    order = rng.permutation(len(_range(size))).tolist()
    edges = []
    for position, tail in enumerate(order):
        later = size - 1 - position
        offsets = rng.choice(later, rng.binomial(later, chance), replace=False)
        edges += [(tail, order[position + 1 + offset]) for offset in offsets]
    return Poset.from_edges(edges, range(size))


def random_bipartite(size: int, probability: float, *, key: Key = None) -> Poset:
    """Each element of the first half is below each of the second with this probability."""
    chance, rng = _probability(probability, "probability"), np.random.default_rng(seed_of(key))
    upper = np.array(_range(size)[size // 2 :])
    below = [upper[rng.random(len(upper)) < chance].tolist() for _ in range(size // 2)]
    return Poset.from_indices(below + [[]] * len(upper))


def random_subposet(poset: PosetLike, size: int, *, key: Key = None) -> Poset:
    """The order that `poset` gives to `size` of its elements, drawn uniformly."""
    whole = as_poset(poset)
    if len(_range(size)) > len(whole):
        raise InputError(f"cannot draw {size} of {len(whole)} elements")
    kept = sorted(np.random.default_rng(seed_of(key)).permutation(len(whole))[:size].tolist())
    covers = whole.dag.subposet(kept)
    return Poset.from_indices(covers, [whole.labels[whole.order[node]] for node in kept])


def _by_coordinates(cells: Sequence[tuple[int, ...]]) -> Poset:
    edges = [
        ((*cell[:axis], value - 1, *cell[axis + 1 :]), cell)
        for cell in cells
        for axis, value in enumerate(cell)
        if value
    ]
    return Poset.from_edges(edges, cells)


def _range(size: int) -> range:
    require_whole("a size", size, 0)
    return range(size)


def _probability(value: float, name: str) -> float:
    if not 0 <= value <= 1:
        raise InputError(f"{name} must lie between 0 and 1, got {value}")
    return value
