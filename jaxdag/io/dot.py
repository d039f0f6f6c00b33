"""Graphviz's DOT, as bnlearn, Tetrad and causal-learn write it, and dagitty's dialect."""

import re
from collections.abc import Iterator
from itertools import product

from jaxdag._errors import TooLargeError
from jaxdag._graphs.arcs import Arcs
from jaxdag.io import marks
from jaxdag.io.drawing import Drawing
from jaxdag.io.text import line_at, note_title, numbered_lines, without_comments
from jaxdag.io.tokens import BLANK, QUOTED, Tokens

_KINDS = ("graph", "digraph", "dag", "pdag", "mag", "pag")
_LINKS = ("->", "--", "<-", "<->", "@->", "<-@", "@-@", "@--", "--@", "@-", "-@")
_SYMBOL = r"[<@]-[>@]|@--?|--?@|->|--|<-|[][{}=;,:+]"
_WORD = r"-?[\w.]+|<(?:[^<>]|<[^<>]*+>)*+>"
_QUOTED = rf"{QUOTED}|'[^'\n]*'"
_OPENING = rf"(?:strict\b{BLANK})?(?:{'|'.join(_KINDS)})\b{BLANK}(?:{_QUOTED}|[\w.-]+)?{BLANK}\{{"
_IN_R = r"""\s*(?:[\w.]+\s*(?:<-|=)\s*)?(?:dagitty::)?(?:dagitty\(\s*)?(['"])(.*\})\s*\1\s*\)?\s*"""
_DEEPEST, _MOST_EDGES = 100, 10**7


def suits(text: str) -> bool:
    return "{" in text[:65536] and _start(_unwrapped(text)) is not None


def read(text: str) -> Arcs:
    """What a program logged above the graph is left out."""
    text = _unwrapped(text)
    start = _start(text) or 0
    if above := without_comments(numbered_lines(text[:start])):
        note_title(above[0][0], above[-1][0], above[0][1])
    text = "\n" * (line_at(text, start) - 1) + text[start:]
    return _Reader(Tokens(text, _SYMBOL, _WORD, _QUOTED)).read()


def dot_lines(drawing: Drawing) -> Iterator[str]:
    """Yields the lines of a drawing, in which each edge is labelled with its probability."""
    names = [_quoted(str(label)) for label in drawing.labels]
    yield "digraph {"
    if drawing.could_pass_for_dag:
        yield "  partially_directed=true;"
    yield from (f"  {name};" for name in names)
    for tail, head, is_directed, probability in drawing.edges:
        style = [] if is_directed else ["dir=none"]
        if probability is not None:
            style += [f'label="{probability:.2f}"', f"penwidth={0.5 + 2 * probability:.1f}"]
        yield f"  {names[tail]} -> {names[head]}" + f" [{', '.join(style)}]" * bool(style) + ";"
    yield "}"


def _start(text: str) -> int | None:
    for pattern in rf"\A{BLANK}{_OPENING}", rf"^[ \t]*{_OPENING}":
        if found := re.search(pattern, text[:65536], re.IGNORECASE | re.MULTILINE | re.DOTALL):
            return found.start()
    return None


def _unwrapped(text: str) -> str:
    """In R, dagitty's graph stands in a string."""
    found = re.fullmatch(_IN_R, text, re.DOTALL)
    return "\n" * (line_at(text, found.start(2)) - 1) + found[2] if found else text


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"'))


