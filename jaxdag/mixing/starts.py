"""Where the replicas start, and checks that they stay on linear extensions."""

from collections import Counter
from collections.abc import Hashable, Iterable
from types import ModuleType

import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxdag._errors import InputError
from jaxdag._runtime.compiling import where_the_data_is
from jaxdag.orders import Poset


def checked_start(
    poset: Poset, start: Iterable[Hashable], name: str = "the start"
) -> NDArray[np.intp]:
    """Returns the start as indices into the labels, or refuses it if it is no linear extension."""
    start, index = list(start), {label: i for i, label in enumerate(poset.labels)}
    for label, uses in Counter(start).items():
        if label not in index:
            raise InputError(f"{name} has {label!r}, which is not an element")
        if uses > 1:
            raise InputError(f"{name} has {label!r} {uses} times")
    position = {label: i for i, label in enumerate(start)}
    if missing := [label for label in poset.labels if label not in position]:
        raise InputError(f"{name} lacks {missing[0]!r}")
    for lower, upper in poset.covers:
        if position[lower] > position[upper]:
            raise InputError(
                f"{name} is not a linear extension: {lower!r} must come before {upper!r}"
            )
    return np.array([index[label] for label in start], np.intp)


def require_extensions(poset: Poset, orders: Array) -> None:
    """Refuses the `orders[replicas, positions]` of a user's chain unless all extend the poset."""
    size, name = len(poset), "the chain has left the poset: its order"
    if orders.shape[1:] != (size,) or not np.issubdtype(orders.dtype, np.integer):
        raise InputError(
            f"a chain's order must be {size} ints, got {orders.dtype}{list(orders.shape[1:])}"
        )
    covers = np.array(poset.order)[poset.dag.edges]
    are_extensions = np.asarray(_are_extensions(orders, covers))
    if not are_extensions.all():
        indices = np.asarray(orders)[are_extensions.argmin()].tolist()
        if outside := [index for index in indices if not 0 <= index < size]:
            raise InputError(f"{name} has {outside[0]}, which is no index from 0 to {size - 1}")
        checked_start(poset, [poset.labels[index] for index in indices], name)


@where_the_data_is
def _are_extensions(xp: ModuleType, orders: Array, covers: Array) -> Array:
    positions = orders.argsort(axis=1)
    is_permutation = (xp.sort(orders, axis=1) == xp.arange(orders.shape[1])).all(axis=1)
    return is_permutation & (positions[:, covers[:, 0]] < positions[:, covers[:, 1]]).all(axis=1)


def extreme_starts(poset: Poset, count: int, rng: np.random.Generator) -> list[NDArray[np.intp]]:
    """Builds extensions far from typical ones, depth first from the bottom and the top in turn."""
    is_below = poset.to_matrix()
    starts = []
    for turn in range(count):
        relation = is_below.T if turn % 2 else is_below
        waiting, order = relation.sum(axis=0), []
        ready = rng.permutation(np.flatnonzero(waiting == 0)).tolist()
        while ready:
            order.append(ready.pop())
            waiting -= relation[order[-1]]
            ready += rng.permutation(np.flatnonzero(relation[order[-1]] & (waiting == 0))).tolist()
        starts.append(np.array(order[:: -1 if turn % 2 else 1], np.intp))
    return starts
