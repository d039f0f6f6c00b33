"""The devices of this host, and which of them the running task belongs to."""

import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from jaxdag._runtime.hardware import cores
from jaxdag._runtime.placement import pinned, running_on

Result = TypeVar("Result")

_TASKS_PER_ACCELERATOR = 2  # one computes while the results of the other are read


def available() -> list[Any]:
    """Lists this host's devices, or the one that was chosen. None stands for JAX's first."""
    if "jax" not in sys.modules:  # then the work is NumPy's
        return [None]
    import jax

    chosen = pinned()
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


def threads() -> int:
    """Returns the number of threads that keeps this host's devices busy."""
    if "jax" not in sys.modules:
        return cores()
    count, device = len(available()), running_on()
    return _TASKS_PER_ACCELERATOR * count if device.is_accelerator else max(cores(), count)


class OnEachDevice:
    """Read-only tables, copied to a device when a task there first needs them."""

    def __init__(self, tables: Any) -> None:
        self.source = tables
        """The tables are the host's arrays at first, and then the latest device's copy."""
        self._lock = threading.Lock()
        self._copies: dict[Any, Any] = {}

    def here(self) -> Any:
        if (device := pinned()) not in self._copies:
            import jax

            from jaxdag._runtime.compiling import x64

            with self._lock, x64():
                if device not in self._copies:
                    self.source = self._copies[device] = jax.device_put(jax.device_get(self.source))
        return self._copies[device]
