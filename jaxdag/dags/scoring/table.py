"""Tables of data."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError
from jaxdag.dags.priors import require_few_nodes
from jaxdag.dags.scoring.observations import Observations
from jaxdag.io.named_edges import LabelIndex
from jaxdag.io.tables import data as data_files
from jaxdag.io.tables.cells import distinct, gaps_in
from jaxdag.io.tables.frames import Column, Frame, cell_error, is_frame
from jaxdag.io.tables.selection import Experiments, Selection, gap_counts, select
from jaxdag.io.tables.sources import content_of, opened

_AS_IT_IS = Selection()


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """Data with a column for each variable. Get one from `jaxdag.io.read_table`.

    >>> Table.of({"a": [0, 1, 1], "b": ["x", "y", "x"]})
    Table(3 rows, 2 columns)
    """

    labels: tuple[Hashable, ...]
    columns: tuple[NDArray, ...]
    lines: NDArray[np.intp] | None = None
    """The line of the file on which each row stood."""
    declared: Mapping[int, int] = field(default_factory=dict)
    """The columns that are known to hold states, each with the number of those that never occur."""
    measured: frozenset[int] = frozenset()
    """The columns that are known to hold measurements."""
    weights: NDArray[np.float64] | None = None
    """The number of observations that each row stands for, if that is not 1."""
    experiments: Experiments | None = None
    gaps_are_states: bool = False

    def __post_init__(self) -> None:
        require_few_nodes(len(LabelIndex(self.labels)))
        lengths = {column.shape for column in self.columns}
        if len(lengths) != 1 or len(shape := lengths.pop()) != 1 or not shape[0]:
            raise InputError("expected a table: one or more columns of one length, from 1 up")
        gaps = [] if self.gaps_are_states else list(map(gaps_in, self.columns))
        if firsts := [(int(own.argmax()), i) for i, own in enumerate(gaps) if own.any()]:
            complete = len(self) - int(np.logical_or.reduce(gaps).sum())
            raise self.error(
                *min(firsts),
                f"a value is missing. In all, the table lacks {gap_counts(self.labels, gaps)}. "
                f"--missing drop keeps the {complete:,} complete rows of {len(self):,}, and "
                "--missing state makes a gap a state of its own (missing='drop' or 'state')"
                + self._hint_at_interventions(firsts),
            )

    @classmethod
    def of(
        cls, data: Any, labels: Sequence[Hashable] | None = None, selection: Selection = _AS_IT_IS
    ) -> "Table":
        """Takes a path, a data frame, a dict of columns, or an array or list of rows.

        A data frame is read as its file would be, unless `labels` names all of its columns.
        """
        if isinstance(data, str | os.PathLike):
            data = load_table(content_of(data), selection=selection)
        elif not isinstance(data, Table):
            frame = Frame.of(data)
            if not is_frame(data) or (labels is not None and len(labels) >= len(frame.columns)):
                return _selected(frame.renamed(labels), selection, False, None)
            data = _selected(frame, selection, True, None)
        elif not selection.is_default:
            data = _selected(data.to_frame(), selection, False, None)
        if labels is not None and len(labels) != len(data.columns):
            raise InputError(f"got {len(labels)} labels for {len(data.columns)} columns")
        return data if labels is None else replace(data, labels=tuple(labels))

    def numbers(self) -> NDArray[np.float64]:
        """Returns the cells as numbers, in the shape `[columns, rows]`."""
        return Observations.of(self, "measurements", None, None).numbers

    def states(self, max_states: int | None, ignore_case: bool | None) -> NDArray[np.intp]:
        """Numbers each column's states that occur from 0, in the shape `[columns, rows]`."""
        return Observations.of(self, "states", max_states, ignore_case).states

    def to_frame(self) -> Frame:
        if self.measured or self.weights is not None or self.experiments or self.gaps_are_states:
            raise InputError("this table was read with options; give read_table the others too")
        columns = list(map(Column, self.labels, self.columns))
        for index, unseen in self.declared.items():
            arity = len(distinct(self.columns[index])[0]) + unseen
            columns[index] = columns[index]._replace(arity=arity)
        return Frame(columns, None, self.lines)

    def error(self, row: int, column: int, message: str) -> InputError:
        return cell_error(self.lines, row, self.labels[column], message)

    def _hint_at_interventions(self, gaps: list[tuple[int, int]]) -> str:
        names = set(map(str, self.labels))
        for _, index in gaps:
            values = distinct(self.columns[index])[0]
            if names.intersection(value for value in values.tolist() if isinstance(value, str)):
                label = self.labels[index]
                return (
                    f". If {label!r} names what each row set, use --interventions (interventions=)"
                )
        return ""

    def __len__(self) -> int:
        return len(self.columns[0])

    def __repr__(self) -> str:
        return f"Table({len(self)} rows, {len(self.labels)} columns)"


def load_table(
    content: Any,
    format: data_files.Format | None = None,
    header: bool | None = None,
    separator: str | None = None,
    row_names: bool | None = None,
    selection: Selection = _AS_IT_IS,
) -> Table:
    """Takes the content of a file, or a data frame."""
    frame = data_files.find_frame(opened(content), format, header, separator, require_few_nodes)
    return _selected(frame, selection, True, row_names)


def _selected(
    frame: Frame, selection: Selection, is_file_like: bool, row_names: bool | None
) -> Table:
    frame, measured, weights, experiments = select(frame, selection, is_file_like, row_names)
    unseen = {
        index: max(column.arity - int((~gaps_in(distinct(column.cells)[0])).sum()), 0)
        for index, column in enumerate(frame.columns)
        if column.arity is not None
    }
    labels, columns, _ = zip(*frame.columns, strict=True)
    known = unseen, measured, weights, experiments, selection.missing == "state"
    return Table(labels, columns, frame.lines, *known)
