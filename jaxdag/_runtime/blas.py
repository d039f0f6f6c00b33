"""Keeps BLAS from starting threads of its own in each of ours."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Limit:
    """The setting belongs to the process, so the first user makes it and the last one undoes it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users: set[object] = set()
        self._limiter: Any = None

    @contextmanager
    def held(self) -> Iterator[None]:
        user = object()
        try:
            with self._lock:
                self._users.add(user)
                if self._limiter is None:
                    self._limiter = _thread_pools().limit(limits=1, user_api="blas")
            yield
        finally:
            with self._lock:
                self._users.discard(user)
                self._restore_if_unused()

    def reset_after_fork(self) -> None:
        """The threads that held the limit do not exist in the child."""
        self._lock, self._users = threading.Lock(), set()
        self._restore_if_unused()

    def _restore_if_unused(self) -> None:
        if self._limiter is not None and not self._users:
            self._limiter.restore_original_limits()
            self._limiter = None


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


_limit = _Limit()
single_threaded_blas = _limit.held
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limit.reset_after_fork)
