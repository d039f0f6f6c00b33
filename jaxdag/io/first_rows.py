"""Decides whether an edge list starts with a title, a header, its size, or simply an edge."""

import re

import numpy as np

from jaxdag.io import headers
from jaxdag.io.spellings import loose_forms
from jaxdag.io.tables.sheet import Row, Sheet

_SETTLE = "say which with --header or --no-header (header=True or False)"
_HEAD, _SAMPLE = 50, 2000
_NEVER_A_PLAIN_EDGE = (["from", "to"], ["source", "target"], ["parent", "child"])
_LETTERS_FOR_ENDS = ("uv", "xy", "ij", "st")
_DEFAULT_NAMES = r"V1,V2|X1,X2|X0,X1|_c0,_c1|f0,f1|0,1"  # of R, Spark, pyarrow and pandas


def header_row(sheet: Sheet, header: bool | None) -> int | None:
    """Returns the header's index. What stands above it is a title."""
    if header is False or not len(sheet):
        return None
    uses, rows = np.bincount(sheet.cells), sheet.head(_HEAD)
    uses[0] = 1
    for index, row in enumerate(rows):
        is_fresh = (uses[sheet.codes(index)] == 1).all()
        is_known = (is_fresh or _heads_columns(rows[index:])) and headers.is_header(row.cells)
        if (is_known and not _is_sentence(row, sheet)) or _has_blank_corner(rows[index:]):
            if header is None:
                _refuse_doubtful_title(rows[:index], row, sheet[index + 1 :])
            return index
        if len(row.cells) == 2 and not is_fresh:
            break
    if header:
        return next((i for i, row in enumerate(rows) if len(row.cells) > 1), 0)
    return None


def declared_size(sheet: Sheet) -> int | None:
    """Returns n if the first row can be `n`, or `n m` above m edges, and the labels fit that."""
    if len(sheet) < 2 or sheet.widths[0] > 2 or sheet.widths[1] != 2:
        return None
    first = sheet.row(0).cells
    if not all(re.fullmatch(r"[0-9]{1,7}", cell) for cell in first):
        return None
    size, edges = int(first[0]), len(sheet) - 1
    if len(first) == 2 and int(first[1]) != edges:
        return None
    labels = sheet[1:].vocabulary(0) | sheet[1:].vocabulary(1)
    fits = all(label.isdecimal() and int(label) <= size - ("0" in labels) for label in labels)
    if fits or (len(first) == 1 and first[0] not in labels and size == len(labels)):
        return size
    return 0 if len(first) == 1 and first[0] not in labels and size == edges else None


def refuse_doubtful_start(sheet: Sheet) -> None:
    """Stops at a first row whose words occur nowhere else, unless they are plain symbols."""
    if len(sheet) < 2:
        return
    first, uses = sheet.row(0), np.bincount(sheet.cells)
    if (size := declared_size(sheet)) is not None:
        labels = sheet[1:].vocabulary(0) | sheet[1:].vocabulary(1)
        if len(first.cells) == 2 or first.cells[0] not in labels or len(labels) < size:
            kind = "an element" if len(first.cells) == 1 else "an edge"
            raise first.error(f"the size of the graph, or {kind}? Please {_SETTLE}")
    refuse_lone_title(sheet)
    top = int((sheet.widths > 1).argmax())
    row = sheet.row(top)
    if len(row.cells) != 2 or not (sheet.widths[top + 1 :] > 1).any():
        return
    if (uses[sheet.codes(top)] > 1).any():
        if not top and [cell.lower() for cell in row.cells] in _NEVER_A_PLAIN_EDGE:
            raise row.error(f"a header, or an edge? Its names recur as labels; {_SETTLE}")
    elif _may_be_names(row.cells, _some_labels(sheet[top + 1 :])) and _are_new(row.cells, sheet):
        names = " and ".join(map(repr, row.cells))
        raise row.error(
            f"a header, or an edge? {names} occur nowhere else; {_SETTLE}. "
            "Either way the first column comes first, unless you add --transposed"
        )


def refuse_lone_title(sheet: Sheet) -> None:
    """Stops at a lone word in the first row that occurs nowhere else."""
    if len(sheet) < 2 or sheet.widths[0] > 1 or (sheet.cells == sheet.codes(0)[0]).sum() > 1:
        return
    first = sheet.row(0)
    word, labels = first.cells[0], _some_labels(sheet[1:])
    if sheet.width == 1 and headers.names_things(word):
        raise first.error(f"a header, or an element? {word!r} occurs nowhere else; {_SETTLE}")
    is_phrase = " " in word and not any(" " in label for label in labels)
    if is_phrase or (sheet.widths[1] > 1 and _may_be_names([word], labels)):
        raise first.error(
            "a title, or an element? Start a title with '# ', or use --no-header (header=False)"
        )


