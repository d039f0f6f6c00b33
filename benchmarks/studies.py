"""Times whole commands of a causal study, with their peak memory.

python -m benchmarks.studies sachs sachs.2005.interventional.csv
python -m benchmarks.studies answers TABLE CAUSE [OPTIONS]
python -m benchmarks.studies mixed COLUMNS ROWS [OPTIONS]
python -m benchmarks.studies design NODES EDGES
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from jaxdag import dags, mec

_FEATURES = ("adjacent", "cpdag", "ancestor", "blanket")


def timed(title: str, *arguments: object) -> None:
    start, command = time.perf_counter(), [sys.executable, "-m", "jaxdag", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, processor = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    failure = f"  exit status {os.waitstatus_to_exitcode(status)}" * bool(status)
    times = f"{seconds:6.2f} s{processor:7.2f} s of CPU"
    print(f"{title:<22}{times}{usage.ru_maxrss / 1e3:6.0f} MB{failure}", flush=True)


def answers(table: str, cause: str, *options: str) -> None:
    source = [table, *options, "--seed", 1]
    for title in "edges, first", "edges":
        timed(title, "dags", "marginals", *source)
    for feature in _FEATURES:
        timed(feature, "dags", "marginals", *source, "--feature", feature)
    timed("effects", "dags", "effects", *source, "--cause", cause)


def sachs(table: str) -> None:
    answers(table, "pkc", "--interventions", "target")


def mixed(columns: str, rows: str, *options: str) -> None:
    """Scores one linear network twice: with all columns in three bins, and with half of them."""
    size, rng = int(columns), np.random.default_rng(7)
    dag = dags.sample(dags.Symmetric(size, max_parents=3, edges=size * 5 // 4), key=7).adjacency[0]
    numbers = rng.normal(size=(int(rows), size)) @ np.linalg.inv(np.eye(size) - 0.7 * dag)
    states = (numbers > np.quantile(numbers, [1 / 3, 2 / 3], axis=0)[:, None]).sum(axis=0)
    is_early = np.argsort(np.argsort(np.linalg.inv(np.eye(size) - dag).sum(axis=0))) < size // 2
    header = ",".join(f"v{column}" for column in range(size))
    with tempfile.TemporaryDirectory() as folder:
        for title, table in ("states", states), ("mixed", np.where(is_early, states, numbers)):
            np.savetxt(
                path := Path(folder, "table.csv"), table, "%.5g", ",", header=header, comments=""
            )
            timed(title, "dags", "score", path, *options, "-o", Path(folder, "scores"))


def design(nodes: str, edges: str) -> None:
    graph = mec.random_chordal(int(nodes), int(edges), key=7)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "class.txt")).write_text(
            "".join(f"{a} -- {b}\n" for a, b in graph.undirected)
        )
        timed(f"design, {edges} edges", "mec", "design", path, "-k", 3)


if __name__ == "__main__":
    {"sachs": sachs, "answers": answers, "mixed": mixed, "design": design}[sys.argv[1]](
        *sys.argv[2:]
    )
