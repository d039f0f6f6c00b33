"""Refuses cells that are pieces of some other notation, and only seem to be labels."""

import re
from collections.abc import Iterator

ARROWS = "->"
"""The separator of a sheet whose labels stood between arrows."""

_BREAK = r"\s*(?:[;,|\t]|<-+>?|-+>|--+|=>|[<>:=→←])\s*"
_BRACKETS = (("(", ")"), ("[", "]"), ("{", "}"))
_SUSPECT = (*"[](){}<>=:;,|→←\t", "--")
_ARROW = r"<-|->|=>|[→←]| -- | [<>] "
_HEADINGS = ("nodes", "vertices", "edges", "arcs", "links", "end", "eof")
_ANNOTATED = r"\s(#|//|\[.*=|[(\[]?[-+]?[0-9]*\.[0-9]+[])]?$|\([0-9]+\)$)|:\s|^\{.*\s"
_QUOTE_IT = "If it is one label, quote it, or use --format edges"


def faults(
    labels: list[str], lone: set[str], separator: str, has_header: bool
) -> Iterator[tuple[str, str]]:
    """Yields labels, each with what is wrong with it unless it was quoted.

    `lone` are those that stand in no pair, which is how a line in another notation turns out.
    """
    if separator == ARROWS:
        yield from _annotated(labels)
    joined = "".join(labels)
    pieces = [piece for piece in _SUSPECT if piece in joined]
    suspects = (
        list(filter(re.compile("|".join(map(re.escape, pieces))).search, labels)) if pieces else []
    )
    phrases = [label for label in lone if " " in label]
    known = set(labels) if suspects or phrases else set()
    for label in suspects:
        if message := _fault(label, label in lone, known, has_header):
            yield label, message
    if phrases and separator == "<":  # then blanks may be the separator, as in `age<30 debt`
        known.update(word for label in labels if label not in lone for word in label.split())
    for label in phrases:
        if len(words := label.split()) == 2 and not known.isdisjoint(words):
            yield label, _one_or_two(label)
    for label in lone if not has_header else ():
        if label.lower() in _HEADINGS:
            yield label, f"is {label!r} a heading? If so, start it with '# '. {_QUOTE_IT}"
    if len(lone) == len(labels):
        yield from _linked_otherwise(labels)


def _annotated(labels: list[str]) -> Iterator[tuple[str, str]]:
    """After an arrow, a weight or a remark would become part of the label."""
    phrases = [label for label in labels if " " in label]
    words = set(labels) - set(phrases) if phrases else set()
    for label in phrases:
        start, _, end = label.rpartition(" ")
        is_weighted = start in words and (end.isdigit() or end in words)
        if re.search(_ANNOTATED, label) or is_weighted or (words and len(start) == len(end) == 1):
            advice = "Write one edge to a line, with nothing after it; quote such a label"
            yield label, f"is all of {label!r} one label? {advice}"


def _fault(label: str, is_lone: bool, known: set[str], has_header: bool) -> str | None:
    pieces = re.split(_BREAK, label)
    if not has_header and re.search(r":($|\s)", label) and (is_lone or label.endswith(":")):
        return (
            "does the name before the colon come after the others, as in a "
            "Makefile, or before it? Say which with a first line `task: depends on` or "
            "`task: successors`. Start a heading with '# ', and quote a label with a colon"
        )
    if label == ">" or (is_lone and re.fullmatch(r"[^<>=-]+>[^<>=]+", label)):
        return (
            "does `>` put the left side first, or the right side, as `<` would? Use "
            "--separator '>' for the left, and add --transposed for the right"
        )
    if len(pieces) > 1 and known.issuperset(pieces) and not is_lone:
        return (
            f"is {label!r} one label, or a list? Lists go under a header such as "
            f"task,predecessors. {_QUOTE_IT}"
        )
    if (
        is_lone
        and len(pieces) > 1
        and (not has_header or not known.isdisjoint(pieces) or ": " in label)
    ):
        return _one_or_two(label)
    if has_header:
        return None
    ends = {label[0], label[-1]}
    if any(
        label.count(left) != label.count(right) and ends & {left, right}
        for left, right in _BRACKETS
    ):
        return f"{label!r} has a bracket without its partner, so this is no edge list. {_QUOTE_IT}"
    if re.search(_ARROW, label) or label in ("=", "<", "|", ":", "--") or label.endswith(";"):
        return f"{label!r} looks like part of an edge; write all edges alike. {_QUOTE_IT}"
    return None


def _one_or_two(label: str) -> str:
    return (
        f"one label, or two? Separate all labels alike, or name the separator with --separator; "
        f"quote {label!r} if it is one label, or start its line with '# ' if it is a remark"
    )


def _linked_otherwise(labels: list[str]) -> Iterator[tuple[str, str]]:
    """A file without any edge, such as `a-b` and `b-c`, has a separator that is not known."""
    pairs = [re.split(r"\s*[^\w\s.']+\s*|\s+", label) for label in labels]
    if all(len(pair) == 2 and all(pair) for pair in pairs) and labels:
        is_numbered = all(left.isdigit() != right.isdigit() for left, right in pairs)
        if not is_numbered and len({end for pair in pairs for end in pair}) < 2 * len(pairs):
            yield labels[0], _one_or_two(labels[0])
