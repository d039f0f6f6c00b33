"""Tetrad's text, with or without its headings: a line `a --> b` or `a --- b` for each edge."""

import re

from jaxdag._core.errors import InputError
from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.rows import numbered_lines, without_comments
from jaxdag.io import marks

_HEADING = re.compile(r"graph\s+(nodes|edges)\s*:(.*)", re.IGNORECASE)
_NUMBER = re.compile(r"[0-9]+\.\s+")
_MARK = re.compile(rf"\s({marks.MARK})\s|(<-+>|-{{2,3}}>|<--|---)")
_TELLING = re.compile(r" (<-+>?|-{2,3}[>o]?|o-+[>o]) |-->|<->")
_PROPERTIES = re.compile(r"(\s(dd|nl|pd|pl)){0,4}(\s\[.*)?$")


def suits(text: str) -> bool:
    if re.search(r"^[ \t]*graph nodes *:", text[:65536], re.IGNORECASE | re.MULTILINE):
        return True
    if not any(piece in text for piece in ("--", "<-", "o-")):
        return False
    data = "\n".join(line for _, line in without_comments(numbered_lines(text)))
    return _TELLING.search(data) is not None and not re.search(r'[,;\t"]', data)


def read(text: str) -> Arcs:
    lines = [(n, line.strip()) for n, line in without_comments(numbered_lines(text))]
    has_headings = any(_HEADING.fullmatch(line) for _, line in lines)
    section, labels, edges = "title" if has_headings else "edges", {}, []  # type: ignore[var-annotated]
    for number, line in lines:
        if heading := _HEADING.fullmatch(line):
            section, line = heading[1].lower(), heading[2].strip()
        elif section == "edges" and has_headings and line.endswith(":"):
            section = "remarks"  # such as the ambiguous triples
        if line and section == "nodes":
            labels |= dict.fromkeys(filter(None, map(str.strip, re.split("[;,]", line))))
        elif line and section == "edges":
            ends = _edge(number, line, has_headings)
            if has_headings and (unknown := [end for end in ends[::2] if end not in labels]):
                raise InputError(f"line {number}: {unknown[0]!r} is not among the graph's nodes")
            labels |= dict.fromkeys(ends[::2])
            edges += marks.pairs(ends[0], ends[1], ends[2], number) if len(ends) == 3 else []
    if section in ("title", "nodes"):
        raise InputError("expected the heading 'Graph Edges:'; is the file cut short?")
    return Arcs.from_edges(edges, labels)


def _edge(number: int, line: str, has_headings: bool) -> list[str]:
    """The ends with the mark between them, or a lone node."""
    if numbering := _NUMBER.match(line):
        line = line[numbering.end() :]
    pieces = [piece.strip() for piece in _MARK.split(line) if piece is not None]
    if has_headings and len(pieces) > 2:
        pieces = [*pieces[:2], _PROPERTIES.sub("", pieces[2])]
    if not all(pieces) or not (len(pieces) == 3 or (len(line.split()) == 1 and not has_headings)):
        raise InputError(f"line {number}: expected one edge, such as 'a --> b' or 'a --- b'")
    return pieces
