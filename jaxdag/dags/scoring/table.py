"""Tables of data, and their columns as states or as numbers."""

import math
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._core.errors import InputError
from jaxdag._graphs.labels import Places
from jaxdag.dags.priors import require_few_nodes

MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "*", "."])

_MOST_WHOLE_STATES, _MOST_FRACTIONAL_STATES = 32, 10
_SHORT_WORDS = ("no", "on", "off", "ok")


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """Complete data: a column for each variable. Get one from `jaxdag.io.read_table`."""

    labels: tuple[Hashable, ...]
    columns: tuple[NDArray, ...]
    lines: Sequence[int] | None = None
    """Where each row stood in its file."""
    declared: frozenset[int] = field(default_factory=frozenset)
    """The columns that are known to hold states."""

    def __post_init__(self) -> None:
        require_few_nodes(len(Places(self.labels)))
        lengths = {column.shape for column in self.columns}
        if len(lengths) != 1 or len(shape := lengths.pop()) != 1 or not shape[0]:
            raise InputError("expected a table: one or more columns of one length, from 1 up")
        gaps = [(row, i) for i, c in enumerate(self.columns) if (row := _first_gap(c)) is not None]
        if gaps:
            raise self._error(*min(gaps), "a value is missing; fill it in, or drop the row")

    @classmethod
    def of(cls, data: Any, labels: Sequence[Hashable] | None = None) -> Self:
        """From a data frame, a dict of columns, or an array or list of rows."""
        names = getattr(data, "columns", None) if not isinstance(data, Mapping) else list(data)
        if names is None:
            names = getattr(getattr(data, "dtype", None), "names", None)
        if names is not None:
            columns = [data[name] for name in Places(list(names))]
        elif (rows := _as_array(data)).ndim == 2:
            names, columns = range(rows.shape[1]), list(rows.T)
        else:
            raise InputError(f"expected a table with rows of equal length, got {data!r:.80}")
        if labels is not None and len(labels) != len(columns):
            raise InputError(f"got {len(labels)} labels for {len(columns)} columns")
        kinds = [str(getattr(column, "dtype", "")).lower() for column in columns]
        declared = frozenset(i for i, kind in enumerate(kinds) if kind.startswith("categor"))
        arrays = tuple(map(_as_array, columns))
        return cls(tuple(names if labels is None else labels), arrays, None, declared)

    def numbers(self) -> NDArray[np.float64]:
        """`[columns, rows]`."""
        found = []
        for index, column in enumerate(self.columns):
            numbers = _as_numbers(column)
            if not (abs(numbers) <= 1e150).all():
                row = int(np.argmin(abs(numbers) <= 1e150))
                cause = f"{column.tolist()[row]!r:.40} is no number, and this score needs numbers"
                raise self._error(row, index, f"{cause}; for states, use the score bdeu")
            found.append(numbers)
        return np.array(found)

    def states(self, max_states: int | None, ignore_case: bool | None) -> NDArray[np.intp]:
        """`[columns, rows]`: each column's states that occur, numbered from 0."""
        found = []
        for index, column in enumerate(self.columns):
            values, codes = _distinct(column)
            numbers = _as_numbers(values)
            if is_numeric := bool(np.isfinite(numbers).all() and abs(numbers).max() < 2**53):
                values, merged = np.unique(numbers, return_inverse=True)
            else:
                values, merged = _distinct(self._spelled_alike(index, values, ignore_case))
            most = max_states or (math.inf if index in self.declared else _MOST_WHOLE_STATES)
            if not max_states and index not in self.declared and is_numeric and (values % 1).any():
                most = min(_MOST_FRACTIONAL_STATES, max(len(column) // 2, 2))
            if len(values) > most:
                kind = "measurements: use the score bge" if is_numeric else "names: leave it out"
                raise InputError(
                    f"column {self.labels[index]!r} has {len(values)} different values, and looks "
                    f"like {kind}. If they are states, raise --max-states (max_states=)"
                )
            found.append(merged[codes])
        return np.array(found)

    def __len__(self) -> int:
        return len(self.columns[0])

    def __repr__(self) -> str:
        return f"Table({len(self)} rows, {len(self.labels)} columns)"

    def _error(self, row: int, column: int, message: str) -> InputError:
        where = f"row {row + 1}" + (f" (line {self.lines[row]})" if self.lines else "")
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


def _as_array(data: Any) -> NDArray:
    if np.ma.isMaskedArray(data):
        return np.where(np.ma.getmaskarray(data), None, data.data.astype(object))  # type: ignore[call-overload]
    return np.asarray(data) if hasattr(data, "__array__") else np.array(data, object)


def _distinct(column: NDArray) -> tuple[NDArray, NDArray[np.intp]]:
    if column.dtype != object:
        return np.unique(column, return_inverse=True)
    cells = column.tolist()
    places = {value: place for place, value in enumerate(dict.fromkeys(cells))}
    codes = np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))
    return np.fromiter(places, object, len(places)), codes


def _first_gap(column: NDArray) -> int | None:
    if column.dtype.kind in "biufmM":
        return next(iter(np.flatnonzero(column != column).tolist()), None)
    cells = column.tolist()
    try:
        gaps = {value for value in set(cells) if _is_missing(value)}
    except TypeError:
        raise InputError("a cell must hold one number, word or truth value") from None
    return next(row for row, value in enumerate(cells) if value in gaps) if gaps else None


def _is_missing(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in MISSING
    return value is None or str(value).lower() in ("nan", "nat", "<na>")


def _as_numbers(column: NDArray) -> NDArray[np.float64]:
    """NaN for what is no number."""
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
