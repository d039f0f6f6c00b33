"""The limits that containers, Slurm and systemd set through the control groups of Linux."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MEMBERSHIP, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limit() -> float:
    """The bytes that this process may use, or infinity."""
    limits = _settings("memory", ["memory.max"], ["memory.limit_in_bytes"])
    return min((limit for (limit,) in limits), default=math.inf)


def cpu_quota() -> float:
    """The cores' worth of time that this process may use, or infinity."""
    quotas = _settings("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return min((quota / period for quota, period in quotas if quota > 0), default=math.inf)


def _settings(controller: str, version_2: list[str], version_1: list[str]) -> Iterator[list[int]]:
    """The numbers in these files of our group and of those above it, whose limits also bind."""
    try:
        memberships = [line.split(":", 2) for line in _MEMBERSHIP.read_text().splitlines()]
    except OSError:
        return
    for _, controllers, path in memberships:
        if controllers and controller not in controllers.split(","):
            continue
        group = PurePosixPath(path.lstrip("/"))
        for folder in (_MOUNT / controllers / own for own in (group, *group.parents)):
            with suppress(OSError, ValueError):  # an unlimited group has no file, or says "max"
                texts = [
                    (folder / name).read_text()
                    for name in (version_2, version_1)[bool(controllers)]
                ]
                yield list(map(int, " ".join(texts).split()))
