"""Many weighted choices at once."""

import numpy as np
from numpy.typing import NDArray


def choose(
    cumulative: NDArray, rows: NDArray, rng: np.random.Generator, totals: NDArray | None = None
) -> NDArray[np.intp]:
    """A column for each of `rows`, by weights whose running sums are `cumulative[row]`.

    With `totals`, only among the columns up to where the running sum reaches that.
    """
    width = cumulative.shape[1]
    # Above 0, so that a weight of 0 is never taken.
    target = (1 - rng.random(len(rows))) * (cumulative[rows, -1] if totals is None else totals)
    if len(rows) * width < 4096:
        return (cumulative[rows] < target[:, None]).sum(axis=1)
    flat, first = cumulative.ravel(), rows * width
    place, last = first.copy(), first + (width - 1)
    for bit in reversed(range((width - 1).bit_length())):
        place += (flat[np.minimum(place + ((1 << bit) - 1), last)] < target) << bit
    return place - first
