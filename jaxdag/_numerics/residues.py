"""Rebuilds large integers from their residues, which float64 arrays can hold exactly."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from jaxdag._errors import TooLargeError


def primes_below(limit: int, count: int) -> list[int]:
    """Returns the largest primes below an even limit, which must all lie above half of it."""
    divisors = np.arange(3, math.isqrt(limit) + 1, 2)
    candidates = range(limit - 1, limit // 2, -2)
    primes = list(itertools.islice((odd for odd in candidates if (odd % divisors).all()), count))
    if len(primes) < count:
        raise TooLargeError("the exact integer would have too many digits")
    return primes


def from_residues(residues: Sequence[float], primes: Sequence[int], scale: int = 1) -> int:
    """Returns `scale` times the number with these residues, by the Chinese remainder theorem."""
    number, modulus = 0, 1
    for residue, prime in zip(residues, primes, strict=True):
        number += modulus * (
            (int(residue) * (scale % prime) - number) * pow(modulus, -1, prime) % prime
        )
        modulus *= prime
    return number
