"""Times exact counts of small posets in a loop, beside a memoised recursion in plain Python."""

import argparse
import functools
import timeit

from jaxdag import orders


def recursion(successors: dict[int, list[int]]) -> int:
    """Removes a maximal element in every possible way."""
    above = [sum(1 << head for head in successors[node]) for node in range(len(successors))]

    @functools.cache
    def count(ideal: int) -> int:
        tops = [1 << v for v, own in enumerate(above) if ideal >> v & 1 and not ideal & own]
        return sum(count(ideal ^ top) for top in tops) if ideal else 1

    return count(2 ** len(above) - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[6, 8, 10, 12, 14, 16, 20, 24])
    parser.add_argument("--degree", type=float, default=3)
    parser.add_argument("--posets", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("| elements | recursion | from successors | ratio | from a `Poset` | ratio |")
    print("|---" * 6 + "|")
    for size in options.sizes:
        seeds = range(options.seed * options.posets, (options.seed + 1) * options.posets)
        posets = [orders.families.random_dag(size, options.degree, key=seed) for seed in seeds]
        lists = [{a: list(own) for a, own in p.to_networkx().adjacency()} for p in posets]
        assert list(map(recursion, lists)) == [orders.count(own).count for own in lists]
        plain, *ours = (
            min(timeit.repeat(lambda own=own: list(map(*own)), number=1)) / len(posets)
            for own in ((recursion, lists), (orders.count, lists), (orders.count, posets))
        )
        cells = "".join(f" {1e6 * own:,.0f} µs | {plain / own:.2f} |" for own in ours)
        print(f"| {size} | {1e6 * plain:,.0f} µs |{cells}", flush=True)


if __name__ == "__main__":
    main()
