"""The shuffle chain of Talvitie, Niinimaki and Koivisto.

A step draws an interval, and finds its components by a search that visits one element at a time.
Each visit adds a ticket for the element's component to a uniformly shuffled list. Then each
position of the interval takes the earliest element that is left of its ticket's component.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._numerics.random_bits import Stream
from jaxdag._runtime.indexing import at, gather, put
from jaxdag._runtime.loops import Steps, fori, if_due, repeat_while
from jaxdag._runtime.shapes import padded
from jaxdag.mixing.built_in import BuiltInChain, Relations, below, one_by_one
from jaxdag.mixing.chain import Chain, Forecast
from jaxdag.orders import PosetLike

State = TypeVar("State")

_PREFERRED = 2**15  # more than any element, so that adding it puts one set ahead of another


def shuffle(poset: PosetLike) -> Chain:
    """The chain of Talvitie, Niinimaki and Koivisto, as in section 3.4 of Talvitie (2019).

    A step interleaves the connected components of a random interval anew. The interval has length
    l with probability n / (l (l - 1) (n - 1)), and a uniform start. A step takes
    O(l n / 64) operations on words, and l is about ln n on average.

    >>> import jax
    >>> chain = shuffle({"a": ["b"], "b": ["c"]})
    >>> chain.order(chain.step(jax.random.key(0), chain.init([0, 1, 2]))).tolist()
    [0, 1, 2]
    """
    return _Shuffle.of("shuffle", poset)


def _run(relations: Relations, orders: Array, stream: Stream, moves: Array, most: Steps) -> Array:
    if most.is_wide:
        return _side_by_side(relations, orders, stream, moves, most)
    run_one = partial(_run_one, relations.size, _layout_in_bits(relations.packed))
    return one_by_one(run_one, orders, stream, moves)


def _draw_interval(size: Array, stream: Stream) -> tuple[Array, Array, Stream]:
    """Draws the first position and the length."""
    size = jnp.maximum(size, 2)  # a lone element is paired with padding, which it cannot pass
    # P(length > l) = (n / l - 1) / (n - 1), inverted in integers with a draw from a large range.
    scale = lax.div(np.int32(2**31 - 1), size + 1)
    draw, stream = below(scale * (size - 1), stream)
    ratio = lax.div((scale * size).astype(np.uint32), (scale + draw + 1).astype(np.uint32))
    length = 1 + ratio.astype(np.int32)
    start, stream = below(size - length + 1, stream)
    return start, length, stream


class _Layout(NamedTuple):
    """How a device handles arrays, and sets of elements, which are vectors of words or booleans."""

    read: Callable[[Array, Array], Array]
    write: Callable[[Array, Array, Array], Array]
    only: Callable[[Array], Array]
    """The set that holds just this element."""
    related_to: Callable[[Array], Array]
    largest: Callable[[Array, Array], Array]
    """The largest element of the first set or, if that is empty, of the second."""


class _Search(NamedTuple):
    unvisited: Array  # a set
    frontier: Array  # those of them that are related to a visited element
    component: Array  # the number of the current one, from 0
    tickets: Array
    stream: Stream


def _first_visit(
    layout: _Layout, element: Array, others: Array, tickets: Array, stream: Stream
) -> _Search:
    zero = 0 * element.astype(np.int32)
    frontier = layout.related_to(element) & others
    return _Search(others, frontier, zero, layout.write(tickets, zero, zero), stream)


def _visit(layout: _Layout, number: Array, search: _Search) -> tuple[Array, _Search]:
    """Visits an element of the frontier or, if that is empty, begins a new component."""
    unvisited, frontier, component, tickets, stream = search
    element = layout.largest(frontier, unvisited)
    component += (~frontier.astype(bool).any()).astype(np.int32)
    unvisited ^= layout.only(element)
    frontier = (frontier | layout.related_to(element)) & unvisited

    slot, stream = below(number + 1, stream)  # the "inside-out" shuffle of Fisher and Yates
    tickets = layout.write(tickets, number, layout.read(tickets, slot))
    tickets = layout.write(tickets, slot, component)
    return element, _Search(unvisited, frontier, component, tickets, stream)


def _layout_in_bits(packed: Array) -> _Layout:
    """The layout for a CPU. Words have 64 bits or, in a user's program, 32.

    The arrays have lengths that are powers of 2, so that a mask replaces XLA's tests of an index.
    """
    word = np.dtype(jax.dtypes.canonicalize_dtype(np.uint64))
    bits, parts, rows = 8 * word.itemsize, word.itemsize // 2, packed.shape[1]
    padding = (0, -len(packed) % parts), (0, padded(rows, 1, 2) - rows)
    widened = jnp.pad(packed, padding).astype(word)
    related = reduce(operator.or_, (widened[k::parts].T << 16 * k for k in range(parts)))
    firsts = bits * np.arange(related.shape[1], dtype=word)

    def read(array: Array, index: Array) -> Array:
        return at(array, index & (len(array) - 1))

    def write(array: Array, index: Array, value: Array) -> Array:
        return put(array, index & (len(array) - 1), value)

    def only(element: Array) -> Array:
        return 1 << (element.astype(word) - firsts)  # a shift past the word gives 0

    def largest(first: Array, second: Array) -> Array:
        # Subtracting 1 fills an empty word, and raises no other's highest bit. It saves a branch.
        words = first | (second & (first - 1))
        elements = firsts + (lax.clz(words) ^ (bits - 1))
        if len(words) > 1:
            keys = jnp.where(first > 0, elements + _PREFERRED, jnp.where(words > 0, elements, 0))
            return (keys.max() % _PREFERRED).astype(np.int32)
        return elements[0].astype(np.int32)

    return _Layout(read, write, only, partial(read, related), largest)


class _Arrays(NamedTuple):
    """An order, and room for a step's work. A step reads only the entries that it has written."""

    order: Array
    components: Array  # by element
    tickets: Array
    lists: Array  # [element] is the next of its component, and [rows + component] is the first


