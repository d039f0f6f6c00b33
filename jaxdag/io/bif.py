"""The structure of a network in the Bayesian Interchange Format."""

from jaxdag._errors import InputError
from jaxdag._graphs.arcs import Arcs
from jaxdag.io.model_string import from_families
from jaxdag.io.tokens import Tokens


def suits(text: str) -> bool:
    return "{" in text[:65536] and Tokens.opening(text) in ("network", "variable")


def read(text: str) -> Arcs:
    tokens = Tokens(text, r"[{}()|,;]", r'(?:[^\s{}()|,;"/]|/(?![/*]))+')
    nodes, families = [], {}
    while not tokens.is_done:
        keyword = tokens.word().lower()
        if keyword == "variable":
            nodes.append(tokens.word())
        elif keyword == "probability":
            tokens.expect("(")
            names = [tokens.word()]
            while not tokens.skip(")"):
                tokens.skip("|") or tokens.skip(",")
                names.append(tokens.word())
            if names[0] in families:
                raise tokens.error(f"{names[0]!r} has two tables")
            families[names[0]] = names[1:]
        elif keyword != "network":
            raise tokens.error(f"expected network, variable or probability, got {keyword!r:.30}")
        while not tokens.skip("{"):
            tokens.word()
        depth = 1
        while depth:
            depth += {"{": 1, "}": -1}.get(tokens.next().symbol, 0)
    for node in sorted(families.keys() ^ set(nodes)):
        fault = "is not declared" if node in families else "has no table; is the file cut short?"
        raise InputError(f"the variable {node!r} {fault}")
    return from_families({node: families[node] for node in nodes})
