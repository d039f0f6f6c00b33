"""Edge lists: a row `a,b` puts a before b, and a row `a` names an element."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations, count

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.labels import Edge, listed
from jaxdag.io import first_rows, headers, marks, task_list
from jaxdag.io.pairs import Pairs
from jaxdag.io.spellings import loose_forms
from jaxdag.io.tables.cells import NO_ELEMENT
from jaxdag.io.tables.sheet import Row, Sheet

PARTIALLY_DIRECTED = "# partially directed"
"""This line keeps a graph whose edges all have a known direction from passing for a DAG."""

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_TRUTH |= {"t": True, "f": False, "y": True, "n": False, "1.0": True, "0.0": False}
_TRUTH_NAME = re.compile(r"(?i)(is[\W_]?)?(un)?(directed|oriented)\??")


def read(sheet: Sheet, header: bool | None, ignore_case: bool | None, is_guess: bool) -> Arcs:
    """An option that is None is found from the rows, with an error in case of doubt.

    `is_guess` says that the user named neither the format nor the separator.
    """
    if header and sheet.text and (size := first_rows.declared_size(sheet)) is not None:
        return _with_size(read(sheet[1:], False, ignore_case, is_guess), size)
    top = first_rows.header_row(sheet, header)
    if top is None:
        return _without_header(sheet, header is None, ignore_case, is_guess)
    sheet = sheet.below_title(top)
    names, body = _names(sheet), sheet.below_header()
    if columns := headers.task_columns(names):
        return task_list.read(body, names, columns, ignore_case)
    _require_width(body, max(len(names), 2))
    kind = _kind_column(names, body)
    ends = headers.named_columns(names) or _linked_columns(sheet.row(0), names, body, kind)
    task_list.note_unused(body, names, {*ends, kind})
    directions = None if kind is None else _directions(body, names[kind], kind, ends)
    return Pairs.of_columns(body, *ends).to_arcs(
        ignore_case, directions, has_header=True, is_checked=is_guess
    )


def edge_rows(edges: Sequence[Edge], labels: Iterable[Hashable]) -> Iterator[str]:
    """Yields the lines of an edge list that reads back with the same labels."""
    linked = dict.fromkeys(label for edge in edges for label in edge)
    lone = [label for label in labels if label not in linked]
    texts = [str(label) for label in (*linked, *lone)]
    forms = loose_forms(texts)
    uses = Counter(forms)
    cells = {
        label: _cell(text, uses[form] > 1)
        for label, text, form in zip((*linked, *lone), texts, forms, strict=True)
    }
    names = (pair for n in count() for pair in (f"from{'_' * n},to{'_' * n}", "before,after"))
    yield next(pair for pair in names if uses.keys().isdisjoint(pair.split(",")))
    for row in (*edges, *((label,) for label in lone)):
        yield ",".join(map(cells.__getitem__, row))


def _cell(text: str, has_lookalike: bool) -> str:
    is_plain = re.fullmatch(r"\w[\w.]*|-?[0-9.]+", text) and not text.endswith(".0")
    if is_plain and not has_lookalike and text.lower() not in NO_ELEMENT:
        return text
    # A spreadsheet would run a cell that starts like a formula; reading strips the blank again.
    return '"{}{}"'.format(" " * text.startswith(tuple("=+-@")), text.replace('"', '""'))


def _without_header(
    sheet: Sheet, may_have_one: bool, ignore_case: bool | None, is_guess: bool
) -> Arcs:
    kind = _kind_column([], sheet) if sheet.width == 3 else None
    ends = (0, 2) if kind == 1 else (0, 1)
    directions = None if kind is None else _directions(sheet, "", kind, ends)
    # Text in another notation is named as such, before its first row is taken for a header.
    arcs = Pairs.of_columns(sheet, *ends).to_arcs(ignore_case, directions, is_checked=is_guess)
    _require_width(sheet, 2 if kind is None else 3)
    if may_have_one:
        first_rows.refuse_doubtful_start(sheet)
    return arcs


def _with_size(arcs: Arcs, size: int) -> Arcs:
    """Adds the numbered nodes that are in no edge."""
    if len(arcs.labels) >= size:
        return arcs
    first = int("0" not in arcs.labels)
    return arcs._replace(
        labels=tuple(dict.fromkeys([*arcs.labels, *map(str, range(first, first + size))]))
    )


def _names(sheet: Sheet) -> list[str]:
    """R's write.table gives the row names no cell in the header."""
    names, body = sheet.row(0).cells, sheet[1:]
    if not len(body) or body.width != len(names) + 1:
        return names
    first = body.texts(0)
    is_distinct = len(set(first)) == len(first)
    if is_distinct and all(map(sheet.is_quoted, [*names, *first])):
        return ["", *names]
    if (body.widths <= len(names)).any() or headers.task_columns(names):
        return names
    if not (is_distinct and all(re.fullmatch(r"\[?[0-9]+,?\]?", cell) for cell in first)):
        return [*names, ""]
    if all(map(str.isdigit, body.vocabulary(1))):
        raise body.row(0).error(
            f"{body.width} cells, but the header has {len(names)}; give every column a name"
        )
    return ["", *names]


