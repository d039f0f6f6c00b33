"""Finds the subsets of a set in a large family of sets."""

from collections.abc import Iterable
from typing import Any

from jaxdag._graphs.graphs import members
from jaxdag._runtime import progress

_NAME = -1  # no element, so this key can hold the name of the set that ends at a node


class SetTrie:
    """Holds each set as the path of its elements in increasing order."""

    def __init__(self, family: Iterable[tuple[int, int]]) -> None:
        """Takes distinct sets as bitmasks, each with its name."""
        self._root: dict[int, Any] = {}
        for mask, name in family:
            node = self._root
            for element in members(mask):
                node = node.setdefault(element, {})
            node[_NAME] = name

    def proper_subsets(self, mask: int) -> list[int]:
        """Returns their names. It visits only the paths within the set, at most 2 ** its size."""
        progress.advance()
        elements, found = set(members(mask)), []
        level = [self._root]
        for _ in elements:
            found += [node[_NAME] for node in level if _NAME in node]
            level = [node[element] for node in level for element in node.keys() & elements]
        return found
