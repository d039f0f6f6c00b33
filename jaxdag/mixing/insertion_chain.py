"""The insertion chain of Bubley and Dyer."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._numerics.random_bits import Stream
from jaxdag._runtime.indexing import at, gather
from jaxdag._runtime.loops import Steps, fori, if_due, repeat
from jaxdag.mixing.built_in import BuiltInChain, Relations, below, in_column
from jaxdag.mixing.chain import Chain
from jaxdag.orders import PosetLike


def insertion(poset: PosetLike) -> Chain:
    """The chain of Bubley and Dyer, as in section 3.4 of Talvitie (2019).

    A step moves a uniform element to a uniform position, unless it would pass a related element.
    It takes two vectorised passes over the order.

    >>> import jax
    >>> chain = insertion({"a": ["b"], "b": ["c"]})
    >>> chain.order(chain.step(jax.random.key(0), chain.init([0, 1, 2]))).tolist()
    [0, 1, 2]
    """
    return _Insertion.of("insertion", poset)


def _insert(
    relations: Relations, positions: Array, stream: Stream, moves: Array, most: Steps
) -> Array:
    # With positions as the state, a step is two passes over the rows, without a branch.
    def step(_: Array, state: tuple[Array, Stream], is_due: Any) -> tuple[Array, Stream]:
        positions, stream = state
        element, stream = below(relations.size, stream)
        target, stream = below(relations.size, stream)
        old, new = in_column(positions, element), target.astype(np.int16)
        low, high = lax.optimization_barrier((jnp.minimum(old, new), jnp.maximum(old, new)))

        def check_eight(byte: Array, blockers: Array) -> Array:
            related = gather(at(relations.packed, byte), element)
            for bit, position in enumerate(at(positions.reshape(-1, 8, positions.shape[1]), byte)):
                blockers |= jnp.where(
                    (low <= position) & (position <= high), related & (1 << bit), 0
                )
            return blockers

        no_blockers = jnp.zeros_like(element, np.uint8)
        if most.is_wide:
            octets = jnp.arange(len(relations.packed), dtype=np.int32)
            blockers = jax.vmap(check_eight, (0, None))(octets, no_blockers).max(axis=0)
        else:
            blockers = fori((relations.size + 7) >> 3, check_eight, no_blockers)
        last = jnp.where(blockers > 0, -1, if_due(is_due, high, low - 1))
        rows = old, new, jnp.sign(new - old), low, last
        old, new, shift, low, high = (row[None] for row in lax.optimization_barrier(rows))
        moved = jnp.where(positions == old, new, positions - shift)
        return jnp.where((low <= positions) & (positions <= high), moved, positions), stream

    return repeat(most, step, (positions, stream))[0]


class _Insertion(BuiltInChain):
    holds_positions = True
    move = staticmethod(_insert)