def _require_width(body: Sheet, width: int) -> None:
    if body.width > width:
        row = body.row((body.widths > width).argmax())
        raise row.error(
            f"expected {width} cells, got {len(row.cells)}. Extra columns need a header such "
            "as from,to,weight or task,duration,predecessors; a label with the separator in it "
            "needs quotes; a table of indicators needs --format table"
        )


def _linked_columns(row: Row, names: list[str], body: Sheet, kind: int | None) -> tuple[int, int]:
    """Under unknown names the ends are the first two columns, unless others fit better."""
    columns = [i for i, name in enumerate(names) if i != kind and (name or i)]
    if len(columns) > 2 and names[0].lower() in ("id", "index", "unnamed: 0"):
        columns = columns[len(body.vocabulary(0)) == len(body) :]
    if len(columns) <= 2:
        first, second, *_ = *columns, len(names), len(names) + 1
        return first, second
    words = {column: body.vocabulary(column) for column in columns[:8]}
    first, second = max(combinations(words, 2), key=lambda two: bool(words[two[0]] & words[two[1]]))
    is_measured = any(re.fullmatch(r"-?[0-9]*\.[0-9]*[1-9]", word) for word in words[second])
    is_mixed = (
        len(
            {
                all(word[-1].isdigit() and word[0].isdigit() for word in words[i])
                for i in (first, second)
            }
        )
        > 1
    )
    if [first, second] != columns[:2] or is_measured or is_mixed:
        raise row.error(
            f"which of the columns {listed([names[i] for i in columns])} hold the edges? Name "
            "them from and to, or task and predecessors; a table of indicators needs --format table"
        )
    return first, second


def _kind_column(names: list[str], body: Sheet) -> int | None:
    """Returns the column that says which edges are directed, if there is one."""
    ends = headers.named_columns(names) or ()
    for column in range(not names, body.width if body.width > 2 else 0):
        name = "".join(names[column : column + 1])
        if column in ends or not (cells := body.vocabulary(column)):
            continue
        found = list(filter(marks.is_mark, cells))
        is_kind = len(found) == len(cells) or (name and any(len(mark) > 2 for mark in found))
        if _TRUTH_NAME.fullmatch(name) or (is_kind and cells != {"-"}):
            return column
    return None


def _directions(body: Sheet, name: str, kind: int, ends: tuple[int, int]) -> NDArray[np.bool_]:
    """Returns `[rows, 2]`: whether each edge points forwards, and whether backwards."""
    cells = body.column(kind)
    found = np.zeros((len(body.words), 2), bool)
    rows = np.flatnonzero((body.column(ends[0]) > 0) & (body.column(ends[1]) > 0))
    for index in np.sort(rows[np.unique(cells[rows], return_index=True)[1]]):
        row, mark = body.row(index), body.words[cells[index]] or "->"
        if not marks.is_mark(mark):
            if mark.lower() not in _TRUTH or not _TRUTH_NAME.fullmatch(name):
                raise row.error(
                    f"is the edge directed? Expected true, false, --> or ---, got {mark!r}"
                )
            mark = "->" if _TRUTH[mark.lower()] != ("un" in name.lower()) else "--"
        found[cells[index]] = marks.directions(
            row.cells[ends[0]], mark, row.cells[ends[1]], row.error
        )
    return found[cells]
