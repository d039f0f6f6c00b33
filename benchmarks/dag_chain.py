"""Measures the chain for DAGs, and the pruned scores that it runs on.

    python -m benchmarks.dag_chain commands TABLE... [--max-parents 4]
    python -m benchmarks.dag_chain gibby TABLE... --program PATH [--limit SECONDS]
    python -m benchmarks.dag_chain coverage TABLE... [--seeds 20] [--counts 20]
    python -m benchmarks.dag_chain pruning TABLE...
    python -m benchmarks.dag_chain best TABLE... [--networks FOLDER] [--pgmpy]

All use BDeu and the fair prior. `commands` times whole processes on one core, with an empty compile
cache. The others report the processor time of the work. Each prints rows of a Markdown table.
"""

import argparse
import gzip
import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from benchmarks.processes import timed
from jaxdag import dags, io

AGREEMENT, SNAPSHOTS = 0.02, 50


def scored(table, arguments, prune=True):
    return dags.score(table, prior="fair", max_parents=arguments.max_parents, prune=prune)


def with_seconds(function, *arguments, **options):
    began = time.process_time()
    return function(*arguments, **options), time.process_time() - began


def commands(table, arguments):
    limit = [] if arguments.max_parents is None else ["--max-parents", arguments.max_parents]
    command = [sys.executable, "-m", "jaxdag", "dags", "marginals", table, "--json", *limit]
    seconds, megabytes, output = timed([*command, "--prior", "fair"], 1, arguments.limit)
    found = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    error = f"{found[0]['error']:.3f}" if found else "stopped"
    return f"{seconds:.1f} s", f"{megabytes:.0f} MB", error


def gibby(table, arguments):
    """Two independent runs of each program, on one file of scores."""
    import jax

    scores = scored(table, arguments)
    jax.clear_caches()
    (first, cold), (second, warm) = (
        with_seconds(dags.marginals, scores, method="gibbs", key=key) for key in (1, 2)
    )
    ours = abs(first.edge_probability - second.edge_probability).max()
    with tempfile.TemporaryDirectory() as folder:
        io.write_scores(scores, path := Path(folder, "scores.jkl"))
        _, pilot = _run_gibby(arguments.program, path, 4, 1)
        stride = max(round(4 * arguments.limit / pilot), 1)
        runs = [_run_gibby(arguments.program, path, stride, seed) for seed in (2, 3)]
    gaps = abs(runs[0][0] - runs[1][0]).max(axis=(1, 2))
    seconds = np.mean([own for _, own in runs]) * np.arange(5, SNAPSHOTS + 1, 5) / SNAPSHOTS
    agreed = np.flatnonzero(gaps <= AGREEMENT)
    theirs = f"{seconds[agreed[0]]:.1f} s" if len(agreed) else f"over {seconds[-1]:.0f} s"
    between = (
        abs(
            runs[0][0][-1] + runs[1][0][-1] - first.edge_probability - second.edge_probability
        ).max()
        / 2
    )
    return (
        f"{cold:.1f} s",
        f"{warm:.1f} s",
        f"{ours:.3f}",
        theirs,
        f"{gaps[-1]:.3f}",
        f"{between:.3f}",
    )


