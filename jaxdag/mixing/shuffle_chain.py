"""The shuffle chain of Talvitie, Niinimaki and Koivisto."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._numerics.random_bits import Stream
from jaxdag._runtime.compiling import on_cpu
from jaxdag._runtime.indexing import at, put
from jaxdag.mixing.chain import Chain, Move, Relations, below, build
from jaxdag.orders import PosetLike


def shuffle(poset: PosetLike) -> Chain:
    """Interleaves the connected components of a random interval anew.

    The interval has length l with probability n / (l (l - 1) (n - 1)), and a uniform start.
    """
    return build(Move("shuffle", _run), poset)


def _run(
    relations: Relations, orders: Array, stream: Stream, _: Array, moves: Array | int
) -> Array:
    def run_one(own: tuple[Array, ...]) -> Array:
        order, a, b, c = own
        state = order, Stream(a, b, c, stream.counter)
        return lax.fori_loop(np.int32(0), moves, lambda _, pair: _shuffle(relations, *pair), state)[
            0
        ]

    # In lanes, every replica would wait for the longest interval. A CPU takes them one by one.
    replicas = (orders.T, *map(jnp.asarray, stream[:3]))
    return (lax.map(run_one, replicas) if on_cpu() else jax.vmap(run_one)(replicas)).T


def _shuffle(relations: Relations, order: Array, stream: Stream) -> tuple[Array, Stream]:
    length, stream = _length(relations.size, stream)
    start, stream = below(lax.max(relations.size - length + 1, length * 0), stream)
    stop = start + length
    component = _components(relations, order, start, stop)

    def link(back: Array, lists: tuple[Array, Array]) -> tuple[Array, Array]:
        head, following = lists
        place = stop - 1 - back
        own = at(component, place)
        return put(head, own, place), put(following, place, at(head, own))

    head, following = lax.fori_loop(np.int32(0), length, link, (component, component))

    def fill(place: Array, state: tuple) -> tuple:
        # Draws a component in proportion to what is left of it, and takes its first element.
        shuffled, tickets, head, stream = state
        offset, stream = below(stop - place, stream)
        drawn = at(tickets, place + offset)
        source = at(head, drawn)
        tickets = put(tickets, place + offset, at(tickets, place))
        head = put(head, drawn, at(following, source))
        return put(shuffled, place, at(order, source)), tickets, head, stream

    shuffled, *_, stream = lax.fori_loop(start, stop, fill, (order, component, head, stream))
    return shuffled, stream


def _length(size: Array, stream: Stream) -> tuple[Array, Stream]:
    # P(length > l) = (n / l - 1) / (n - 1), inverted in integers with a draw from a large range.
    scale = lax.div(np.int32(2**31 - 1), size + 1)
    draw, stream = below(scale * lax.max(size - 1, size * 0), stream)
    return lax.min(1 + lax.div(scale * size, scale + draw + 1), size), stream


def _components(relations: Relations, order: Array, start: Array, stop: Array) -> Array:
    """For each place of the interval, a place that stands for its component."""

    def join_earlier(place: Array, component: Array) -> Array:
        element = at(order, place)

        def next_to_join(first: Array, component: Array) -> Array:
            def needs_nothing(earlier: Array) -> Array:
                is_related = at(relations.are_related, element, at(order, earlier))
                is_joined = at(component, earlier) == place.astype(np.int16)
                return (earlier < place) & (is_joined | ~is_related)

            return lax.while_loop(needs_nothing, lambda earlier: earlier + 1, first)

        def join(state: tuple[Array, Array]) -> tuple[Array, Array]:
            earlier, component = state
            component = jnp.where(
                component == at(component, earlier), place.astype(np.int16), component
            )
            return next_to_join(earlier + 1, component), component

        state = next_to_join(start, component), component
        return lax.while_loop(lambda state: state[0] < place, join, state)[1]

    alone = jnp.zeros_like(order) + jnp.arange(len(order), dtype=np.int16)
    return lax.fori_loop(start + 1, stop, join_earlier, alone)
