"""Refuses jobs that would not fit in memory."""

import functools
from contextlib import suppress

import numpy as np

from jaxdag._checks import require_positive
from jaxdag._errors import TooLargeError
from jaxdag._runtime import cgroups

_ALWAYS_FITS, _SHARE_OF_MACHINE = 2e8, 0.8


def fits(needed: float, max_memory: float | None) -> bool:
    return (max_memory is None and needed <= _ALWAYS_FITS) or needed <= _limit(max_memory)


def require_memory(job: str, needed: float, max_memory: float | None, way_out: str) -> None:
    """Refuses a job that needs more than `max_memory`, or than most of the machine's memory."""
    if not fits(needed, max_memory):
        raise TooLargeError(
            f"{job} would need {in_gigabytes(needed)} of memory, and the limit is "
            f"{in_gigabytes(_limit(max_memory))}: {way_out}"
        )


def in_gigabytes(size: float) -> str:
    return f"{size / 1e9:,.0f} GB" if 1e11 < size < 1e18 else f"{size / 1e9:.3g} GB"


def reuse_freed_memory() -> None:
    """Speeds up a following loop whose temporary arrays take megabytes.

    glibc hands freed memory back, to fault it in again, until it has seen a block this large.
    """
    np.empty(31 << 20, np.uint8)


def _limit(max_memory: float | None) -> float:
    if max_memory is not None:
        require_positive("the memory limit", max_memory)
        return max_memory
    return _SHARE_OF_MACHINE * _usable_memory()


@functools.cache
def _usable_memory() -> float:
    """Returns the machine's memory, or the lower limit of a control group or of `ulimit`."""
    import psutil

    limits = [psutil.virtual_memory().total, cgroups.memory_limit()]
    with suppress(AttributeError):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)
