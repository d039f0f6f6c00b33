"""Times the reading of edge lists: `python -m benchmarks.reading`."""

import time

import numpy as np

from jaxdag import io

ROWS = 200_000
SPELLINGS = {
    "`1,2`": "{},{}",
    "`n1,n2`": "n{},n{}",
    '`"n1","n2"`': '"n{}","n{}"',
    "`1 2`": "{} {}",
    "`n1 -> n2`": "n{} -> n{}",
}


def microseconds_per_row(pattern: str, nodes: int) -> float:
    """The best of five runs, from the bytes of a file to a `mec.Graph`."""
    rng = np.random.default_rng(0)
    tails = np.sort(rng.integers(nodes - 1, size=ROWS))
    heads = rng.integers(tails + 1, nodes)
    content = "\n".join(map(pattern.format, tails.tolist(), heads.tolist())).encode()
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        io.parse_graph(content)
        seconds.append(time.perf_counter() - start)
    return min(seconds) / ROWS * 1e6


if __name__ == "__main__":
    print("| a row | µs, among 2,000 nodes | µs, among 50,000 nodes |\n|---|---|---|")
    for name, pattern in SPELLINGS.items():
        times = (microseconds_per_row(pattern, nodes) for nodes in (2000, 50_000))
        print(f"| {name} | " + " | ".join(f"{time:.2f}" for time in times) + " |")