def _heads_columns(rows: list[Row]) -> bool:
    """In a table wider than an edge, a name may recur, but not in its own column."""
    return len(rows[0].cells) > 2 and not any(
        name and name == cell
        for row in rows[1:3]
        for name, cell in zip(rows[0].cells, row.cells, strict=False)
    )


def _is_sentence(row: Row, sheet: Sheet) -> bool:
    """`roof requires walls` has a word that could head a task list."""
    is_list = sheet.separator == " " and not headers.named_columns(row.cells)
    return is_list and not any(map(headers.names_things, row.cells))


def _has_blank_corner(rows: list[Row]) -> bool:
    """R and pandas leave the cell above the row names empty."""
    corner, *names = rows[0].cells
    numbers = [row.cells[0] for row in rows[1:]]
    counts = len(numbers) > 1 and any(
        numbers == [str(k + i) for i in range(len(numbers))] for k in (0, 1)
    )
    return not corner and all(names) and (len(names) > 1 or counts)


def _refuse_doubtful_title(above: list[Row], header: Row, body: Sheet) -> None:
    """If the rows above look like the graph's own, the header may be one more edge."""
    if not above or len(header.cells) > 2:
        return
    labels = _some_labels(body)
    shapes = set(map(_shape, labels))
    is_sure = [cell.lower() for cell in header.cells] in _NEVER_A_PLAIN_EDGE[:2]
    is_common = header.cells[0].lower() in ("start", "first", "head", "origin")
    for row in above:
        is_plain = " " not in "".join(row.cells) and not row.cells[0].endswith(":")
        is_alike = all(_shape(cell) in shapes for cell in row.cells)
        if is_sure:
            is_doubtful = is_alike and (len(row.cells) == 2 or not _is_word(row.cells[0]))
        else:
            is_doubtful = is_alike or (is_plain and (len(row.cells) == 2 or is_common))
        if is_doubtful or labels & set(row.cells):
            raise header.error(f"a header under a title, or an edge? Please {_SETTLE}")


def _are_new(cells: list[str], sheet: Sheet) -> bool:
    """Tells whether they do not recur even in another spelling."""
    forms = loose_forms(sheet.words)
    return all(forms.count(form) == 1 for form in loose_forms(cells))


def _some_labels(body: Sheet) -> set[str]:
    return body[:_SAMPLE].vocabulary(0) | body[:_SAMPLE].vocabulary(1)


def _may_be_names(cells: list[str], labels: set[str]) -> bool:
    """Words may name columns. Symbols such as a, 7 and n12 do so only in a few usual pairs."""
    stems = set(map(_stem, labels))
    strange = [cell for cell in cells if not (_stem(cell) != cell and _stem(cell) in stems)]
    shapes = set(map(_shape, labels))
    unlike = [cell for cell in strange if _shape(cell) not in shapes]
    if any(map(_is_word, strange)) or any(len(cell) > 1 and cell.isalpha() for cell in unlike):
        return True
    if len(strange) < 2:
        return False
    if re.fullmatch(_DEFAULT_NAMES, ",".join(cells)):
        return not cells[0].isdigit() or not any(map(str.isdigit, labels))
    is_numbering = re.fullmatch(r"([^\W\d]+)1,(\1)2", ",".join(cells))
    are_others_alike = all(map(str.isdigit, labels)) or all(map(_is_word, labels))
    is_usual = "".join(cells).lower() in _LETTERS_FOR_ENDS or are_others_alike
    return len(unlike) == 2 and is_usual and bool(is_numbering or "".join(cells).isalpha())


def _is_word(cell: str) -> bool:
    """Three letters make a word, and so does one of a script without case, such as Chinese."""
    is_caseless = any(char.isalpha() and char.lower() == char.upper() for char in cell)
    return is_caseless or re.search(r"[^\W\d_]{3}", cell) is not None


def _stem(label: str) -> str:
    return re.sub(r"\d+", "\0", label)


def _shape(label: str) -> str:
    """What a label looks like: 'x12' and 'y7' alike, but unlike 'X7', '7' and 'from'."""
    label = re.sub(r"[A-Z]", "A", re.sub(r"[^\W\dA-Z_]", "a", re.sub(r"\d+", "0", label)))
    return re.sub(r"(.)\1+", r"\1\1", label)
