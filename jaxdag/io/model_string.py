"""bnlearn's model strings: `[A][B|A][C|A:B]`."""

import re

from jaxdag._errors import CycleError, InputError
from jaxdag._graphs.arcs import Arcs
from jaxdag.io.text import numbered_lines, without_comments

_FAMILY = re.compile(r"\[([^][|]+)(?:\|([^][|]+))?\]\s*")


def suits(text: str) -> bool:
    if "[" not in text[:65536]:
        return False
    start = _bare(text[:65536])
    has_families = "|" in start or not re.search(r"\[[^]]*[,\s]", start)  # `[1, 2]` is a pair
    return has_families and re.match(r"\[[^][]+\]\s*(\[|$)", start) is not None


def read(text: str) -> Arcs:
    text, place, families = _bare(text), 0, {}
    while place < len(text):
        if not (family := _FAMILY.match(text, place)):
            raise InputError(f"expected [node] or [node|parent:parent] at {text[place:]!r:.30}")
        node, place = family[1].strip(), family.end()
        if node in families:
            raise InputError(f"the node {node!r} comes twice")
        families[node] = [parent.strip() for parent in family[2].split(":")] if family[2] else []
    return from_families(families)


def from_families(families: dict[str, list[str]]) -> Arcs:
    for node, parents in families.items():
        for parent in parents:
            if parent not in families:
                raise InputError(f"{parent!r}, a parent of {node!r}, is not among the nodes")
    edges = [(parent, node) for node, parents in families.items() for parent in parents]
    arcs = Arcs.from_edges(edges, families)
    for first, second in set(edges) & {edge[::-1] for edge in edges}:
        raise CycleError(sorted({first, second}))
    return arcs


def _bare(text: str) -> str:
    """Without comments and line breaks, and without what R prints around a string."""
    joined = "".join(line.strip() for _, line in without_comments(numbered_lines(text)))
    return re.sub(r'^(\[1\]\s*)?"(.*)"$', r"\2", joined)
