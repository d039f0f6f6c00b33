"""The Karzanov-Khachiyan chain."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxdag._numerics.random_bits import Stream
from jaxdag._runtime.indexing import gather
from jaxdag._runtime.loops import Steps, repeat
from jaxdag.mixing.chain import Chain, Move, Relations, below, build, in_column
from jaxdag.orders import PosetLike


def swap(poset: PosetLike) -> Chain:
    """Half of the steps do nothing. The others swap a uniform pair of neighbours, if unrelated."""
    return build(Move("swap", _swap, is_lazy=True), poset)


def _swap(relations: Relations, orders: Array, stream: Stream, moves: Array, most: Steps) -> Array:
    # A pass over all rows in vector registers beats a scatter. Each turn of the loop carries out
    # the swap that the turn before chose, so that the compiler cannot redo the choice in each row.
    def step(index: Array, state: tuple[Array, Stream, tuple[Array, ...]], _: object) -> tuple:
        orders, stream, chosen = state
        first, second, change = (row[None] for row in chosen)
        orders = jnp.where((orders == first) | (orders == second), orders ^ change, orders)

        place, stream = below(jnp.maximum(relations.size - 1, 0), stream)
        first, second = in_column(orders, place), in_column(orders, place + 1)
        pair = first.astype(np.int32) * len(orders) + second.astype(np.int32)
        stays = gather(relations.are_related.ravel(), pair) | (index >= moves)
        return orders, stream, (first, second, jnp.where(stays, 0, first ^ second))

    nothing = (jnp.zeros_like(orders[0]),) * 3
    return repeat(most.plus(1), step, (orders, stream, nothing))[0]
