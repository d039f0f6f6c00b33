"""Coverage of sampled marginals and of TPA's band over many seeds, against exact values.

Exits with 1 if a miss rate exceeds delta.
"""

import argparse
import sys
from unittest import mock

import numpy as np

from benchmarks.instances import NAMES, instance
from jaxdag import orders
from jaxdag.orders.part_samplers import Coupling


def marginal_errors(name: str, seeds: int, error: float, delta: float) -> np.ndarray:
    """Returns the largest error of each seed, over the error that it states."""
    poset, found = instance(name, 1), []
    truth = orders.marginals(poset, method="exact")
    # A poset with exact marginals would be traced back, but the chains are what is to be tested.
    with mock.patch("jaxdag.orders.questions.replicas.Fastest", Coupling):
        for seed in range(seeds):
            own = orders.marginals(poset, method="sample", error=error, delta=delta, key=seed)
            tables = ("precedence", "rank_probability")
            found.append(
                max(np.abs(getattr(own, key) - getattr(truth, key)).max() for key in tables)
            )
    return np.array(found) / error


def band_errors(seeds: int, delta: float) -> np.ndarray:
    """Returns the largest error of each seed over the band's width, for three unrelated covers."""
    found = []
    for seed in range(seeds):
        curve = orders.volume_curve([(0, 1), (2, 3), (4, 5)], runs=300, delta=delta, key=seed)
        truth = 3 * np.log1p(-((1 - curve.slacks) ** 2) / 2)
        lower, upper = curve.log_lower, curve.log_upper
        found.append((np.abs(2 * truth - lower - upper) / (upper - lower))[:-1].max())
    return np.array(found)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posets", nargs="*", default=["avgdeg3_30", "grid_49"], help=NAMES)
    parser.add_argument("--error", type=float, default=0.05)
    parser.add_argument("--delta", type=float, default=0.05)
    parser.add_argument("--seeds", type=int, default=200)
    options = parser.parse_args()
    seeds, delta = options.seeds, options.delta
    rows = {name: marginal_errors(name, seeds, options.error, delta) for name in options.posets}
    rows["TPA's band"] = band_errors(seeds, delta)
    print("| bound | misses | largest error, as a share of the bound |\n|---|---|---|")
    for name, shares in rows.items():
        print(f"| {name} | {(shares > 1).sum()} of {seeds} | {shares.max():.2f} |")
    return int(any((shares > 1).mean() > delta for shares in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
