"""Random words for inner loops, from one stream per array entry.

`jax.random` costs a CPU several times a whole chain update, and Doty-Humphrey's SFC generator costs
seven additions and shifts. An accelerator that updates many rows at once is bound by its memory
instead, so it computes each row's words from a counter, with JAX's Threefry.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.random import threefry2x32_p
from jax.typing import ArrayLike
from numpy.typing import DTypeLike, NDArray

_SHIFTS = {32: (9, 3, 21), 64: (11, 3, 24)}  # right shift, left shift, rotation


class Stream(NamedTuple):
    a: ArrayLike
    b: ArrayLike
    c: ArrayLike
    counter: ArrayLike


def random_words(rng: np.random.Generator, shape: tuple[int, ...], word: DTypeLike) -> NDArray:
    return rng.integers(0, 2 ** (8 * np.dtype(word).itemsize), shape, dtype=word)


def stream_from(state: NDArray) -> Stream:
    """Streams from `[3, ...]` random words. The whole state is random, so none needs warm-up."""
    a, b, c = state
    return Stream(a, b, c, np.ones((), state.dtype))


def new_stream(rng: np.random.Generator, shape: tuple[int, ...], word: DTypeLike) -> Stream:
    """Independent streams of unsigned words."""
    return stream_from(random_words(rng, (3, *shape), word))


def next_words(stream: Stream) -> tuple[jax.Array, Stream]:
    """One word from each stream."""
    a, b, c, counter = map(jnp.asarray, stream)
    bits = 8 * a.dtype.itemsize
    right, left, turn = _SHIFTS[bits]
    word = a + b + counter
    turned = (c << turn) | (c >> (bits - turn))
    return word, Stream(b ^ (b >> right), c + (c << left), turned + word, counter + 1)


def hashed(key: Sequence[jax.Array], counter: Sequence[jax.Array]) -> list[jax.Array]:
    """Two random words for each entry, from two uint32 arrays of keys and two of counters."""
    words = jnp.broadcast_arrays(*key, *counter)
    # Under `shard_map`, JAX 0.10 needs all words to vary over the same axes. XLA drops the zero.
    zero = (words[0] & words[1] & words[2] & words[3]) & np.uint32(0)
    return threefry2x32_p.bind(*(word | zero for word in words))


def next_row(stream: Stream) -> tuple[list[jax.Array], Stream]:
    """Two words from each of the streams `[streams, lanes]`, as arrays `[1, lanes]`."""
    high, stream = next_words(stream)
    low, stream = next_words(stream)
    return [word[k, None] for k in range(len(high)) for word in (high, low)], stream


def words_at(stream: Stream, step: jax.Array, rows: jax.Array) -> list[jax.Array]:
    """Like `next_row`, but arrays `[rows, lanes]` that follow from `counter + step` and the rows.

    The streams do not advance: their state serves as the key.
    """
    a, b, c, counter = map(jnp.asarray, stream)
    time, numbers = counter + step.astype(np.uint32), rows.astype(np.uint32)[:, None]
    return [word for k in range(len(a)) for word in hashed((a[k], b[k]), (c[k] + time, numbers))]


def scaled(
    words: Sequence[jax.Array], length: jax.Array, carry: jax.Array | None = None
) -> jax.Array:
    """floor(u * length), where the binary digits of u are the 32-bit `words`, highest first.

    The digits after those count as 0. With `carry = length - 1` they count as 1, so that the two
    results enclose that of any real u which begins with these words. `length` is not negative.
    """
    shape = jnp.broadcast_shapes(words[0].shape, length.shape)
    has_64_bits = jax.dtypes.canonicalize_dtype(np.uint64) == np.uint64
    kind = np.uint64 if has_64_bits else np.uint32

    def widened(array: jax.Array) -> jax.Array:
        unsigned = array.astype(f"u{array.dtype.itemsize}")
        return jnp.broadcast_to(unsigned.astype(kind), shape)

    factor, total = widened(length), jnp.zeros(shape, kind) if carry is None else widened(carry)
    for word in map(widened, reversed(words)):
        if not has_64_bits:
            total = _high_word(word, factor) + (word * factor + total < total).astype(kind)
        elif length.dtype.itemsize == 4:
            total = (word * factor + total) >> 32
        else:
            low = word * (factor & kind(2**32 - 1)) + (total & kind(2**32 - 1))
            total = word * (factor >> 32) + (total >> 32) + (low >> 32)
    return total.astype(length.dtype)


def _high_word(first: jax.Array, second: jax.Array) -> jax.Array:
    """Stands in for `lax.mulhi`, which does not compile for several devices."""
    (a, b), (c, d) = ((value >> 16, value & 0xFFFF) for value in (first, second))
    middle = a * d + (b * d >> 16)
    return a * c + (middle >> 16) + ((middle & 0xFFFF) + b * c >> 16)
