"""Times every verb of every family on one core, in Python and as a command, beside peers."""

import argparse
import json
import re
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.jobs import USUAL, Job
from benchmarks.peers import PEERS
from benchmarks.processes import timed

_QUICK_SECONDS, _REPEATS = 0.5, 7


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("jobs", nargs="*", help="FAMILY.VERB=INPUT, or the start of some usual jobs' names")
    add("--peer", action="append", default=[], metavar="NAME=PATH", help=", ".join(PEERS))
    add("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    add("--limit", type=float, default=120, help="seconds for each process")
    add("--cores", type=int, default=1, help="for jaxdag")
    add("--in-folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.in_folder:
        return _time_calls(Job(options.jobs[0], options.seed, options.in_folder))

    names = [
        name
        for asked in options.jobs or [""]
        for name in ([asked] if "=" in asked else [n for n in USUAL if n.startswith(asked)])
    ]
    peers = dict(text.split("=", 1) for text in options.peer)
    columns = ["job", "input", "first", "second", "MB", "command", "again", "peer", "ratio"]
    print(f"seed {options.seed}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            cells = _row(Job(name, options.seed, Path(folder)), name, peers, options)
            print(f"| {' | '.join(cells)} |", flush=True)
    return None


def _row(job: Job, name: str, peers: dict[str, str], options: argparse.Namespace) -> list[str]:
    cores, limit = options.cores, options.limit
    command, folder = job.command(), job.folder.parent
    job.input  # noqa: B018 - made here, outside the timed process
    child = [sys.executable, "-m", "benchmarks.suite", name, "--seed", job.seed]
    output = timed([*child, "--in-folder", folder], cores, 3 * limit)[2]
    if not (found := re.search(r"^\[.*\]$", output, re.MULTILINE)):
        print(output, file=sys.stderr)
        return [job.kind, Path(job.input_name).name, "failed" if output else "stopped", *[""] * 6]
    first, second, megabytes = json.loads(found[0])
    cells = [job.kind, Path(job.input_name).name, _text(first), _text(second), str(megabytes)]
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            if command is None:
                cells.append("")
                continue
            line = [sys.executable, "-m", "jaxdag", *command]
            seconds, _, errors = timed(line, cores, limit, Path(cache), stdout=subprocess.DEVNULL)
            cells.append("failed" if "error:" in errors.lower() else _time_within(seconds, limit))
    for peer, path in peers.items():
        try:
            seconds = PEERS[peer](Path(path).absolute(), job, limit)
        except RuntimeError as failure:
            print(f"{peer} failed on {name}: {failure}", file=sys.stderr)
            return [*cells, f"{peer} failed", ""]
        if seconds is not None:
            over = "over " * (limit <= seconds < limit + 1)
            ratio = over + _rounded(seconds / second)
            ratio = f"**{ratio}**" if seconds < second else ratio
            return [*cells, f"{peer} {_time_within(seconds, limit)}", ratio]
    return [*cells, "", ""]


def _time_calls(job: Job) -> None:
    """The second call is the best of a few if it is quick, as for the peers in Python."""
    call, seconds = job.call(), []
    while len(seconds) < 2 or (seconds[1] < _QUICK_SECONDS and len(seconds) <= _REPEATS):
        began = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - began)
    # `getrusage` would report the parent's peak.
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps([seconds[0], min(seconds[1:]), int(peak[1]) // 1024]))


def _rounded(number: float) -> str:
    return f"{float(f'{number:.2g}'):,g}"


def _time_within(seconds: float, limit: float) -> str:
    return "over " * (limit <= seconds < limit + 1) + _text(seconds)


def _text(seconds: float) -> str:
    return f"{_rounded(1000 * seconds)} ms" if seconds < 0.1 else f"{_rounded(seconds)} s"


if __name__ == "__main__":
    main()
