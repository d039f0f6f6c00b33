"""The shuffle chain of Talvitie, Niinimaki and Koivisto."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._numerics.random_bits import Stream
from jaxdag._runtime.indexing import at, put
from jaxdag._runtime.loops import Steps, fori, repeat_while
from jaxdag.mixing.built_in import BuiltInChain, Relations, below
from jaxdag.mixing.chain import Chain
from jaxdag.orders import PosetLike


def shuffle(poset: PosetLike) -> Chain:
    """The chain of Talvitie, Niinimaki and Koivisto, as in section 3.4 of Talvitie (2019).

    A step interleaves the connected components of a random interval anew. The interval has length
    l with probability n / (l (l - 1) (n - 1)), and a uniform start. A step takes O(n) on average.

    >>> import jax
    >>> chain = shuffle({"a": ["b"], "b": ["c"]})
    >>> chain.order(chain.step(jax.random.key(0), chain.init([0, 1, 2]))).tolist()
    [0, 1, 2]
    """
    return _Shuffle.of("shuffle", poset)


def _run(relations: Relations, orders: Array, stream: Stream, moves: Array, most: Steps) -> Array:
    if most.is_wide:
        return _side_by_side(relations, orders, stream, moves, most)

    def run_one(own: tuple[Array, ...]) -> Array:
        order, a, b, c = own
        state = order, Stream(a, b, c, stream.counter)
        return fori(most.count, lambda _, pair: _shuffle(relations, *pair), state)[0]

    return lax.map(run_one, (orders.T, *map(jnp.asarray, stream[:3]))).T


def _interval(size: Array, stream: Stream) -> tuple[Array, Array, Stream]:
    """Draws the first position of the interval, and the position after its last."""
    # P(length > l) = (n / l - 1) / (n - 1), inverted in integers with a draw from a large range.
    scale = lax.div(np.int32(2**31 - 1), size + 1)
    draw, stream = below(scale * lax.max(size - 1, size * 0), stream)
    length = lax.min(1 + lax.div(scale * size, scale + draw + 1), size)
    start, stream = below(lax.max(size - length + 1, length * 0), stream)
    return start, start + length, stream


def _draw_component(
    tickets: Array, position: Array, stop: Array, stream: Stream, write: Callable
) -> tuple[Array, Array, Stream]:
    """Draws a component by what is left of it, which `tickets[position:stop]` lists."""
    offset, stream = below(stop - position, stream)
    return (
        at(tickets, position + offset),
        write(tickets, position + offset, at(tickets, position)),
        stream,
    )


def _shuffle(relations: Relations, order: Array, stream: Stream) -> tuple[Array, Stream]:
    """One step of one replica, in scalar loops that are as long as the interval."""
    start, stop, stream = _interval(relations.size, stream)
    component = _components(relations, order, start, stop)

    def link(back: Array, lists: tuple[Array, Array]) -> tuple[Array, Array]:
        head, following = lists
        position = stop - 1 - back
        own = at(component, position)
        return put(head, own, position), put(following, position, at(head, own))

    head, following = lax.fori_loop(np.int32(0), stop - start, link, (component, component))

    def fill(position: Array, state: tuple) -> tuple:
        shuffled, tickets, head, stream = state
        drawn, tickets, stream = _draw_component(tickets, position, stop, stream, put)
        source = at(head, drawn)
        head = put(head, drawn, at(following, source))
        return put(shuffled, position, at(order, source)), tickets, head, stream

    shuffled, *_, stream = lax.fori_loop(start, stop, fill, (order, component, head, stream))
    return shuffled, stream


def _components(relations: Relations, order: Array, start: Array, stop: Array) -> Array:
    """For each position of the interval, a position that stands for its component."""

    def join_earlier(position: Array, component: Array) -> Array:
        element = at(order, position)

        def next_to_join(first: Array, component: Array) -> Array:
            def needs_nothing(earlier: Array) -> Array:
                is_related = at(relations.are_related, element, at(order, earlier))
                is_joined = at(component, earlier) == position.astype(np.int16)
                return (earlier < position) & (is_joined | ~is_related)

            return lax.while_loop(needs_nothing, lambda earlier: earlier + 1, first)

        def join(state: tuple[Array, Array]) -> tuple[Array, Array]:
            earlier, component = state
            component = jnp.where(
                component == at(component, earlier), position.astype(np.int16), component
            )
            return next_to_join(earlier + 1, component), component

        state = next_to_join(start, component), component
        return lax.while_loop(lambda state: state[0] < position, join, state)[1]

    alone = jnp.zeros_like(order) + jnp.arange(len(order), dtype=np.int16)
    return lax.fori_loop(start + 1, stop, join_earlier, alone)


class _Progress(NamedTuple):
    """A replica in the middle of a step. The arrays are `[positions]`, and the rest scalars."""

    order: Array
    before: Array
    component: Array  # -1 once the position's element has been taken
    tickets: Array
    stream: Stream
    start: Array
    stop: Array
    turn: Array
    moves_left: Array


def _side_by_side(
    relations: Relations, orders: Array, stream: Stream, moves: Array, most: Steps
) -> Array:
    """The same steps for an accelerator, with no loop whose length depends on the interval.

    A step of length l takes 2 l turns: one to draw the interval, l - 1 to join its elements into
    components, and l to fill it. Each replica goes at its own pace, so none waits for a long step.
    """
    positions = jnp.arange(len(orders), dtype=np.int16)

    def write(array: Array, index: Array, value: Array | int) -> Array:
        return jnp.where(positions == index.astype(np.int16), value, array)

    def begin(own: _Progress) -> _Progress:
        start, stop, stream = _interval(relations.size, own.stream)
        return own._replace(
            before=own.order,
            component=positions,
            tickets=positions,
            stream=stream,
            start=start,
            stop=stop,
        )

    def join(own: _Progress) -> _Progress:
        position = own.start + own.turn
        is_earlier = (own.start.astype(np.int16) <= positions) & (
            positions < position.astype(np.int16)
        )
        is_linked = is_earlier & at(relations.are_related, at(own.order, position))[own.order]
        touched = (
            jnp.zeros_like(positions, np.int32).at[own.component].max(is_linked.astype(np.int32))
        )
        component = jnp.where(touched[own.component] > 0, position.astype(np.int16), own.component)
        return own._replace(component=component, tickets=component)

    def fill(own: _Progress) -> _Progress:
        position = own.turn - own.stop + 2 * own.start
        drawn, tickets, stream = _draw_component(own.tickets, position, own.stop, own.stream, write)
        source = lax.argmax(own.component == drawn, 0, np.int32)
        order = write(own.order, position, at(own.before, source))
        return own._replace(
            order=order, component=write(own.component, source, -1), tickets=tickets, stream=stream
        )

    def take_turn(own: _Progress) -> _Progress:
        phase = jnp.where(own.turn == 0, 0, 1 + (own.turn >= own.stop - own.start).astype(np.int32))
        phase = jnp.where(own.moves_left > 0, phase, 3).astype(np.int32)
        own = jax.tree.map(partial(lax.select_n, phase), begin(own), join(own), fill(own), own)
        ends = own.turn + 1 == 2 * (own.stop - own.start)
        turn, moves_left = jnp.where(ends, 0, own.turn + 1), own.moves_left - ends.astype(np.int32)
        return own._replace(turn=turn, moves_left=moves_left)

    zeros = 0 * moves
    stream = stream._replace(counter=zeros.astype(np.uint32) + stream.counter)
    first = _Progress(orders, orders, orders, orders, stream, zeros, zeros, zeros, moves)
    turns = 2 * len(orders) * most.total
    limit = Steps(None, turns) if most.count is None else Steps(turns, most.block)
    in_lanes = jax.vmap(take_turn, in_axes=-1, out_axes=-1)
    return repeat_while(limit, lambda own: (own.moves_left > 0).any(), in_lanes, first).order


class _Shuffle(BuiltInChain):
    move = staticmethod(_run)

    def forecast(self, size: int) -> tuple[float, float, float]:
        return size**2 / 2, 4 * size, 150
