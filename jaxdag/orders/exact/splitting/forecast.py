"""Predicts how many connected ideals a skeleton has, before anything is allocated."""

import random

from jaxdag._graphs import graphs
from jaxdag.orders.exact.splitting.skeleton import Skeleton

_FIRST_WALKERS, _WALKERS = 48, 320
_FIRST_GROWTH, _WORTH_REFINING = 1.25, 1e3

_Walker = tuple[float, int, int, int]  # a weight, an ideal, barred elements, and neighbours


def connected_ideals(skeleton: Skeleton, most: float) -> tuple[float, float]:
    """Estimates their number, and their mean number of maximal elements.

    This is Knuth's estimator with resampling. A walker takes an undecided neighbour of its ideal,
    and either adds it with all below it or bars it with all above it. The estimate stops early
    once it has passed `most`. It treats a high leaf as a link for as long as two of its covers
    remain, so it leans high.
    """
    rough = _estimate(skeleton, most, _FIRST_WALKERS, _FIRST_GROWTH)
    if not _WORTH_REFINING < rough[0] <= most:
        return rough
    return _estimate(skeleton, most, _WALKERS, rough[0] ** (1 / len(skeleton)))


def _estimate(skeleton: Skeleton, most: float, width: int, growth: float) -> tuple[float, float]:
    """`growth` is a guess at the factor by which an undecided element multiplies the ideals."""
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
            walkers.append((1.0, downwards[node], barred, nearby[node]))
            barred |= upwards[node]
    rng = random.Random(0)  # a forecast, and so the choice of method, never varies
    total = maxima = 0.0
    while walkers and total + sum(walker[0] for walker in walkers) <= most:
        following, finished = [], []
        for weight, ideal, barred, near in walkers:
            if undecided := near & ~(ideal | barred):
                node = (undecided & -undecided).bit_length() - 1
                following.append((weight, ideal | downwards[node], barred, near | nearby[node]))
                following.append((weight, ideal, barred | upwards[node], near))
            else:
                finished.append((weight, ideal))
        if finished:
            weights, ideals = zip(*finished, strict=True)
            (ideal,) = rng.choices(ideals, weights)
            total += sum(weights)
            maxima += sum(weights) * sum(
                upwards[v] & ideal == 1 << v for v in graphs.members(ideal)
            )
        walkers = following if len(following) <= width else _thinned(following, width, growth, rng)
    return total + sum(walker[0] for walker in walkers), maxima / total if total else 1.0


def _thinned(
    walkers: list[_Walker], width: int, growth: float, rng: random.Random
) -> list[_Walker]:
    """Keeps about `width` without bias, and prefers those that have more left to decide."""
    scores = [own[0] * growth ** -(own[1] | own[2]).bit_count() for own in walkers]
    scale, credit, kept = width / sum(scores), rng.random(), []
    for (weight, ideal, barred, near), score in zip(walkers, scores, strict=True):
        credit += (chance := min(score * scale, 1.0))
        if credit >= 1:
            credit -= 1
            kept.append((weight / chance, ideal, barred, near))
    return kept
