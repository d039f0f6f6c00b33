"""Edge lists: a row `a,b` puts a before b, and a row `a` names an element."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.headers import named_columns
from jaxdag._graphs.labels import Edge
from jaxdag._graphs.rows import Row
from jaxdag.io import marks

_NEVER_A_PLAIN_EDGE = (["from", "to"], ["source", "target"], ["parent", "child"])
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_WORD = re.compile(r"[^\W\d_]{3}")
_SETTLE = "say which with --header or --no-header (header=True or False)"


def read(rows: list[Row], header: bool | None, ignore_case: bool | None) -> Arcs:
    """An option that is None is found from the rows, with an error in case of doubt."""
    place = _header_place(rows, header)
    if place is None:
        if header is None:
            _refuse_doubtful_start(rows)
        body, columns, width, kind = rows, (0, 1), 2, None
        if (
            any(len(row.cells) == 3 for row in rows)
            and (kind := _kind_column([], rows)) is not None
        ):
            columns, width = (0, 1) if kind == 2 else (0, 2), 3
    else:
        body = rows[place + 1 :]
        columns, width = _columns(rows[place].cells, body)
        kind = _kind_column(rows[place].cells, body)

    spellings = _Spellings(ignore_case)
    labels: list[str] = []
    edges: list[tuple[str, str]] = []
    for row in body:
        if len(row.cells) > width:
            raise row.error(
                f"expected {width} cells, got {len(row.cells)}. Extra columns need a header such "
                "as from,to,weight; a label with the separator in it needs quotes; "
                "a table of indicators needs --format table"
            )
        cells = (row.cells[column] for column in columns if column < len(row.cells))
        ends = [spellings.label(cell, row) for cell in cells if cell]
        labels += ends
        if len(ends) == 2:
            mark = "->" if kind is None else _mark(row, rows[place or 0], kind)
            edges += marks.pairs(ends[0], mark, ends[1], row.line)
    return Arcs.from_edges(edges, labels)


def _kind_column(names: list[str], body: list[Row]) -> int | None:
    """A column that says which edges are directed. Ignoring it would give another graph."""
    for column in range(1, max((len(row.cells) for row in body), default=0)):
        cells = {row.cells[column] for row in body if len(row.cells) > column} - {""}
        is_named = "".join(names[column : column + 1]).lower() in ("directed", "undirected")
        if cells and (is_named or (cells != {"-"} and all(map(marks.is_mark, cells)))):
            return column
    return None


def _mark(row: Row, header: Row, column: int) -> str:
    cell = "".join(row.cells[column : column + 1]) or "->"
    if marks.is_mark(cell):
        return cell
    if cell.lower() not in _TRUTH:
        raise row.error(f"is the edge directed? Expected true or false, got {cell!r}")
    return "->" if _TRUTH[cell.lower()] == (header.cells[column].lower() == "directed") else "--"


def edge_rows(edges: Sequence[Edge], labels: Iterable[Hashable]) -> Iterator[str]:
    """The lines of an edge list that reads back with the same labels."""
    linked = {label for edge in edges for label in edge}
    is_taken = not linked.isdisjoint(["from", "to"])
    yield "before,after" if is_taken else "from,to"
    for row in (*edges, *((label,) for label in labels if label not in linked)):
        yield ",".join(map(_cell, row))


def _cell(label: Hashable) -> str:
    text = str(label)
    if re.fullmatch(r"\w[\w.]*|-?[0-9.]+", text):
        return text
    # A spreadsheet would run a cell that starts like a formula; reading strips the blank again.
    return '"{}{}"'.format(" " * text.startswith(tuple("=+-@")), text.replace('"', '""'))


class _Spellings:
    """Maps the spellings of one label to the first of them."""

    def __init__(self, ignore_case: bool | None) -> None:
        self._ignore_case = ignore_case
        self._known: dict[str, str] = {}
        self._first: dict[str, str] = {}
        self._first_caseless: dict[str, str] = {}

    def label(self, cell: str, row: Row) -> str:
        if cell not in self._known:
            self._known[cell] = self._new_label(cell, row)
        return self._known[cell]

    def _new_label(self, cell: str, row: Row) -> str:
        composed = unicodedata.normalize("NFC", cell)
        label = self._first.setdefault(composed, cell)
        loose = unicodedata.normalize("NFKC", cell).casefold().rstrip(".")
        similar = self._first_caseless.setdefault(loose, label)
        # Symbols such as x and X commonly differ on purpose; words do not.
        if similar != label and self._ignore_case is None and _WORD.search(composed):
            raise row.error(
                f"is {label!r} the same as {similar!r}? Spell them alike, or say which with "
                "--ignore-case or --no-ignore-case (ignore_case=True or False)"
            )
        return similar if self._ignore_case else label


def _header_place(rows: list[Row], header: bool | None) -> int | None:
    """The header's index. What stands above it is a title."""
    if header is False or not rows:
        return None
    uses = Counter(cell for row in rows for cell in row.cells)
    pairs_above = 0
    for place, row in enumerate(rows):
        is_fresh = all(uses[cell] == 1 for cell in row.cells if cell)
        if (is_fresh and named_columns(row.cells)) or _has_blank_corner(row):
            if pairs_above and header is None:
                raise row.error(f"a header under a title, or an edge? Please {_SETTLE}")
            return place
        if len(row.cells) > 1 and not is_fresh:
            break
        pairs_above += len(row.cells) == 2 and " " not in "".join(row.cells)
    return next((i for i, row in enumerate(rows) if len(row.cells) > 1), 0) if header else None


