"""Rough fits to measured times on one core. They never read a clock, so seeds reproduce."""

import math

from jaxdag._graphs import graphs
from jaxdag._runtime.hardware import Cost
from jaxdag.orders.options import Options

_START_SECONDS = 0.6  # importing JAX and compiling
_RELAXATION_GAIN = 4
_LAUNCHES_PER_SWEEP = 20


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


def coupling_cost(poset: graphs.Adjacency, samples: float) -> Cost:
    """For that many perfect samples. Bounds meet after about 20 times `relaxation_sweeps`."""
    sweeps = 20 * relaxation_sweeps(graphs.height(poset))
    return Cost(
        coupling_seconds(poset, samples), _LAUNCHES_PER_SWEEP * sweeps, tasks=1 + samples / 1024
    )


def annealing_pairs(log_error: float, delta: float) -> float:
    """About how many pairs of runs an estimate takes."""
    return (math.log(2) - math.log(delta)) / max(log_error, 1e-30) ** 2


def estimate_cost(options: Options, poset: graphs.Adjacency, log_error: float) -> Cost:
    """The forecast by which an estimate goes to the CPU or to an accelerator."""
    size, pairs = len(poset), annealing_pairs(log_error, options.delta)
    sweeps = relaxation_sweeps(graphs.height(poset))
    if options.method in ("auto", "anneal"):
        seconds = annealing_seconds(poset, log_error, options.delta) - _START_SECONDS
        launches = _LAUNCHES_PER_SWEEP * (100 * sweeps + 4 * size)
        return Cost(seconds, launches, programs=5, tasks=2 + pairs / 128)
    if options.method == "armc":
        # Its blocks grow until sampling takes about as long as counting them.
        return Cost(1e-5 * pairs * size, 500 * size, programs=8, tasks=64)
    if options.method.startswith("tpa"):
        steps = len(graphs.edge_array(poset)) / (2 if options.method == "tpa-basic" else 10)
        seconds = coupling_seconds(poset, pairs * steps**2) / 3
        return Cost(seconds, _LAUNCHES_PER_SWEEP * 50 * sweeps * steps, programs=4, tasks=16)
    comparisons = size * math.log2(size)
    updates = {"sweep": 1, "gibbs": 2 * size}.get(options.sampler, size**3 / sweeps)
    seconds = coupling_seconds(poset, pairs * comparisons**2) * max(updates / size, 1) / 30
    return Cost(seconds, 200 * comparisons * sweeps * updates, programs=10, tasks=comparisons)


def _seconds_from_the_cube(poset: graphs.Adjacency, log_error: float, delta: float) -> float:
    pairs = annealing_pairs(log_error, delta)
    return 2e-9 * pairs * len(poset) ** 2 * (2 + graphs.height(poset) ** 1.5 / 5)
