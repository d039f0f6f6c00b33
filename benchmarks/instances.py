"""Benchmark inputs by name."""

import math
import re
from pathlib import Path

import numpy as np

from jaxdag import dags, io, mec
from jaxdag.orders import Poset, families

NAMES = "a file, avgdegK_N, bipartitePERCENT_N, grid_N, boolean_N, fence_N or treeEXTRA_N"


def instance(name: str, seed: int) -> Poset:
    match = re.fullmatch(r"(avgdeg|bipartite|grid|boolean|fence|tree)(\d*)_(\d+)", name)
    if match is None:
        return io.read_poset(name)
    kind, density, size = match[1], int(match[2] or 0), int(match[3])
    if kind == "avgdeg":
        return families.random_dag(size, density, key=seed)
    if kind == "bipartite":
        return families.random_bipartite(size, density / 100, key=seed)
    if kind == "grid":
        return families.grid(math.isqrt(size), math.isqrt(size))
    if kind == "boolean":
        return families.boolean_lattice(size.bit_length() - 1)
    return _tree_with_more_edges(size, density, seed) if kind == "tree" else families.fence(size)


def _tree_with_more_edges(size: int, more: int, seed: int) -> Poset:
    """Each element joins a random earlier one, and a random order directs all edges."""
    rng = np.random.default_rng(seed)
    edges = [(node, rng.integers(node)) for node in range(1, size)]
    edges += [rng.choice(size, 2, replace=False) for _ in range(more)]
    return Poset.from_edges(np.sort(rng.permutation(size)[np.array(edges)]).tolist())


def write_matrix(poset: Poset, path: Path) -> Path:
    """In the one format that linext reads."""
    place = {label: index for index, label in enumerate(poset.labels)}
    matrix = np.zeros((len(poset), len(poset)), np.int8)
    for lower, upper in poset.covers:
        matrix[place[lower], place[upper]] = 1
    np.savetxt(path, matrix, fmt="%d")
    return path


def table(name: str, seed: int) -> np.ndarray:
    """`[rows, columns]` of states, from a file or for table_COLUMNS_ROWS.

    That is drawn from a random network with 2 to 4 states and up to 3 parents a node. In
    mixed_COLUMNS_ROWS, every other column is measured with noise.
    """
    if name.startswith("mixed_"):
        data = table(name.replace("mixed", "table"), seed).astype(float)
        data[:, ::2] += np.random.default_rng(seed).normal(0, 0.5, data[:, ::2].shape)
        return data
    if not (match := re.fullmatch(r"table_(\d+)_(\d+)", name)):
        path, _, columns = name.partition(":")
        return io.read_table(path).states(None, None).T[:, : int(columns or 63)]
    size, rows = map(int, match.groups())
    rng = np.random.default_rng(seed)
    arities, data = rng.integers(2, 5, size), np.zeros((rows, size), int)
    for node in range(size):
        parents = rng.permutation(node)[: rng.integers(4)]
        chances = rng.dirichlet(np.full(arities[node], 0.7), tuple(arities[parents]))
        data[:, node] = (rng.random((rows, 1)) > chances[*data[:, parents].T].cumsum(-1)).sum(1)
    return dags.Table.of(data[:, rng.permutation(size)]).states(None, None).T


def graph(name: str, seed: int) -> mec.Graph:
    """From a file, or for chordalEDGES_N, intervalPERCENT_N, bandWIDTH_N or dagEDGES_N.

    EDGES is per node, and PERCENT is an interval's greatest length.
    """
    if not (match := re.fullmatch(r"(chordal|interval|band|dag)(\d+)_(\d+)", name)):
        path, _, option = name.partition(":")
        return io.read_graph(path, undirected=option == "undirected")
    kind, density, size = match[1], int(match[2]), int(match[3])
    rng = np.random.default_rng(seed)
    if kind == "chordal":
        return mec.random_chordal(size, density * size, key=seed)
    if kind == "interval":
        starts = rng.random(size)
        overlaps = starts < (starts + rng.random(size) * density / 100)[:, None]
        return mec.as_graph(overlaps & overlaps.T & ~np.eye(size, dtype=bool))
    if kind == "band":
        steps = range(1, density + 1)
        return mec.Graph.from_edges(undirected=[(a, a + s) for s in steps for a in range(size - s)])
    pairs = np.sort(rng.integers(size, size=(density * size, 2)))
    return mec.as_graph(pairs[pairs[:, 0] < pairs[:, 1]])