def _has_blank_corner(row: Row) -> bool:
    """R and pandas leave the cell above the row names empty."""
    return len(row.cells) == 3 and not row.cells[0] and all(row.cells[1:])


def _columns(names: list[str], body: list[Row]) -> tuple[tuple[int, int], int]:
    first = 0 if names[0] else 1
    earlier, later = named_columns(names) or (first, first + 1)
    # R's write.table gives the row names no header cell.
    extra = int(all(len(row.cells) == len(names) + 1 for row in body))
    shift = extra and _row_name_score(body, 0) >= _row_name_score(body, -1)
    return (earlier + shift, later + shift), max(len(names), 2) + extra


def _row_name_score(body: list[Row], column: int) -> tuple[bool, bool]:
    cells = [row.cells[column] for row in body]
    return len(set(cells)) == len(cells), cells == [str(i + 1) for i in range(len(cells))]


def _refuse_doubtful_start(rows: list[Row]) -> None:
    """Stops at a first row that is unrelated to the rest and unlike it, as a header or title is."""
    if len(rows) < 2:
        return
    first, others = rows[0], [cell for row in rows[1:] for cell in row.cells]
    if set(first.cells) & set(others):
        if [cell.lower() for cell in first.cells] in _NEVER_A_PLAIN_EDGE:
            raise first.error(f"a header, or an edge? Its names recur as labels; {_SETTLE}")
        return
    if len(first.cells) == 1:
        if " " in first.cells[0] and not any(" " in cell for cell in others):
            raise first.error(
                "a title, or an element? Start a title with '# ', or use --no-header (header=False)"
            )
        return
    uses = Counter(others)
    pairs = [row.cells for row in rows[1:] if len(row.cells) == 2]
    is_usual = any(uses[a] == uses[b] == 1 for a, b in pairs)  # other edges stand alone too
    shapes = set(map(_shape, others))
    has_pattern = len(pairs) > 2 or len(shapes) == 1
    is_unlike = has_pattern and all(_shape(cell) not in shapes for cell in first.cells)
    is_wordy = all(map(_WORD.match, first.cells))
    if len(first.cells) == 2 and pairs and (is_unlike or (is_wordy and not is_usual)):
        names = " and ".join(map(repr, first.cells))
        raise first.error(f"a header, or an edge? {names} occur nowhere else; {_SETTLE}")


def _shape(label: str) -> str:
    """What a label looks like: 'x12' and 'y7' alike, but unlike 'X7', '7' and 'from'."""
    label = re.sub(r"[A-Z]", "A", re.sub(r"[^\W\dA-Z_]", "a", re.sub(r"\d+", "0", label)))
    return re.sub(r"(.)\1+", r"\1\1", label)
