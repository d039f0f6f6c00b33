"""Tells a column of states from one of measurements, and numbers its states."""

import unicodedata
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError
from jaxdag.io.tables.cells import as_numbers, distinct, gaps_in

MISSING_STATE = "(missing)"

_MOST_WHOLE_STATES, _MOST_FRACTIONAL_STATES = 32, 10
_FEW_STATES = 5
_ROWS_PER_STATE = 10
_SHORT_WORDS = ("no", "on", "off", "ok")


class States(NamedTuple):
    """The different values of a column."""

    names: list[Hashable]
    """Each is spelled as its first cell. Numbers are sorted, and a gap comes last."""
    codes: NDArray[np.intp]
    """Each row's index into `names`."""
    numbers: NDArray[np.float64] | None
    """The values but for a gap, if all of them are numbers."""

    @classmethod
    def of(cls, label: Hashable, column: NDArray, ignore_case: bool | None) -> "States":
        values, codes = distinct(column)
        numbers = as_numbers(values)
        is_gap = np.isnan(numbers)
        is_gap[is_gap] = gaps_in(values[is_gap])
        values, numbers = values[~is_gap], numbers[~is_gap]
        is_numeric = len(values) > 0 and bool(np.isfinite(numbers).all())
        if is_numeric and (abs(numbers).max() < 2**53 or len(values) > _MOST_WHOLE_STATES):
            numbers, firsts, merged = np.unique(numbers, return_index=True, return_inverse=True)
            names = values[firsts].tolist()
        else:
            spelled, merged = distinct(_spelled_alike(label, values, ignore_case))
            names = spelled.tolist()
        renumbered = np.full(len(is_gap), len(names))
        renumbered[~is_gap] = merged
        names += [MISSING_STATE] * bool(is_gap.any())
        return cls(names, renumbered[codes], numbers if is_numeric else None)

    def are_too_many(self, rows: float, max_states: int | None, numbers_rows: bool) -> bool:
        """Values that seldom repeat are measurements or names, unless they count from 0 or 1."""
        numbers = self.numbers
        found = len(self.names if numbers is None else numbers)
        if max_states is not None:
            return found > max_states
        if numbers is not None and (numbers % 1).any():
            return found > min(_MOST_FRACTIONAL_STATES, max(rows // 2, 2))
        are_codes = numbers is not None and numbers[0] in (0, 1) and np.ptp(numbers) == found - 1
        if are_codes and not numbers_rows:
            return found > _MOST_WHOLE_STATES
        rows_per_state = 2 if numbers is None else _ROWS_PER_STATE
        few = max(min(rows // 2, _MOST_FRACTIONAL_STATES), _FEW_STATES)
        return found > min(_MOST_WHOLE_STATES, max(rows // rows_per_state, few))


def _spelled_alike(label: Hashable, values: NDArray, ignore_case: bool | None) -> NDArray:
    """`Low` and `low` are one state, but `Aa` and `aa` may be two."""
    first: dict[Hashable, Hashable] = {}
    spelled = np.empty(len(values), object)
    for index, value in enumerate(values.tolist()):
        key = value
        if isinstance(value, str):
            value = key = unicodedata.normalize("NFKC", value.strip())
            key = value if ignore_case is False else value.casefold().rstrip(".")
        spelled[index] = similar = first.setdefault(key, value)
        is_word = isinstance(key, str) and (key in _SHORT_WORDS or len(set(key)) > 2)
        if similar != value and ignore_case is None and not is_word:
            raise InputError(
                f"column {label!r}: is {value!r} the same state as {similar!r}? "
                "Say which with --ignore-case or --no-ignore-case (ignore_case=True or False)"
            )
    return spelled
