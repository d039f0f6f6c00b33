"""The insertion chain of Bubley and Dyer."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._numerics.random_bits import Stream
from jaxdag._runtime.indexing import at, gather
from jaxdag._runtime.loops import Steps, fori, if_due, repeat
from jaxdag.mixing.chain import Chain, Move, Relations, below, build, in_column
from jaxdag.orders import PosetLike


def insertion(poset: PosetLike) -> Chain:
    """Moves a uniform element to a uniform place, unless it would pass a related element."""
    return build(Move("insertion", _insert, holds_places=True), poset)


def _insert(relations: Relations, places: Array, stream: Stream, _: Array, moves: Steps) -> Array:
    # With places as the state, a step is two passes over the rows, without a branch.
    def step(_: Array, state: tuple[Array, Stream], is_due: Any) -> tuple[Array, Stream]:
        places, stream = state
        element, stream = below(relations.size, stream)
        target, stream = below(relations.size, stream)
        old, new = in_column(places, element), target.astype(np.int16)
        low, high = lax.optimization_barrier((jnp.minimum(old, new), jnp.maximum(old, new)))

        def check_eight(byte: Array, blockers: Array) -> Array:
            related = gather(at(relations.packed, byte), element)
            for bit, place in enumerate(at(places.reshape(-1, 8, places.shape[1]), byte)):
                blockers |= jnp.where((low <= place) & (place <= high), related & (1 << bit), 0)
            return blockers

        no_blockers = jnp.zeros_like(element, np.uint8)
        if moves.is_wide:
            octets = jnp.arange(len(relations.packed), dtype=np.int32)
            blockers = jax.vmap(check_eight, (0, None))(octets, no_blockers).max(axis=0)
        else:
            blockers = fori((relations.size + 7) >> 3, check_eight, no_blockers)
        last = jnp.where(blockers > 0, -1, if_due(is_due, high, low - 1))
        rows = old, new, jnp.sign(new - old), low, last
        old, new, shift, low, high = (row[None] for row in lax.optimization_barrier(rows))
        moved = jnp.where(places == old, new, places - shift)
        return jnp.where((low <= places) & (places <= high), moved, places), stream

    return repeat(moves, step, (places, stream))[0]
