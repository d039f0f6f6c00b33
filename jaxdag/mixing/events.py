"""The events whose probabilities are watched, and those probabilities under the uniform law."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxdag import orders
from jaxdag._numerics.pair_counts import precedence_counts
from jaxdag._numerics.stopping import hoeffding_error


@dataclass(frozen=True)
class Events:
    count: Callable[[Any], NDArray]
    """Counts the replicas in each event, given `positions[padded elements, replicas]`."""
    stationary: NDArray[np.float64]
    """`[2, events]`: the exact probabilities twice, or two independent estimates of them."""
    error: float
    """Bounds the error of each row, except with the given chance."""

    @classmethod
    def of_pairs(
        cls,
        poset: orders.Poset,
        samples: int,
        delta: float,
        max_memory: float,
        rng: np.random.Generator,
    ) -> Self:
        """Has an event for each pair of elements: that the first comes before the second."""
        pairs = np.triu_indices(len(poset), 1)
        error = min(hoeffding_error(samples, 2 * len(poset) ** 2, delta / 2), 0.5)

        def marginals() -> orders.Marginals:
            key = int(rng.integers(2**48))
            return orders.marginals(
                poset, error=error, delta=delta / 2, key=key, max_memory=max_memory
            )

        first = marginals()
        second = first if first.method == "exact" else marginals()
        stationary = np.array([np.asarray(own.precedence)[pairs] for own in (first, second)])
        return cls(
            lambda positions: precedence_counts(positions, len(poset))[pairs],
            stationary,
            first.error,
        )

    @classmethod
    def of_function(
        cls,
        function: Callable[[Array], Array],
        poset: orders.Poset,
        samples: int,
        delta: float,
        max_memory: float,
        rng: np.random.Generator,
    ) -> Self:
        """Has an event for each boolean that the user's function returns for an order."""
        size, holds = len(poset), jax.vmap(lambda order: jnp.ravel(function(order)).astype(bool))
        count_orders = jax.jit(lambda indices: holds(indices).sum(axis=0, dtype=np.int32))

        @jax.jit
        def count_positions(positions: Array) -> Array:
            return count_orders(positions[:size].T.argsort(axis=1).astype(np.int32))

        def count(indices: NDArray) -> NDArray:
            chunks = np.split(indices.astype(np.int32), range(1024, len(indices), 1024))
            return np.sum([np.asarray(count_orders(chunk)) for chunk in chunks], axis=0)

        key = int(rng.integers(2**48))
        drawn = orders.sample(poset, 2 * samples, key=key, max_memory=max_memory)
        stationary = np.array([count(half) / samples for half in np.split(drawn.indices, 2)])
        error = hoeffding_error(samples, max(stationary.size, 1), delta) + drawn.total_variation
        return cls(
            lambda positions: np.asarray(count_positions(positions), np.int64), stationary, error
        )
