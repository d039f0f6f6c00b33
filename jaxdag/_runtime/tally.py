"""Counts the work of a block, including that of the threads which `workers` starts for it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_lock = threading.Lock()


@dataclass
class Tally:
    total: int = 0


_open: ContextVar[tuple[Tally, ...]] = ContextVar("open", default=())


@contextmanager
def tally(*, apart: bool = False) -> Iterator[Tally]:
    """The work also counts in the tallies around the block, unless it is kept `apart`."""
    token = _open.set((*(() if apart else _open.get()), own := Tally()))
    try:
        yield own
    finally:
        _open.reset(token)


def count_work(work: int) -> None:
    with _lock:
        for own in _open.get():
            own.total += work
