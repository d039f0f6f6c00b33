"""Chooses at which end each relaxed edge is tightened. Any choice is right; a good one is fast."""

import numpy as np
from numpy.typing import NDArray

_LIKE_ROOMS = 1.5


def choose_holders(edges: NDArray, dropped: NDArray, points: NDArray) -> NDArray[np.intp]:
    """Returns `[dropped edges, 2]`: the ends whose radii make up each edge's slack.

    A step changes a weight by its length over the element's room, so the end with more room adds
    less variance. Ends with like room share the edge if both hold a radius anyway. `points` are
    typical of the poset with these `edges`, as `[elements, samples]` in [0, 1].
    """
    low, high, (lower, upper) = np.zeros(points.shape), np.ones(points.shape), edges.T
    for lane, own in enumerate(points.T):
        np.maximum.at(low[:, lane], upper, own[lower])
        np.minimum.at(high[:, lane], lower, own[upper])
    rooms = (high - low).mean(axis=1)[dropped]
    wider = np.where(rooms[:, 0] > rooms[:, 1], *dropped.T)
    are_alike = rooms.max(axis=1) < _LIKE_ROOMS * rooms.min(axis=1)
    is_shared = are_alike & np.isin(dropped, wider).all(axis=1)
    return np.where(is_shared[:, None], dropped, wider[:, None])
