"""The time limit of the running job. Threads that `workers` starts share it."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from jaxdag._checks import require_positive
from jaxdag._errors import TimeLimitError

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


@contextmanager
def time_limited(seconds: float | None) -> Iterator[None]:
    """Gives the block that many seconds, or what is left of an outer limit if that is less."""
    if seconds is not None:
        require_positive("the time limit", seconds)
    token = _deadline.set(min(time.monotonic() + (seconds or math.inf), _deadline.get()))
    try:
        yield
    finally:
        _deadline.reset(token)


def check_deadline() -> None:
    if time.monotonic() > _deadline.get():
        raise TimeLimitError("the time limit passed before the answer had its guarantee")
