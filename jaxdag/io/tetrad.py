"""Tetrad's text: the nodes, and a line `1. a --> b` or `2. a --- b` for each edge."""

import re

from jaxdag._errors import InputError
from jaxdag._graphs.arcs import Arcs
from jaxdag._notes import note
from jaxdag.io import marks
from jaxdag.io.tables.sheet import Row
from jaxdag.io.text import Lines, note_title, numbered_lines, without_comments

_HEADING = re.compile(r"graph\s+(nodes|edges)\s*:(.*)", re.IGNORECASE)
_EDGE = re.compile(rf"(?:[0-9]+\.\s+)?(.+?)(?:\s({marks.MARK})\s|(<-+>|-{{2,3}}>|<--|---))(.+)")
# Whether the edge is visible or direct, and the frequencies of its forms in a bootstrap.
_PROPERTIES = re.compile(r"(?:\s+(?:dd|nl|pd|pl|\w+:\s?[0-9.eE-]+[;,]?))*\s*(?:[(\[].*)?")


def suits(text: str) -> bool:
    return re.search(r"(?im)^[ \t]*graph (nodes|edges) *:", text[:65536]) is not None


def read(text: str) -> Arcs:
    sections = _sections(without_comments(numbered_lines(text)))
    if "edges" not in sections:
        raise InputError("expected the heading 'Graph Edges:'; is the file cut short?")
    labels = dict.fromkeys(node for _, line in sections.get("nodes", ()) for node in _nodes(line))
    rows = [Row(number, [line]) for number, line in sections["edges"]]
    edges = [(row, *_edge(row, labels)) for row in rows]
    are_known = {end for _, *ends in edges for end in ends[::2]} <= labels.keys()
    if not are_known and len(labels) == 1:  # older versions separate the nodes by blanks
        labels = dict.fromkeys(_plain(node) for line in labels for node in line.split())
    pairs = []
    for row, first, mark, second in edges:
        for end in (first, second) if "nodes" in sections else ():
            if end not in labels:
                raise row.error(f"{end!r} is not among the graph's nodes")
        pairs += marks.pairs(first, mark, second, row.error)
    return Arcs.from_edges(pairs, labels)


def _sections(lines: Lines) -> dict[str, list[tuple[int, str]]]:
    """Returns the lines under the two headings. The title and all other sections get a note."""
    sections: dict[str, list[tuple[int, str]]] = {}
    title = current = list[tuple[int, str]]()
    for number, line in lines:
        line = line.strip()
        if heading := _HEADING.fullmatch(line):
            if heading[1].lower() in sections:
                raise InputError(f"line {number}: the file goes on after its graph")
            current, line = sections.setdefault(heading[1].lower(), []), heading[2].strip()
        elif "edges" in sections and line.endswith(":") and not _EDGE.fullmatch(line):
            note(f"left out the section {line.partition(' (')[0]!r:.60} from line {number}")
            current = []
        if line:
            current.append((number, line))
    if title:
        note_title(title[0][0], title[-1][0], title[0][1])
    return sections


def _nodes(line: str) -> list[str]:
    return [
        _plain(node) for node in map(str.strip, line.split(";" if ";" in line else ",")) if node
    ]


def _plain(node: str) -> str:
    """A latent node stands in parentheses, and a selection node in brackets."""
    return re.sub(r"^\(([^()]+)\)$|^\[([^][]+)\]$", r"\1\2", node)


def _edge(row: Row, labels: dict[str, None]) -> tuple[str, str, str]:
    if found := _EDGE.fullmatch(row.cells[0]):
        rest = found[4].strip()
        ends = [
            gap.start()
            for gap in re.finditer(r"\s+|$", rest)
            if _PROPERTIES.fullmatch(rest, gap.start())
        ]
        names = [rest[:end] for end in ends]
        second = next((name for name in reversed(names) if name in labels), names[0])
        if second:
            return _plain(found[1].strip()), found[2] or found[3], _plain(second)
    raise row.error("expected one edge, such as 'a --> b' or 'a --- b'")