def _run_gibby(program, path, stride, seed):
    """Returns the estimates at ten lengths, each without its first fifth, and the sampling time."""
    options = ["-p", 0, "-iter", stride * SNAPSHOTS, "-burnin", 0, "-iPPE", stride, "-R", seed]
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    subprocess.run(
        [program.resolve(), path, *map(str, options)],
        cwd=path.parent,
        capture_output=True,
        check=True,
    )
    seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    notes = next(path.parent.glob(f"results/*_p_R{seed}_*")).read_text().splitlines()[-2:]
    preparing, sampling = (float(line.split()[-1]) for line in notes)
    means = np.loadtxt(next(path.parent.glob(f"results/*_iPPE_R{seed}_*")))
    sums = means.reshape(SNAPSHOTS, -1, means.shape[1]) * np.arange(1, SNAPSHOTS + 1)[:, None, None]
    windows = [(sums[5 * k - 1] - sums[k - 1]) / (4 * k) for k in range(1, SNAPSHOTS // 5 + 1)]
    return np.array(windows), seconds * sampling / (preparing + sampling)


def coverage(table, arguments):
    """How often the stated errors hold against the exact sums on the full lists."""
    scores = scored(table, arguments, prune=False)
    exact, misses, worst, deviations = dags.marginals(scores), [0, 0], 0, []
    for key in range(arguments.seeds):
        found = dags.marginals(scores, method="gibbs", key=key)
        gap = abs(found.edge_probability - exact.edge_probability).max()
        misses[0] += gap > found.error
        worst = max(worst, gap)
    for key in range(arguments.counts):
        count = dags.count(scores, method="gibbs", key=key)
        misses[1] += not count.log_lower <= exact.log_count <= count.log_upper
        deviations.append(count.log_count - exact.log_count)
    spread = f"{np.mean(deviations):+.3f} ± {np.std(deviations):.3f}"
    return arguments.seeds, misses[0], f"{worst:.3f}", arguments.counts, misses[1], spread


def pruning(table, arguments):
    """What pruning loses: by the exact sums up to 20 columns, and by long chains beyond."""
    full, pruned = (scored(table, arguments, prune) for prune in (False, True))
    if len(full) <= 20:
        whole, part = dags.marginals(full), dags.marginals(pruned)
        lost = f"{-np.expm1(part.log_count - whole.log_count):.1e}"
    else:  # the flag keeps the chain from pruning the full lists itself
        unpruned = dags.Scores(full.labels, full.parent_sets, full.log_weights, is_pruned=True)
        whole, part = (dags.marginals(own, error=0.005, key=1) for own in (unpruned, pruned))
        lost = "not measured"
    gap = abs(whole.edge_probability - part.edge_probability).max()
    return f"{full.number_of_sets:,}", f"{pruned.number_of_sets:,}", lost, f"{gap:.1e}"


def best(table, arguments):
    """The chain's score less that of the exact optimum, the generating network, and pgmpy."""
    data = io.read_table(table)
    scores, scoring = with_seconds(scored, data, arguments, len(data.labels) > 25)
    found, searching = with_seconds(dags.best, scores, method="gibbs", key=1)
    row = [f"{scoring + searching:.1f} s"]
    if len(scores) <= 25:
        row.append(f"exact {found.score - dags.best(scores).score:+.1e}")
    if arguments.networks:
        with gzip.open(arguments.networks / f"{table.stem.split('-')[0]}.bif.gz") as file:
            edges = _edges_of_network(file.read().decode())
        row.append(f"network {found.score - _score_of(data, edges):+.1f}")
    if arguments.pgmpy:
        edges, seconds = with_seconds(_hill_climbing, data, arguments.max_parents)
        row += [f"pgmpy {found.score - _score_of(data, edges):+.1f}", f"{seconds:.1f} s"]
    return row


def _edges_of_network(text):
    heads = (
        part.split(")")[0].strip(" (").partition("|") for part in text.split("probability")[1:]
    )
    return [
        (p.strip(), child.strip()) for child, _, parents in heads for p in parents.split(",") if p
    ]


def _score_of(data, edges):
    """Each node gets a list that holds only its own parent set."""
    present = set(edges)
    absent = [(a, b) for a in data.labels for b in data.labels if a != b and (a, b) not in present]
    return dags.score(data, prior="fair", prune=False, required=edges, forbidden=absent).of_dag(
        edges
    )


def _hill_climbing(data, max_parents):
    import pandas as pd
    from pgmpy.estimators import BDeu, HillClimbSearch

    frame = pd.DataFrame(dict(zip(data.labels, data.columns, strict=True))).astype("category")
    score = BDeu(frame, equivalent_sample_size=1)
    search = HillClimbSearch(frame).estimate(score, max_indegree=max_parents, show_progress=False)
    return list(search.edges())


def main():
    jobs = {job.__name__: job for job in (commands, gibby, coverage, pruning, best)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=jobs)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--max-parents", type=int)
    parser.add_argument("--limit", type=float, default=600, help="seconds for each run")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--counts", type=int, default=20, help="seeds for ln Z")
    parser.add_argument("--program", type=Path, help="Gibby's")
    parser.add_argument("--networks", type=Path, help="holds NAME.bif.gz for a table NAME-*.dat")
    parser.add_argument("--pgmpy", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for table in arguments.tables:
        print(
            "|",
            " | ".join(map(str, [table.stem, *jobs[arguments.job](table, arguments)])),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main()
