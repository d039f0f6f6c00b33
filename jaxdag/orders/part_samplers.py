"""Uniform linear extensions of a poset that does not decompose."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_choice
from jaxdag._errors import TooLargeError
from jaxdag._graphs.dag import Dag
from jaxdag._runtime import placement, progress
from jaxdag.orders.chain_costs import coupling_cost, coupling_seconds, relaxation_sweeps
from jaxdag.orders.exact import tree_sampling, walk
from jaxdag.orders.exact.core import candidate_cores
from jaxdag.orders.exact.ideals import IdealPlan, best_plan
from jaxdag.orders.exact.kept import bytes_per_ideal
from jaxdag.orders.exact.tree import TreePlan
from jaxdag.orders.unranking import Unranking

_QUICK_IDEALS, _QUICK_ELEMENTS = 10_000, 40
_QUICK_SECONDS = 0.03  # tables this quick are worth it to save importing JAX and compiling


class PartSampler(NamedTuple):
    draw: Callable[[int, np.random.Generator], NDArray]
    """Gives that many orders, as `[samples, positions]`."""
    total_variation: float = 0.0
    updates: float = 0.0
    """A forecast of the chain updates for each sample. `draw` ticks that many on the bar."""
    batch_size: int = 1


class Request(NamedTuple):
    samples: int
    max_memory: float
    tolerance: float
    """The total variation that "auto" may spend on this part."""


class SamplingMethod(Protocol):
    def prepare(self, part: Dag, request: Request) -> PartSampler: ...


@dataclass(frozen=True)
class Unrank:
    """Draws the number of an extension, and finds it among the ideals."""

    most_ideals: int = 200_000

    def prepare(self, part: Dag, request: Request) -> PartSampler:
        if unranking := Unranking.of(part, self.most_ideals):
            return PartSampler(unranking.draw)
        raise TooLargeError(f"a part of {len(part)} elements is too wide to unrank: use 'auto'")


@dataclass(frozen=True)
class TraceBack:
    """Walks back through the tables of the exact count, if a plan keeps within these limits."""

    max_seconds: float = math.inf
    max_variation: float = math.inf

    def prepare(self, part: Dag, request: Request) -> PartSampler:
        tree_seconds = self._tree_seconds(part, request)

        def seconds(plan: IdealPlan) -> float:
            fits = plan.ideals * bytes_per_ideal(plan) <= request.max_memory
            return (
                plan.seconds
                if fits and walk.total_variation(plan) <= self.max_variation
                else math.inf
            )

        with suppress(TooLargeError):  # the forecast was low
            limit = min(self.max_seconds, tree_seconds)
            if plan := best_plan(candidate_cores(part), limit, request.max_memory, seconds):
                sampler = walk.Walk(plan, request.max_memory / bytes_per_ideal(plan))
                return PartSampler(sampler.draw, walk.total_variation(plan))
        if tree_seconds < self.max_seconds:
            variation = tree_sampling.total_variation(len(part))
            return PartSampler(tree_sampling.TreeSampler(part).draw, variation)
        raise tables_too_large(len(part))

    def _tree_seconds(self, part: Dag, request: Request) -> float:
        """Returns the forecast for a tree's tables, which is infinite where they do not serve."""
        if (
            not TreePlan.suits(part)
            or tree_sampling.total_variation(len(part)) > self.max_variation
            or tree_sampling.table_bytes(len(part)) > request.max_memory
        ):
            return math.inf
        return tree_sampling.seconds(part, request.samples)


@dataclass(frozen=True)
class Coupling:
    """Sorts perfect samples of lattice points, which come from coupling from the past."""

    def prepare(self, part: Dag, request: Request) -> PartSampler:
        return _coupling(part, request.samples)


@dataclass(frozen=True)
class Fastest:
    """Unranks a small part, and traces a larger one back if that should be faster than coupling."""

    def prepare(self, part: Dag, request: Request) -> PartSampler:
        unranking = Unranking.of(part, _QUICK_IDEALS) if len(part) <= _QUICK_ELEMENTS else None
        if unranking and unranking.count < 2**63:
            return PartSampler(unranking.draw)
        with suppress(TooLargeError):
            seconds = _QUICK_SECONDS + coupling_seconds(part, request.samples)
            return TraceBack(seconds, request.tolerance).prepare(part, request)
        return Coupling().prepare(part, request)


METHODS: dict[str, SamplingMethod] = {
    "auto": Fastest(),
    "unrank": Unrank(),
    "trace-back": TraceBack(),
    "coupling": Coupling(),
}


def sampling_method(method: str | SamplingMethod) -> SamplingMethod:
    if isinstance(method, str) or not hasattr(method, "prepare"):
        require_choice("method", method, METHODS)
    return METHODS[method] if isinstance(method, str) else method


def tables_too_large(size: int) -> TooLargeError:
    return TooLargeError(
        f"the tables for a part with {size} elements do not fit in the memory limit: "
        "use method 'auto', or raise the limit (max_memory, --max-memory)"
    )


def _coupling(part: Dag, samples: int) -> PartSampler:
    from jaxdag.orders.polytope.lattice import Lattice
    from jaxdag.orders.polytope.perfect import PerfectSampler  # imports JAX, which takes a while

    lattice = Lattice.for_accuracy([len(part)], 2.0)  # about 3% of the points have a tie
    with placement.placed(device := placement.choose(coupling_cost(part, samples))):
        sampler = PerfectSampler(len(part), part.edges, lattice, wanted=samples)
    sweeps = math.ceil(lattice.bits * relaxation_sweeps(part) / 2)

    def batches(rng: np.random.Generator) -> Iterator[NDArray]:
        # Each extension has equally many points without a tie; breaking ties would not be uniform.
        for points in sampler.batches(rng, sweeps):
            has_no_tie = np.diff(np.sort(points, axis=0), axis=0).all(axis=0)
            yield points.T[has_no_tie].argsort(axis=1)

    updates = 2 * sweeps * len(part)  # of one sample, which is a pair of chains

    def draw(samples: int, rng: np.random.Generator) -> NDArray:
        taken, drawn = [], batches(rng)
        with placement.placed(device):
            while samples > 0:
                taken.append(next(drawn)[:samples])
                samples -= len(taken[-1])
                progress.tick(updates * len(taken[-1]))
        return np.vstack(taken)

    return PartSampler(draw, 0.0, updates, sampler.batch_size)
