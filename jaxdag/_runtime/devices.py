"""The devices of this host, and which of them the running task belongs to."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

_SHARE_PER_BATCH = 1 / 16  # a few batches run at once, each with copies of its state
_TASKS_PER_ACCELERATOR = 2  # one computes while the results of the other are read


def available() -> list[Any]:
    """All of this host's, unless one was chosen. None stands for JAX's first."""
    if "jax" not in sys.modules:  # then the work is NumPy's
        return [None]
    import jax

    chosen = current()
    if chosen is not None and not isinstance(chosen, str):
        return [chosen]
    found = jax.local_devices(backend=chosen)
    return found if chosen else [None, *found[1:]]


def run_on(device: Any, task: Callable[[], Result]) -> Result:
    if device is None:
        return task()
    import jax

    with jax.default_device(device):
        return task()


def current() -> Any:
    """The device that was chosen for this thread, if any. It starts no back end."""
    if "jax" not in sys.modules:
        return None
    import jax  # waits, should another thread be importing it

    return jax.config.jax_default_device  # type: ignore[attr-defined]


def cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def threads() -> int:
    """As many as keep this host's devices busy."""
    if "jax" not in sys.modules:
        return cores()
    from jaxdag._runtime.compiling import on_cpu

    count = len(available())
    return max(cores(), count) if on_cpu() else _TASKS_PER_ACCELERATOR * count


def lanes_that_fit(wanted: int, bytes_per_lane: float) -> int:
    """Halves a batch until it suits the device's memory, down to a warp's worth of pairs."""
    import jax

    limit = ((available()[0] or jax.local_devices()[0]).memory_stats() or {}).get("bytes_limit")
    while limit and wanted > 64 and wanted * bytes_per_lane > _SHARE_PER_BATCH * limit:
        wanted //= 2
    return wanted


class OnEachDevice:
    """Read-only tables, copied to a device when a task there first needs them."""

    def __init__(self, tables: Any) -> None:
        self.source = tables
        """The host's, until a device has them."""
        self._lock = threading.Lock()
        self._copies: dict[Any, Any] = {}

    def here(self) -> Any:
        if (device := current()) not in self._copies:
            import jax

            from jaxdag._runtime.compiling import wide_types

            with self._lock, wide_types():
                if device not in self._copies:
                    self.source = self._copies[device] = jax.device_put(jax.device_get(self.source))
        return self._copies[device]
