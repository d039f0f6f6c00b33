"""Where the elements tend to lie, which tells the relations that matter from those that do not."""

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._runtime import progress

_MOST_BINS, _MOST_CELLS = 48, 2**23
_MOST_ROUNDS = 200
_DAMPING = 0.6


def densities(dag: Dag) -> NDArray[np.float64]:
    """Returns `[elements, bins]`: roughly, the law of each coordinate in the order polytope.

    It comes from loopy belief propagation along the covers, with [0, 1] cut into equal bins.
    """
    size, (lower, upper) = len(dag), dag.edges.T
    bins = int(np.clip(_MOST_CELLS / max(len(lower), 1), 4, _MOST_BINS))
    senders, receivers = np.array([lower, upper]), np.array([upper, lower])
    cells = (receivers[..., None] * bins + np.arange(bins)).ravel()
    is_below = np.triu(np.ones((bins, bins))) - np.eye(bins) / 2
    obeys = np.array([is_below, is_below.T], np.float32)
    # Messages and beliefs are logarithms. The messages go up each cover, and then down it.
    messages, beliefs = np.zeros((2, len(lower), bins), np.float32), np.zeros((size, bins))
    for _ in range(min(10 + 2 * dag.height, _MOST_ROUNDS)):
        progress.advance()
        without_receiver = _normalised(beliefs.astype(np.float32)[senders] - messages[::-1])
        messages += _DAMPING * (np.log(without_receiver @ obeys) - messages)
        beliefs.reshape(-1)[:] = np.bincount(cells, messages.ravel(), size * bins)
    return _normalised(beliefs)


def means(laws: NDArray) -> NDArray[np.float64]:
    """Returns the mean coordinates under these `densities`."""
    return laws @ (np.arange(laws.shape[1]) + 0.5) / laws.shape[1]


def _normalised(logs: NDArray) -> NDArray:
    weights = np.exp((logs - logs.max(axis=-1, keepdims=True)).clip(min=-45))
    return weights / weights.sum(axis=-1, keepdims=True)
