"""Counts the order-preserving maps into {1, ..., m} modulo primes, by matrix products.

Tables hold integers in float64, for which BLAS is exact below 2^53. Each table carries a bound on
its entries, so that it is reduced only when the next product could pass that.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime import progress
from jaxdag.orders.exact.elimination.schedule import Scope, Step

_EXACT_BELOW = 2**52  # a reduction adds up to half a prime


class _Table(NamedTuple):
    values: NDArray  # [primes or 1, m, ..., m]
    bound: int
    """No entry is larger in size."""


def prime_limit(largest: int) -> int:
    """Returns an even limit on primes, so that `largest` products of residues add up exactly."""
    return 2 * (math.isqrt(_EXACT_BELOW // largest) - 4)


def count_maps(
    covers: Sequence[Scope], steps: Sequence[Step], m: int, is_strict: bool, primes: NDArray
) -> NDArray:
    """Returns `[primes]`: residues of the number of maps of a connected poset."""
    is_ordered = _Table(np.triu(np.ones((m, m)), int(is_strict))[None], 1)
    factors = {number: (cover, is_ordered) for number, cover in enumerate(covers)}
    for number, step in enumerate(steps, len(covers)):
        sides = []
        for own, only in (step.left, step.only_left), (step.right, step.only_right):
            axes = (*step.shared, *only, step.element)
            tables = [_aligned(*factors.pop(factor), axes) for factor in own]
            side = tables[0] if tables else _Table(np.ones((1, m)), 1)
            for table in tables[1:]:
                side, table = _with_room(side, table, 1, primes)
                values = np.multiply(side.values, table.values, order="C")
                side = _Table(values, side.bound * table.bound)
            sides.append(side)
        left, right = _with_room(sides[0], sides[1], m, primes)
        rows, columns = (
            side.values.reshape(len(side.values), m ** len(step.shared), -1, m)
            for side in (left, right)
        )
        values = (rows @ columns.swapaxes(2, 3)).reshape(-1, *[m] * len(step.scope))
        result = _Table(values, m * left.bound * right.bound)
        factors[number] = step.scope, result
        progress.advance()
    return _reduced(result, primes).values


def _aligned(scope: Scope, table: _Table, axes: Scope) -> _Table:
    """Returns a view with these axes, of length 1 where the table lacks one."""
    values = table.values.transpose(0, *(1 + scope.index(axis) for axis in axes if axis in scope))
    spread = (slice(None) if axis in scope else None for axis in axes)
    return _Table(values[(slice(None), *spread)], table.bound)


def _with_room(first: _Table, second: _Table, terms: int, primes: NDArray) -> tuple[_Table, _Table]:
    """Reduces the tables until a sum of `terms` products of their entries is exact."""
    while terms * first.bound * second.bound > _EXACT_BELOW:
        if first.bound > second.bound:
            first = _reduced(first, primes)
        else:
            second = _reduced(second, primes)
    return first, second


def _reduced(table: _Table, primes: NDArray) -> _Table:
    """Subtracts the nearest multiple of each prime. The rounded quotient can miss by 2 / prime."""
    moduli = primes.reshape(-1, *[1] * (table.values.ndim - 1))
    multiples = table.values * (1 / moduli)
    np.rint(multiples, out=multiples)
    multiples *= moduli
    return _Table(np.subtract(table.values, multiples, out=multiples), int(primes[0]) // 2 + 3)
