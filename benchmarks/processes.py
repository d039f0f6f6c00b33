"""Times whole processes on chosen cores (Linux)."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    log_count: float | None
    """None if the process was stopped, or failed."""
    method: str = ""


def run_jaxdag(path: Path, options: Sequence[object], cores: int, limit: float) -> Run:
    """With an empty compile cache."""
    command = [sys.executable, "-m", "jaxdag", "orders", "count", path, "--json", *options]
    seconds, megabytes, output = timed(command, cores, limit)
    found = re.search(r"^\{.*", output, re.MULTILINE)
    printed = json.loads(found[0]) if found else {}
    return Run(seconds, megabytes, printed.get("log_count"), printed.get("method", ""))


def run_linext(
    program: Path, path: Path, method: str, accuracy: tuple[float, float], limit: float
) -> Run:
    seconds, megabytes, output = timed([program, path, method, *accuracy], 1, limit)
    found = re.search(r"-- LINEXT_LOG_COUNT (\S+)", output)
    return Run(seconds, megabytes, float(found[1]) if found else None, method)


def timed(
    command: Sequence[object], cores: int, limit: float, cache: Path | None = None, **popen: Any
) -> tuple[float, float, str]:
    """Seconds, peak megabytes and output. Without a `cache`, the compile cache is empty."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    with tempfile.TemporaryDirectory() as folder, Path(folder, "output").open("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            ["taskset", "--cpu-list", allowed, *map(str, command)],
            **{"stdout": output, "stderr": output} | popen,
            env=os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache or f"{folder}/cache")},
        )
        timer = threading.Timer(limit, process.kill)
        timer.start()
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        timer.cancel()
        output.seek(0)
        return seconds, usage.ru_maxrss / 1024, output.read()
