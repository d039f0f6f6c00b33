"""BDeu, K2 and BIC, from the counts of the configurations that occur."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime import progress
from jaxdag._runtime.workers import in_order
from jaxdag.dags import subsets
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.scoring.counter import Counter

Cell = Callable[[NDArray, float], NDArray]
"""Takes the counts of configurations and the number of possible ones, and returns their terms."""

_CELLS_PER_CHUNK = 2**18
_MEMBERS_PER_CHUNK = 2**16
_STIRLING_FROM = 16  # from here, the series below is right to the last place


def bdeu_cell(ess: float, counts: NDArray, possible: float) -> NDArray:
    return rising_cell(ess / possible, counts, possible)


def rising_cell(start: float, counts: NDArray, _possible: float) -> NDArray:
    """Returns ln Gamma(start + count) - ln Gamma(start), without the slow import of SciPy."""
    first = np.log(np.concatenate([[1], start + np.arange(_STIRLING_FROM)])).cumsum()
    base = start + _STIRLING_FROM
    steps = np.maximum(counts, _STIRLING_FROM) - float(_STIRLING_FROM)
    end = base + steps
    growth = (base - 0.5) * np.log1p(steps / base) + steps * (np.log(end) - 1)
    return first.take(counts, mode="clip") + growth + (_stirling(end) - _stirling(base))


def log_rising(starts: NDArray | float, counts: NDArray) -> NDArray:
    """Like `rising_cell`, for counts that need not be whole."""
    base = starts + _STIRLING_FROM
    end = base + counts
    logs = (base - 0.5) * np.log1p(counts / base) + counts * (np.log(end) - 1)
    logs += _stirling(end) - _stirling(base) + np.log(starts) - np.log(starts + counts)
    for step in range(1, _STIRLING_FROM):
        logs -= np.log1p(counts / (starts + step))
    return logs


def _stirling(x: NDArray | float) -> NDArray | float:
    square = (1 / x) ** 2
    return (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))) / x


def entropy_cell(counts: NDArray, _possible: float) -> NDArray:
    return counts * np.log(np.maximum(counts, 1))


def configurations(arities: NDArray, sets: Bitmasks) -> NDArray[np.float64]:
    """Counts the configurations that each set could have, in floats since int64 would overflow."""
    product = np.ones(len(sets))
    for first in range(0, len(arities), 11):
        factors = arities[first : first + 11].astype(float)
        product *= subsets.products(np, factors)[
            np.asarray(sets >> first & (1 << len(factors)) - 1, int)
        ]
    return product


def cell_sums(
    states: NDArray, arities: NDArray, sets: Bitmasks, cells: list[Cell]
) -> NDArray[np.float64]:
    """Sums each term over the configurations of each set that occur, as `[cells, sets]`."""
    counter = Counter(states, arities)
    possible, is_left = configurations(counter.arities, sets), np.ones(len(sets), bool)
    length = max(min(_CELLS_PER_CHUNK // counter.rows, _MEMBERS_PER_CHUNK // len(states)), 1)
    tasks: list[tuple[NDArray, Callable[[], NDArray]]] = []
    for block in counter.blocks():
        # Sets that differ only in their last column, within the block, share a pass over the rows.
        own = np.flatnonzero((sets >> block.start != 0) & (sets >> block.stop == 0))
        last = np.searchsorted(1 << np.arange(block.stop), sets[own], "right") - 1
        stems = sets[own] ^ 1 << last
        shared = configurations(counter.arities, stems)
        order = np.argsort(stems, kind="stable")
        order = order[shared[order] * counter.arities[block].prod() <= counter.most_bins]
        for some in _chunks(order, shared, length * len(block)):
            arguments = (counter, cells, stems[some], int(shared[some[0]]), block, last[some])
            tasks.append((own[some], partial(_block_sums, *arguments)))
        is_left[own[order]] = False
    for some in _chunks(np.flatnonzero(is_left), possible, length):
        tasks.append((some, partial(_sums, counter, cells, sets[some], float(possible[some[0]]))))

    sums = np.empty((len(cells), len(sets)))
    progress.expect(len(sets))
    found = in_order(lambda task: task[1](), tasks, small=len(tasks) < 50)
    for (some, _), values in zip(tasks, found, strict=True):
        sums[:, some] = values
        progress.advance(len(some))
    return sums


def _chunks(indices: NDArray, possible: NDArray, length: int) -> Iterator[NDArray]:
    """Yields chunks in which all sets have the same number of possible configurations."""
    indices = indices[np.argsort(possible[indices], kind="stable")]
    for group in np.split(indices, np.flatnonzero(np.diff(possible[indices])) + 1):
        yield from (group[first : first + length] for first in range(0, len(group), length))


def _sums(counter: Counter, cells: list[Cell], sets: Bitmasks, possible: float) -> NDArray:
    counts, starts = counter.counts(sets, possible)
    return np.array([np.add.reduceat(_terms(cell, counts, possible), starts) for cell in cells])


def _block_sums(
    counter: Counter, cells: list[Cell], stems: Bitmasks, possible: int, block: range, last: NDArray
) -> NDArray:
    distinct, rows = np.unique(stems, return_inverse=True)
    tables = counter.extended_counts(distinct, possible, block)
    sums = [[_terms(cell, own, own.shape[1]).sum(axis=1) for own in tables] for cell in cells]
    return np.array(sums)[:, last - block.start, rows]


def _terms(cell: Cell, counts: NDArray, possible: float) -> NDArray:
    if (largest := counts.max()) < counts.size:
        return cell(np.arange(largest + 1), possible).take(counts)
    return cell(counts, possible)
