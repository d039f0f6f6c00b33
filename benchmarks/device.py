"""Checks a GPU's answers against the CPU's, times it beside one core, and profiles the worst row.

It ends within ten minutes, and exits with 1 if a check fails. Without a GPU it runs small jobs in
the GPU's layout on the CPU, which tests this command and says nothing about speed.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.instances import instance, write_matrix

_SECONDS_IN_ALL, _SECONDS_FOR_PROFILE = 570, 45


class Row(NamedTuple):
    job: str
    """As `benchmarks.device_jobs` takes it."""
    limit: float
    """The seconds after which each side is stopped."""
    seconds: float = math.inf
    """The target for the last call."""
    speed_up: float = 0
    """The target beside one core."""
    calls: int = 2


CHECKS = [
    "counting:grid_36:anneal:0.1:0.0001",
    "counting:grid_16:tpa:0.1:0.0001",
    "counting:avgdeg9_48:armc:0.2:0.0001",
    "counting:fence_7:telescope:0.2:0.0001",
    "exact:avgdeg3_30",
    "chain:swap:4096:500",
    "chain:insertion:4096:50",
    "chain:shuffle:2048:10",
    "posterior:7",
]
_SWAPS = 2**19, 20_000
TARGETS = [
    Row("counting:avgdeg5_1024:anneal", 30, seconds=0.5),
    Row("counting:avgdeg3_4096:anneal", 40, seconds=3),
    Row("counting:avgdeg5_256:anneal:0.01", 30, speed_up=50),
    Row("chain:swap:{}:{}".format(*_SWAPS), 25, seconds=0.03e-9 * math.prod(_SWAPS)),
    Row("counting:avgdeg5_256:anneal", 25),
    Row("counting:grid_256:anneal", 25),
    Row("counting:boolean_128:tpa", 25),
    Row("counting:avgdeg3_16384:anneal", 80, seconds=20),
    Row("posterior:25", 110, seconds=60, calls=1),
]
SMALL = [Row("counting:avgdeg3_24:anneal:0.3", 60), Row("chain:swap:4096:2000", 60)]


class Runner:
    def __init__(self, device: str) -> None:
        self._device, self._end = device, time.monotonic() + _SECONDS_IN_ALL

    def output(
        self, command: list, limit: float, reserve: float, **environment: str
    ) -> tuple[str, float]:
        """What the command printed before its end or its limit, and the seconds that it ran."""
        began = time.monotonic()
        limit = max(min(limit, self._end - reserve - began), 0.01)
        with tempfile.TemporaryFile("w+") as file:
            process = subprocess.Popen(
                list(map(str, command)), stdout=file, stderr=file, env=os.environ | environment
            )
            try:
                process.wait(limit)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            file.seek(0)
            text = file.read()
        if process.returncode > 0:
            print(text[-1500:], file=sys.stderr)
        return text, time.monotonic() - began

    def calls(self, row: Row, on_device: bool, *options: str) -> list[dict]:
        """The results of the calls that finished."""
        command = [
            sys.executable,
            "-m",
            "benchmarks.device_jobs",
            row.job,
            "--calls",
            row.calls,
            *options,
        ]
        environment = {"JAXDAG_DEVICE": self._device, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        if not on_device:
            command = ["taskset", "--cpu-list", max(os.sched_getaffinity(0)), *command]
            environment = {"JAXDAG_DEVICE": "cpu", "JAX_PLATFORMS": "cpu"}
        text, _ = self.output(
            command, row.limit, 0 if options else _SECONDS_FOR_PROFILE, **environment
        )
        return [json.loads(line) for line in re.findall(r"^\{.*", text, re.MULTILINE)]

    def both(self, row: Row) -> list[list[dict]]:
        """The device's calls and the CPU's. They overlap if there are cores to spare."""
        with ThreadPoolExecutor(2 if len(os.sched_getaffinity(0)) >= 4 else 1) as pool:
            return list(pool.map(lambda on_device: self.calls(row, on_device), (True, False)))


def agree(first: list[dict], second: list[dict]) -> bool:
    gap = abs(first[0]["value"] - second[0]["value"])
    return gap <= first[0]["radius"] + second[0]["radius"]


def check(runner: Runner, jobs: list[str]) -> bool:
    def passes(job: str) -> bool:
        sides = [runner.calls(Row(job, 90, calls=1), on_device) for on_device in (True, False)]
        values = [f"{own[0]['value']:.9g}" if own else "no answer" for own in sides]
        is_right = all(sides) and agree(*sides)
        print(f"| {job} | {' | '.join(values)} | {'yes' if is_right else '**NO**'} |", flush=True)
        return is_right

    print("| check | device | CPU | within the bounds |\n" + "|---" * 4 + "|")
    with ThreadPoolExecutor(max(len(os.sched_getaffinity(0)) // 3, 1)) as pool:
        return all(list(pool.map(passes, jobs)))


def peer_seconds(runner: Runner, row: Row, options: argparse.Namespace) -> tuple[str, float]:
    """A peer's time on a count, as text, and the time that it leaves us."""
    kind, *arguments = row.job.split(":")
    peer = (
        {"anneal": options.sketch, "tpa": options.linext}.get(arguments[-1])
        if kind == "counting"
        else None
    )
    if peer is None or len(poset := instance(arguments[0], 1)) > 1024:
        return "", math.inf
    with tempfile.TemporaryDirectory() as folder:
        matrix = write_matrix(poset, Path(folder, "poset.txt"))
        if arguments[-1] == "tpa":
            text, seconds = runner.output(
                [peer, matrix, "relaxtpa-gpu", 0.1, 0.05], 20, _SECONDS_FOR_PROFILE
            )
            return (
                (f"linext {seconds:.2f} s", seconds / 2)
                if "LINEXT_LOG_COUNT" in text
                else ("linext: no answer", math.inf)
            )
        text, _ = runner.output(
            [sys.executable, peer, matrix, 0.1, 0.05, 1024], 20, _SECONDS_FOR_PROFILE
        )
    times = list(map(float, re.findall(r"wall=(\S+)s", text)))
    return (
        (f"sketch {times[1]:.2f} s", times[1])
        if len(times) > 1
        else ("sketch: no answer", math.inf)
    )


