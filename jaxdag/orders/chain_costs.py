"""Rough fits to the times of the sweep kernel on one core, for the forecasts of the methods."""

from jaxdag._graphs.dag import Dag
from jaxdag._runtime.hardware import Cost

LAUNCHES_PER_SWEEP = 20
SLOWDOWN_WITH_STRENGTHS = 6  # each sweep is slower, and more of them are needed
START_SECONDS_WITH_STRENGTHS = 1.0  # to import JAX and to compile


def relaxation_sweeps(poset: Dag) -> float:
    """About how many sweeps bring coupled chains a factor e closer."""
    return 4 + poset.height**2 / 8


def coupling_seconds(poset: Dag, samples: float) -> float:
    """The time for that many perfect samples."""
    reads = 3 * len(poset) + len(poset.edges)
    return 5e-9 * samples * reads * relaxation_sweeps(poset)


def coupling_cost(poset: Dag, samples: float) -> Cost:
    """The cost of that many perfect samples. Bounds meet after about 20 `relaxation_sweeps`."""
    launches = LAUNCHES_PER_SWEEP * 20 * relaxation_sweeps(poset)
    return Cost(coupling_seconds(poset, samples), launches, tasks=1 + samples / 1024)
