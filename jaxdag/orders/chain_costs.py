"""Rough fits to measured times on one core. They never read a clock, so seeds reproduce."""

import math

from jaxdag._graphs import graphs

_START_SECONDS = 0.6  # importing JAX and compiling
_RELAXATION_GAIN = 4


def annealing_seconds(poset: graphs.Adjacency, log_error: float, delta: float) -> float:
    gain = _RELAXATION_GAIN if relaxation_pays(poset, log_error, delta) else 1
    return _START_SECONDS + _seconds_from_the_cube(poset, log_error, delta) / gain


def relaxation_pays(poset: graphs.Adjacency, log_error: float, delta: float) -> bool:
    """A forest keeps too little of a dense poset, and a short run cannot repay the search."""
    is_sparse = sum(map(len, poset)) <= 4 * len(poset)
    return is_sparse and _seconds_from_the_cube(poset, log_error, delta) > 0.1 + len(poset) / 2000


def relaxation_sweeps(height: int) -> float:
    """About how many sweeps bring coupled chains a factor e closer, in a poset of this height."""
    return 4 + height**2 / 8


def coupling_seconds(poset: graphs.Adjacency, samples: float) -> float:
    """For that many perfect samples."""
    reads = 3 * len(poset) + sum(map(len, poset))
    return 5e-9 * samples * reads * relaxation_sweeps(graphs.height(poset))


def _seconds_from_the_cube(poset: graphs.Adjacency, log_error: float, delta: float) -> float:
    pairs = (math.log(2) - math.log(delta)) / max(log_error, 1e-30) ** 2
    return 2e-9 * pairs * len(poset) ** 2 * (2 + graphs.height(poset) ** 1.5 / 5)
