"""The exact ways to sample from listed scores, and the choice among them."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import TooLargeError
from jaxdag._runtime.memory import fits, require_memory
from jaxdag.dags import bitmasks, limits
from jaxdag.dags.parent_sums import ParentSums
from jaxdag.dags.samplers import inclusion_exclusion, layering, monotone, parents, rejection
from jaxdag.dags.samplers.orders import RestrictedOrders
from jaxdag.dags.samplers.parents import ParentBounds, ParentSampler
from jaxdag.dags.scores import Scores

_PATIENCE_SECONDS = 600
_PREFER_REJECTION = 3  # to inclusion and exclusion, whose error bound is weaker
_MOST_FOR_MONOTONE = 16


class Draws(NamedTuple):
    parents: NDArray
    total_variation: float
    method: str


class _Outlines(NamedTuple):
    """What a method draws, before the parent sets themselves."""

    bounds: ParentBounds
    method: str
    error: float
    log_scaled_total: float
    """A lower bound on ln Z, with each node's weights divided by their largest."""


_Draw = Callable[[int, np.random.Generator], _Outlines]


class SamplingMethod(Protocol):
    takes_symmetric_weights: ClassVar[bool]

    def require_memory(self, size: int, max_memory: float | None) -> None:
        """Refuses a job whose tables would not fit."""
        limits.require_feasible("sample", size, 0, max_memory)

    def prepare(self, sums: ParentSums, max_memory: float | None) -> _Draw: ...


@dataclass(frozen=True)
class Rejection(SamplingMethod):
    """Proposes orders with DAGs, and rejects all but one order of each DAG."""

    takes_symmetric_weights = False

    def prepare(self, sums: ParentSums, max_memory: float | None) -> _Draw:
        orders = RestrictedOrders(sums)

        def draw(samples: int, rng: np.random.Generator) -> _Outlines:
            if found := _by_rejection(orders, samples, _PATIENCE_SECONDS + 1e-3 * samples, rng):
                return found
            raise TooLargeError("rejection accepts too few tries on these weights: use 'auto'")

        return draw


@dataclass(frozen=True)
class Monotone(SamplingMethod):
    """Draws root layers after O(4^n) sums of positive terms."""

    takes_symmetric_weights = True

    def seconds(self, size: int, samples: int) -> float:
        return monotone.seconds(size, samples)

    def memory(self, size: int) -> float:
        return monotone.memory(size) + limits.memory("sample", size)

    def require_memory(self, size: int, max_memory: float | None) -> None:
        job = f"'monotone' on {size} nodes"
        require_memory(job, self.memory(size), max_memory, "use method 'auto'")

    def prepare(self, sums: ParentSums, max_memory: float | None) -> _Draw:
        return _by_layers("monotone", sums.size, monotone.MonotoneLayers(sums))


@dataclass(frozen=True)
class InclusionExclusion(SamplingMethod):
    """Draws root layers after O(3^n) signed sums."""

    takes_symmetric_weights = False

    def seconds(self, size: int, samples: int) -> float:
        return _PREFER_REJECTION * inclusion_exclusion.seconds(size, samples)

    def prepare(self, sums: ParentSums, max_memory: float | None) -> _Draw:
        return _by_layers("inclusion-exclusion", sums.size, inclusion_exclusion.SignedLayers(sums))


@dataclass(frozen=True)
class Fastest(SamplingMethod):
    """Rejects, unless a pilot run forecasts that root layering is faster."""

    takes_symmetric_weights = True

    def prepare(self, sums: ParentSums, max_memory: float | None) -> _Draw:
        is_small = sums.size <= _MOST_FOR_MONOTONE and fits(
            Monotone().memory(sums.size), max_memory
        )
        rival, orders = Monotone() if is_small else InclusionExclusion(), RestrictedOrders(sums)
        prepared_rival = functools.cache(lambda: rival.prepare(sums, max_memory))

        def draw(samples: int, rng: np.random.Generator) -> _Outlines:
            found = _by_rejection(orders, samples, rival.seconds(sums.size, samples), rng)
            return found or prepared_rival()(samples, rng)

        return draw


SAMPLING_METHODS: dict[str, SamplingMethod] = {
    "rejection": Rejection(),
    "monotone": Monotone(),
    "inclusion-exclusion": InclusionExclusion(),
}


class ScoreSampler:
    """Draws bounds on each node's parents by some method, and then the parents within them."""

    bytes_per_node = 64

    def __init__(self, scores: Scores, method: SamplingMethod, max_memory: float | None) -> None:
        method.require_memory(len(scores), max_memory)
        self._sums, self._parents = ParentSums.of(scores), ParentSampler(scores, max_memory)
        self._draw = method.prepare(self._sums, max_memory)

    def draw_sets(self, samples: int, rng: np.random.Generator) -> Draws:
        """Gives the parents as bitmasks, `[samples, child]`."""
        bounds, method, error, log_scaled_total = self._draw(samples, rng)
        error += self._sums.error(log_scaled_total) + parents.error(self._sums.size)
        error += self._sums.score_variation(log_scaled_total)
        return Draws(self._parents.draw(bounds, rng), error, method)

    def draw(self, samples: int, rng: np.random.Generator) -> Draws:
        """Gives the parents as bits, `[samples, child, byte]`."""
        drawn = self.draw_sets(samples, rng)
        return drawn._replace(parents=bitmasks.as_octets(drawn.parents, self._sums.size).copy())


def _by_rejection(
    orders: RestrictedOrders, samples: int, patience: float, rng: np.random.Generator
) -> _Outlines | None:
    if (bounds := rejection.draw_bounds(orders, samples, patience, rng)) is None:
        return None
    # No DAG is proposed through more than n! orders.
    log_least = orders.log_scaled_proposals - math.lgamma(bounds.within.shape[1] + 1)
    return _Outlines(bounds, "rejection", 0.0, log_least)


def _by_layers(
    name: str, size: int, layers: monotone.MonotoneLayers | inclusion_exclusion.SignedLayers
) -> _Draw:
    def draw(samples: int, rng: np.random.Generator) -> _Outlines:
        bounds = layering.draw_bounds(size, layers.next_layer, samples, rng)
        return _Outlines(bounds, name, layers.error, layers.log_scaled_total)

    return draw
