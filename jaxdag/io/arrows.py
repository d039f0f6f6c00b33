"""Edges as people type them: `a -> b`, `a <- b` and `a -- b`, in chains or several to a line."""

import re
from dataclasses import replace

import numpy as np

from jaxdag._graphs.arcs import Arcs
from jaxdag.io import first_rows, headers, marks
from jaxdag.io.pairs import Pairs
from jaxdag.io.stray_text import ARROWS
from jaxdag.io.tables import delimited
from jaxdag.io.tables.sheet import Sheet
from jaxdag.io.text import QUOTED, sample_lines

_LINK = (
    r"<=>|<-{1,3}(?:>|o(?=\s))?|-{1,3}(?:>|o(?<=\s--o)(?=\s))|-{2,3}|==?>|<=|[→⟶⇒➔←⟵⇐↔⟷≤≺]"
    r"|o(?<=\so)-{1,3}[>o]?(?=\s)"
)
_LINK_OR_END = rf"(?=[-<=o;,→⟶⇒➔←⟵⇐↔⟷≤≺])({_LINK}|[;,])"
_TELLING = ("->", "<-", "--", "=>", "<=", "o-", *"→⟶⇒➔←⟵⇐↔⟷≤≺")
_ENDS = (";", ",")
# Tetrad numbers its edges and adds their properties, and a typed list has bullets.
_DECORATION = r"(?m)^ *(?:[0-9]+[.)]|[*•-]) +(?=[^-<=\s])|(?: (?:dd|nl|pd|pl)){1,4} *$"


def suits(text: str) -> bool:
    """Tells whether more lines are made of arrows than of separated cells."""
    lines, drawn, separated = sample_lines(text), 0, 0
    if not any(piece in line for line in lines for piece in _TELLING):
        return False
    for line in lines:
        line = QUOTED.sub("_", line).strip().rstrip(";,")
        first, *others = re.split(r"[;,|\t](?!\s*(?:[-<=→←]))" if "\t" in line else "[;,|]", line)
        is_drawn = re.search(rf"[^\s<=-]\s*({_LINK})\s*[^\s>-]", first) is not None
        if is_drawn and (not others or any(re.search(_LINK, other) for other in others)):
            drawn += 1
        else:
            separated += bool(others)
    return drawn > separated


def read(text: str, header: bool | None, ignore_case: bool | None) -> Arcs:
    sheet = _tokens(text)
    if "<=" in sheet.words and "=>" in sheet.words:
        raise sheet.row(0).error(
            "is <= an arrow that points back, or at most? Write <- or -> for it"
        )
    links = _links(sheet)
    top = first_rows.header_row(_only_ends(links), header)
    has_header = top is not None and (header or headers.named_columns(links.row(top).cells[:2]))
    if top is not None and has_header:
        links = links.below_title(top)[1:]
    elif header is None:
        first_rows.refuse_lone_title(_only_ends(links))
    cells = links.column(2)
    found = np.zeros((len(links.words), 2), bool)
    for code in np.flatnonzero(np.bincount(cells)[1:]) + 1:
        row = links.row((cells == code).argmax())
        found[code] = marks.directions(row.cells[0], row.cells[2], row.cells[1], row.error)
    return Pairs.of_columns(links, 0, 1).to_arcs(ignore_case, found[cells], is_checked=True)


def _tokens(text: str) -> Sheet:
    """Returns rows in which labels alternate with links, semicolons and commas."""
    text = text.replace("\t", " ")
    if re.search(_DECORATION, "\n".join(sample_lines(text))):
        text = re.sub(_DECORATION, "", text)
    if "#" in text:
        text = re.sub(r"(?m)^ *#(?![0-9]).*", "", text)
    pieces = re.split(r'("(?:[^"\n]|"")*")', text) if '"' in text else [text]
    pieces[::2] = map(_with_tabs, pieces[::2])
    return delimited.split("".join(pieces), "\t")


def _with_tabs(text: str) -> str:
    """Puts a tab on each side of every link, semicolon and comma."""
    if text.isascii() and not any(piece in text for piece in ("<", "=", ";", ",", "--", " o-")):
        return text.replace(" ->", "->").replace("->", "\t->\t")  # faster than the pattern
    return "\t".join(re.split(_LINK_OR_END, text))


def _links(sheet: Sheet) -> Sheet:
    """Returns a row `first, second, link` for each link, and a row for each lone label."""
    counts = (sheet.widths + 1) // 2
    row = np.arange(len(sheet)).repeat(counts)
    offset = 2 * (np.arange(len(row)) - (counts.cumsum() - counts)[row])
    label, link, following = (
        sheet.cells.take(sheet.starts[row] + offset + k, mode="clip")
        * (offset + k < sheet.widths[row])
        for k in range(3)
    )
    semicolon, comma = (sheet.words.index(end) if end in sheet.words else -1 for end in _ENDS)
    is_link = (link > 0) & (link != semicolon) & (link != comma)
    is_lone = ~is_link & ~np.roll(is_link, 1) & (label > 0)
    is_listed = is_lone & ((link == comma) | (np.roll(link, 1) == comma) & (offset > 0))
    is_open = is_link & ((label == 0) | (following == 0))
    for index in np.flatnonzero(is_open | is_listed)[:1]:
        raise sheet.row(row[index]).error(
            "expected one label on each side of an arrow, as in 'a -> b'; "
            "a label with a comma or an arrow in it needs quotes"
        )
    kept = is_link | is_lone
    cells = np.stack([label, following, link], axis=1)[kept]
    cells[is_lone[kept], 1:] = 0
    starts, widths = 3 * np.arange(len(cells)), np.where(is_link[kept], 3, 1)
    lines = sheet.lines[row[kept]]
    return replace(
        sheet, cells=cells.ravel(), starts=starts, widths=widths, lines=lines, separator=ARROWS
    )


def _only_ends(links: Sheet) -> Sheet:
    return replace(links, widths=links.widths.clip(max=2))