class _Reader:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._shown: dict[str, str | None] = {}  # each node's attribute `label`
        self._edges: list[tuple[str, str]] = []
        self._of_graph: dict[str, str] = {}

    def read(self) -> Arcs:
        tokens = self._tokens
        if (kind := tokens.word().lower()) == "strict":
            kind = tokens.word().lower()
        if kind not in _KINDS:
            raise tokens.error("expected 'digraph' or 'graph'")
        self._block({}, 0)
        if not tokens.is_done:
            raise tokens.error("the file goes on after its graph")
        is_partial = kind in ("pdag", "pag") or self._of_graph.get("partially_directed") == "true"
        arcs = Arcs.from_edges(self._edges, self._shown)._replace(is_partially_directed=is_partial)
        # causal-learn numbers the nodes, and gives their names as labels.
        is_numbered = all(map(str.isdigit, self._shown))
        return arcs.named(list(self._shown.values())) if is_numbered else arcs

    def _block(self, defaults: dict[str, str], depth: int) -> list[str]:
        """With its name, if any. Returns its nodes."""
        tokens, defaults, nodes = self._tokens, dict(defaults), []
        if depth > _DEEPEST:
            raise tokens.error("the subgraphs are nested too deeply")
        if not tokens.ahead.symbol:
            tokens.word()
        tokens.expect("{")
        while not tokens.skip("}"):
            if self._is_keyword("edge", "node", "graph"):
                kept = {"edge": defaults, "graph": self._of_graph}.get(tokens.word().lower(), {})
                kept |= self._attributes()
            elif not tokens.skip(";"):
                nodes += self._statement(defaults, depth)
        return list(dict.fromkeys(nodes))

    def _statement(self, defaults: dict[str, str], depth: int) -> list[str]:
        tokens, links = self._tokens, []
        groups = [self._nodes(defaults, depth)]
        while tokens.ahead.symbol in _LINKS:
            links.append(tokens.next().symbol)
            groups.append(self._nodes(defaults, depth))
        own = self._attributes()
        if not links and "label" in own:
            self._shown |= dict.fromkeys(groups[0], own["label"])
        for tails, link, heads in zip(groups, links, groups[1:], strict=False):
            if len(self._edges) + len(tails) * len(heads) > _MOST_EDGES:
                raise TooLargeError(f"a DOT file may have at most {_MOST_EDGES:,} edges")
            if (defaults | own).get("style", "").startswith("invis"):  # only steers the layout
                continue
            mark = _mark(link, {key: value.lower() for key, value in (defaults | own).items()})
            for tail, head in product(tails, heads):
                self._edges += marks.pairs(tail, mark, head, tokens.error)
        return [node for group in groups for node in group]

    def _nodes(self, defaults: dict[str, str], depth: int) -> list[str]:
        tokens = self._tokens
        if (is_named := self._is_keyword("subgraph")) or tokens.ahead.symbol == "{":
            if is_named:
                tokens.word()
            return self._block(defaults, depth + 1)
        nodes: list[str] = []
        while not nodes or tokens.skip(","):
            nodes.append(self._name())
            if tokens.skip("="):  # an attribute of the graph
                self._of_graph[nodes[-1]] = self._name()
                return []
            while tokens.skip(":"):  # a port
                tokens.word()
            self._shown.setdefault(nodes[-1])
        return nodes

    def _attributes(self) -> dict[str, str]:
        tokens, found = self._tokens, {}
        while tokens.skip("["):
            while not tokens.skip("]"):
                if not (tokens.skip(",") or tokens.skip(";")):
                    key = tokens.word().lower()
                    found[key] = self._name() if tokens.skip("=") else "true"
        return found

    def _name(self) -> str:
        """Quoted strings can be joined with a plus."""
        is_quoted, name = self._tokens.ahead.is_quoted, self._tokens.word()
        while is_quoted and self._tokens.skip("+"):
            name += self._tokens.word()
        return name

    def _is_keyword(self, *keywords: str) -> bool:
        return not self._tokens.ahead.is_quoted and self._tokens.ahead.text.lower() in keywords


def _mark(link: str, attributes: dict[str, str]) -> str:
    """The edge as it is drawn. Tetrad sets `arrowtail` without `dir`, and means it."""
    if "@" in link:  # dagitty's circle
        return link.replace("@", "o")
    usual = {"->": "forward", "--": "none", "<-": "back", "<->": "both"}[link]
    direction = attributes.get(
        "dir", "both" if link == "->" and "arrowtail" in attributes else usual
    )

    def end(key: str, way: str, arrow: str) -> str:
        shape = attributes.get(key, "normal") if direction in (way, "both") else "none"
        return {"none": "", "odot": "o"}.get(shape, arrow)

    return f"{end('arrowtail', 'back', '<')}-{end('arrowhead', 'forward', '>')}"
