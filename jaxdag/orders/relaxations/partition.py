"""Splits the elements into blocks so that the relations between blocks matter little."""

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs import graphs
from jaxdag._graphs.dag import Dag
from jaxdag._runtime import progress
from jaxdag._runtime.blas import single_threaded_blas

MOST_ELEMENTS = 1024  # the weights are a dense matrix

# These constants did best in trials on random posets, grids and lattices.
_POWER, _COVER_BONUS, _REPULSION = 0.6, 1.5, 0.7
_COOLING = np.geomspace(1, 1 / 12, 150)
_UPDATED_SHARE = 0.35
_MOST_RESTARTS = 12


def pair_weights(dag: Dag, densities: NDArray, block_size: int) -> NDArray[np.float64]:
    """Returns a symmetric matrix of what it gains to have two elements in one block.

    A relation matters more the more often its ends would swap if they were drawn independently.
    Elements that lie at the same height repel each other, since each block spreads over [0, 1].
    """
    with single_threaded_blas():
        swaps = densities @ (densities.cumsum(axis=1) - densities / 2).T
        overlaps = densities.shape[1] * densities @ densities.T - 1
    kept = (swaps + 1e-3) ** _POWER * dag.closure()
    kept[tuple(dag.edges.T)] *= _COVER_BONUS
    weights = kept + kept.T - _REPULSION / block_size * overlaps
    np.fill_diagonal(weights, 0)
    return weights


def blocks(weights: NDArray, block_size: int, rng: np.random.Generator) -> list[list[int]]:
    """Returns as few blocks of at most `block_size` as possible, with much weight inside them."""
    size = len(weights)
    if block_size >= size:
        return [list(range(size))]
    with single_threaded_blas():  # the search is chaotic, so its sums must not depend on the cores
        annealed = _annealed(weights, block_size, rng)
    found = [_rounded(own, block_size) for own in annealed.swapaxes(0, 1)]
    block_of = min(found, key=lambda own: weights[own[:, None] != own].sum())
    return graphs.group(range(size), block_of.tolist())


def search_seconds(size: int, block_size: int) -> float:
    """Returns a rough fit to the time of `blocks`."""
    count, restarts = _batch_shape(size, block_size)
    return 0.01 + 2e-10 * size**3 + count * restarts * size * (2e-6 + 3e-9 * size)


def _batch_shape(size: int, block_size: int) -> tuple[int, int]:
    """Returns the number of blocks, and of the searches that run side by side."""
    count = -(-size // block_size)
    return count, int(np.clip(2e6 / (count * size**2), 1, _MOST_RESTARTS))


def _annealed(weights: NDArray, block_size: int, rng: np.random.Generator) -> NDArray:
    """Mean-field annealing (Peterson and Söderberg 1989), with a price on each full block.

    Returns `[blocks, restarts, elements]`: a score that rises with an element's share in a block.
    """
    size, batch = len(weights), _batch_shape(len(weights), block_size)
    centred = weights - weights.mean(axis=0)
    values, vectors = np.linalg.eigh(centred - centred.mean(axis=1, keepdims=True))
    strongest = max(values[-1], 1e-6)
    # Simultaneous updates would oscillate along the very negative eigenvalues.
    excess = (-1.5 * strongest - values).clip(min=0)
    couplings = (weights + (vectors * excess) @ vectors.T).astype(np.float32)
    np.fill_diagonal(couplings, 0)

    shares = rng.dirichlet(np.ones(batch[0]), (batch[1], size)).transpose(2, 0, 1)
    shares, prices = shares.astype(np.float32, order="C"), np.zeros((*batch, 1), np.float32)
    progress.advance()
    # The blocks begin to separate at the first of these temperatures.
    for temperature in (strongest / batch[0] * _COOLING).astype(np.float32):
        gains = (shares.reshape(-1, size) @ couplings).reshape(shares.shape)
        for _ in range(2):  # half of a Newton step towards prices at which no block overflows
            logs = (gains - prices) / temperature
            logs -= logs.max(axis=0)
            wanted = np.exp(logs.clip(min=-30))
            wanted /= wanted.sum(axis=0)
            overflow = wanted.sum(axis=2, keepdims=True) - block_size
            slope = (wanted - wanted**2).sum(axis=2, keepdims=True) + 1
            prices += temperature * (overflow / slope / 2).clip(-2, 2)
            prices -= prices.min(axis=0)
        shares += (wanted - shares) * (rng.random(size) < _UPDATED_SHARE)
    return logs + wanted


def _rounded(scores: NDArray, block_size: int) -> NDArray[np.intp]:
    """Gives each element its best block that has room, the highest `[blocks, elements]` first."""
    count, size = scores.shape
    block_of, room = [-1] * size, [block_size] * count
    for cell in np.argsort(-scores, axis=None, kind="stable").tolist():
        block, element = divmod(cell, size)
        if block_of[element] < 0 and room[block]:
            block_of[element] = block
            room[block] -= 1
    return np.array(block_of)
