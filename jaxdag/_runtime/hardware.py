"""The description of a device, from which every layout, batch size and forecast follows.

This module and `placement` are the only ones that ask JAX for a platform. The costs of an
accelerator are assumptions about an H100; docs/accelerators.md lists their sources.
"""

import functools
import math
import os
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from jaxdag._runtime import cgroups
from jaxdag._runtime.shapes import padded

_SHARE_PER_BATCH = 1 / 16  # a few batches run at once, each with copies of its state
_FEWEST_LANES, _MOST_LANES = 64, 2**18
_H100_MULTIPROCESSORS = 132


class Cost(NamedTuple):
    """What a job needs, in terms that do not depend on the device."""

    core_seconds: float
    """The time of its work on one core of a CPU."""
    launches: float = 0
    """The kernels that an accelerator would have to launch one after another."""
    programs: float = 1
    """The programs that an accelerator would have to compile."""
    memory: float = 0
    """The bytes of its tables."""
    tasks: float = math.inf
    """The cores that it can keep busy."""


@dataclass(frozen=True)
class Device:
    kind: str
    """JAX's name of the platform."""
    memory: float
    """In bytes. A CPU has none of its own: `_runtime.memory` watches that of the host."""
    has_float64: bool
    launch_seconds: float
    """The least time that one kernel of a program takes."""
    sync_seconds: float
    """How long the device idles when the host must see a result, such as a loop's test."""
    compile_seconds: float
    """How much longer a program takes to compile than for a CPU."""
    speed: float
    """The device's throughput on work that fills it, in cores of a CPU."""
    cells: int
    """The array entries that a kernel needs to fill the device."""

    @property
    def is_accelerator(self) -> bool:
        """Whether kernels must be wide, and loops must have trip counts known at compile time."""
        return self.sync_seconds > 0

    @property
    def steps_per_sync(self) -> int:
        """The steps between two tests of a loop, such that syncs take 2% of the time at most."""
        shortest_step = 4 * self.launch_seconds
        return padded(50 * self.sync_seconds / shortest_step, 1, 2) if self.is_accelerator else 1

    def lanes(self, in_cache: int, rows: int, wanted: float = math.inf) -> int:
        """The replicas in a batch, when each keeps `rows` numbers and `wanted` are needed in all.

        A CPU takes the number that its cache holds. An accelerator takes what fills it, and no
        fewer than its memory allows of 1,024, since a narrower batch would be no faster.
        """
        if not self.is_accelerator:
            return in_cache
        lanes = padded(min(self.cells / rows, wanted, _MOST_LANES), 1024, 2)
        while lanes > _FEWEST_LANES and 32 * rows * lanes > _SHARE_PER_BATCH * self.memory:
            lanes //= 2
        return lanes

    def seconds(self, cost: Cost) -> float:
        """A forecast, which is infinite for a job that the device cannot run."""
        if not self.has_float64 or cost.memory > self.memory:
            return math.inf
        if not self.is_accelerator:
            return cost.core_seconds / min(cores(), cost.tasks)
        waiting = cost.launches * self.launch_seconds + cost.programs * self.compile_seconds
        return waiting + cost.core_seconds / self.speed


CPU = Device("cpu", math.inf, True, 0, 0, compile_seconds=0, speed=1, cells=2**19)
H100 = Device("gpu", 63e9, True, 4e-6, 2e-5, compile_seconds=2, speed=30, cells=2**23)


@functools.cache
def describe(device: Any) -> Device:
    """The description of one of JAX's devices."""
    if device.platform == "cpu":
        return CPU
    share = getattr(device, "core_count", _H100_MULTIPROCESSORS) / _H100_MULTIPROCESSORS
    return replace(
        H100,
        kind=device.platform,
        memory=(device.memory_stats() or {}).get("bytes_limit", H100.memory),
        has_float64=device.platform == "gpu",  # TPUs emulate it loosely, and Apple's GPUs lack it
        speed=H100.speed * share,
    )


def cores() -> int:
    """The cores that this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(allowed or 1, _cpu_quota()))


_cpu_quota = functools.cache(cgroups.cpu_quota)
