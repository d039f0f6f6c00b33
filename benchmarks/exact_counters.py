"""Exact counts of sparse posets beside lecount's `dp` and linext's `exact`, each on one core.

The times are those of whole processes. With `--agreement`, it instead compares splitting and
elimination with the sweep over ideals on that many random posets, as integers.
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.instances import NAMES, instance, write_matrix
from benchmarks.processes import run_jaxdag, run_linext, timed
from jaxdag.orders import Poset, families
from jaxdag.orders.decomposition import Decomposition
from jaxdag.orders.exact.core import candidate_cores
from jaxdag.orders.exact.elimination.plan import plan_elimination
from jaxdag.orders.exact.ideals import best_plan
from jaxdag.orders.exact.listed import plan_listing
from jaxdag.orders.exact.splitting.plan import plan_splitting
from jaxdag.orders.exact.tiny import TinyCount
from jaxdag.orders.exact.tree import TreePlan


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posets", nargs="*", help=NAMES + "; NAME:K takes K random elements")
    parser.add_argument("--lecount", type=Path, help="a peer's executable")
    parser.add_argument("--linext", type=Path, help="a peer's executable")
    parser.add_argument("--integer", action="store_true", help="ask jaxdag for the exact integer")
    parser.add_argument("--seed", type=int, default=1, help="of the posets")
    parser.add_argument("--ratio", type=float, default=20, help="stop a peer this far behind")
    parser.add_argument("--limit", type=float, default=60, help="seconds for jaxdag")
    parser.add_argument("--agreement", type=int, default=0, metavar="POSETS")
    options = parser.parse_args()
    if options.agreement:
        return int(_disagreements(options.agreement, options.seed) > 0)
    print("| poset | ln count | jaxdag | MB | lecount | linext |\n" + "|---" * 6 + "|")
    for name in options.posets:
        source, _, size = name.partition(":")
        poset = instance(source, options.seed)
        if size:
            poset = families.random_subposet(poset, int(size), key=options.seed)
        print("|", " | ".join([Path(name).name, *_timings(poset, options)]), "|", flush=True)
    return 0


def _timings(poset: Poset, options: argparse.Namespace) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = write_matrix(poset, Path(folder, "poset.txt"))
        own = run_jaxdag(
            path, ["--method", "exact", *["--integer"] * options.integer], 1, options.limit
        )
        value = "none" if own.log_count is None else f"{own.log_count:.6f}"
        patience, peers = max(options.ratio * own.seconds, 2), [None, None]
        if options.lecount:
            peers[0] = timed([options.lecount, path, "--algorithm=dp"], 1, patience)[0]
        if options.linext:
            peers[1] = run_linext(options.linext, path, "exact", (1, 0.25), patience).seconds
    cells = ["" if t is None else f"{'over ' * (t >= patience)}{t:.2f} s" for t in peers]
    return [value, f"{own.seconds:.2f} s", f"{own.megabytes:.0f}", *cells]


def _disagreements(posets: int, seed: int) -> int:
    rng, compared, wrong = np.random.default_rng(seed), 0, 0
    while compared < posets:
        poset = families.random_dag(
            int(rng.integers(8, 25)), rng.uniform(2, 4.5), key=int(rng.integers(2**31))
        )
        for part in Decomposition(poset.dag).parts:
            if not TreePlan.suits(part) and (elimination := plan_elimination(part, 1, 1e9)):
                cores = list(candidate_cores(part))
                plans = [best_plan(cores, math.inf, 1e9), plan_listing(cores, 1e9), elimination]
                plans += filter(None, [plan_splitting(part, 9, 1e9), TinyCount.within(part, 1e9)])
                counts = {plan.integer(plan.log_count().log_upper) for plan in plans}
                compared, wrong = compared + 1, wrong + (len(counts) > 1)
    print(f"{wrong} of {compared} posets have counts that differ")
    return wrong


if __name__ == "__main__":
    sys.exit(main())
