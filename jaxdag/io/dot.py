"""Graphviz's DOT, as bnlearn, Tetrad and causal-learn write it, and dagitty's dialect."""

from collections.abc import Iterator
from itertools import product

from jaxdag._core.errors import TooLargeError
from jaxdag._graphs.arcs import Arcs
from jaxdag.io import marks
from jaxdag.io.tokens import Tokens
from jaxdag.mec import Graph

_KINDS = ("graph", "digraph", "dag", "pdag")
_LINKS = ("->", "--", "<-", "<->")
_SYMBOL = r"<->|->|--|<-|[][{}=;,:]"
_WORD = r"-?[\w.]+|<(?:[^<>]|<[^<>]*+>)*+>"
_DEEPEST, _MOST_EDGES = 100, 10**7


def suits(text: str) -> bool:
    return Tokens.opening(text) in ("strict", *_KINDS)


def read(text: str) -> Arcs:
    return _Reader(Tokens(text, _SYMBOL, _WORD)).read()


def dot_lines(graph: Graph) -> Iterator[str]:
    """An undirected edge has `dir=none`."""
    names = {label: _quoted(str(label)) for label in graph.labels}
    yield "digraph {"
    yield from (f"  {name};" for name in names.values())
    yield from (f"  {names[tail]} -> {names[head]};" for tail, head in graph.directed)
    yield from (f"  {names[tail]} -> {names[head]} [dir=none];" for tail, head in graph.undirected)
    yield "}"


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"'))


class _Reader:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._shown: dict[str, str | None] = {}  # each node's attribute `label`
        self._edges: list[tuple[str, str]] = []

    def read(self) -> Arcs:
        tokens = self._tokens
        if (kind := tokens.word().lower()) == "strict":
            kind = tokens.word().lower()
        if kind not in _KINDS:
            raise tokens.error("expected 'digraph' or 'graph'")
        self._block({}, 0)
        if not tokens.is_done:
            raise tokens.error("the file goes on after its graph")
        arcs, shown = Arcs.from_edges(self._edges, self._shown), tuple(self._shown.values())
        # causal-learn numbers the nodes, and gives their names as labels.
        is_numbered = all(map(str.isdigit, self._shown)) and len(set(shown) - {None}) == len(shown)
        return arcs._replace(labels=shown) if is_numbered else arcs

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
                is_edge = tokens.word().lower() == "edge"
                defaults |= {key: value for key, value in self._attributes().items() if is_edge}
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
                self._edges += marks.pairs(tail, mark, head, tokens.line)
        return [node for group in groups for node in group]

    def _nodes(self, defaults: dict[str, str], depth: int) -> list[str]:
        tokens = self._tokens
        if (is_named := self._is_keyword("subgraph")) or tokens.ahead.symbol == "{":
            if is_named:
                tokens.word()
            return self._block(defaults, depth + 1)
        nodes: list[str] = []
        while not nodes or tokens.skip(","):
            nodes.append(tokens.word())
            if tokens.skip("="):  # an attribute of the graph
                tokens.word()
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
                    found[key] = tokens.word() if tokens.skip("=") else "true"
        return found

    def _is_keyword(self, *keywords: str) -> bool:
        return not self._tokens.ahead.is_quoted and self._tokens.ahead.text.lower() in keywords


def _mark(link: str, attributes: dict[str, str]) -> str:
    """The edge as it is drawn. Tetrad sets `arrowtail` without `dir`, and means it."""
    usual = {"->": "forward", "--": "none", "<-": "back", "<->": "both"}[link]
    direction = attributes.get(
        "dir", "both" if link == "->" and "arrowtail" in attributes else usual
    )

    def end(key: str, way: str, arrow: str) -> str:
        shape = attributes.get(key, "normal") if direction in (way, "both") else "none"
        return {"none": "", "odot": "o"}.get(shape, arrow)

    return f"{end('arrowtail', 'back', '<')}-{end('arrowhead', 'forward', '>')}"
