"""Background knowledge about edges: tiers, groups of nodes, and the files that hold them."""

import fnmatch
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, permutations, product
from typing import Any

from jaxdag._errors import InputError
from jaxdag._graphs.labels import Edge, in_fixed_order
from jaxdag.io import graphs, headers
from jaxdag.io.named_edges import LabelIndex
from jaxdag.io.tables.sheet import Row
from jaxdag.io.tables.sources import opened, rows_of
from jaxdag.io.text import numbered_lines

_SECTIONS = {"addtemporal": "tiers", "forbiddirect": "forbidden", "requiredirect": "required"}
_SECTIONS |= {"forbiddengroup": "forbidden", "requiredgroup": "required"}
_KINDS = {
    **dict.fromkeys(["required", "require", "whitelist"], "required"),
    **dict.fromkeys(["forbidden", "forbid", "blacklist"], "forbidden"),
}


@dataclass(frozen=True)
class Knowledge:
    """What is known about the edges. The verbs take each field as the argument of that name."""

    required: list[Edge] = field(default_factory=list)
    forbidden: list[Edge] = field(default_factory=list)
    tiers: list[list[Hashable]] = field(default_factory=list)

    def keys(self) -> tuple[str, ...]:
        """Lets `**knowledge` pass the fields as keyword arguments."""
        return "required", "forbidden", "tiers"

    def __getitem__(self, key: str) -> list:
        return getattr(self, key)


def node_groups(name: str, groups: Any, index: LabelIndex) -> list[list[int]]:
    """Returns the indices of each group's nodes. A lone label is a group of one."""
    if isinstance(groups, str | bytes) or not isinstance(groups, Iterable):
        raise InputError(f"{name} must be a list of lists of nodes, got {groups!r:.80}")
    return [nodes_in(group, index) for group in groups]


def nodes_in(group: Any, index: LabelIndex) -> list[int]:
    is_label = isinstance(group, str | bytes) or not isinstance(group, Iterable)
    if is_label or (isinstance(group, tuple) and group in index):
        return [index[group]]
    return [index[label] for label in in_fixed_order(group)]


def tier_numbers(tiers: Any, index: LabelIndex) -> dict[int, int]:
    """Maps each node that is in a tier to the number of that tier."""
    numbers: dict[int, int] = {}
    for number, nodes in enumerate(node_groups("tiers", tiers, index)):
        for node in nodes:
            if numbers.setdefault(node, number) != number:
                raise InputError(f"{list(index)[node]!r} is in two tiers")
    return numbers


def parse(content: Any, labels: Sequence[Hashable], kind: str | None = None) -> Knowledge:
    """Reads Tetrad's format, or a table of edges.

    A table's edges are of the given `kind`, "required" or "forbidden", or a column says which.
    """
    source, names = opened(content), LabelIndex([str(label) for label in labels])
    if isinstance(source, str) and re.search(
        rf"(?im)^\W*(/knowledge|{'|'.join(_SECTIONS)})\W*$", source
    ):
        return _from_tetrad(source, names, labels)
    if isinstance(source, str) and not source.strip():
        raise InputError("the file of knowledge is empty")
    found = Knowledge()
    if kind is not None:
        arcs = graphs.parse(content)[0]
        own = [labels[names[str(label)]] for label in arcs.labels]
        found[kind].extend((own[tail], own[head]) for tail, head in arcs.pairs())
        return found
    for own_kind, tail, head in _table_rows(rows_of(content)):
        found[own_kind].append((labels[names[tail]], labels[names[head]]))
    return found


def _table_rows(rows: list[Row]) -> Iterable[tuple[str, str, str]]:
    top = next((i for i, row in enumerate(rows) if headers.named_columns(row.cells)), -1)
    ends = headers.named_columns(rows[top].cells) if top >= 0 else None
    for row in rows[top + 1 :]:
        cells = dict(enumerate(row.cells))
        tail, head = (cells.pop(column, "") for column in ends or (0, 1))
        kinds = {_KINDS[cell.lower()] for cell in cells.values() if cell.lower() in _KINDS}
        if len(kinds) != 1:
            raise row.error(
                "is this edge required or forbidden? Say so in a third column, or pass the table "
                "with --require-file or --forbid-file (kind= in Python)"
            )
        yield kinds.pop(), tail, head


def _from_tetrad(text: str, names: LabelIndex, labels: Sequence[Hashable]) -> Knowledge:
    """A star after a tier's number forbids the edges within it, and a star in a name is a wildcard.

    A minus after the number lets the tier's nodes be parents only in the same and the next tier.
    """
    found, section, is_group = Knowledge(), None, False
    sides: list[list[Hashable]] = []
    tiers: dict[int, list[Hashable]] = {}
    marks: dict[int, str] = {}
    for number, line in numbered_lines(text):
        words = [a or b for a, b in re.findall(r'"([^"]*)"|([^\s,;]+)', line)]
        row = Row(number, words)
        if not words or words[0].lower() == "/knowledge" or words[0].startswith(("//", "#")):
            continue
        if len(words) == 1 and words[0].lower() in _SECTIONS and not sides:
            section, is_group = _SECTIONS[words[0].lower()], words[0].lower().endswith("group")
        elif section == "tiers" and (tier := re.fullmatch(r"([0-9]{1,9})([*-]*)", words[0])):
            marks[int(tier[1])] = marks.get(int(tier[1]), "") + tier[2]
            own = tiers.setdefault(int(tier[1]), [])
            own += (label for word in words[1:] for label in _matching(word, row, names, labels))
        elif section in ("required", "forbidden") and (is_group or len(words) == 2):
            # A group has its tails on one line, and its heads on the next.
            matches = [_matching(word, row, names, labels) for word in words]
            sides += [list(chain(*matches))] if is_group else matches
            if len(sides) == 2:
                found[section].extend((a, b) for a, b in product(*sides) if a != b)
                sides.clear()
        else:
            raise row.error(
                "expected a tier's number and its nodes under addtemporal, or two nodes under "
                f"forbiddirect or requiredirect, got {line.strip()!r:.60}"
            )
    if sides:
        raise InputError("the last group lacks the line with the heads of its edges")
    found.tiers.extend(tiers[number] for number in sorted(tiers))
    for position, number in enumerate(sorted(tiers)):
        if "*" in marks[number]:
            found.forbidden.extend(permutations(dict.fromkeys(tiers[number]), 2))
        for later in found.tiers[position + 2 :] if "-" in marks[number] else ():
            found.forbidden.extend(product(tiers[number], later))
    return found


def _matching(word: str, row: Row, names: LabelIndex, labels: Sequence[Hashable]) -> list[Hashable]:
    if word not in names and "*" in word:
        pattern = re.sub(r"[?[]", r"[\g<0>]", word)
        if matches := [name for name in names if fnmatch.fnmatchcase(name, pattern)]:
            return [labels[names[name]] for name in matches]
    try:
        return [labels[names[word]]]
    except InputError as error:
        raise row.error(str(error)) from None
