"""The rows of a table of states, and numbers for their configurations."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

EXACT_IN_FLOAT32, EXACT_IN_FLOAT64 = 2**24, 2**53


class Rows(NamedTuple):
    states: NDArray[np.unsignedinteger]
    """`[columns, rows]`."""
    arities: NDArray[np.intp]
    repeats: NDArray[np.intp] | None
    """How often each row occurs, if equal rows were merged."""
    total: int
    """The number of rows before merging."""

    @classmethod
    def of(cls, states: NDArray, arities: NDArray, most_distinct: float = 0.5) -> "Rows":
        """Merges equal rows, if at most that share is left. Counting with weights may be slower."""
        states, total = states.astype(np.min_scalar_type(arities.max())), states.shape[1]
        keys = configuration_keys(states, arities, np.ones((1, len(states)), bool))[0]
        if np.count_nonzero(np.diff(np.sort(keys))) >= most_distinct * total:
            return cls(states, arities, None, total)
        _, first, repeats = np.unique(keys, return_index=True, return_counts=True)
        return cls(states.take(first, axis=1), arities, repeats, total)


def configuration_keys(states: NDArray, arities: NDArray, is_member: NDArray[np.bool_]) -> NDArray:
    """Numbers the rows for each set, as `[sets, rows]`. Rows that agree on it get one number."""
    if (is_member @ np.log2(arities)).max() < math.log2(EXACT_IN_FLOAT64) - 0.1:
        return strides(arities, is_member) @ states
    half = len(states) // 2
    low, high = (
        ranks(configuration_keys(states[part], arities[part], is_member[:, part]))
        for part in (slice(half), slice(half, None))
    )
    return low * states.shape[1] + high


def strides(arities: NDArray, is_member: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Returns the place value of each column in each set's keys, with 0 for the other columns."""
    radix = np.where(is_member, arities, 1.0)
    return radix.cumprod(axis=1) / radix * is_member


def ranks(keys: NDArray) -> NDArray[np.intp]:
    """Renumbers the keys of each set from 0, without gaps."""
    return np.array([np.unique(row, return_inverse=True)[1] for row in keys])
