"""The trials on an accelerator, where one program traces all pieces back and tests the points."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxdag._numerics.random_bits import Stream, new_stream, next_words
from jaxdag._runtime import placement
from jaxdag._runtime.compiling import compiled
from jaxdag._runtime.devices import OnEachDevice
from jaxdag._runtime.indexing import put
from jaxdag._runtime.loops import fori
from jaxdag._runtime.shapes import padded
from jaxdag.orders.methods.armc.points import Piece, Tables


class Layout(NamedTuple):
    """The rows of the coordinates: all cores, a row of ones, and then all leaves."""

    start: Array  # [core rows], the ideal of a whole core if a piece starts here, else 0
    chain_ends: Array  # [core rows, chains], at a start: the row of each chain's last element
    leaf_covers: Array  # [leaves, most covers], padded with the row of ones
    is_dual: Array  # [rows]


class DeviceTrials:
    def __init__(self, tables: Tables, pieces: Sequence[Piece], dropped: NDArray[np.intp]) -> None:
        self._device = placement.current()
        placement.require_room("the tables for sampling", sum(array.nbytes for array in tables))
        layout, row_of = laid_out(pieces, tables.below.shape[1])
        self._arguments = OnEachDevice((tables, layout, row_of[dropped]))
        self._rows = len(layout.is_dual)

    def outcomes(self, wanted: float, rng: np.random.Generator) -> NDArray[np.bool_]:
        """Returns whether each of a batch of samples obeys the dropped relations."""
        lanes = self._device.lanes(1024, self._rows, padded(wanted, 1024, 16))
        return np.asarray(_obeys(*self._arguments.here(), new_stream(rng, (lanes,), np.uint64)))


def laid_out(pieces: Sequence[Piece], chains: int) -> tuple[Layout, NDArray[np.int32]]:
    """Returns the layout, and the row of each element."""
    size, ones = sum(len(own.elements) for own in pieces), sum(own.core_size for own in pieces)
    fan = max(len(covers) for piece in pieces for covers in [[0], *piece.leaf_covers])
    start, chain_ends = np.zeros(ones, np.int32), np.zeros((ones, chains), np.int32)
    leaf_covers, is_dual = np.full((size - ones, fan), ones, np.int32), np.zeros(size + 1, bool)
    row_of, row, leaf = np.zeros(size, np.int32), 0, 0
    for piece in pieces:
        leaves = ones + 1 + leaf + np.arange(len(piece.leaf_covers))
        rows = np.append(row + np.arange(piece.core_size), leaves)
        row_of[piece.elements], is_dual[rows] = rows, piece.is_dual
        if piece.core_size:
            start[row] = piece.whole
            chain_ends[row, : len(piece.chain_ends)] = rows[piece.chain_ends]
        for covers in piece.leaf_covers:
            leaf_covers[leaf, : len(covers)] = rows[covers]
            leaf += 1
        row += piece.core_size
    return Layout._make((start, chain_ends, leaf_covers, is_dual)), row_of


def trace(tables: Tables, layout: Layout, stream: Stream) -> Array:
    """Returns uniform points as `[rows, lanes]`. Needs 64-bit types."""
    lanes, (steps, chains) = jnp.shape(stream.a)[0], layout.chain_ends.shape
    columns = jnp.arange(lanes)

    def step_down(step: Array, state: tuple) -> tuple:
        points, stream, ideal, rows, height = state
        is_start = layout.start[step] > 0
        ideal = jnp.where(is_start, layout.start[step], ideal)
        rows = jnp.where(is_start, layout.chain_ends[step][:, None], rows)
        height = jnp.where(is_start, 1.0, height)

        choice, stream = _uniform(stream)
        shrink, stream = _uniform(stream)
        chain, ideal, height = tables.step_down(jnp, ideal, height, choice, shrink)
        points = points.at[rows[chain, columns], columns].set(height, unique_indices=True)
        return points, stream, ideal, rows - (jnp.arange(chains)[:, None] == chain), height

    def place_leaf(leaf: Array, state: tuple[Array, Stream]) -> tuple[Array, Stream]:
        share, stream = _uniform(state[1])
        return put(state[0], leaf, share * core[layout.leaf_covers[leaf]].min(axis=0)), stream

    core, zeros = jnp.ones((steps + 1, lanes)), jnp.zeros((chains, lanes), np.int32)
    if steps:
        core, stream, *_ = fori(steps, step_down, (core, stream, zeros[0], zeros, core[0]))
    no_leaves = jnp.zeros((len(layout.leaf_covers), lanes))
    leaves, _ = fori(len(no_leaves), place_leaf, (no_leaves, stream))
    points = jnp.vstack([core, leaves])
    return jnp.where(layout.is_dual[:, None], 1 - points, points)


@compiled()
def _obeys(tables: Tables, layout: Layout, dropped: Array, stream: Stream) -> Array:
    points = trace(tables, layout, stream)
    return (points[dropped[:, 0]] <= points[dropped[:, 1]]).all(axis=0)


def _uniform(stream: Stream) -> tuple[Array, Stream]:
    word, stream = next_words(stream)
    return ((word >> 12).astype(np.float64) + 0.5) * 2.0**-52, stream
