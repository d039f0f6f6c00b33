"""Nanoseconds per replica and step of each chain, beside a plain C loop. Needs `cc`.

Pin it to one core with `taskset -c 0`.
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

STEPS = {"swap": 100_000, "insertion": 10_000, "shuffle": 2000}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--million", action="store_true", help="also run a million replicas")
    options = parser.parse_args()
    drawn = orders.families.random_dag(options.size, 3, key=options.seed)
    poset = orders.Poset.from_edges(drawn.covers, next(orders.iterate(drawn)))
    matrix = f"{len(poset)} " + " ".join(map(str, poset.to_matrix().astype(int).ravel()))

    print(
        "| chain | jaxdag | C | ratio | mean place of one element, in each |\n" + "|---" * 5 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "chains"), Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-O3", "-march=native", source, "-o", program], check=True)
        for name, steps in STEPS.items():
            chain, start = getattr(mixing, name)(poset), np.arange(len(poset))
            for length in (1, steps):  # the first compiles
                replicas = Replicas(
                    chain,
                    poset,
                    start,
                    Chunks(4, 1024, 4096),
                    [0, length],
                    options.seed,
                    Run.alone(),
                )
                began = time.perf_counter()
                place = (
                    replicas.observe(length, lambda places: places[0].sum()).sum() / replicas.count
                )
                ours = 1e9 * (time.perf_counter() - began) / replicas.count / steps
            command = [program, name, str(replicas.count), str(steps)]
            printed = subprocess.run(
                command, input=matrix, capture_output=True, text=True, check=True
            )
            theirs, their_place = map(float, printed.stdout.split())
            times = f"{ours:.2f} ns | {theirs:.2f} ns | {theirs / ours:.2f}"
            print(f"| {name} | {times} | {place:.1f}, {their_place:.1f} |", flush=True)

    if options.million:
        began = time.perf_counter()
        result = mixing.estimate(poset, "insertion", replicas=1_000_000, key=options.seed)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"\n{result}: {time.perf_counter() - began:.0f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