def measure(runner: Runner, row: Row, options: argparse.Namespace) -> float:
    """Prints the row, and returns its time over its target."""
    device, core = runner.both(row)
    ours, theirs = (
        own[-1]["seconds"] if len(own) == row.calls else math.inf for own in (device, core)
    )
    peer, allowed = peer_seconds(runner, row, options)
    target = min(row.seconds, allowed, theirs / row.speed_up if row.speed_up else math.inf)

    def shown(seconds: float) -> str:
        units = (device or core or [{}])[0].get("units")
        if math.isinf(seconds):
            return "none"
        return f"{1e9 * seconds / units:.3g} ns" if units else f"{seconds:.3g} s"

    cells = [
        row.job,
        f"{device[0]['seconds']:.3g} s" if device else "none",
        shown(ours),
        shown(theirs),
    ]
    cells += [f"{theirs / ours:.3g}" if math.isfinite(ours + theirs) else "", peer, shown(target)]
    cells += ["" if math.isinf(target) else "yes" if ours <= target else "**no**"]
    cells += [
        f"{device[-1]['megabytes']:.0f} + {device[-1]['device_megabytes']:.0f}" if device else ""
    ]
    print("|", " | ".join(cells), "|", flush=True)
    return ours / min(target, theirs, row.limit) if math.isfinite(ours) else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="the default without a GPU")
    parser.add_argument("--checks", nargs="*", default=CHECKS, metavar="JOB")
    parser.add_argument("--sketch", type=Path, help="two_way_sketch.py, an untuned annealer")
    parser.add_argument("--linext", type=Path, help="linext, built with CUDA")
    parser.add_argument("--trace", help="a folder for JAX's trace of the worst row")
    options = parser.parse_args()

    # Asked in another process, so that this one holds none of the GPU's memory.
    runner = Runner("gpu-layout")
    question = "import jax; d = jax.devices()[0]; print('found', d.platform, d.device_kind)"
    found = re.search(
        r"^found (\w+) (.*)",
        runner.output([sys.executable, "-c", question], 60, 0)[0],
        re.MULTILINE,
    )
    has_gpu = found[1] == "gpu"
    print(f"{found[2]}" + ("" if has_gpu else ": no GPU, so these are not a GPU's times") + "\n")
    if not check(runner, options.checks):
        return 1

    rows = TARGETS if has_gpu and not options.small else SMALL
    print(
        "\n| job | first | last call | one core | ratio | peer | target | met | MB, host + device |"
    )
    print("|---" * 9 + "|")
    slowness = [measure(runner, row, options) for row in rows]
    worst = max(zip(slowness, rows, strict=True))[1]
    print(f"\nWhere the host runs or waits in {worst.job}, the worst row that finished:")
    calls = runner.calls(
        worst, True, "--profile", *["--trace", options.trace] * bool(options.trace)
    )
    lines = (calls and calls[-1]["profile"]) or [("it did not finish in the time left", 1)]
    for line, count in lines[:12]:
        print(f"{count / sum(n for _, n in lines):6.1%}  {line}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
