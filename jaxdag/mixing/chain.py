"""The one form that every chain has, whether it is built in or the user's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxdag._numerics.pair_counts import inverted
from jaxdag._runtime.hardware import Device
from jaxdag._runtime.loops import Steps, if_due, repeat
from jaxdag.mixing.starts import require_extensions
from jaxdag.orders import Poset

MOST_ELEMENTS = 5000


class Forecast(NamedTuple):
    """Rough figures for a chain, by which `estimate` chooses a device."""

    steps: float
    """The steps that usually mix it."""
    nanoseconds: float
    """The time of one replica's step on one core."""
    launches: float
    """The kernels that an accelerator launches for a step."""


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Chain:
    """A Markov chain on linear extensions, as pure functions for one replica.

    They must work under `jit` and `vmap`. An order is an int array that lists indices into the
    poset's labels, first to last. The methods run many replicas through those functions, and the
    built-in chains replace them by faster ones.

    >>> import jax
    >>> shuffler = Chain(lambda key, order: jax.random.permutation(key, order))
    >>> sorted(shuffler.step(jax.random.key(0), jax.numpy.arange(3)).tolist())
    [0, 1, 2]
    """

    step: Callable[[Array, Any], Any]
    """Maps a JAX key and a state to the next state."""
    init: Callable[[Any], Any] = _same
    """Maps an order to a state."""
    order: Callable[[Any], Array] = _same
    """Maps a state to its order."""
    name: str = "own"

    def replicated(self, order: NDArray, lanes: int) -> Any:
        """The states of that many replicas, which all have this order."""
        return jax.tree.map(
            lambda leaf: np.repeat(np.asarray(leaf)[None], lanes, 0), self.init(order)
        )

    def advanced(self, states: Any, steps: int, rng: np.random.Generator, device: Device) -> Any:
        """The states of the replicas after that many steps."""
        seed = rng.integers(2**32, size=2, dtype=np.uint32)
        return _advanced(self, states, seed, Steps.on(device, steps))

    def positions(self, states: Any, poset: Poset) -> Array:
        """Each element's position in each replica, as int16 `[elements and padding, lanes]`."""
        require_extensions(poset, orders := _orders(self, states))
        return inverted(orders.T.astype(np.int16))

    def forecast(self, size: int) -> Forecast:
        return Forecast(2 * size**2, 0.2 * size, 8)


@jax.jit(static_argnums=0)
def _advanced(chain: Chain, states: Any, seed: Array, steps: Steps) -> Any:
    key = jax.random.wrap_key_data(seed, impl="threefry2x32")

    def step(index: Array, states: Any, is_due: Any) -> Any:
        keys = jax.random.split(jax.random.fold_in(key, index), len(jax.tree.leaves(states)[0]))
        return if_due(is_due, jax.vmap(chain.step)(keys, states), states)

    return repeat(steps, step, states)


@jax.jit(static_argnums=0)
def _orders(chain: Chain, states: Any) -> Array:
    return jax.vmap(chain.order)(states)
