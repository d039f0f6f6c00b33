"""`sample`: independent DAGs, each with a probability in proportion to its weight."""

import math
from typing import Any, Literal

import numpy as np

from jaxdag._core.callbacks import Kernel, as_kernel
from jaxdag._core.checks import require_choice, require_whole
from jaxdag._core.errors import InputError, TooLargeError
from jaxdag._core.memory import fits, require_memory
from jaxdag._core.progress import Meter
from jaxdag._core.seeds import Key, seed_of
from jaxdag.dags import limits
from jaxdag.dags.parent_sums import ParentSums
from jaxdag.dags.results import Dags, packed
from jaxdag.dags.samplers import inclusion_exclusion, layering, monotone, parents, rejection
from jaxdag.dags.samplers.orders import RestrictedOrders
from jaxdag.dags.scores import Scores
from jaxdag.dags.sources import Source, checked
from jaxdag.dags.symmetric.sampling import SymmetricSampler

Method = Literal["auto", "rejection", "monotone", "inclusion-exclusion"]

_PATIENCE_SECONDS = 600
_PREFER_REJECTION = 3  # to inclusion and exclusion, whose error bound is weaker


def sample(
    source: Source,
    samples: int = 1,
    *,
    method: Method = "auto",
    key: Key = None,
    max_memory: float | None = None,
    progress: bool | None = None,
) -> Dags:
    """Independent DAGs from the exact distribution. `Sampler` prepares once for many calls.

    >>> sorted(set(map(tuple, sample(2, 100, key=0))))
    [(), ((0, 1),), ((1, 0),)]

    Args:
        source: As for `count`.
        method: "rejection" of restricted orders, or root layering after the "monotone" O(4^n) or
            the "inclusion-exclusion" O(3^n) preprocessing. "auto" takes what should be fastest.
    """
    require_whole("samples", samples, 0)
    sampler = Sampler(source, method=method, max_memory=max_memory, progress=progress)
    return sampler.sample(samples, key=key)


def kernel(source: Source, samples: int = 1, **options: Any) -> Kernel:
    """A pure JAX function from a key to `adjacency[samples, parent, child]`, as from `sample`.

    It works in `jit`, `vmap` and `shard_map`, and calls back to tables on the host.
    """
    require_whole("samples", samples, 1)
    sampler = Sampler(source, progress=False, **options)
    shape = (samples, len(sampler.labels), len(sampler.labels))
    return as_kernel(lambda seed: sampler.sample(samples, key=seed).adjacency, shape)


class Sampler:
    """Holds the tables for `sample`, whose arguments it takes."""

    def __init__(
        self,
        source: Source,
        *,
        method: Method = "auto",
        max_memory: float | None = None,
        progress: bool | None = None,
    ) -> None:
        require_choice("method", method, Method)
        weights = checked(source, "sample", max_memory)
        self.labels, self._max_memory, self._progress = weights.labels, max_memory, progress
        with Meter("preparing", progress) as meter:
            self._prepared: SymmetricSampler | _ScoreSampler
            if isinstance(weights, Scores):
                self._prepared = _ScoreSampler(weights, method, max_memory, meter)
            elif method in ("auto", "monotone"):
                self._prepared = SymmetricSampler(weights, meter)
            else:
                raise InputError("symmetric weights have only the method 'monotone'")

    def sample(self, samples: int = 1, *, key: Key = None) -> Dags:
        require_whole("samples", samples, 0)
        size, seed = len(self.labels), seed_of(key)
        needed = samples * size * (size / 8 + self._prepared.bytes_per_node)
        require_memory(f"{samples:,} samples", needed, self._max_memory, "draw them in turns")
        with Meter("sampling", self._progress) as meter:
            drawn, error, method = self._prepared.draw(samples, np.random.default_rng(seed), meter)
        return Dags(drawn, self.labels, min(error, 1.0), method, seed)


class _ScoreSampler:
    bytes_per_node = 64

    def __init__(
        self, scores: Scores, method: Method, max_memory: float | None, meter: Meter
    ) -> None:
        size = len(scores)
        self._method, self._layers = method, None
        needed = monotone.memory(size) + limits.memory("sample", size)
        if method == "monotone":
            require_memory(f"'monotone' on {size} nodes", needed, max_memory, "use method 'auto'")
        is_small = size <= 16 and fits(needed, max_memory)
        self._is_monotone = method == "monotone" or (method == "auto" and is_small)
        self._sums = ParentSums.of(scores, meter)
        if method in ("auto", "rejection"):
            self._orders = RestrictedOrders(self._sums, meter)
        else:
            self._prepared_layers(meter)

    def draw(
        self, samples: int, rng: np.random.Generator, meter: Meter
    ) -> tuple[np.ndarray, float, str]:
        size, frame = self._sums.size, None
        if self._method in ("auto", "rejection"):
            frame = rejection.frames(self._orders, samples, self._patience(samples), rng, meter)
        if frame is not None:
            # No DAG is proposed through more than n! orders.
            method, error = "rejection", 0.0
            log_total = self._orders.log_proposals - math.lgamma(size + 1)
        elif self._method == "rejection":
            raise TooLargeError("rejection accepts too few tries on these weights: use 'auto'")
        else:
            layers = self._prepared_layers(meter)
            frame = layering.frames(size, layers.next_layer, samples, rng, meter)
            method = "monotone" if self._is_monotone else "inclusion-exclusion"
            error, log_total = layers.error, layers.log_total
        error += self._sums.error(log_total) + parents.error(size)
        return packed(parents.draw(self._sums.scores, frame, rng, meter)), error, method

    def _patience(self, samples: int) -> float:
        if self._method == "rejection":
            return _PATIENCE_SECONDS + 1e-3 * samples
        if self._is_monotone:
            return monotone.seconds(self._sums.size, samples)
        return _PREFER_REJECTION * inclusion_exclusion.seconds(self._sums.size, samples)

    def _prepared_layers(
        self, meter: Meter
    ) -> monotone.Monotone | inclusion_exclusion.InclusionExclusion:
        if self._layers is None:
            kind = (
                monotone.Monotone if self._is_monotone else inclusion_exclusion.InclusionExclusion
            )
            self._layers = kind(self._sums, meter)  # type: ignore[assignment]
        return self._layers  # type: ignore[return-value]
