"""Turns the user's `key` into the seed that a result reports."""

import secrets
from numbers import Integral
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from jaxdag._errors import InputError
from jaxdag._runtime import hosts
from jaxdag._runtime.forks import require_own_back_end

if TYPE_CHECKING:
    import jax

Key: TypeAlias = "int | jax.Array | None"


def seed_of(key: Key) -> int:
    """Returns an int that, passed as `key`, gives the same random draws."""
    if key is None:
        # 48 bits survive a JSON reader that only has doubles.
        together = hosts.group.get()
        return secrets.randbits(48) if together is None else int(together.seeds.integers(2**48))
    if isinstance(key, Integral):
        if int(key) < 0:
            raise InputError(f"the seed must not be negative, got {key}")
        return int(key)

    import jax

    require_own_back_end()
    try:
        words = np.asarray(jax.random.key_data(key))  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise InputError(f"key must be an int or a JAX key, got {key!r}") from error
    if words.ndim != 1:
        raise InputError(f"key must be one JAX key, got a batch of shape {words.shape[:-1]}")
    return seed_of_words(words)


def seed_of_words(words: np.ndarray) -> int:
    return int.from_bytes(words.astype(">u4").tobytes())
