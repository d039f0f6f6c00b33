"""Independent replicas, each of which gives one or more uniform linear extensions."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._runtime import progress
from jaxdag.orders.decomposition import Decomposition
from jaxdag.orders.part_samplers import Fastest, Request
from jaxdag.orders.positions import Draw, draw_positions
from jaxdag.orders.sampling import Sampler

_CELLS_PER_BATCH = 2**21
_MOST_VARIATION = 1e-9


class Replicas(NamedTuple):
    draw: Callable[[np.random.Generator], NDArray]
    """Gives a batch, as the positions `[elements, readings, replicas]`."""
    batch: int
    readings: int
    bias: float
    """Bounds the error in the chance of any event about the positions of one or two elements."""
    work: float
    """A forecast of the work that a replica reports."""
    delta_for_ideal_draws: Callable[[float], float] = float


def uniform_replicas(
    tree: Decomposition, wanted: float, error: float, max_memory: float, rng: np.random.Generator
) -> Replicas:
    """Parts that can be traced back get a new sample for each reading, and the others a chain."""
    size, samplers, coupled = tree.root.size, {}, list[Dag]()
    for part, copies in tree.parts.items():
        tolerance = _MOST_VARIATION * len(part) / size
        request = Request(math.ceil(wanted) * len(copies), max_memory / len(tree.parts), tolerance)
        if (sampler := Fastest().prepare(part, request)).updates:
            coupled += [part] * len(copies)
        else:
            samplers[part] = sampler.draw
        progress.advance()
    if not coupled:
        return _single(lambda *own: draw_positions(tree, samplers, *own), size, _MOST_VARIATION)

    from jaxdag.orders.questions.chains import READINGS, Chains  # imports JAX, which takes a while

    chains = Chains(coupled, wanted, error, rng)

    def draw(rng: np.random.Generator) -> NDArray:
        positions = np.empty((size, READINGS, chains.lanes), np.int32)
        for reading, orders in enumerate(chains.orders(rng)):
            positions[:, reading] = draw_positions(tree, samplers | orders, chains.lanes, rng).T
        return positions

    bias = chains.bias + _MOST_VARIATION
    return Replicas(draw, chains.lanes, READINGS, bias, chains.work, chains.delta_for_ideal_draws)


def replicas_of(sampler: Sampler, order: NDArray) -> Replicas:
    """Gives each replica one of the sampler's extensions. `order` has the label of each node."""

    def draw(samples: int, rng: np.random.Generator) -> NDArray:
        with progress.aside():
            return sampler.sample(samples, key=int(rng.integers(2**63))).ranks[:, order] - 1

    return _single(draw, len(order), sampler.total_variation)


def _single(draw_positions: Draw, size: int, bias: float) -> Replicas:
    batch = int(np.clip(_CELLS_PER_BATCH // max(size, 1), 128, 2048))

    def draw(rng: np.random.Generator) -> NDArray:
        positions = draw_positions(batch, rng).T[:, None]
        progress.advance(batch * size)
        return positions

    return Replicas(draw, batch, 1, bias, size)
