"""Predicts how many connected ideals a skeleton has, before anything is allocated."""

import random

from jaxdag._graphs import graphs
from jaxdag.orders.exact.splitting.skeleton import Skeleton

_WALKERS = 192


def connected_ideals(skeleton: Skeleton, most: float) -> tuple[float, float]:
    """Estimates their number, and their mean number of maximal elements.

    This is Knuth's estimator with resampling. A walker takes an undecided neighbour of its ideal,
    and either adds it with all below it or bars it with all above it. The estimate stops early
    once it has passed `most`.
    """
    size = len(skeleton)
    upwards = [own | 1 << v for v, own in enumerate(skeleton.dag.descendants)]
    downwards = [own | 1 << v for v, own in enumerate(skeleton.dag.ancestors)]
    nearby = [0] * size  # the neighbours of everything at or below an element
    for node, neighbours in enumerate(skeleton.neighbours[:size]):
        for other in neighbours:
            nearby[node] |= (
                1 << other if other < size else graphs.bitset(skeleton.neighbours[other])
            )
        for head in skeleton.dag[node]:
            nearby[head] |= nearby[node]

    walkers, barred = [], 0
    for node in range(size):
        if not barred >> node & 1:
            walkers.append((downwards[node], barred, nearby[node]))
            barred |= upwards[node]
    rng = random.Random(0)  # a forecast, and so the choice of method, never varies
    weight, total, maxima = 1.0, 0.0, 0.0
    while walkers and total + weight * len(walkers) <= most:
        following, finished = [], []
        for ideal, barred, near in walkers:
            if undecided := near & ~(ideal | barred):
                node = (undecided & -undecided).bit_length() - 1
                following.append((ideal | downwards[node], barred, near | nearby[node]))
                following.append((ideal, barred | upwards[node], near))
            else:
                finished.append(ideal)
        if finished:
            total += weight * len(finished)
            ideal = rng.choice(finished)
            own = sum(upwards[v] & ideal == 1 << v for v in graphs.members(ideal))
            maxima += weight * len(finished) * own
        walkers = following
        if (stride := len(following) / _WALKERS) > 1:
            weight *= stride
            walkers = [following[int((k + rng.random()) * stride)] for k in range(_WALKERS)]
    return total + weight * len(walkers), maxima / total if total else 1.0
