"""Seconds that other programs take on a job. Each is given as NAME=PATH."""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.instances import write_matrix
from benchmarks.jobs import SAMPLES, Job
from benchmarks.processes import timed
from jaxdag import io
from jaxdag.dags import subsets

Peer = Callable[[Path, Job, float], float | None]
"""From its path, a job and a time limit to seconds, or None if it does not do the job."""

_BEST_OF = """
import timeit
seconds = timeit.timeit(call, number=1)
print("seconds", min([seconds, *timeit.repeat(call, number=1, repeat=7 * (seconds < 0.5))]))
"""


def _process(command: list, limit: float, **popen: object) -> tuple[float, str]:
    seconds, _, output = timed(command, 1, limit, **popen)  # type: ignore[arg-type]
    return seconds, output


def _in_python(python: Path, setup: str, limit: float) -> float:
    seconds, output = _process([python, "-c", setup + _BEST_OF], limit)
    if found := re.search(r"^seconds (\S+)", output, re.MULTILINE):
        return float(found[1])
    if seconds < limit:
        raise RuntimeError(output)
    return seconds


def linext(program: Path, job: Job, limit: float) -> float | None:
    if job.kind != "orders.count" or len(job.input) > 1024:
        return None
    method = "exact" if len(job.input) <= 56 else "relaxtpa-avx512"
    matrix = write_matrix(job.input, job.folder / "matrix.txt")
    return _process([program, matrix, method, 0.1, 0.05], limit)[0]


def gibby(program: Path, job: Job, limit: float) -> float | None:
    if job.kind != "dags.score":
        return None
    options = f"-iter 0 -p 0 -P 0 -M 2 -d {job.parent_limit}".split()
    seconds, output = _process([program, job.file, *options], limit, cwd=job.folder)
    if seconds < limit and "(100.000%) left" not in output:
        raise RuntimeError(output)
    return seconds


def bene(script: Path, job: Job, limit: float) -> float | None:
    """The path of its data2net.sh."""
    if job.kind != "dags.best" or job.input.shape[1] > 20:
        return None
    np.savetxt(data := job.folder / "bene.idt", job.input, "%d")
    states = ("\t".join(map(str, [i, *range(top + 1)])) for i, top in enumerate(job.input.max(0)))
    (names := job.folder / "bene.vd").write_text("\n".join(states) + "\n")
    options = ["-m", job.max_parents] if job.max_parents else []
    return _process([script, names, data, 1, job.folder / "bene", *options], limit)[0]


def sumu(python: Path, job: Job, limit: float) -> float | None:
    """The path of a Python that has it."""
    if job.kind != "dags.marginals" or (size := job.input.shape[1]) > 17:
        return None
    scores, table = job.scores(), np.full((size, 1 << size - 1), -np.inf)
    for node, row in enumerate(table):
        row[subsets.without(scores.parent_sets[node], node)] = scores.log_weights[node]
    np.save(path := job.folder / "weights.npy", table)
    setup = f"import numpy, sumu\nw = numpy.load({str(path)!r})\ncall = lambda: sumu.aps(w)"
    return _in_python(python, setup, limit)


def modular(program: Path, job: Job, limit: float) -> float | None:
    """modular-dag-sampling. It draws a few DAGs, and its time for the rest is scaled up."""
    if job.kind == "dags.uniform" and job.input <= 1000:
        command, few = [program, "symmetric", "uniform", job.input], min(job.samples, 10)
    elif job.kind == "dags.sample" and job.input.shape[1] <= 15:
        io.write_scores(job.scores(), path := job.folder / "modular.jkl")
        command, few = [program, "nonsymmetric", path], 100
    else:
        return None
    seconds, output = _process([*command, few], limit, stdout=subprocess.DEVNULL)
    print(f"modular-dag-sampling, {job.input_name}: {' '.join(output.split())}", file=sys.stderr)
    each = re.search(r"Per DAG: (\S+?)s", output)
    return seconds + (job.samples - few) * float(each[1]) if each else seconds


def cliquepicking(python: Path, job: Job, limit: float) -> float | None:
    calls = {
        "count": "lambda: cliquepicking.mec_size(pairs)",
        "count-networkx": "lambda: cliquepicking.mec_size("
        "[(a, b) for a, others in graph.adjacency() for b in others])",
        "sample": "cliquepicking.MecSampler(pairs).sample_dag",
    }
    if job.family != "mec" or not (call := calls.get(re.sub("-matrix|-pairs", "", job.verb))):
        return None
    graph = "import networkx\ngraph = networkx.DiGraph(pairs)\n" * ("graph" in call)
    seconds = _in_python(python, f"import cliquepicking\n{_pairs(job)}{graph}call = {call}", limit)
    return seconds * (SAMPLES if job.verb == "sample" else 1)


def pgmpy(python: Path, job: Job, limit: float) -> float | None:
    if job.kind != "mec.essential":
        return None
    return _in_python(
        python, f"from pgmpy.base import DAG\n{_pairs(job)}call = DAG(pairs).to_pdag", limit
    )


def count_mao(program: Path, job: Job, limit: float) -> float | None:
    method = {
        "mec.root-picking": "He et al. 2015",
        "mec.memoised": "Dynamic Programming",
        "mec.clique-tree": "Tree Decomposition DP",
    }.get(job.kind)
    if method is None:
        return None
    np.savetxt(
        path := job.folder / "matrix.txt",
        job.input.to_matrix(),
        "%d",
        header=str(len(job.input)),
        comments="",
    )
    with path.open() as matrix:
        seconds, output = _process([program, method], limit, stdin=matrix)
    if seconds < limit and not output.strip().isdigit():
        raise RuntimeError(output)
    return seconds


def _pairs(job: Job) -> str:
    np.save(path := job.folder / "pairs.npy", job.input.to_arcs()[1:3])
    return f"import numpy\npairs = list(zip(*numpy.load({os.fspath(path)!r}).tolist()))\n"


PEERS: dict[str, Peer] = {
    peer.__name__.replace("_", "-"): peer
    for peer in (linext, gibby, bene, sumu, modular, cliquepicking, pgmpy, count_mao)
}