def _run_one(size: Array, layout: _Layout, order: Array, stream: Stream, moves: Array) -> Array:
    """The steps of one replica on a CPU."""
    row = jnp.pad(order, (0, padded(len(order), 1, 2) - len(order)))

    def step(_: Array, state: tuple) -> tuple:
        arrays, stream = _step(layout, *state)
        return arrays, *_draw_interval(size, stream)  # its division overlaps the last loops

    first = _Arrays(row, row, row, jnp.tile(row, 2)), *_draw_interval(size, stream)
    return fori(moves, step, first)[0].order[: len(order)]


def _step(
    layout: _Layout, arrays: _Arrays, start: Array, length: Array, stream: Stream
) -> tuple[_Arrays, Stream]:
    """One step, in four scalar loops over the interval.

    Each write follows all reads of the array's old entries, or else XLA would copy the array.
    """
    order, rows, read, write = arrays.order, len(arrays.order), layout.read, layout.write

    def from_second(body: Callable[[Array, State], State], state: State) -> State:
        # Half of the intervals have the least length, 2, and these then enter no loop.
        return lax.fori_loop(np.int32(2), length, body, body(jnp.int32(1), state))

    def collect(offset: Array, members: Array) -> Array:
        return members | layout.only(read(order, start + offset))

    def visit(number: Array, state: tuple[_Search, Array]) -> tuple[_Search, Array]:
        element, search = _visit(layout, number, state[0])
        return search, write(state[1], element, search.component)

    def link(back: Array, lists: Array) -> Array:
        element = read(order, start + length - 1 - back).astype(np.int32)
        head = rows + read(components, element).astype(np.int32)
        return write(write(lists, element, read(lists, head)), head, element)

    def fill(offset: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        order, lists = state
        head = rows + read(search.tickets, offset).astype(np.int32)
        order = write(order, start + offset, read(lists, head))
        return order, write(lists, head, read(lists, read(order, start + offset)))

    first, zero = read(order, start), jnp.int32(0)
    others = from_second(collect, jnp.zeros_like(layout.only(first)))
    search = _first_visit(layout, first, others, arrays.tickets, stream)
    search, components = from_second(visit, (search, write(arrays.components, first, zero)))
    lists = from_second(link, link(zero, arrays.lists))
    order, lists = from_second(fill, fill(zero, (order, lists)))
    return _Arrays(order, components, search.tickets, lists), search.stream


class _Progress(NamedTuple):
    """A replica in the middle of a step."""

    order: Array
    before: Array  # the order at the start of the step
    components: Array  # by position in `before`, and -1 where nothing is left to take
    search: _Search
    start: Array
    length: Array
    turn: Array
    moves_left: Array


def _side_by_side(
    relations: Relations, orders: Array, stream: Stream, moves: Array, most: Steps
) -> Array:
    """The same steps for an accelerator, with no loop whose length depends on the interval.

    A step of length l takes l turns to visit and l to fill. Each replica goes at its own pace, so
    that none waits for a long step.
    """

    def at_rest(order: Array, stream: Stream, moves: Array) -> _Progress:
        nobody, nothing, zero = (
            jnp.zeros_like(order, bool),
            jnp.full_like(order, -1, np.int16),
            0 * moves,
        )
        search = _Search(nobody, nobody, zero, nothing, stream)
        return _Progress(order, order, nothing, search, zero, zero, zero, moves)

    in_lanes = partial(jax.vmap, in_axes=-1, out_axes=-1)
    stream = stream._replace(counter=jnp.zeros_like(stream.a) + stream.counter)
    first, turns = in_lanes(at_rest)(orders, stream, moves), 2 * len(orders) * most.total
    limit = Steps(None, turns) if most.count is None else Steps(turns, most.block)
    take_turn = in_lanes(partial(_take_turn, relations))
    return repeat_while(limit, lambda own: (own.moves_left > 0).any(), take_turn, first).order


def _take_turn(relations: Relations, own: _Progress) -> _Progress:
    positions, layout = (
        jnp.arange(len(own.order), dtype=np.int32),
        _layout_by_position(relations, own.order),
    )

    def begin() -> _Progress:
        start, length, stream = _draw_interval(relations.size, own.search.stream)
        others = (start < positions) & (positions < start + length)
        search = _first_visit(layout, at(own.order, start), others, own.search.tickets, stream)
        components = layout.write(own.components, start, search.component)
        return own._replace(
            before=own.order, components=components, search=search, start=start, length=length
        )

    def visit() -> _Progress:
        element, search = _visit(layout, own.turn, own.search)
        components = jnp.where(
            layout.only(element), search.component.astype(np.int16), own.components
        )
        return own._replace(components=components, search=search)

    def fill() -> _Progress:
        offset = own.turn - own.length
        source = lax.argmax(own.components == at(own.search.tickets, offset), 0, np.int32)
        order = layout.write(own.order, own.start + offset, at(own.before, source))
        return own._replace(
            order=order, components=layout.write(own.components, source, jnp.int16(-1))
        )

    turned = if_due(own.turn == 0, begin(), if_due(own.turn < own.length, visit(), fill()))
    ends = own.turn + 1 == 2 * turned.length
    return turned._replace(
        order=if_due(own.moves_left > 0, turned.order, own.order),
        turn=jnp.where(ends, 0, own.turn + 1),
        moves_left=own.moves_left - ends.astype(np.int32),
    )


def _layout_by_position(relations: Relations, order: Array) -> _Layout:
    """The layout for an accelerator: a set has a boolean for each position of the order."""
    positions, elements = jnp.arange(len(order), dtype=np.int32), order.astype(np.int32)

    def write(array: Array, index: Array, value: Array) -> Array:
        return jnp.where(positions == index, value.astype(array.dtype), array)

    def related_to(element: Array) -> Array:
        return gather(at(relations.are_related, element), elements)

    def largest(first: Array, second: Array) -> Array:
        keys = jnp.where(first, elements + _PREFERRED, jnp.where(second, elements, 0))
        return keys.max() % _PREFERRED

    return _Layout(at, write, partial(jnp.equal, elements), related_to, largest)


class _Shuffle(BuiltInChain):
    move = staticmethod(_run)

    def forecast(self, size: int) -> Forecast:
        return Forecast(size**2 / 2, 40 + 0.3 * size, 150)
