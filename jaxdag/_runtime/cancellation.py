"""Ends the other tasks of a job when one of them fails or the user presses Ctrl-C."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar

_events: ContextVar[tuple[threading.Event, ...]] = ContextVar("events", default=())


@contextmanager
def cancellable() -> Iterator[threading.Event]:
    """Yields an event. Once it is set, the tasks that the block started end at their next check."""
    token = _events.set((*_events.get(), event := threading.Event()))
    try:
        yield event
    finally:
        _events.reset(token)


def check_cancellation() -> None:
    if any(event.is_set() for event in _events.get()):
        raise CancelledError
