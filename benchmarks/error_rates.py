"""Coverage and bias of the estimates over many seeds, on posets with known counts.

Exits with 1 if a miss rate exceeds delta, or a mean error exceeds four standard errors.
"""

import argparse
import math
import re
import sys
from dataclasses import replace

import numpy as np

from benchmarks.instances import NAMES, instance
from jaxdag import orders
from jaxdag._runtime import placement
from jaxdag._runtime.hardware import H100


def known_log_count(name: str, poset: orders.Poset) -> float:
    if re.fullmatch(r"grid_\d+", name):  # by the hook-length formula
        side = range(math.isqrt(len(poset)))
        hooks = math.fsum(math.log(i + j + 1) for i in side for j in side)
        return math.lgamma(len(poset) + 1) - hooks
    return orders.count(poset, method="exact").log_count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = ["avgdeg3_40", "avgdeg9_64", "bipartite20_40", "boolean_32", "fence_50", "grid_49"]
    parser.add_argument("posets", nargs="*", default=defaults, help=NAMES)
    parser.add_argument("--method", default="anneal")
    parser.add_argument("--epsilon", type=float, default=0.1)
    parser.add_argument("--delta", type=float, default=0.05)
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument(
        "--gpu-layout", action="store_true", help="with narrow batches, on any device"
    )
    options = parser.parse_args()
    device = replace(H100, memory=2e7) if options.gpu_layout else placement.current()
    settings = {"method": options.method, "epsilon": options.epsilon, "delta": options.delta}

    print("| poset | ln count | seeds | interval misses | off by over ε | mean error |")
    print("|---" * 6 + "|")
    failed = False
    for name in options.posets:
        poset = instance(name, 1)
        truth = known_log_count(name, poset)
        with placement.placed(device):
            results = [orders.count(poset, key=seed, **settings) for seed in range(options.seeds)]
        errors = np.array([result.log_count - truth for result in results])
        missed = np.mean([not result.log_lower <= truth <= result.log_upper for result in results])
        far_off = np.mean(np.abs(errors) > math.log1p(options.epsilon))
        noise = errors.std(ddof=1) / math.sqrt(len(errors))
        failed |= max(missed, far_off) > options.delta or abs(errors.mean()) > 4 * noise
        cells = [name, f"{truth:.4f}", str(len(errors)), f"{missed:.1%}", f"{far_off:.1%}"]
        print("|", " | ".join(cells), f"| {errors.mean():+.4f} ± {noise:.4f} |", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
