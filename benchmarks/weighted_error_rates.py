"""How often estimates with strengths miss the exact value, and how far samples are from exact.

Exits with 1 if there are more misses than delta explains, or if sampled precedences are further
from the exact ones than Hoeffding's bound allows.
"""

import argparse
import math
import sys

import numpy as np
from scipy import stats

from benchmarks.instances import NAMES, instance
from jaxdag import orders
from jaxdag._numerics.stopping import hoeffding_error
from jaxdag.orders.weighted.marginals import exact_marginals
from jaxdag.orders.weighted.strengths import strengths_of_nodes

_FALSE_ALARM = 1e-3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posets", nargs="+", help=NAMES)
    parser.add_argument("--spreads", nargs="+", type=float, default=[1, 2], help="of ln strength")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--samples", type=int, default=50_000)
    parser.add_argument("--epsilon", type=float, default=0.1)
    parser.add_argument("--delta", type=float, default=0.25)
    options = parser.parse_args()
    print("| poset | spread | ln P | misses | mean error | worst precedence | allowed |")
    print("|---" * 7 + "|")
    passed = [_check(name, own, options) for name in options.posets for own in options.spreads]
    return int(not all(passed))


def _check(name: str, spread: float, options: argparse.Namespace) -> bool:
    poset = instance(name, 1)
    strengths = np.random.default_rng(1).lognormal(0, spread, len(poset))
    truth = orders.probability(poset, strengths, method="exact").log_probability
    settings = {"method": "anneal", "epsilon": options.epsilon, "delta": options.delta}
    found = [orders.probability(poset, strengths, key=k, **settings) for k in range(options.runs)]
    misses = sum(not own.log_lower <= truth <= own.log_upper for own in found)
    errors = np.array([own.log_probability - truth for own in found])

    exact = exact_marginals(poset.dag, strengths_of_nodes(poset, strengths), math.inf, 4e9)[0]
    drawn = orders.sample(poset, options.samples, strengths=strengths, method="coupling", key=0)
    ranks = drawn.ranks[:, poset.order]
    worst = np.abs([(ranks[:, [a]] < ranks).mean(axis=0) for a in range(len(poset))] - exact).max()
    allowed = hoeffding_error(options.samples, math.comb(len(poset), 2), _FALSE_ALARM)
    print(
        f"| {name} | {spread:g} | {truth:.3f} | {misses} of {options.runs} | {errors.mean():+.4f} "
        f"± {stats.sem(errors):.4f} | {worst:.4f} | {allowed:.4f} |",
        flush=True,
    )
    return (
        stats.binom.sf(misses - 1, options.runs, options.delta) > _FALSE_ALARM and worst <= allowed
    )


if __name__ == "__main__":
    sys.exit(main())
