"""Sums the terms of BDeu, K2 or BIC over the cells of many sets of columns."""

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime import progress
from jaxdag._runtime.workers import in_order
from jaxdag.dags import bitmasks, subsets
from jaxdag.dags.bitmasks import Bitmasks
from jaxdag.dags.scoring import product_counts
from jaxdag.dags.scoring.cell_terms import CellTerms
from jaxdag.dags.scoring.chain_counts import ChainCounter, Task
from jaxdag.dags.scoring.rows import Rows

_COLUMNS_PER_TABLE = 11
_LEAST_WORK_FOR_THREADS = 10**7


def configurations(arities: NDArray, sets: Bitmasks) -> NDArray[np.float64]:
    """Counts the configurations that each set could have, in floats since int64 would overflow."""
    product = np.ones(len(sets))
    for first in range(0, len(arities), _COLUMNS_PER_TABLE):
        table = subsets.products(np, arities[first : first + _COLUMNS_PER_TABLE].astype(float))
        product *= table[np.asarray(sets >> first & len(table) - 1, int)]
    return product


def cell_sums(
    rows: Rows, sets: Bitmasks, possible: NDArray, terms: CellTerms
) -> tuple[NDArray[np.float64], int]:
    """Takes increasing bitmasks and their `configurations`, and returns `[sums, sets]`.

    Also returns how many additions a term may go through, or 0 if all sums are pairwise.
    """
    sizes, additions = bitmasks.sizes(sets), 0
    most, is_left = int(sizes.max()), np.ones(len(sets), bool)
    tasks: list[Task] = []
    if product_counts.is_faster(rows, most, int(np.count_nonzero(sizes == most))):
        tasks += product_counts.ProductCounter(rows, terms, most).tasks(sets)
        is_left = sizes <= product_counts.members_on_the_left(most)
        additions = product_counts.additions(rows.arities, most)
    tasks += ChainCounter(rows, terms).tasks(sets, possible, np.flatnonzero(is_left))

    sums = np.empty((terms.sums, len(sets)))
    progress.expect(len(sets))
    small = len(sets) * rows.states.shape[1] < _LEAST_WORK_FOR_THREADS
    for indices, values in in_order(lambda task: task(), tasks, small=small):
        sums[:, indices] = values
        progress.advance(len(indices))
    return sums, additions
