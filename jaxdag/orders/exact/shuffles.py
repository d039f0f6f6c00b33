"""The ranks of elements when two sequences are interleaved uniformly."""

import numpy as np
from numpy.typing import NDArray


def others_ahead(count: int, others: int, log_factorial: NDArray) -> NDArray:
    """Returns `[k, j]`: the chance that j of the others precede element k of `count`."""

    def log_ways(first: NDArray | int, second: NDArray | int) -> NDArray:
        return log_factorial[first + second] - log_factorial[first] - log_factorial[second]

    k, j = np.arange(count)[:, None], np.arange(others + 1)
    earlier = log_ways(k, j)
    return np.exp(earlier + earlier[::-1, ::-1] - log_ways(count, others))
