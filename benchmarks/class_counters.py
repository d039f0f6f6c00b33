"""Redraws the thesis's comparison of the counters for equivalence classes, with Clique-Picking."""

import argparse
import math
import statistics
import time

from matplotlib.figure import Figure

from jaxdag import JaxdagError, mec

METHODS = ("root-picking", "memoised", "clique-tree", "clique-picking")


def seconds(graph: mec.Graph, method: str, limit: float) -> float:
    began = time.perf_counter()
    try:
        mec.count(graph, method=method, time_limit=limit)
    except JaxdagError:
        return math.inf
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure")
    parser.add_argument("--graphs", type=int, default=3, help="for each median")
    parser.add_argument("--limit", type=float, default=5, help="seconds for each count")
    options = parser.parse_args()

    figure = Figure((10, 3.4), layout="constrained")
    for axes, density in zip(figure.subplots(1, 3, sharey=True), (3, 4, 6), strict=True):
        sizes = [2**power for power in range(4, 11)]
        graphs = [
            [mec.random_chordal(size, density * size, key=seed) for seed in range(options.graphs)]
            for size in sizes
        ]
        for method in METHODS:
            medians = []
            for some in graphs:
                median = statistics.median(seconds(graph, method, options.limit) for graph in some)
                if median == math.inf and min(medians, default=median) < median:
                    break
                medians.append(median)
            print(density, method, *(f"{median:.2g}" for median in medians), flush=True)
            axes.loglog(sizes[: len(medians)], medians, ".-", label=method)
        axes.set(title=f"{density} edges a node", xlabel="nodes")
    figure.axes[0].set_ylabel("median seconds")
    figure.legend(METHODS, loc="outside right center", frameon=False)
    figure.savefig(options.figure, dpi=90)


if __name__ == "__main__":
    main()
