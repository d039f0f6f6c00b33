"""Tables of data, and their columns as states or as numbers."""

import math
import os
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError, TooLargeError
from jaxdag.dags.bitmasks import NODES_IN_A_WORD
from jaxdag.dags.priors import require_few_nodes
from jaxdag.io.named_edges import Places
from jaxdag.io.tables import data as data_files
from jaxdag.io.tables.cells import distinct, is_missing
from jaxdag.io.tables.frames import Frame, is_frame
from jaxdag.io.tables.sources import content_of, opened
from jaxdag.io.tables.variables import observations

_MOST_WHOLE_STATES, _MOST_FRACTIONAL_STATES = 32, 10
_FEW_STATES = 5
_ROWS_PER_STATE = 10
_SHORT_WORDS = ("no", "on", "off", "ok")


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """Complete data: a column for each variable. Get one from `jaxdag.io.read_table`."""

    labels: tuple[Hashable, ...]
    columns: tuple[NDArray, ...]
    lines: NDArray[np.intp] | None = None
    """Where each row stood in its file."""
    declared: Mapping[int, int] = field(default_factory=dict)
    """The columns that are known to hold states, each with the number of those that never occur."""

    def __post_init__(self) -> None:
        require_few_nodes(len(Places(self.labels)))
        lengths = {column.shape for column in self.columns}
        if len(lengths) != 1 or len(shape := lengths.pop()) != 1 or not shape[0]:
            raise InputError("expected a table: one or more columns of one length, from 1 up")
        gaps = [(row, i) for i, c in enumerate(self.columns) if (row := _first_gap(c)) is not None]
        if gaps:
            raise self._error(*min(gaps), "a value is missing; fill it in, or drop the row")

    @classmethod
    def of(cls, data: Any, labels: Sequence[Hashable] | None = None) -> "Table":
        """Takes a path, a data frame, a dict of columns, or an array or list of rows.

        A data frame is read as its file would be, unless `labels` names all of its columns.
        """
        if isinstance(data, str | os.PathLike):
            data = load_table(content_of(data))
        elif not isinstance(data, Table):
            frame = Frame.of(data)
            is_file_like = is_frame(data) and (labels is None or len(labels) < len(frame.columns))
            data = _from_frame(observations(frame, None) if is_file_like else frame.renamed(labels))
        if labels is not None and len(labels) != len(data.columns):
            raise InputError(f"got {len(labels)} labels for {len(data.columns)} columns")
        return data if labels is None else replace(data, labels=tuple(labels))

    def numbers(self) -> NDArray[np.float64]:
        """Returns the cells as numbers, in the shape `[columns, rows]`."""
        found = []
        for index, column in enumerate(self.columns):
            if index in self.declared:
                raise InputError(
                    f"column {self.labels[index]!r} is declared to hold states, and this score "
                    "needs measurements: use the score bdeu, or convert the column to numbers"
                )
            numbers = _as_numbers(column)
            if not (abs(numbers) <= 1e150).all():
                row = int(np.argmin(abs(numbers) <= 1e150))
                cause = f"{column.tolist()[row]!r:.40} is no number, and this score needs numbers"
                raise self._error(row, index, f"{cause}; for states, use the score bdeu")
            found.append(numbers)
        return np.array(found)

    def states(self, max_states: int | None, ignore_case: bool | None) -> NDArray[np.intp]:
        """Numbers each column's states that occur from 0, in the shape `[columns, rows]`."""
        found, numbered = [], list(map(distinct, self.columns))
        has_repeats = any(len(values) < len(self) for values, _ in numbered)
        for index, (values, codes) in enumerate(numbered):
            numbers = _as_numbers(values)
            if is_numeric := bool(np.isfinite(numbers).all() and abs(numbers).max() < 2**53):
                values, merged = np.unique(numbers, return_inverse=True)
            else:
                values, merged = distinct(self._spelled_alike(index, values, ignore_case))
            most = (
                math.inf
                if index in self.declared
                else _most_states(values, is_numeric, len(self), has_repeats)
            )
            if len(values) > (max_states or most):
                kind = "measurements: use the score bge" if is_numeric else "names: leave it out"
                raise InputError(
                    f"column {self.labels[index]!r} has {len(values)} different values in "
                    f"{len(self)} rows, and looks like {kind}. If they are states, raise "
                    "--max-states (max_states=)"
                )
            found.append(merged[codes])
        return np.array(found)

    def arities(self, states: NDArray) -> NDArray[np.intp]:
        """Counts each column's states: those in `states`, and the other declared ones."""
        arities = states.max(axis=1) + 1 + [self.declared.get(i, 0) for i in range(len(states))]
        if np.log10(np.sort(arities)[-NODES_IN_A_WORD:]).sum() > 300:
            raise TooLargeError("the columns declare more configurations than a float64 can count")
        return arities

    def __len__(self) -> int:
        return len(self.columns[0])

    def __repr__(self) -> str:
        return f"Table({len(self)} rows, {len(self.labels)} columns)"

    def _error(self, row: int, column: int, message: str) -> InputError:
        where = f"row {row + 1}" + (f" (line {self.lines[row]})" if self.lines is not None else "")
        return InputError(f"{where}, column {self.labels[column]!r}: {message}")

    def _spelled_alike(self, column: int, values: NDArray, ignore_case: bool | None) -> NDArray:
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
                    f"column {self.labels[column]!r}: is {value!r} the same state as {similar!r}? "
                    "Say which with --ignore-case or --no-ignore-case (ignore_case=True or False)"
                )
        return spelled


