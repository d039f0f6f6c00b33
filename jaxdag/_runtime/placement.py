"""Sends each job to the CPU or to the accelerator, by forecast unless the user has chosen."""

import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, Literal

from jaxdag._checks import require_choice
from jaxdag._errors import InputError, TooLargeError
from jaxdag._runtime.forks import has_back_end, require_own_back_end
from jaxdag._runtime.hardware import CPU, H100, Cost, Device, describe
from jaxdag._runtime.memory import in_gigabytes

DeviceName = Literal["auto", "cpu", "gpu", "gpu-layout"]

_PLUGINS = ("jax_plugins", "libtpu")  # without these, JAX has no device but the CPU

_requested: ContextVar[str | None] = ContextVar("requested", default=None)
_placed: ContextVar[Device | None] = ContextVar("placed", default=None)


class _GpuStart:
    """JAX starts all of its back ends together, and a GPU's takes longer than a small job."""

    may_be_put_off = False
    is_put_off = False


def start_gpu_on_demand() -> None:
    """Has JAX start without the GPU until a job wants it. It changes settings of the process."""
    _GpuStart.may_be_put_off = True


@contextmanager
def use_device(name: DeviceName) -> Iterator[None]:
    """Chooses where this thread's jobs run, in place of the variable `JAXDAG_DEVICE`.

    Args:
        name: "auto" sends each job to the CPU or the GPU by forecast. "cpu" and "gpu" force one.
            "gpu-layout" forces the GPU if there is one, and otherwise runs the GPU's programs on
            the CPU, which is slow and serves to test them.
    """
    require_choice("the device", name, DeviceName)
    token = _requested.set(name)
    try:
        yield
    finally:
        _requested.reset(token)


def choose(cost: Cost) -> Device:
    """The device for a job. A job that no accelerator could speed up does not import JAX here."""
    if (device := _fixed()) is not None:
        return device
    if not _has_cpu():
        return _default()
    if CPU.seconds(cost) <= H100.seconds(cost):
        return CPU
    return min((CPU, _default()), key=lambda own: own.seconds(cost))


def current() -> Device:
    """The device on which this thread's kernels run."""
    return _fixed() or _default()


def running_on() -> Device:
    """The device of the job that is running. Outside `placed`, the work is the host's."""
    return _placed.get() or CPU


@contextmanager
def placed(device: Device) -> Iterator[None]:
    """Runs the block's kernels on a device from `choose`. It imports JAX only if it must."""
    with ExitStack() as stack:
        stack.callback(_placed.reset, _placed.set(device))
        if device != CPU or "jax" in sys.modules or any(map(importlib.util.find_spec, _PLUGINS)):
            stack.enter_context(_as_default(device))
        try:
            yield
        except RuntimeError as error:
            is_from_jax = type(error).__module__.startswith("jax")
            if not is_from_jax or "RESOURCE_EXHAUSTED" not in str(error):
                raise
            raise TooLargeError(
                f"the {device.kind.upper()} ran out of memory{_way_out(device)}"
            ) from error


def _as_default(device: Device) -> AbstractContextManager:
    import jax

    require_own_back_end()
    if device == CPU and _GpuStart.may_be_put_off and not _GpuStart.is_put_off:
        _GpuStart.may_be_put_off = _GpuStart.is_put_off = _has_idle_gpu_plugin()
        if _GpuStart.is_put_off:
            jax.config.update("jax_platforms", "cpu")
    if device == CPU and _in_jax().platform != "cpu":
        return jax.default_device("cpu")
    if device != CPU and _in_jax().platform == "cpu" and _default() != CPU:
        return jax.default_device(jax.local_devices()[0].platform)
    return nullcontext()


def require_room(job: str, needed: float) -> None:
    """Refuses tables that the current device cannot hold."""
    if needed > (device := current()).memory:
        raise TooLargeError(
            f"{job} would need {in_gigabytes(needed)} on the {device.kind.upper()}, which has "
            f"{in_gigabytes(device.memory)}{_way_out(device)}"
        )


def pinned() -> Any:
    """The device or platform that `jax.default_device` set, if any. It starts no back end."""
    if "jax" not in sys.modules:
        return None
    import jax  # waits, should another thread be importing it

    return jax.config.jax_default_device  # type: ignore[attr-defined]


def _fixed() -> Device | None:
    """The device of the job that is running, or else the one that the user has chosen."""
    if (device := _placed.get()) is not None:
        return device
    name = _requested.get() or ("auto" if pinned() else os.environ.get("JAXDAG_DEVICE") or "auto")
    require_choice("JAXDAG_DEVICE", name, DeviceName)
    if name == "cpu":
        return CPU
    if name == "auto" and pinned() is None:
        return None
    device = describe(_in_jax())
    if name != "auto" and device == CPU:
        device = _default()
        if device == CPU and name == "gpu":
            raise InputError("JAX finds no GPU: install jaxdag with the extra cuda or cuda12")
        device = H100 if device == CPU else device
    if not device.has_float64:
        raise InputError(f"jaxdag needs float64, which the {device.kind} lacks: use the CPU")
    return device


def _in_jax() -> Any:
    """The device on which JAX would run a program now."""
    import jax

    chosen = pinned()
    return jax.local_devices(backend=chosen)[0] if isinstance(chosen, str | None) else chosen


def _default() -> Device:
    """The accelerator, or the CPU if there is none."""
    import jax

    require_own_back_end()
    if _GpuStart.is_put_off:
        from jax.extend.backend import clear_backends

        _GpuStart.is_put_off = False
        jax.config.update("jax_platforms", "")
        clear_backends()
    _GpuStart.may_be_put_off = False
    return describe(jax.local_devices()[0])


def _has_idle_gpu_plugin() -> bool:
    import jax

    is_left_to_us = not (_platforms() or has_back_end() or jax.distributed.is_initialized())
    return is_left_to_us and importlib.util.find_spec("jax_plugins") is not None


def _has_cpu() -> bool:
    """`JAX_PLATFORMS=cuda` leaves the CPU out."""
    return not _platforms() or "cpu" in _platforms().split(",")


def _platforms() -> str:
    config = getattr(sys.modules.get("jax"), "config", None)
    return (config.jax_platforms if config else os.environ.get("JAX_PLATFORMS")) or ""


def _way_out(device: Device) -> str:
    return ": use the CPU (--device cpu, jaxdag.use_device)" if device.is_accelerator else ""
