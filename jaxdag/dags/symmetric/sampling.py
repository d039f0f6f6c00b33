"""Under symmetric weights, draws the layers' sizes, the numbers of parents, and the parents."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._numerics.choices import choose
from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import progress
from jaxdag._runtime.workers import run_seeded
from jaxdag.dags.samplers.methods import Draws
from jaxdag.dags.symmetric.layers import Layers, largest_finite
from jaxdag.dags.symmetric.weights import Symmetric

_NODES_PER_CHUNK, _BYTES_PER_BLOCK = 2**18, 2**20
_CELLS_WORTH_SHARING = 2**12  # from here, tries in the same state share its weights
_RAREST = 1e-6  # of the right number of edges
_FEWEST_HITS, _LOG_RISK = 12, -50 * math.log(2)  # for a lower bound on the chance of that number


class _Outline(NamedTuple):
    """A DAG before its nodes are labelled. Both fields are `[samples, positions]`."""

    last_parent: NDArray[np.int64]
    """The position of the node's last parent, or -1 for a root."""
    parents: NDArray[np.int64]
    """The number of parents. It stays 0 if all parent sets weigh the same and edges are free."""


class SymmetricSampler:
    bytes_per_node = 1

    def __init__(self, weights: Symmetric) -> None:
        self._nodes, self._edges = weights.nodes, weights.edges
        if weights.edges is None or not weights.most_edges:
            self._layers = Layers(weights.nodes, weights.log_weights, weights.log_error)
            self._edges = None
        else:
            self._layers = _tilted(weights)
            self._usual_tries = (
                1 + 2 * min(weights.edges, weights.most_edges - weights.edges) ** 0.5
            )

    def draw(self, samples: int, rng: np.random.Generator) -> Draws:
        drawn = np.zeros((samples, self._nodes, -(-self._nodes // 8)), np.uint8)
        length = max(_NODES_PER_CHUNK // max(self._nodes, self._layers.width * 4, 1), 1)

        def fill(chunk: NDArray[np.uint8], rng: np.random.Generator) -> float:
            outline, least_rate = self._outlines(len(chunk), length, rng)
            positions = np.broadcast_to(np.arange(self._nodes), outline.parents.shape)
            labels = rng.permuted(positions, axis=1)
            if self._layers.last_parents.cumulative is None:
                _fill_at_random(chunk, labels, outline.last_parent, rng)
            else:
                _fill_by_number(chunk, labels, outline, rng)
            progress.tick(len(chunk))
            return least_rate

        progress.expect_items(samples)
        chunks = [drawn[i : i + length] for i in range(0, samples if self._nodes else 0, length)]
        least_rate, *_ = run_seeded(fill, chunks, rng) or [1.0]
        # Rejection enlarges the absolute errors of the choices, but not the relative ones.
        error = 2 * self._layers.error + self._layers.choice_error / least_rate
        return Draws(drawn, error, "monotone")

    def _outlines(
        self, samples: int, most: int, rng: np.random.Generator
    ) -> tuple[_Outline, float]:
        """Also returns a lower confidence bound on the chance that a try is accepted."""
        if self._edges is None:
            return self._free_outlines(samples, rng), 1.0
        found, count, tried, hits = [], 0, 0, max(samples, _FEWEST_HITS)
        while count < hits:
            tries = min(int((hits - count + 1) * (tried + self._usual_tries) / (count + 1)), most)
            outline = self._free_outlines(tries, rng)
            kept = outline.parents.sum(axis=1) == self._edges
            found.append([part[kept] for part in outline])
            count, tried = count + int(kept.sum()), tried + tries
            if count + 1 < _RAREST * tried:
                raise TooLargeError("under these weights, that number of edges is too rare to hit")
        outline = _Outline(*(np.concatenate(own)[:samples] for own in zip(*found, strict=True)))
        return outline, math.exp((math.lgamma(hits + 1) + _LOG_RISK) / hits) / tried

    def _free_outlines(self, samples: int, rng: np.random.Generator) -> _Outline:
        layers, nodes = self._layers, self._nodes
        starts, previous = (np.zeros((samples, nodes), np.int64) for _ in range(2))
        rows, placed, last = np.arange(samples), np.zeros(samples, int), np.zeros(samples, int)
        while len(rows):
            starts[rows, placed], previous[rows, placed] = placed, last
            own = state = np.arange(len(rows))
            if len(rows) * layers.width > _CELLS_WORTH_SHARING:
                keys = placed * (nodes + 1) + last
                _, own, state = np.unique(keys, return_index=True, return_inverse=True)
            most = min(layers.width, nodes - placed.min())
            weights, _ = layers.next_sizes(placed[own], last[own], most)
            last = 1 + choose(weights.cumsum(axis=1), state, rng)
            placed = placed + last
            if placed.max() == nodes:
                rows, last, placed = (part[placed < nodes] for part in (rows, last, placed))
            progress.advance()

        starts = np.maximum.accumulate(starts, axis=1)
        has_parents = starts > 0
        start, before = starts[has_parents], np.take_along_axis(previous, starts, 1)[has_parents]
        last_parent, parents = np.full(starts.shape, -1), np.zeros(starts.shape, np.int64)
        back = choose(layers.reach[:, 1:], start, rng, totals=layers.reach[start, before])
        last_parent[has_parents] = start - 1 - back
        if (cumulative := layers.last_parents.cumulative) is not None:
            parents[has_parents] = 1 + choose(cumulative, last_parent[has_parents], rng)
        return _Outline(last_parent, parents)


def _tilted(weights: Symmetric) -> Layers:
    """Puts a factor on each edge that makes the wanted number usual. Any factor would be right."""
    most, sizes = weights.most_edges, np.arange(len(weights.log_weights))
    logs = weights.log_weights - weights.log_weights[0]
    wanted = min(max(weights.edges or 0, 0.3), most - 0.3)

    def logit(edges: float) -> float:
        return math.log(max(edges, 1e-300) / max(most - edges, 1e-9))

    low, high, stride = -math.inf, math.inf, 1.0
    tilt = math.log(wanted / (weights.nodes * (weights.nodes - 1) / 2 - wanted)) + 2**-10
    for _ in range(100):
        tilted = logs + tilt * sizes
        error = weights.log_error + 2 * ROUNDING * (largest_finite(logs) + largest_finite(tilted))
        layers = Layers(weights.nodes, tilted, error)
        if abs(layers.mean_edges - wanted) < 0.4 * math.sqrt(min(wanted, most - wanted)):
            break
        low, high = (tilt, high) if layers.mean_edges < wanted else (low, tilt)
        tilt += stride * (logit(wanted) - logit(layers.mean_edges))
        stride *= 1.5 if math.isinf(high - low) else 1
        if not low < tilt < high:
            tilt = (low + high) / 2
    return layers


def _bits(labels: NDArray) -> tuple[NDArray, NDArray[np.uint8]]:
    return labels >> 3, (1 << (labels & 7)).astype(np.uint8)


def _fill_at_random(
    drawn: NDArray[np.uint8], labels: NDArray, last_parent: NDArray, rng: np.random.Generator
) -> None:
    """Each node before the last parent is a parent with chance one half."""
    length = max(_BYTES_PER_BLOCK // drawn[0].size, 1)
    words = -(-drawn.shape[2] // 8)
    for first in range(0, len(drawn), length):
        own, last = labels[first : first + length], last_parent[first : first + length]
        rows, (octet, bit) = np.arange(len(own))[:, None], _bits(own)
        single = np.zeros((len(own), own.shape[1] + 1, words), np.uint64)  # the last row is empty
        single.view(np.uint8)[rows, np.arange(own.shape[1]), octet] = bit
        earlier = np.bitwise_or.accumulate(single, axis=1)
        earlier[:, -1] = 0
        parents = earlier[rows, last]
        parents &= rng.bit_generator.random_raw(parents.shape)
        parents |= single[rows, last]
        drawn[first + rows, own] = parents.view(np.uint8)[..., : drawn.shape[2]]


def _fill_by_number(
    drawn: NDArray[np.uint8], labels: NDArray, outline: _Outline, rng: np.random.Generator
) -> None:
    """The parents before the last are a uniform subset, by Floyd's algorithm."""
    nodes, flat = labels.shape[1], drawn.reshape(-1)
    order = np.argsort(-outline.parents, axis=None, kind="stable")
    counts, last = outline.parents.ravel()[order], outline.last_parent.ravel()[order]
    first = order // nodes * nodes
    row = (first + labels.ravel()[order]) * drawn.shape[2]
    octet, bit = _bits(labels.ravel())

    def add(positions: NDArray) -> None:
        cells = first[: len(positions)] + positions
        flat[row[: len(positions)] + octet[cells]] |= bit[cells]

    add(last[: np.count_nonzero(counts)])
    for left in range(counts[0] - 1, 0, -1):
        active = np.searchsorted(-counts, -left)
        top = last[:active] - left
        positions = rng.integers(top + 1)
        cells = first[:active] + positions
        add(np.where(flat[row[:active] + octet[cells]] & bit[cells], top, positions))
