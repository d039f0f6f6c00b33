"""Compiles programs for an H100 with XLA's own GPU compiler, which needs no device.

docs/accelerators.md says what to install. On a machine without a GPU, set JAX_PLATFORMS=cpu.
"""

import importlib.util
import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jax.experimental import topologies

from jaxdag._runtime import compiling
from jaxdag._runtime.loops import Steps

# NVIDIA's published figures for the H100 SXM, in the fields of XLA's GpuTargetConfigProto.
_DEVICE = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "device_memory_size": 80 * 10**9,
    "memory_bandwidth": 3350 * 10**9,
    "l2_cache_size": 50 * 2**20,
    "shared_memory_per_block": 48 * 2**10,
    "shared_memory_per_block_optin": 227 * 2**10,
    "shared_memory_per_core": 228 * 2**10,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "max_blocks_per_multiprocessor": 32,
    "registers_per_core_limit": 2**16,
    "registers_per_block_limit": 2**16,
    **{f"thread_dim_limit_{a}": n for a, n in zip("xyz", (1024, 1024, 64), strict=True)},
    **{f"block_dim_limit_{a}": n for a, n in zip("xyz", (2**31 - 1, 65535, 65535), strict=True)},
    **dict.fromkeys(
        ["driver_version", "runtime_version", "compile_time_toolkit_version"], '"13.0.0"'
    ),
    "dnn_version": '"9.12.0"',
    "cub_version": '"3.1.2"',
    "cuda_compute_capability": "{ major: 9 feature_extension: ACCELERATED_FEATURES }",
}
_TARGET = f"""platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3"
dnn_version_info {{ major: 9 minor: 12 }}
gpu_device_info {{ {" ".join(f"{key}: {value}" for key, value in _DEVICE.items())} }}"""

_FREE = "parameter|constant|tuple|get-tuple-element|bitcast|opt-barrier|after-all|add-dependency"


def is_available() -> bool:
    return importlib.util.find_spec("jax_cuda13_plugin") is not None


@dataclass(frozen=True)
class Loop:
    """A loop of a compiled program, or the whole program as a loop of one trip."""

    trips: int | None
    """None if it is not known at compile time, so that each test stops the host."""
    own_launches: int
    """The kernels and copies of one trip, without those of the inner loops."""
    inner: tuple["Loop", ...]

    @property
    def syncing(self) -> int:
        """The loops and branches that stop the host, this one included."""
        return (self.trips is None) + sum(loop.syncing for loop in self.inner)

    @property
    def launches(self) -> float:
        """Of one trip. It is infinite if that holds a loop that syncs."""
        return self.own_launches + sum((own.trips or math.inf) * own.launches for own in self.inner)

    def walk(self) -> Iterator["Loop"]:
        yield self
        for loop in self.inner:
            yield from loop.walk()


@dataclass(frozen=True)
class Program:
    name: str
    body: Loop
    compile_seconds: float
    """Of the processor, summed over threads, with tracing and lowering."""
    scratch_bytes: int
    text: str = field(repr=False)

    @property
    def block(self) -> Loop:
        """What runs between two tests of the outermost loop that syncs, or the whole program."""
        return next((loop for loop in self.body.inner if loop.trips is None), self.body)

    @property
    def step(self) -> Loop:
        """The longest loop within the block: one sweep, or one step of a chain."""
        return max(self.block.inner, key=lambda loop: loop.launches, default=self.block)

    @property
    def syncs_only_between_blocks(self) -> bool:
        return self.body.syncing == (self.block.trips is None)


def compile_for_h100(jitted: Any, *arguments: Any) -> Program:
    """Arrays among the arguments count by their shapes. Call it with the x64 that they need."""
    topology = topologies.get_topology_desc(
        platform="cuda", target_config=_TARGET, topology="1x1x1"
    )
    sharding = jax.sharding.make_single_device_sharding(topology.devices[0])
    began = time.process_time()
    program = jitted.lower(*(_abstract(own, sharding) for own in arguments)).compile()
    seconds, text = time.process_time() - began, program.as_text()
    scratch = program.memory_analysis().temp_size_in_bytes
    return Program(jitted.__name__.strip("_"), _loops(text), seconds, scratch, text)


class Recording:
    """The distinct programs that a job called, and how often it would stop a GPU's host."""

    def __init__(self) -> None:
        self.stops = 0
        """One for each call, and one for each test of a program's outer loop."""
        self._calls: dict[Any, tuple[Any, tuple]] = {}
        self._lock = threading.Lock()

    def note(self, jitted: Any, arguments: tuple) -> None:
        shapes = tuple(_abstract(own, None) for own in arguments)
        leaves, structure = jax.tree.flatten(shapes)
        loops = [own for own in arguments if isinstance(own, Steps) and own.count is not None]
        with self._lock:
            self._calls[jitted, structure, *leaves] = jitted, shapes
            self.stops += 1 + sum(1 + math.ceil(own.count / max(own.block, 1)) for own in loops)

    def programs(self, *names: str) -> list[Program]:
        """Compiles them for an H100: all, or those with these names."""
        with compiling.x64():
            return [
                compile_for_h100(jitted, *shapes)
                for jitted, shapes in self._calls.values()
                if not names or jitted.__name__.strip("_") in names
            ]


class Recorded(Exception):
    """Ends a job at the first program that has a loop of `Steps`."""


@contextmanager
def recording(run: bool = True) -> Iterator[Recording]:
    """Without `run`, only programs with `Steps` are noted, and each raises `Recorded` instead."""
    found = Recording()

    def observe(jitted: Any, arguments: tuple) -> None:
        if run or any(isinstance(own, Steps) for own in arguments):
            found.note(jitted, arguments)
            if not run:
                raise Recorded

    compiling.observers.append(observe)
    try:
        yield found
    finally:
        compiling.observers.remove(observe)


def _abstract(argument: Any, sharding: Any) -> Any:
    def leaf(own: Any) -> Any:
        if not hasattr(own, "dtype"):
            return own  # a static argument
        return jax.ShapeDtypeStruct(np.shape(own), own.dtype, sharding=sharding)

    return jax.tree.map(leaf, argument)


def _loops(text: str) -> Loop:
    """Reads the nest of loops from the text of a scheduled HLO module."""
    bodies = dict(re.findall(r"^(?:ENTRY )?%(\S+) \(.*\{\n((?:  .*\n)*)\}", text, re.MULTILINE))

    def loop(name: str, trips: int | None) -> Loop:
        launches, inner = 0, []
        for line in bodies[name].splitlines():
            operation = re.search(r" ([a-z][\w-]*)\(", line)[1]
            if operation == "while":
                known = re.search(r'"known_trip_count":\{"n":"(\d+)"', line)
                inner.append(loop(re.search(r"body=%([\w.-]+)", line)[1], known and int(known[1])))
            elif operation == "conditional":
                inner.append(Loop(None, 0, ()))
            elif operation == "call":
                called = loop(re.search(r"to_apply=%([\w.-]+)", line)[1], 1)
                launches, inner = launches + called.own_launches, [*inner, *called.inner]
            elif not re.fullmatch(_FREE, operation) and not operation.endswith("-done"):
                launches += 1
        return Loop(trips, launches, tuple(inner))

    return loop(re.search(r"^ENTRY %(\S+)", text, re.MULTILINE)[1], 1)
