"""What the built-in chains share: each is one kernel that moves many replicas at once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxdag._numerics.pair_counts import inverted
from jaxdag._numerics.random_bits import Stream, new_stream, next_words, scaled
from jaxdag._runtime.compiling import as_one_function, compiled
from jaxdag._runtime.hardware import Device
from jaxdag._runtime.indexing import gather
from jaxdag._runtime.loops import Steps, for_any_device
from jaxdag._runtime.shapes import rounded_up
from jaxdag.mixing.chain import Chain
from jaxdag.orders import Poset, PosetLike, as_poset


class Relations(NamedTuple):
    """The comparable pairs. They are padded, so that posets of about one size share a program."""

    are_related: Array  # [rows, rows]; padding is related to everything
    packed: Array  # uint16 [rows / 16, rows]; bit k of [word, b] is are_related[16 word + k, b]
    size: Array  # the number of elements


@dataclass(frozen=True)
class BuiltInChain(Chain):
    """A state is a padded int16 array, and the states of many replicas are its columns."""

    relations: Relations = field(kw_only=True, compare=False, repr=False)

    is_lazy: ClassVar[bool] = False
    """Whether half of the steps skip the move."""
    holds_positions: ClassVar[bool] = False
    """Whether a state gives each element's position, rather than each position's element."""

    move: ClassVar[Callable[..., Array]]
    """`move(relations, states[rows, lanes], stream, moves[lanes], most moves)` gives new states.

    It gets the states in the narrowest unsigned type that holds them.
    """

    @classmethod
    def of(cls, name: str, poset: PosetLike) -> Self:
        is_below = as_poset(poset).to_matrix()
        size = len(is_below)
        padding = np.arange(size, rounded_up(size + 1, 16), dtype=np.int16)
        are_related = np.pad(is_below | is_below.T, (0, len(padding)), constant_values=True)
        packed = np.packbits(are_related, 1, "little").view("<u2").T.astype(np.uint16, "C")
        relations = Relations._make([are_related, packed, np.int32(size)])

        def converted(permutation: Array) -> Array:
            return jnp.argsort(permutation) if cls.holds_positions else permutation

        def init(order: Any) -> Array:
            return jnp.concatenate([converted(jnp.asarray(order)).astype(np.int16), padding])

        def order(state: Array) -> Array:
            return converted(state[..., :size]).astype(np.int32)

        return cls(partial(_step, cls, relations), init, order, name, relations=relations)

    def suits(self, poset: Poset) -> bool:
        (are_related, _, size), is_below = self.relations, poset.to_matrix()
        return np.array_equal(are_related[:size, :size], is_below | is_below.T)

    def replicated(self, order: NDArray, lanes: int) -> NDArray:
        return np.repeat(np.asarray(self.init(order))[:, None], lanes, 1)

    def advanced(self, states: Any, steps: int, rng: np.random.Generator, device: Device) -> Array:
        # A lazy chain's idle steps need only be counted.
        moves = rng.binomial(steps, 0.5 if self.is_lazy else 1, states.shape[1]).astype(np.int32)
        stream, most = new_stream(rng, moves.shape, np.uint32), Steps.on(device, moves.max())
        return _moved(type(self), self.relations, states, stream, moves, most)

    def positions(self, states: Any, poset: Poset) -> Array:
        return states if self.holds_positions else inverted(states)


@jax.jit(static_argnums=0)
def _step(kind: type[BuiltInChain], relations: Relations, key: Array, state: Array) -> Array:
    """One step of one replica, for the user's own programs."""
    words = jax.random.bits(key, (4, 1), np.uint32)
    # Under `shard_map`, all that a loop carries must vary with both arguments.
    zero = (words[0, 0] ^ state[0].astype(np.uint32)) & 0
    (a, b, c, coin), state = words + zero, state + zero.astype(np.int16)
    moves = (coin % 2 if kind.is_lazy else jnp.ones_like(coin)).astype(np.int32)

    def move(device: Device) -> Array:
        stream, one = Stream(a, b, c, np.uint32(1)), Steps.fixed(device, 1)
        return _move_narrowed(kind, relations, state[:, None], stream, moves, one)[:, 0]

    return for_any_device(move)


@compiled(static=["kind"])
def _moved(
    kind: type[BuiltInChain],
    relations: Relations,
    states: Array,
    stream: Stream,
    moves: Array,
    most: Steps,
) -> Array:
    move = as_one_function(partial(_move_narrowed, kind), most.is_wide)
    return move(relations, states, stream, moves, most)


def _move_narrowed(
    kind: type[BuiltInChain], relations: Relations, states: Array, *draws: Any
) -> Array:
    narrowed = states.astype(np.min_scalar_type(len(states) - 1))
    return kind.move(relations, narrowed, *draws).astype(states.dtype)


def one_by_one(
    run: Callable[[Array, Stream, Array], Array], states: Array, stream: Stream, moves: Array
) -> Array:
    """Applies `run(state, stream, moves)` to each replica in turn, for a CPU's scalar loops."""

    def run_one(own: tuple[Array, ...]) -> Array:
        state, a, b, c, count = own
        return run(state, Stream(a, b, c, stream.counter), count)

    return lax.map(run_one, (states.T, *map(jnp.asarray, stream[:3]), moves)).T


def in_column(states: Array, rows: Array) -> Array:
    """`states[rows[lane], lane]` for each lane."""
    lanes = states.shape[1]
    return gather(states.ravel(), rows * lanes + jnp.arange(lanes, dtype=np.int32))


def below(bound: Array, stream: Stream) -> tuple[Array, Stream]:
    """An integer from 0 to bound - 1, each with a probability within 2**-32 of the others'."""
    word, stream = next_words(stream)
    return scaled([word], jnp.full_like(word, bound)).astype(np.int32), stream
