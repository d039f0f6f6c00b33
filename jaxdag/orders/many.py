"""`count_many`: thousands of posets, the small ones together in a few compiled programs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NoReturn

from jaxdag._errors import InputError, JaxdagError
from jaxdag._results import Count
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.orders.counting import count_with
from jaxdag.orders.exact.batches import count_small
from jaxdag.orders.methods import Auto, Exact
from jaxdag.orders.options import Options
from jaxdag.orders.poset import Poset, PosetLike, as_poset

_AT_A_TIME = 16_384


@dataclass(frozen=True)
class Failure:
    """Stands in `count_many`'s result for a poset that could not be counted."""

    position: int
    error: JaxdagError

    @property
    def log_count(self) -> NoReturn:
        """Raises, so that a failure cannot slip into a computation."""
        raise JaxdagError(f"poset {self.position}: {self.error}") from self.error


def count_many(
    posets: Iterable[PosetLike], *, key: Key = None, **options: Any
) -> list[Count | Failure]:
    """`count` for each poset, with the same options; `time_limit` holds for each on its own.

    Poset i gets the seed of `key` plus i. A bad poset leaves a `Failure` in its place.

    >>> [result.count for result in count_many([[(1, 2), (1, 3)], {"a": [], "b": [], "c": []}])]
    [2, 6]
    """
    checked, seed = Options.of(**options), seed_of(key)
    if checked.checkpoint is not None:
        raise InputError("a checkpoint holds one count: call count for each poset")
    if isinstance(posets, Poset | str) or hasattr(posets, "is_directed"):
        raise InputError("expected several posets; for one, use count")
    return list(counts_with(checked, map(_poset_or_error, posets), seed))


def counts_with(
    options: Options, posets: Iterable[Poset | JaxdagError], key: Key
) -> Iterator[Count | Failure]:
    """The results in order, each as soon as it is known."""
    numbered, seed = enumerate(posets), seed_of(key)
    while some := list(islice(numbered, _AT_A_TIME)):
        valid = {i: poset.dag for i, poset in some if isinstance(poset, Poset)}
        small = count_small(valid, options) if isinstance(options.method, Auto | Exact) else {}
        for position, poset in some:
            try:
                if isinstance(poset, JaxdagError):
                    raise poset
                if position in small:
                    yield Count.of_integer(small[position], seed + position)
                else:
                    is_resumable = key is None and options.checkpoint is not None
                    yield count_with(options, poset, None if is_resumable else seed + position)
            except JaxdagError as error:
                yield Failure(position, error)


def _poset_or_error(source: PosetLike) -> Poset | JaxdagError:
    try:
        return as_poset(source)
    except JaxdagError as error:
        return error
