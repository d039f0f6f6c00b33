"""The ways in which people and programs draw an edge in text."""

import re
from collections.abc import Callable
from typing import Any

from jaxdag._errors import InputError
from jaxdag._graphs.arcs import Arcs, bidirected, circled

MARK = r"[<o]?-{1,3}[>o]?"

_OTHER_MARKS = {
    **dict.fromkeys(["directed", "=>", "==>", "→", "⟶", "⇒", "➔", "<=", "≤", "≺"], "->"),
    **dict.fromkeys(["←", "⟵", "⇐"], "<-"),
    **dict.fromkeys(["bidirected", "↔", "⟷", "<=>", "<>"], "<->"),
    "undirected": "--",
}


def is_mark(text: str) -> bool:
    return text.lower() in _OTHER_MARKS or re.fullmatch(MARK, text) is not None


def directions(
    first: object, mark: str, second: object, error: Callable[[str], InputError] = InputError
) -> tuple[bool, bool]:
    """Tells whether the edge points forwards and whether backwards, or both if undirected."""
    mark = _OTHER_MARKS.get(mark.lower(), mark)
    if "o" in mark:
        raise error(str(circled(first, mark, second)))
    is_back, is_forward = mark[0] == "<", mark[-1] == ">"
    if is_back and is_forward:
        raise error(str(bidirected(first, second)))
    return not is_back, not is_forward


def pairs(
    first: object, mark: str, second: object, error: Callable[[str], InputError] = InputError
) -> list[tuple]:
    is_forward, is_back = directions(first, mark, second, error)
    return [(first, second)] * is_forward + [(second, first)] * is_back


def from_attributes(graph: Any) -> Arcs:
    """Reads a networkx graph whose edges may carry their marks, as pgmpy's and Gephi's do."""
    usual, edges = "->" if graph.is_directed() else "--", []
    for first, second, data in graph.edges(data=True):
        ends, mark = data.get("marks", data), str(data.get("type", data.get("Type", "")))
        if first in ends and second in ends and {str(ends[first]), str(ends[second])} <= set("->o"):
            mark = f"{ends[first].replace('>', '<')}-{ends[second]}"
        elif str(data.get("directed")).lower() in ("false", "0"):
            mark = "--"
        # An undirected graph does not keep the order of an edge's ends.
        elif not is_mark(mark) or mark == "-" or not graph.is_directed():
            mark = usual
        edges += pairs(first, mark, second)
    return Arcs.from_edges(edges, graph.nodes)
