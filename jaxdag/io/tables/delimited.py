"""Splits text into cells: finds the separator, and tells comments from rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from jaxdag._errors import InputError
from jaxdag.io.tables.cells import is_missing, is_number
from jaxdag.io.tables.sheet import Sheet
from jaxdag.io.text import QUOTED, line_at, sample_lines

IsTelling = Callable[[list[str]], bool]

# In order of precedence. The space stands for any run of blanks.
_SEPARATORS = ("\t", ";", ",", "|", " ")
_RULE = re.compile(r"(?m)^(?=.*(--|==|:-))[ |:+=-]{3,}$")
_END = "\0"  # follows the text, unless an open quotation swallows it


def split(text: str, separator: str | None, is_telling: IsTelling | None = None) -> Sheet:
    """Splits at the separator, or else at the one under which most lines have the same width.

    A graph has lone labels, which may hold blanks, so its reader passes `is_telling`. A separator
    that gives such a row wins, and blanks separate only if nothing else does.
    """
    if hint := re.match(r'\s*"?sep=(.)"?[ \t,;]*(?=\n|\Z)', text):  # as Excel reads it
        text, separator = "\n" * hint[0].count("\n") + text[hint.end() :], separator or hint[1]
    if _RULE.search(text[:4096]):  # as Markdown and terminals draw a table
        text = re.sub(r"(?m)^ *\||\| *$", "", _RULE.sub("", text))
    if separator is None:
        separator = _separator(text, is_telling)
    elif separator == "->":
        text, separator = text.replace("->", "\t"), "\t"
    elif len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"the separator must be one character, got {separator!r}")
    if separator == " ":
        text = text.replace("\t", " ")
    if "#" in text:
        text = _without_comments(text, separator)
    if '"' in text and "NA" in text:
        text = _without_bare_na(text)
    return _sheet(text, separator)


def usual_width(widths: Iterable[int]) -> int:
    uses = Counter(widths)
    return max(uses, key=lambda width: (uses[width], width), default=0)


def _sheet(text: str, separator: str) -> Sheet:
    lines = chain(io.StringIO(text), [_END])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        sheet = Sheet.of_rows(reader, separator=separator, text=text)
    except csv.Error:
        raise InputError(
            f"line {reader.line_num}: a cell is too long; is a quotation mark not closed?"
        ) from None
    if sheet.row(-1).cells != [_END]:
        raise sheet.row(-1).error("a quotation mark is not closed")
    sheet = replace(sheet[:-1], words=sheet.words[:-1], cells=sheet.cells[:-1]).trimmed()
    if '"' in text:
        _refuse_swallowed_rows(sheet)
    return sheet


def _refuse_swallowed_rows(sheet: Sheet) -> None:
    """Two stray quotation marks make one cell of all the rows between them."""
    separators = max(usual_width(sheet.widths[:200].tolist()) - 1, 1)
    for code, word in enumerate(sheet.words):
        if "\n" in word and word.count(sheet.separator) >= separators:
            row = np.searchsorted(sheet.starts, (sheet.cells == code).argmax(), "right") - 1
            raise sheet.row(row).error("a quotation mark is not closed before the next row")


def _cells(line: str, separator: str) -> list[str]:
    """Splits one line well enough to judge a separator."""
    line = QUOTED.sub(lambda quoted: quoted[0][1:-1].replace(separator, "_") or "\0", line)
    pieces = line.split() if separator == " " else line.rstrip(separator + " ").split(separator)
    return [piece.strip(" \t\0") for piece in pieces]


def _separator(text: str, is_telling: IsTelling | None) -> str:
    sample = sample_lines(text) or text.split("\n", 100)[:100]
    candidates = _SEPARATORS if is_telling is None else (*_SEPARATORS[:-1], "<")
    if is_telling is not None:
        for line in sample[:50]:
            for separator in (*candidates, ":", " "):
                if separator in line and is_telling(_cells(line, separator)):
                    return separator

    def agreement(separator: str) -> float:
        used = [
            len(_cells(line, separator)) for line in sample if separator in QUOTED.sub("", line)
        ]
        widths = [width for width in used if width > 1]
        usual = widths.count(usual_width(widths))
        if is_telling is None and 2 * len(used) < len(sample):  # a table of one column
            return 0
        return usual + 0.1 * len(widths) + 0.01 * len(used) * (separator != " ")

    best = max(candidates, key=agreement)
    return best if agreement(best) else "\t" if is_telling is None else " "


def _without_comments(text: str, separator: str) -> str:
    """Blanks the comments. A `#` that belongs to a label must not drop its row."""
    others = [_cells(line, separator) for line in sample_lines(text) if line.lstrip()[0] != "#"]
    width = usual_width(len(cells) for cells in others if len(cells) > 1)
    is_numbered = bool(others) and is_number(others[-1][0] if others[-1] else "")
    known = set()  # labels with a # that do not start their line
    for found in re.finditer(rf'#[^\s{re.escape(separator)}"]+', text):
        before = text[max(found.start() - 8, 0) : found.start()].rpartition("\n")[2].rstrip('"')
        if before.strip() and separator in before[len(before.rstrip(" ")) - 1 :]:
            known.add(found[0])

    def kept(found: re.Match[str]) -> str:
        line = found[0].strip()
        if re.match(r"#(\s|#|$)", line) and not (line[:2] == "#\t" and separator == "\t"):
            return ""
        cells = _cells(line, separator)
        is_label = (
            re.match(r"#[0-9]", line)
            and not is_numbered
            and (separator != " " or len(cells) <= max(width, 2))
        )
        is_row = len(cells) == (width or 2)
        if is_label or cells[0] in known or (is_row and (cells[0] == "#" or is_missing(cells[0]))):
            return found[0]
        if is_row and all(cell.startswith("#") for cell in cells):
            return found[0]
        if is_row or (known and len(cells) == 1):
            raise InputError(
                f"line {line_at(text, found.start())}: a comment, or a label that starts with #? "
                "Put a space after the #, or quote the label"
            )
        return ""

    text = re.sub(r"(?m)^[ \t]*#.*", kept, text)
    bare = QUOTED.sub("_", text) if " #" in text or "\t#" in text else ""
    first_line_end = bare.find("\n", len(bare) - len(bare.lstrip()))
    for remark in re.finditer(r"[ \t]#( .*|$)", bare, re.MULTILINE):
        # In the header of a wide table, `item #` is the name of a column.
        if width <= 2 or remark.start() > first_line_end:
            raise InputError(
                f"line {line_at(bare, remark.start())}: a comment, or a label with a #? "
                "Give the comment its own line, or quote the label"
            )
    return text


def _without_bare_na(text: str) -> str:
    """R quotes every name, so that a bare NA is a missing cell and "NA" is a name."""
    if re.search(r"[^\W\d]", re.sub(r"NA|TRUE|FALSE|(?<=[0-9])e", "", QUOTED.sub("", text))):
        return text
    return re.sub(r'"[^"]*"|\bNA\b', lambda found: '""' if found[0] == "NA" else found[0], text)
