"""Doty-Humphrey's SFC generator, one stream per array entry.

`jax.random` costs several times a whole chain update; SFC costs seven additions and shifts.
"""

from typing import NamedTuple

import jax
import numpy as np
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
    a, b, c, counter = map(jax.numpy.asarray, stream)
    bits = 8 * a.dtype.itemsize
    right, left, turn = _SHIFTS[bits]
    word = a + b + counter
    turned = (c << turn) | (c >> (bits - turn))
    return word, Stream(b ^ (b >> right), c + (c << left), turned + word, counter + 1)


def scaled(word: jax.Array, bound: jax.Array) -> jax.Array:
    """floor(word * bound / 2 ** bits), for a bound of the word's type and shape.

    Users' programs get no `lax.mulhi`, which does not compile for several devices.
    """
    if word.dtype == np.uint64:
        return jax.lax.mulhi(word, bound)
    if jax.dtypes.canonicalize_dtype(np.uint64) == np.uint64:
        return (word.astype(np.uint64) * bound.astype(np.uint64) >> 32).astype(np.uint32)
    (a, b), (c, d) = ((value >> 16, value & 0xFFFF) for value in (word, bound))
    middle = a * d + (b * d >> 16)
    return a * c + (middle >> 16) + ((middle & 0xFFFF) + b * c >> 16)