def load_table(
    content: Any,
    format: data_files.Format | None = None,
    header: bool | None = None,
    separator: str | None = None,
    row_names: bool | None = None,
) -> Table:
    """Takes the content of a file, or a data frame."""
    frame = data_files.find_frame(opened(content), format, header, separator, require_few_nodes)
    return _from_frame(observations(frame, row_names))


def _from_frame(frame: Frame) -> Table:
    unseen = {
        index: max(column.arity - len(distinct(column.cells)[0]), 0)
        for index, column in enumerate(frame.columns)
        if column.arity is not None
    }
    labels, columns, _ = zip(*frame.columns, strict=True)
    return Table(labels, columns, frame.lines, unseen)


def _most_states(values: NDArray, is_numeric: bool, rows: int, has_repeats: bool) -> int:
    """Values that seldom repeat are measurements or names, unless they count from 0 or 1."""
    if is_numeric and (values % 1).any():
        return min(_MOST_FRACTIONAL_STATES, max(rows // 2, 2))
    are_codes = is_numeric and values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    if are_codes and not (has_repeats and len(values) == rows):  # which would number the rows
        return _MOST_WHOLE_STATES
    rows_per_state = _ROWS_PER_STATE if is_numeric else 2
    few = max(min(rows // 2, _MOST_FRACTIONAL_STATES), _FEW_STATES)
    return min(_MOST_WHOLE_STATES, max(rows // rows_per_state, few))


def _first_gap(column: NDArray) -> int | None:
    if column.dtype.kind in "biufmM":
        return next(iter(np.flatnonzero(column != column).tolist()), None)
    values, codes = distinct(column)
    is_gap = np.array(list(map(is_missing, values.tolist())))
    return int(is_gap[codes].argmax()) if is_gap.any() else None


def _as_numbers(column: NDArray) -> NDArray[np.float64]:
    """Gives NaN for a cell that is no number."""
    if column.dtype.kind in "biuf":
        return column.astype(float)
    return np.fromiter(map(_number, column.tolist()), float, len(column))


def _number(cell: Any) -> float:
    try:
        if isinstance(cell, str):  # `float` reads 1_0, but not a typeset minus sign
            return math.nan if "_" in cell else float(cell.replace("\u2212", "-"))
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return math.nan
