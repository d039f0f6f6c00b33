"""Rows of cells, as a text file, a spreadsheet or a data frame holds them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count, islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._errors import InputError
from jaxdag._notes import note
from jaxdag.io.tables.cells import is_number, is_summary
from jaxdag.io.text import note_title

Codes = NDArray[np.int32]
"""Indices into a sheet's `words`. The empty cell is 0."""

_ROWS_PER_BATCH = 256  # few enough that the garbage collector never sees them


class Row(NamedTuple):
    line: int
    cells: list[str]
    unit: str = "line"

    def error(self, message: str) -> InputError:
        return InputError(f"{self.unit} {self.line}: {message}")


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows that hold anything, each up to its last cell that is not empty.

    Every distinct text is stored once, so readers look at each word once and index arrays after.
    """

    words: list[str]
    cells: Codes
    """Those of all rows, one row after another."""
    starts: NDArray[np.intp]
    widths: NDArray[np.intp]
    lines: NDArray[np.intp]
    separator: str = ""
    text: str | None = None
    """What the cells were split from. It is None for a spreadsheet or a data frame."""
    values: Mapping[str, Hashable] = field(default_factory=dict)
    """The objects of a data frame that the words stand for."""

    @classmethod
    def of_rows(cls, rows: Iterable[Sequence[str]], **origin: Any) -> Self:
        """Row i is on line i + 1, or further down if a cell of a text has line breaks."""
        code, rows = defaultdict(count(1).__next__, {"": 0}), iter(rows)
        width_batches, cell_batches = [np.zeros(0, np.intp)], [np.zeros(0, np.int32)]
        while batch := list(islice(rows, _ROWS_PER_BATCH)):
            width_batches.append(np.fromiter(map(len, batch), np.intp, len(batch)))
            found = map(code.__getitem__, chain.from_iterable(batch))
            cell_batches.append(np.fromiter(found, np.int32))
        words = list(code)
        cells, widths = np.concatenate(cell_batches), np.concatenate(width_batches)
        starts, lines = widths.cumsum() - widths, np.arange(1, len(widths) + 1)
        if origin.get("text") and "\n" in "".join(words):
            breaks = np.array([word.count("\n") for word in words])[cells].cumsum()
            lines += np.append(0, breaks)[starts]
        sheet = cls(words, cells, starts, widths, lines, **origin)
        if (stripped := list(map(str.strip, words))) != words:
            sheet = sheet.respelled(dict(enumerate(stripped)))[0]
        return sheet.trimmed()

    def respelled(self, changes: Mapping[int, str]) -> tuple[Self, Codes]:
        """Returns the sheet with some words replaced, and the new code of each old one."""
        code = defaultdict(count(1).__next__, {"": 0})
        words = map(changes.get, count(), self.words)
        codes = np.fromiter(map(code.__getitem__, words), np.int32)
        return replace(self, words=list(code), cells=codes[self.cells]), codes

    def trimmed(self) -> Self:
        """Drops empty rows, the empty ends of rows, and empty columns on the left."""
        sheet = self
        if not self.cells.all():
            ends = self.starts + self.widths
            gaps = np.flatnonzero(self.cells == 0)
            # Gaps that follow each other form a run, and a row ends where its last run begins.
            begins = np.maximum.accumulate(np.where(np.diff(gaps, prepend=-2) > 1, gaps, 0))
            last = np.searchsorted(gaps, ends - 1).clip(max=len(gaps) - 1)
            ends = np.where(gaps[last] == ends - 1, begins[last], ends)
            sheet = replace(self, widths=ends - self.starts)
        if not (sheet.widths > 0).all():
            sheet = sheet[sheet.widths > 0]
        while len(sheet) and not sheet.cells[sheet.starts].any():
            sheet = replace(sheet, starts=sheet.starts + 1, widths=sheet.widths - 1)
        return sheet

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | NDArray) -> Self:
        return replace(
            self, starts=self.starts[rows], widths=self.widths[rows], lines=self.lines[rows]
        )

    @property
    def width(self) -> int:
        return int(self.widths.max(initial=0))

    def codes(self, row: int) -> Codes:
        return self.cells[self.starts[row] : self.starts[row] + self.widths[row]]

    def row(self, index: int | np.integer) -> Row:
        cells = list(map(self.words.__getitem__, self.codes(int(index)).tolist()))
        return Row(int(self.lines[index]), cells, "row" if self.text is None else "line")

    def head(self, length: int) -> list[Row]:
        return list(map(self.row, range(min(length, len(self)))))

    def column(self, index: int) -> Codes:
        return self.cells.take(self.starts + index, mode="clip") * (self.widths > index)

    def texts(self, index: int) -> list[str]:
        """Returns the cells of a column."""
        return list(map(self.words.__getitem__, self.column(index).tolist()))

    def vocabulary(self, index: int) -> set[str]:
        """Returns the words that occur in a column."""
        codes = np.flatnonzero(np.bincount(self.column(index)))
        return set(map(self.words.__getitem__, codes.tolist())) - {""}

    def below_title(self, top: int) -> Self:
        """Returns the rows from `top` on, with a note on those above."""
        if top:
            note_title(self.lines[0], self.lines[top - 1], " ".join(self.row(0).cells).strip())
        return self[top:]

    def below_header(self) -> Self:
        """Returns the rows under the first. Files that were joined repeat it, which gets a note."""
        body, names = self[1:], self.codes(0)
        is_repeated = body.widths == len(names)
        for column, code in enumerate(names.tolist()):
            is_repeated &= body.column(column) == code
            if not is_repeated.any() or self.text is None or len(names) < 2:
                return body
        uses = np.bincount(self.cells)[names[names > 0]]
        if (uses > is_repeated.sum() + 1).any() or is_repeated.all():  # they are values too
            return body
        note(f"left out line {body.lines[is_repeated][0]}, and any other that repeats the header")
        return body[~is_repeated]

    def refuse_summary(self) -> None:
        """Stops at a last row that has numbers beside a word such as `Total`."""
        if len(self) > 1:
            row = self.row(-1)
            words = [cell for cell in row.cells if cell and not is_number(cell)]
            is_total = len(words) == 1 and is_summary(words[0]) and any(map(is_number, row.cells))
            if is_total and (self.cells == self.words.index(words[0])).sum() == 1:
                raise row.error("this looks like a summary row: delete it, or start it with '# '")

    def as_labels(self, words: Sequence[str]) -> tuple[Hashable, ...]:
        """Labels of a data frame come back as the objects that they were."""
        return tuple(map(self.values.get, words, words) if self.values else words)

    def is_quoted(self, word: str) -> bool:
        """Tells whether the word is surely meant as it stands, as those of a data frame are."""
        return word in self.values or word in self._quoted

    @cached_property
    def _quoted(self) -> set[str]:
        found = re.findall(r'"((?:[^"]|"")*+)"', self.text or "")
        return {word.replace('""', '"').strip() for word in found}
