"""The volumes of the trees that hang from a poset's cover graph, in O(n^2) operations.

Given an element's coordinate t, the volume of the subtree that hangs from it is a polynomial. It
is held as `Decimal` coefficients in the basis t^i (1 - t)^(d - i), in which they are positive, so
nothing cancels. Coefficient i counts the extensions with i elements before the subtree's root,
over i! (d - i)!.
"""

import decimal
import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._runtime import progress

_GUARD_DIGITS = 36  # n^2 roundings in a row leave far more than a float's digits

ONE = np.array([Decimal(1)])


class Merge(NamedTuple):
    """The step that attaches a child's finished subtree to its parent."""

    child: int
    parent: int
    subtree: NDArray
    """The volume of the child's subtree, given the child's coordinate."""
    message: NDArray
    """The volume of the child's subtree, given the parent's coordinate."""
    before: NDArray
    """The volume of what was attached to the parent earlier, given the parent's coordinate."""
    after: NDArray
    """The product of `message` and `before`."""

    @property
    def child_is_lower(self) -> bool:
        return self.child < self.parent  # the numbering is a linear extension


def peeled(dag: Dag, to_centre: bool = True) -> list[tuple[int, int]]:
    """Removes elements with one neighbour while there are any, and lists each with that neighbour.

    Of a connected graph with a cycle this leaves the 2-core. Of a tree it leaves a central element,
    or else a leaf. That suits a count, in which a long path then needs no product of polynomials.
    """
    neighbours = [set(own) for own in dag.neighbours]
    leaves = deque(node for node, own in enumerate(neighbours) if len(own) == 1)
    edges = []
    while leaves:
        if neighbours[leaf := leaves.popleft() if to_centre else leaves.pop()]:
            parent = neighbours[leaf].pop()
            neighbours[parent].remove(leaf)
            edges.append((leaf, parent))
            if len(neighbours[parent]) == 1:
                leaves.append(parent)
    return edges


def sides(dag: Dag, to_centre: bool = True) -> Iterator[tuple[int, int]]:
    """Yields, for each merge, how many elements the parent holds already and the child adds."""
    sizes = [1] * len(dag)
    for child, parent in peeled(dag, to_centre):
        yield sizes[parent], sizes[child]
        sizes[parent] += sizes[child]


def merges(edges: Sequence[tuple[int, int]]) -> Iterator[Merge]:
    """Attaches the children in the order of `peeled`. Call it under `precision`."""
    volumes: dict[int, NDArray] = {}
    for child, parent in edges:
        subtree, before = volumes.pop(child, ONE), volumes.get(parent, ONE)
        message = integral(subtree, from_below=child < parent)
        volumes[parent] = product(before, message)
        yield Merge(child, parent, subtree, message, before, volumes[parent])


def integral(coefficients: NDArray, from_below: bool) -> NDArray:
    """Integrates from 0 to t, or else from t to 1. The degree rises by one."""
    direction = 1 if from_below else -1
    degree, sums = len(coefficients), [Decimal(0)]
    for index, coefficient in enumerate(coefficients[::direction]):
        sums.append((coefficient + (degree - index) * sums[-1]) / (index + 1))
    progress.advance(degree)
    return np.array(sums[::direction])


def product(first: NDArray, second: NDArray) -> NDArray:
    """Multiplies two polynomials, in steps between which the job can stop."""
    shorter, longer = sorted((first, second), key=len)
    if shorter is ONE:
        return longer
    total = np.full(len(shorter) + len(longer) - 1, Decimal(0))
    for shift, coefficient in enumerate(shorter):
        if coefficient:
            total[shift : shift + len(longer)] += coefficient * longer
        progress.advance(len(longer))
    return total


def factorials(largest: int) -> NDArray:
    """Returns k! for k from 0 to `largest`, as decimals."""
    return np.cumprod([Decimal(max(k, 1)) for k in range(largest + 1)])  # type: ignore[arg-type]


def precision(log_integer: float = 0) -> AbstractContextManager[decimal.Context]:
    """Returns a context with enough digits to round a result with this logarithm correctly."""
    digits = _GUARD_DIGITS + math.ceil(log_integer / math.log(10))
    return decimal.localcontext(
        decimal.Context(digits, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
    )
