"""Lays the lists of parent sets out in tiles of one length, which a kernel can loop over."""

import hashlib
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import Array
from jaxdag._runtime import progress
from jaxdag._runtime.shapes import padded, rounded_up
from jaxdag.dags import bitmasks, pruning
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.scores import Scores

_ALWAYS_WHOLE = 512  # a list that is no longer is not pruned
_MARGIN = 14.0
_LEFT_OUT_OF_SHORT, _SHORT_SETS_PER_NODE = 1e-3, 256


class Tiles(NamedTuple):
    """Each node's sets fill a run of tiles, the heaviest first. Its short list fills another run.

    A set's index is its position in the flattened tiles of the full lists. The last node is a dummy
    that pads sets and blocks. Tile 0 holds nothing, and tile 1 holds the dummy's empty set.
    """

    members: Array
    """The members of each set, as int32 `[tile, member, set]`."""
    log2_weights: Array
    """They are float64 `[tile, set]`, relative to the node's largest, with -inf for padding."""
    indices: Array
    """The index of each set, as int32 `[tile, set]`."""
    is_short: Array
    """Whether the set with each index is in its node's short list."""


class Runs(NamedTuple):
    """Where the lists lie. Both arrays are `[full or short, node]`, and include the dummy."""

    first: NDArray[np.int32]
    length: NDArray[np.int32]


class Lists:
    def __init__(self, scores: Scores, tile: int) -> None:
        self.scores, self.size, self.tile = scores, len(scores), tile
        self.dummy = rounded_up(self.size + 1, 8) - 1
        own = [_sorted_list(scores, node) for node in range(self.size)]
        lengths = np.array([-(-len(logs) // tile) for _, logs, _ in own])
        self._runs = Runs(2 + lengths.cumsum() - lengths, lengths)
        self.count = (2 + int(lengths.sum())) * tile
        """The number of indices."""
        most = max(2, *(members.shape[1] for members, _, _ in own))
        self.members = np.full((self.count, most), self.dummy, np.int32)
        self.logs, self.node = np.full(self.count, -np.inf), np.full(self.count, self.size)
        """The log weight of each set relative to its node's largest, and that node."""
        self._sets: Bitmasks = np.zeros(self.count, bitmasks.dtype_for(self.size))
        self.is_essential = np.zeros(self.count, bool)
        """Whether each set outweighs all of its subsets. A heaviest DAG needs no others."""
        self.logs[tile] = 0
        for node, (members, logs, sets) in enumerate(own):
            where = slice(start := self._runs.first[node] * tile, start + len(logs))
            self.members[where, : members.shape[1]] = np.where(members < 0, self.dummy, members)
            self.logs[where], self.node[where], self._sets[where] = logs - logs[0], node, sets
            self.is_essential[where] = pruning.undominated(members, logs, self.size, margin=0)
            progress.advance()
        self.log_scale = math.fsum(logs[0] for _, logs, _ in own)
        self._index_edges()
        short = max(self.size * _SHORT_SETS_PER_NODE, self.is_essential.sum() + self.size * tile)
        needed = int(self.count + min(self.count, short)) // tile
        self.tiles = rounded_up(needed, padded(needed / 4, 16, 2))

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.members.tobytes() + self.logs.tobytes()).hexdigest()

    def of_node(self, node: int) -> slice:
        first, length = self._runs.first[node], self._runs.length[node]
        return slice(first * self.tile, (first + length) * self.tile)

    def parent_sets(self, chosen: NDArray) -> Bitmasks:
        return self._sets[chosen]

    def as_matrix(self, of_edges: NDArray) -> NDArray[np.float64]:
        """Spreads a value for each possible edge over `[parent, child]`."""
        matrix = np.zeros((self.size, self.size))
        matrix[self.parents, self.children] = of_edges
        return matrix

    def is_within(self, node: int, is_allowed: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Returns which of a node's sets have only allowed members."""
        padded_ = np.concatenate([is_allowed, np.ones(self.dummy + 1 - self.size, bool)])
        own = self.of_node(node)
        return padded_[self.members[own]].all(axis=1) & (self.logs[own] > -np.inf)

    def random_dag(self, rng: np.random.Generator) -> NDArray[np.int32]:
        """Gives each node its heaviest set among the nodes before it in a random order."""
        chosen, is_placed = np.zeros(self.size, np.int32), np.zeros(self.size, bool)
        for node in self.scores.feasible_order(rng.permutation(self.size).tolist()):
            chosen[node] = self.of_node(node).start + self.is_within(node, is_placed).argmax()
            is_placed[node] = True
        return chosen

    def likely(self, probabilities: NDArray) -> NDArray[np.bool_]:
        """Marks the sets that have had nearly all of their node's probability, in whole tiles."""
        is_likely = np.zeros(self.count, bool)
        for own in map(self.of_node, range(self.size)):
            order = np.argsort(-probabilities[own], kind="stable")
            needed = 1 + probabilities[own][order].cumsum().searchsorted(1 - _LEFT_OUT_OF_SHORT)
            is_likely[own.start + order[: rounded_up(int(needed), self.tile)]] = True
        return is_likely

    def tiled(self, is_wanted: NDArray[np.bool_]) -> tuple[Tiles, Runs]:
        """Makes short lists of the wanted sets, as far as there is room and they save a tile."""
        indices = np.zeros(self.tiles * self.tile, np.int32)
        indices[: self.count] = np.arange(self.count)
        first, length = (np.ones((2, self.dummy + 1), np.int32) for _ in range(2))
        first[:, : self.size], length[:, : self.size] = self._runs
        is_short, start = np.ones(len(indices), bool), self.count
        for node in range(self.size):
            own = self.of_node(node)
            short = own.start + np.flatnonzero(is_wanted[own])
            count = rounded_up(len(short), self.tile)
            if 0 < count < own.stop - own.start and start + count <= len(indices):
                indices[start : start + len(short)] = short
                is_short[own], is_short[short] = False, True
                first[1, node], length[1, node] = start // self.tile, count // self.tile
                start += count
        by_tile = indices.reshape(-1, self.tile)
        members = np.ascontiguousarray(self.members[by_tile].swapaxes(1, 2))
        logs = self.logs[by_tile] * math.log2(math.e)
        return Tiles(members, logs, by_tile, is_short), Runs(first, length)

    def _index_edges(self) -> None:
        from scipy import sparse

        sets, columns = (self.members != self.dummy).nonzero()
        keys = self.members[sets, columns].astype(np.int64) * self.size + self.node[sets]
        edges, rows = np.unique(keys, return_inverse=True)
        self.parents, self.children = np.divmod(edges, self.size)
        """The ends of the edges that some set has."""
        self.incidence = sparse.csc_array(
            (np.ones(len(rows)), (rows, sets)), (len(edges), self.count)
        )
        """Whether each set has each edge, as `[edge, index]`."""


def _sorted_list(scores: Scores, node: int) -> tuple[NDArray, NDArray, Bitmasks]:
    """Returns the members, log weights and bitmasks of a node's sets, the heaviest first."""
    progress.advance()
    members, logs = scores.members(node), scores.log_weights[node]
    rows = np.arange(len(logs))
    if len(logs) > _ALWAYS_WHOLE and not scores.is_pruned:
        rows = rows[pruning.undominated(members, logs, len(scores), _MARGIN)]
    rows = rows[np.argsort(-logs[rows], kind="stable")]
    most = (members[rows] >= 0).sum(axis=1).max()
    return members[rows, :most], logs[rows], scores.parent_sets[node][rows]
