"""The Karzanov-Khachiyan chain."""

import jax.numpy as jnp
from jax import Array

from jaxdag._numerics.random_bits import Stream
from jaxdag._runtime.loops import Steps, repeat
from jaxdag.mixing.built_in import BuiltInChain, Relations, below, in_column
from jaxdag.mixing.chain import Chain
from jaxdag.orders import PosetLike
from jaxdag.orders.swap_rule import swap_mask


def swap(poset: PosetLike) -> Chain:
    """The lazy chain of Karzanov and Khachiyan, as in section 3.4 of Talvitie (2019).

    Half of the steps do nothing. The others swap a uniform pair of neighbours if they are
    unrelated. A step is one vectorised pass over the order.

    >>> import jax
    >>> chain = swap({"a": ["b"], "b": ["c"]})
    >>> chain.order(chain.step(jax.random.key(0), chain.init([0, 1, 2]))).tolist()
    [0, 1, 2]
    """
    return _Swap.of("swap", poset)


def _swap(relations: Relations, orders: Array, stream: Stream, moves: Array, most: Steps) -> Array:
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


class _Swap(BuiltInChain):
    is_lazy = True
    move = staticmethod(_swap)

    def forecast(self, size: int) -> tuple[float, float, float]:
        return size**3 / 2, 0.03 * size, 2
