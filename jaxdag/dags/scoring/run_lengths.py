"""Sums the terms of the runs of equal keys, without listing the short runs.

In a large set most cells hold a few rows. With a bit for each row, which says whether it continues
a run, the runs of each small length are counted 64 rows at a time.
"""

import numpy as np
from numpy.typing import NDArray

from jaxdag.dags.scoring.cell_terms import CellTerms

_LONGEST_SHORT_RUN = 7  # no two longer runs start or end within one byte


def sums_over_runs(continues: NDArray[np.bool_], terms: CellTerms, offsets: NDArray) -> NDArray:
    """Takes `[sets, rows - 1]`: whether each key equals the next. Returns `[sums, sets]`."""
    sets, rows = len(continues), continues.shape[1] + 1
    octets = np.zeros((sets, (rows // 64 + 1) * 8), np.uint8)
    octets[:, : (rows + 6) // 8] = np.packbits(continues, axis=1, bitorder="little")
    words = octets.view("<u8").ravel()
    # Each step takes one bit off every run, so `beyond[k]` sums max(length - k, 0) over the runs.
    beyond = np.full((_LONGEST_SHORT_RUN + 2, sets), rows)
    for step in range(1, len(beyond)):
        beyond[step] = np.einsum("sw->s", np.bitwise_count(words).reshape(sets, -1), dtype="i4")
        if step < len(beyond) - 1:
            long, earlier = words, _shifted(words)
            words = long & earlier
    lengths = np.arange(1, _LONGEST_SHORT_RUN + 1)[:, None].repeat(sets, axis=1)
    sums = (terms.of(lengths, offsets) * np.diff(beyond, 2, axis=0)).sum(axis=1)

    lengths = _positions(earlier & ~long) - _positions(long & ~earlier) + _LONGEST_SHORT_RUN
    runs = beyond[-2] - beyond[-1]
    of_long = terms.of(lengths, offsets.repeat(runs))
    sums[:, runs > 0] += np.add.reduceat(of_long, (runs.cumsum() - runs)[runs > 0], axis=1)
    return sums


def _positions(words: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Lists the bits that are set, if no byte has two."""
    octets = words.astype("<u8", copy=False).view(np.uint8)
    occupied = np.flatnonzero(octets != 0)
    return 8 * occupied + np.bitwise_count(octets.take(occupied) - 1)


def _shifted(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Moves every bit up by one place, across the words."""
    shifted = words + words
    shifted[1:] |= words[:-1] >> 63
    return shifted
