"""The ways in which people and programs draw an edge in text."""

import re

from jaxdag._core.errors import InputError
from jaxdag._graphs.arcs import bidirected

MARK = r"[<o]?-{1,3}[>o]?"

_WORDS = {"directed": "->", "undirected": "--", "bidirected": "<->"}


def is_mark(text: str) -> bool:
    return text.lower() in _WORDS or re.fullmatch(MARK, text) is not None


def pairs(first: str, mark: str, second: str, line: int) -> list[tuple[str, str]]:
    """An undirected edge points both ways."""
    mark = _WORDS.get(mark.lower(), mark)
    if "o" in mark:
        raise InputError(
            f"line {line}: {first} {mark} {second} has a circle, so this is a PAG, which "
            "describes no class of DAGs"
        )
    is_back, is_forward = mark[0] == "<", mark[-1] == ">"
    if is_back and is_forward:
        raise InputError(f"line {line}: {bidirected(first, second)}")
    return [(first, second)] * (not is_back) + [(second, first)] * (not is_forward)
