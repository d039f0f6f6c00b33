"""Task lists: a row for each task, with its predecessors or successors, several to a cell."""

import re
from collections.abc import Container

from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.labels import listed
from jaxdag._notes import note
from jaxdag.io.headers import TaskColumns
from jaxdag.io.pairs import Pairs
from jaxdag.io.spellings import loose_forms
from jaxdag.io.tables.cells import NO_ELEMENT
from jaxdag.io.tables.sheet import Sheet

_NO_TASK = re.compile(r"(?i)[-_/]+|nothing|nil|no|0(\.0)?|\[\]|\(\)|\{\}|set\(\)")
_USUAL_BREAK = r"\s*[;,|\n]\s*"
_BREAKS = (
    r"\s*[;|\n]\s*",
    _USUAL_BREAK,
    r"\s*(?:[;,|\n&]|\sand\s)\s*",
    r"(?:[;,|\s&]|\band\b)+",
    r"\s*[;,|\n+/]\s*",
)
# Project planners add the kind of a link and its lag. Only finish-to-start puts one task first.
_PLANNED_LINK = re.compile(r"([0-9]+) ?(FS|SS|FF|SF)( ?[+-].*)?")


def read(body: Sheet, names: list[str], columns: TaskColumns, ignore_case: bool | None) -> Arcs:
    lists = [*columns.predecessors, *columns.successors]
    cells = {column: body.texts(column) for column in lists}
    if body.width > len(names):
        cells[len(names) - 1] = _overflowing(body, len(names), len(names) - 1 in lists)
    distinct = {cell for column in lists for cell in cells[column]}
    references = {column: _References(body.vocabulary(column), distinct) for column in columns.keys}
    key = max(columns.keys, key=lambda i: (references[i].known, bool(names[i]), -i))
    note_unused(body, names, {key, *lists})

    if len(names) > 2 and all(cells[column][-1:] == [""] for column in lists):
        body.refuse_summary()
    tasks, found = body.texts(key), references[key]
    rows, lines = [[task] for task in tasks], body.lines.tolist()
    if "" in tasks:
        raise body.row(tasks.index("")).error(f"the task has no {names[key] or 'name'!r}")
    # A list with a row for each task, even for those that wait for nothing, defines all tasks.
    is_complete = len(set(tasks)) == len(tasks) and found.known >= len(found.unknown)
    is_complete &= any(not found.lists[cell] for cell in distinct)
    for column in lists:
        for index, (task, cell) in enumerate(zip(tasks, cells[column], strict=True)):
            for other in found.lists[cell]:
                if other in found.unknown and "or" in other.lower().split():
                    raise body.row(index).error(f"{cell!r} is a choice, and no partial order")
                if other in found.unknown and _PLANNED_LINK.fullmatch(other):
                    raise body.row(index).error(f"the link {other} lets two tasks overlap")
                if other in found.unknown and (is_complete or body.widths[index] > len(names)):
                    raise body.row(index).error(
                        f"{other!r} is not among the tasks; correct it, or give it a row"
                    )
                rows.append([other, task] if column in columns.predecessors else [task, other])
                lines.append(lines[index])
    edges = Sheet.of_rows(rows, text=body.text, values=body.values)
    edges.lines[:] = lines
    return Pairs.of_columns(edges, 0, 1).to_arcs(ignore_case)


def note_unused(body: Sheet, names: list[str], used: Container[int | None]) -> None:
    unused = [i for i in range(len(names)) if i not in used and body.column(i).any()]
    if unused:
        shown = listed([names[i] or i + 1 for i in unused])
        note(f"left out the column{'s' * (len(unused) > 1)} {shown}")


def _overflowing(body: Sheet, width: int, is_list: bool) -> list[str]:
    """In the last column, a list with commas may stand without quotes."""
    if not is_list:
        row = body.row((body.widths > width).argmax())
        raise row.error(f"{len(row.cells)} cells, but the header has {width}; a list needs quotes")
    return [";".join(row.cells[width - 1 :]) for row in body.head(len(body))]


class _References:
    """Splits the cells that list tasks, in the way that gives known tasks if there is one."""

    def __init__(self, tasks: set[str], cells: set[str]) -> None:
        self._tasks, self._forms = tasks, set(loose_forms(list(tasks)))
        self._has_phrases = any(" " in task for task in tasks)
        self.lists = {cell: self._split(cell) for cell in cells}
        named = {task for own in self.lists.values() for task in own}
        self.unknown = {task for task in named if not self._is_known(task)}
        self.known = len(named) - len(self.unknown)

    def _is_known(self, task: str) -> bool:
        return task in self._tasks or loose_forms([task])[0] in self._forms

    def _split(self, cell: str) -> list[str]:
        if cell in self._tasks:
            return [cell]
        if cell.lower() in NO_ELEMENT or _NO_TASK.fullmatch(cell):
            return []
        if cell[0] + cell[-1] in ("[]", "()", "{}"):  # as Python prints a list
            cell = cell[1:-1]
        for pattern in _BREAKS:
            if all(map(self._is_known, pieces := self._pieces(cell, pattern))):
                return pieces
        words = self._pieces(cell, r"[;,|\s]+")
        are_tasks = any(map(self._is_known, words)) or all(
            len(word) < 3 and word.isalnum() for word in words
        )
        return words if are_tasks and not self._has_phrases else self._pieces(cell, _USUAL_BREAK)

    def _pieces(self, cell: str, pattern: str) -> list[str]:
        return [self._plain(piece) for piece in re.split(pattern, cell.strip()) if piece]

    def _plain(self, piece: str) -> str:
        if piece in self._tasks:
            return piece
        if (link := _PLANNED_LINK.fullmatch(piece)) and link[2] == "FS" and "-" not in piece:
            return link[1]
        return re.sub(r"""^(['"])(.+)\1$|^([0-9]+)\.0$""", r"\2\3", piece)
