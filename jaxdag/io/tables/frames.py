"""Named columns, from the data frames of pandas, polars and pyarrow, dicts and arrays."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError
from jaxdag.io.tables.cells import distinct, text_of
from jaxdag.io.tables.sheet import Sheet


class Column(NamedTuple):
    name: Hashable
    cells: NDArray
    arity: int | None = None
    """The declared number of states. It is 0 for a column of states that declares no list."""

    def texts(self) -> list[str]:
        values, codes = distinct(self.cells)
        return np.array(list(map(text_of, values.tolist())), object)[codes].tolist()


@dataclass(frozen=True)
class Frame:
    """A table whose header is known."""

    columns: list[Column]
    index: Column | None = None
    """The row names of pandas, which stand apart from the columns."""
    lines: NDArray[np.intp] | None = None
    """Where each row stood in its file."""

    def __post_init__(self) -> None:
        shapes = {column.cells.shape for column in self.columns}
        if len(shapes) != 1 or len(shapes.pop()) != 1:
            raise InputError("expected a table: one or more columns of one length, from 1 up")

    @classmethod
    def of(cls, source: Any) -> Self:
        """Takes a data frame, a dict of columns, or an array or list of rows."""
        if hasattr(source, "iloc") and is_frame(source):  # pandas allows a name twice
            index = Column(source.index.name or "", np.asarray(source.index))
            return cls([_column(name, cells) for name, cells in source.items()], index)
        if isinstance(source, Mapping):
            return cls([_column(name, cells) for name, cells in source.items()])
        if hasattr(source, "column_names"):
            return cls(list(map(_column, source.column_names, source.columns)))
        names = source.columns if is_frame(source) else _field_names(source)
        if names is not None:
            return cls([_column(name, source[name]) for name in names])
        if (rows := _as_array(source)).ndim != 2:
            raise InputError(f"expected a table with rows of equal length, got {source!r:.80}")
        return cls([Column(name, cells) for name, cells in enumerate(rows.T)])

    def renamed(self, names: Sequence[Hashable] | None) -> Self:
        if names is None:
            return self
        if len(names) != len(self.columns):
            raise InputError(f"got {len(names)} labels for {len(self.columns)} columns")
        pairs = zip(self.columns, names, strict=True)
        return replace(self, columns=[column._replace(name=name) for column, name in pairs])

    def __len__(self) -> int:
        return len(self.columns[0].cells)

    def error(self, row: int, name: Hashable, message: str) -> InputError:
        return cell_error(self.lines, row, name, message)

    def to_sheet(self) -> Sheet:
        """Returns the cells as the frame's file would hold them, with the header first."""
        columns = self.columns
        if self.index is not None and (self.index.name or self.index.cells.dtype.kind not in "iu"):
            columns = [self.index, *columns]
        values: dict[str, Hashable] = {}
        for column in columns:
            for value in distinct(column.cells)[0].tolist():
                is_whole = isinstance(value, float) and value.is_integer()
                values.setdefault(text_of(value), int(value) if is_whole else value)
        header = [text_of(column.name) for column in columns]
        values = dict(zip(header, (column.name for column in columns), strict=True)) | values
        rows = zip(*(column.texts() for column in columns), strict=True)
        sheet = Sheet.of_rows(chain([header], rows), values=values)
        sheet.lines[:] -= 1  # the header is no row
        return sheet


def cell_error(lines: NDArray | None, row: int, name: Hashable, message: str) -> InputError:
    where = f"row {row + 1}" + ("" if lines is None else f" (line {lines[row]})")
    return InputError(f"{where}, column {name!r}: {message}")


def is_frame(source: Any) -> bool:
    return hasattr(source, "shape") and hasattr(source, "columns")


def _field_names(source: Any) -> tuple[str, ...] | None:
    return getattr(getattr(source, "dtype", None), "names", None)


def _column(name: Hashable, cells: Any) -> Column:
    kind, arity = getattr(cells, "dtype", None), None
    if hasattr(getattr(cells, "type", None), "index_type"):  # a dictionary of pyarrow
        whole = cells.combine_chunks() if hasattr(cells, "combine_chunks") else cells
        arity = len(whole.dictionary)
    elif hasattr(kind, "categories"):
        # The Categorical of polars shares its categories with other columns; its Enum does not.
        arity = len(kind.categories) if hasattr(kind.categories, "__len__") else 0  # type: ignore[union-attr]
    if hasattr(cells, "to_pylist") and cells.null_count:  # NumPy has no integers with gaps
        cells = np.fromiter(cells.to_pylist(), object)
    array = _as_array(cells)
    if array.dtype == object and not {list, np.ndarray}.isdisjoint(map(type, array)):
        lists = (np.asarray(c, object).tolist() if np.ndim(c) else c for c in array)
        array = np.fromiter((tuple(c) if isinstance(c, list) else c for c in lists), object)
    return Column(name, array, arity)


def _as_array(data: Any) -> NDArray:
    if np.ma.isMaskedArray(data):
        return np.where(np.ma.getmaskarray(data), None, data.data.astype(object))  # type: ignore[call-overload]
    return np.asarray(data) if hasattr(data, "__array__") else np.array(data, object)
