"""What a chain is, and what the built-in ones share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxdag._numerics.random_bits import Stream, next_words, scaled
from jaxdag._runtime.hardware import Device
from jaxdag._runtime.indexing import gather
from jaxdag._runtime.loops import Steps, for_any_device
from jaxdag._runtime.shapes import rounded_up
from jaxdag.orders import PosetLike, as_poset

MOST_ELEMENTS = 5000


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Chain:
    """Pure functions for one replica, which work under `jit` and `vmap`.

    An order is an int array that lists indices into the poset's labels, first to last.
    """

    step: Callable[[Array, Any], Any]
    """From a JAX key and a state to the next state."""
    init: Callable[[Any], Any] = _same
    """From an order to a state."""
    order: Callable[[Any], Array] = _same
    """From a state to its order."""
    name: str = "own"


class Relations(NamedTuple):
    """Padded, so that posets of about one size share a compiled program."""

    are_related: Array  # [elements, elements]; padding is related to everything
    packed: Array  # [elements / 8, elements], the same in bits
    size: Array


class Move(NamedTuple):
    """A built-in chain's transition. A state is a padded int16 array.

    `run(relations, states[rows, lanes], stream, moves[lanes], most moves)` gives the new states.
    """

    name: str
    run: Callable[[Relations, Array, Stream, Array, Steps], Array]
    is_lazy: bool = False
    """Whether half of the steps skip the move."""
    holds_places: bool = False
    """Whether a state gives each element's place, rather than each place's element."""


@dataclass(frozen=True, eq=False)
class BuiltInStep:
    """Shows its parts, so that the estimator can run it without a JAX key for each step."""

    move: Move
    relations: Relations

    def __call__(self, key: Array, state: Array) -> Array:
        return for_any_device(self._step, key, state)

    def _step(self, device: Device, key: Array, state: Array) -> Array:
        words = jax.random.bits(key, (4, 1), np.uint32)
        # Under `shard_map`, all that a loop carries must vary with both arguments.
        zero = (words[0, 0] ^ state[0].astype(np.uint32)) & 0
        (a, b, c, coin), state = words + zero, state + zero.astype(np.int16)
        moves = (coin % 2 if self.move.is_lazy else jnp.ones_like(coin)).astype(np.int32)
        relations = jax.tree.map(jnp.asarray, self.relations)
        stream, one = Stream(a, b, c, np.uint32(1)), Steps.fixed(device, 1)
        return self.move.run(relations, state[:, None], stream, moves, one)[:, 0]


def build(move: Move, poset: PosetLike) -> Chain:
    is_below = as_poset(poset).to_matrix()
    size = len(is_below)
    padding = rounded_up(size + 1, 16) - size
    are_related = np.pad(is_below | is_below.T, (0, padding), constant_values=True)
    relations = Relations._make(
        [are_related, np.packbits(are_related, 0, "little"), np.int32(size)]
    )

    def converted(permutation: Array) -> Array:
        return jnp.argsort(permutation) if move.holds_places else permutation

    def init(order: Any) -> Array:
        tail = np.arange(size, size + padding, dtype=np.int16)
        return jnp.concatenate([converted(jnp.asarray(order)).astype(np.int16), tail])

    def order(state: Array) -> Array:
        return converted(state[..., :size]).astype(np.int32)

    return Chain(BuiltInStep(move, relations), init, order, move.name)


def in_column(states: Array, rows: Array) -> Array:
    """`states[rows[lane], lane]` for each lane."""
    lanes = states.shape[1]
    return gather(states.ravel(), rows * lanes + jnp.arange(lanes, dtype=np.int32))


def below(bound: Array, stream: Stream) -> tuple[Array, Stream]:
    """An integer from 0 to bound - 1, each with a probability within 2**-32 of the others'."""
    word, stream = next_words(stream)
    return scaled([word], jnp.full_like(word, bound)).astype(np.int32), stream
