"""Nanoseconds per replica and step of each chain, beside a plain C loop. Needs `cc`.

Pin it to one core with `taskset -c 0`. Both sides report processor time, and take turns.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from jaxdag import mixing, orders
from jaxdag._runtime.run import Run
from jaxdag.mixing.replicas import Chunks, Replicas

STEPS = {"swap": 30_000, "insertion": 5000, "shuffle": 1000}
CHUNKS = Chunks(2, 1024, 2048)
ROUNDS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50], help="from 4 to 512")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--million", action="store_true", help="also run a million replicas")
    options = parser.parse_args()

    print("| elements | chain | C | jaxdag | ratio | mean position of one element, in each |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "chains"), Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-O3", "-march=native", source, "-o", program], check=True)
        for size in options.sizes:
            for name in STEPS:
                print(_row(program, name, _poset(size, options.seed)), flush=True)

    if options.million:
        poset, began = _poset(50, options.seed), time.perf_counter()
        result = mixing.estimate(poset, "insertion", replicas=1_000_000, key=options.seed)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"\n{result}: {time.perf_counter() - began:.0f} s, {megabytes:.0f} MB")


def _poset(size: int, seed: int) -> orders.Poset:
    """A random poset whose labels are in the order of a linear extension, as the C loops need."""
    drawn = orders.families.random_dag(size, 3, key=seed)
    return orders.Poset.from_edges(drawn.covers, next(orders.iterate(drawn)))


def _row(program: Path, name: str, poset: orders.Poset) -> str:
    _in_jaxdag(name, poset, 1, 0)  # compiles
    rounds = [
        (_in_c(program, name, poset, STEPS[name]), _in_jaxdag(name, poset, STEPS[name], seed))
        for seed in range(ROUNDS)
    ]
    (theirs, their_position), (ours, our_position) = np.median(rounds, axis=0)
    times = f"{theirs:.1f} ns | {ours:.1f} ns | {theirs / ours:.2f}"
    return f"| {len(poset)} | {name} | {times} | {their_position:.1f}, {our_position:.1f} |"


def _in_jaxdag(name: str, poset: orders.Poset, steps: int, seed: int) -> tuple[float, float]:
    """Returns the nanoseconds of a step, and the mean final position of the first element."""
    chain, start = getattr(mixing, name)(poset), np.arange(len(poset))
    replicas = Replicas(chain, poset, start, CHUNKS, [0, steps], seed, Run.alone())
    began = time.process_time()
    total = replicas.observe(steps, lambda positions: np.asarray(positions)[0].sum()).sum()
    return 1e9 * (time.process_time() - began) / replicas.count / steps, total / replicas.count


def _in_c(program: Path, name: str, poset: orders.Poset, steps: int) -> tuple[float, float]:
    matrix = " ".join(map(str, [len(poset), *poset.to_matrix().astype(int).ravel()]))
    command = [str(program), name, str(CHUNKS.replicas), str(steps)]
    printed = subprocess.run(command, input=matrix, capture_output=True, text=True, check=True)
    nanoseconds, position = map(float, printed.stdout.split())
    return nanoseconds, position


if __name__ == "__main__":
    main()
