"""`iterate`: all linear extensions, one at a time."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from jaxdag.orders.poset import Poset, PosetLike, as_poset


def iterate(poset: PosetLike, *, required: Iterable[Any] = ()) -> Iterator[tuple[Hashable, ...]]:
    """Yields each linear extension once, lazily, in O(n) time each (Varol and Rotem 1981).

    `required` has pairs of labels (a, b), and keeps only the extensions with each a before its b.

    >>> list(iterate({"a": ["b"], "c": []}))
    [('a', 'c', 'b'), ('a', 'b', 'c'), ('c', 'a', 'b')]
    """
    return _extensions(as_poset(poset, required))


def _extensions(poset: Poset) -> Iterator[tuple[Hashable, ...]]:
    # Like an odometer: the last element that can step towards the front does, and all after it
    # return to their own positions.
    labels = [poset.labels[index] for index in poset.order]
    covers = [set(heads) for heads in poset.dag]
    order, position = list(range(len(labels))), list(range(len(labels)))
    while True:
        yield tuple(map(labels.__getitem__, order))
        for element in reversed(range(len(labels))):
            here = position[element]
            if here and element not in covers[order[here - 1]]:
                other = order[here - 1]
                order[here - 1 : here + 1] = element, other
                position[element], position[other] = here - 1, here
                break
            order.insert(element, order.pop(here))
            for index in range(here, element + 1):
                position[order[index]] = index
        else:
            return
