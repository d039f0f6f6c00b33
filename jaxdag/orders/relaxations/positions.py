"""Loopy belief propagation along the covers, with [0, 1] cut into equal bins.

It tells roughly where the elements lie, and so which relations matter. It guides searches, and has
no part in any answer.
"""

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._runtime import progress

_MOST_BINS, _MOST_CELLS = 48, 2**23
_MOST_ROUNDS = 200
_DAMPING = 0.6


def densities(dag: Dag) -> NDArray[np.float64]:
    """Returns `[elements, bins]`: roughly, the law of each coordinate in the order polytope."""
    return _normalised(_propagated(dag)[0])


def rough_log_volume(dag: Dag) -> float:
    """Returns Bethe's approximation, which is close where the covers have few short cycles."""
    beliefs, chances = _propagated(dag)
    at_elements = np.logaddexp.reduce(beliefs, axis=1) - np.log(beliefs.shape[1])
    return float(at_elements.sum() - np.log(chances).sum(dtype=float))


def means(laws: NDArray) -> NDArray[np.float64]:
    """Returns the mean coordinates under these `densities`."""
    return laws @ (np.arange(laws.shape[1]) + 0.5) / laws.shape[1]


def _propagated(dag: Dag) -> tuple[NDArray, NDArray]:
    """Returns the logarithms of the beliefs, and each cover's chance to hold if it were dropped."""
    size, (lower, upper) = len(dag), dag.edges.T
    bins = int(np.clip(_MOST_CELLS / max(len(lower), 1), 4, _MOST_BINS))
    senders, receivers = np.array([lower, upper]), np.array([upper, lower])
    cells = (receivers[..., None] * bins + np.arange(bins)).ravel()
    is_below = np.triu(np.ones((bins, bins))) - np.eye(bins) / 2
    obeys = np.array([is_below, is_below.T], np.float32)
    # Messages and beliefs are logarithms. The messages go up each cover, and then down it.
    messages, beliefs = np.zeros((2, len(lower), bins), np.float32), np.zeros((size, bins))
    for _ in range(min(16 + 2 * dag.height, _MOST_ROUNDS)):
        progress.advance()
        without_receiver = _normalised(beliefs.astype(np.float32)[senders] - messages[::-1])
        messages += _DAMPING * (np.log(without_receiver @ obeys) - messages)
        beliefs.reshape(-1)[:] = np.bincount(cells, messages.ravel(), size * bins)
    return beliefs, (np.exp(messages[0]) * without_receiver[1]).sum(axis=1)


def _normalised(logs: NDArray) -> NDArray:
    weights = np.exp((logs - logs.max(axis=-1, keepdims=True)).clip(min=-45))
    return weights / weights.sum(axis=-1, keepdims=True)
