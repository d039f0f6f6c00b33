"""Draws Plackett-Luce rankings that obey a poset, by drawing arrival times and sorting them."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError, TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._numerics.extended import ROUNDING
from jaxdag._runtime import placement, progress
from jaxdag._runtime.tally import tally
from jaxdag.orders.chain_costs import (
    SLOWDOWN_WITH_STRENGTHS,
    START_SECONDS_WITH_STRENGTHS,
    coupling_cost,
    coupling_seconds,
    relaxation_sweeps,
)
from jaxdag.orders.exact import walk
from jaxdag.orders.exact.ideals import IdealPlan
from jaxdag.orders.exact.kept import bytes_per_ideal
from jaxdag.orders.part_samplers import (
    Coupling,
    Fastest,
    PartSampler,
    Request,
    SamplingMethod,
    TraceBack,
    tables_too_large,
)
from jaxdag.orders.weighted.ideals import WeightedPlan, core_of, leaves_of
from jaxdag.orders.weighted.lattice import TimeLattice
from jaxdag.orders.weighted.pieces import START, Block, Pieces

_MOST_UPDATES = 2**36  # for one sample; the bound on the total variation rests on it


class _Times(NamedTuple):
    """A sampler of the arrival times of some blocks, each from the moment at which it starts."""

    blocks: list[Block]
    sampler: PartSampler
    """Its `draw` gives `[samples, elements of the blocks]`."""


def weighted_sampler(
    dag: Dag, strengths: NDArray[np.float64], method: SamplingMethod, request: Request
) -> PartSampler:
    """Returns a sampler for a whole poset. docs/strengths.md derives its total variation."""
    if not isinstance(method, Fastest | TraceBack | Coupling):
        raise InputError("with strengths, the method must be auto, trace-back or coupling")
    pieces, sources, coupled = Pieces.of(dag, strengths), [], []
    for block in pieces.blocks:
        progress.advance()
        memory = request.max_memory / len(pieces.blocks)
        if traced := _traced(block, method, request.samples, memory):
            sources.append(_Times([block], traced))
        else:
            coupled.append(block)
    if coupled:
        sources.append(_Times(coupled, _coupled(coupled, request.samples)))
    loads = np.array([leader.load for leader in pieces.leaders])

    def draw(samples: int, rng: np.random.Generator) -> NDArray:
        times = np.zeros((len(dag) + 1, samples))  # the last row is that of `START`
        waits = _exponentials((samples, len(loads)), rng) / loads
        for leader, wait in zip(pieces.leaders, waits.T, strict=True):
            times[leader.element] = times[leader.follows] + wait
        for blocks, sampler in sources:
            elements = [element for block in blocks for element in block.elements]
            follows = [block.follows for block in blocks for _ in block.elements]
            times[elements] = times[follows] + sampler.draw(samples, rng).T
        # The numbering is a linear extension, so a stable sort obeys the poset even at a tie.
        return times[:START].T.argsort(axis=1, kind="stable")

    additions = dag.height + max((len(block.dag) for block in pieces.blocks), default=0)
    variation = (3 * additions + 12) * len(dag) ** 2 * ROUNDING
    variation += sum(source.sampler.total_variation for source in sources)
    slowest = sources[-1].sampler if coupled else PartSampler(draw)
    return slowest._replace(draw=draw, total_variation=variation)


def _traced(
    block: Block, method: SamplingMethod, samples: int, max_memory: float
) -> PartSampler | None:
    """Returns a sampler that traces the block back, or None if coupling is to serve instead."""
    if isinstance(method, Coupling):
        return None
    limit = START_SECONDS_WITH_STRENGTHS
    limit += SLOWDOWN_WITH_STRENGTHS * coupling_seconds(block.dag, samples)

    def seconds(plan: IdealPlan) -> float:
        return plan.seconds if 1.5 * plan.ideals * bytes_per_ideal(plan) <= max_memory else math.inf

    limits = method.max_seconds if isinstance(method, TraceBack) else limit, max_memory
    with suppress(TooLargeError):  # the forecast was low
        if plan := WeightedPlan.within(core_of(block.dag), block.strengths, limits, seconds):
            return PartSampler(_times_along_walks(plan), walk.total_variation(plan))
    if isinstance(method, TraceBack):
        raise tables_too_large(len(block.dag))
    return None


def _times_along_walks(plan: WeightedPlan) -> Callable[[int, np.random.Generator], NDArray]:
    """Traces the order of the core, whose elements then wait at the rate of all that remains."""
    core, strengths = plan.core, plan.strengths
    walker = walk.Walk(plan, plan.max_memory / bytes_per_ideal(plan))
    by_number = np.argsort(np.concatenate(plan.chains))
    leaves = [leaf for leaf, _ in leaves_of(core)]
    covers = [list(own) for _, own in leaves_of(core)]

    def draw(samples: int, rng: np.random.Generator) -> NDArray:
        # In the dual, position 0 comes last, and a leaf starts with its cover of least position.
        of_core = walker.trace(samples, rng)[:, by_number]
        positions = np.empty((samples, core.whole_size), np.intp)
        positions[:, core.kept] = of_core
        positions[:, leaves] = np.column_stack([of_core[:, own].min(axis=1) for own in covers])
        cells = positions + len(core.kept) * np.arange(samples)[:, None]
        loads = np.bincount(cells.ravel(), np.tile(strengths, samples)).reshape(of_core.shape)
        waits = _exponentials(of_core.shape, rng) / loads.cumsum(axis=1)
        times = waits[:, ::-1].cumsum(axis=1)[:, ::-1].ravel()[cells]
        times[:, leaves] += _exponentials((samples, len(leaves)), rng) / strengths[leaves]
        return times[:, ::-1]

    return draw


def _coupled(blocks: list[Block], samples: int) -> PartSampler:
    """Draws perfect samples of lattice points, which rejection turns into real times."""
    from jaxdag.orders.polytope.perfect import PerfectSampler  # imports JAX, which takes a while

    dag = Dag.side_by_side(block.dag for block in blocks)
    strengths = np.concatenate([block.strengths for block in blocks])
    lattice = TimeLattice.of(strengths, step_bias=0.5, tie_bias=0.1, lost=1e-12)
    device = placement.choose(coupling_cost(dag, SLOWDOWN_WITH_STRENGTHS * samples))
    with placement.placed(device):
        sampler = PerfectSampler(len(dag), dag.edges, lattice, wanted=samples)
    sweeps = math.ceil(lattice.bits * (4 + relaxation_sweeps(dag) / 2))
    updates = 3 * sweeps * len(dag)  # of one sample, which takes a pair of chains or two

    def accepted(points: NDArray, rng: np.random.Generator) -> NDArray:
        fractions = rng.random(points.shape)
        log_chance = -(((points & (1 << lattice.shifts) - 1) + fractions) @ lattice.rates)
        times = (points + fractions) * lattice.unit
        obeys = (times[:, dag.edges[:, 0]] <= times[:, dag.edges[:, 1]]).all(axis=1)
        return times[obeys & (rng.random(len(points)) < np.exp(log_chance))]

    def draw(samples: int, rng: np.random.Generator) -> NDArray:
        taken, batches = [np.empty((0, len(dag)))], sampler.batches(rng, sweeps)
        with placement.placed(device):
            while samples > 0:
                with tally() as work:
                    taken.append(accepted(next(batches).T, rng)[:samples])
                if work.total > _MOST_UPDATES * sampler.batch_size:
                    raise TooLargeError("the chains take too long to meet")
                samples -= len(taken[-1])
                progress.tick(updates * len(taken[-1]))
        return np.vstack(taken)

    # More than half of the points are accepted.
    variation = lattice.lost + lattice.ceiling_error * math.sqrt(2 * _MOST_UPDATES)
    return PartSampler(draw, variation, updates, sampler.batch_size)


def _exponentials(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.float64]:
    """Draws by inversion, whose rounding is simple to bound."""
    return -np.log1p(-rng.random(shape))
