"""The Karzanov-Khachiyan chain."""

from functools import partial

import jax.numpy as jnp
from jax import Array, lax

from jaxdag._numerics.random_bits import Stream
from jaxdag._runtime.loops import Steps, fori, repeat
from jaxdag.mixing.built_in import BuiltInChain, Relations, below, in_column, one_by_one
from jaxdag.mixing.chain import Chain, Forecast
from jaxdag.orders import PosetLike
from jaxdag.orders.swap_rule import swap_mask

_MOST_ROWS_IN_A_PASS = 128  # past this, a CPU is faster with two writes, one replica at a time


def swap(poset: PosetLike) -> Chain:
    """The lazy chain of Karzanov and Khachiyan, as in section 3.4 of Talvitie (2019).

    Half of the steps do nothing. The others swap a uniform pair of neighbours if they are
    unrelated.

    >>> import jax
    >>> chain = swap({"a": ["b"], "b": ["c"]})
    >>> chain.order(chain.step(jax.random.key(0), chain.init([0, 1, 2]))).tolist()
    [0, 1, 2]
    """
    return _Swap.of("swap", poset)


def _run(relations: Relations, orders: Array, stream: Stream, moves: Array, most: Steps) -> Array:
    if len(orders) > _MOST_ROWS_IN_A_PASS and not most.is_wide:
        return one_by_one(partial(_run_one, relations), orders, stream, moves)

    # A pass over all rows in vector registers beats a scatter. Each turn of the loop carries out
    # the swap that the turn before chose, so that the compiler cannot redo the choice in each row.
    def step(index: Array, state: tuple[Array, Stream, tuple[Array, ...]], _: object) -> tuple:
        orders, stream, chosen = state
        first, second, change = (row[None] for row in chosen)
        orders = jnp.where((orders == first) | (orders == second), orders ^ change, orders)

        position, stream = below(jnp.maximum(relations.size - 1, 0), stream)
        first, second = in_column(orders, position), in_column(orders, position + 1)
        change = swap_mask(relations.are_related, first, second, index < moves)
        return orders, stream, (first, second, change)

    nothing = (jnp.zeros_like(orders[0]),) * 3
    return repeat(most.plus(1), step, (orders, stream, nothing))[0]


def _run_one(relations: Relations, order: Array, stream: Stream, moves: Array) -> Array:
    def step(_: Array, state: tuple[Array, Stream]) -> tuple[Array, Stream]:
        order, stream = state
        position, stream = below(relations.size - 1, stream)
        pair = lax.dynamic_slice_in_dim(order, position, 2, allow_negative_indices=False)
        pair ^= swap_mask(relations.are_related, pair[0], pair[1], True)
        return lax.dynamic_update_slice_in_dim(
            order, pair, position, 0, allow_negative_indices=False
        ), stream

    return fori(moves, step, (order, stream))[0]


class _Swap(BuiltInChain):
    is_lazy = True
    move = staticmethod(_run)

    def forecast(self, size: int) -> Forecast:
        return Forecast(size**3 / 2, min(0.5 + 0.012 * size, 4), 2)
