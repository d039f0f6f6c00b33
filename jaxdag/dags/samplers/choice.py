"""Picks a sampler for listed scores, and completes its frames to DAGs."""

import math
from typing import Literal

import numpy as np

from jaxdag._errors import TooLargeError
from jaxdag._runtime.memory import fits, require_memory
from jaxdag.dags import limits
from jaxdag.dags.parent_sums import ParentSums
from jaxdag.dags.results import packed
from jaxdag.dags.samplers import inclusion_exclusion, layering, monotone, parents, rejection
from jaxdag.dags.samplers.inclusion_exclusion import InclusionExclusion
from jaxdag.dags.samplers.monotone import Monotone
from jaxdag.dags.samplers.orders import RestrictedOrders
from jaxdag.dags.scores import Scores

Method = Literal["auto", "rejection", "monotone", "inclusion-exclusion"]

_PATIENCE_SECONDS = 600
_PREFER_REJECTION = 3  # to inclusion and exclusion, whose error bound is weaker
_MOST_FOR_MONOTONE = 16


class ScoreSampler:
    bytes_per_node = 64

    def __init__(self, scores: Scores, method: Method, max_memory: float | None) -> None:
        size = len(scores)
        self._method = method
        self._layers: Monotone | InclusionExclusion | None = None
        needed = monotone.memory(size) + limits.memory("sample", size)
        if method == "monotone":
            require_memory(f"'monotone' on {size} nodes", needed, max_memory, "use method 'auto'")
        is_small = size <= _MOST_FOR_MONOTONE and fits(needed, max_memory)
        self._is_monotone = method == "monotone" or (method == "auto" and is_small)
        self._sums = ParentSums.of(scores)
        if method in ("auto", "rejection"):
            self._orders = RestrictedOrders(self._sums)
        else:
            self._prepared_layers()

    def draw(self, samples: int, rng: np.random.Generator) -> tuple[np.ndarray, float, str]:
        size, frame = self._sums.size, None
        if self._method in ("auto", "rejection"):
            frame = rejection.frames(self._orders, samples, self._patience(samples), rng)
        if frame is not None:
            # No DAG is proposed through more than n! orders.
            method, error = "rejection", 0.0
            log_scaled_total = self._orders.log_scaled_proposals - math.lgamma(size + 1)
        elif self._method == "rejection":
            raise TooLargeError("rejection accepts too few tries on these weights: use 'auto'")
        else:
            layers = self._prepared_layers()
            frame = layering.frames(size, layers.next_layer, samples, rng)
            method = "monotone" if self._is_monotone else "inclusion-exclusion"
            error, log_scaled_total = layers.error, layers.log_scaled_total
        error += self._sums.error(log_scaled_total) + parents.error(size)
        error += self._sums.score_variation(log_scaled_total)
        return packed(parents.draw(self._sums.scores, frame, rng)), error, method

    def _patience(self, samples: int) -> float:
        if self._method == "rejection":
            return _PATIENCE_SECONDS + 1e-3 * samples
        if self._is_monotone:
            return monotone.seconds(self._sums.size, samples)
        return _PREFER_REJECTION * inclusion_exclusion.seconds(self._sums.size, samples)

    def _prepared_layers(self) -> Monotone | InclusionExclusion:
        if self._layers is None:
            self._layers = (Monotone if self._is_monotone else InclusionExclusion)(self._sums)
        return self._layers
