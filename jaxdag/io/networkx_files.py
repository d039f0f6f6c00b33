"""GML, GraphML and node-link JSON, through networkx, and the JSON that jaxdag prints."""

import io
import json
import re
import warnings
from collections.abc import Callable
from typing import Any

from jaxdag._errors import InputError, JaxdagError
from jaxdag._graphs.arcs import Arcs
from jaxdag.io import marks

_OPENINGS = {
    "gml": r'(?:\s*(?:#.*|\w+ +(?:"[^"]*"|[0-9.]+)))*+\s*graph\s*\[',
    "graphml": r"(?s:\s*(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>))*+\s*<graphml\b",
    "json": r'\s*(?:\{\s*"[^"\n]*"\s*:|\[\s*(?:\{\s*"|\[\s*["0-9]))',
}


def format_of(text: str) -> str | None:
    if not any(bracket in text[:65536] for bracket in "<[{"):
        return None
    return next((name for name, start in _OPENINGS.items() if re.match(start, text[:65536])), None)


def read(text: str, format: str) -> Arcs:
    readers: dict[str, Callable[[str], Arcs]] = {"gml": _gml, "graphml": _graphml, "json": _json}
    try:
        arcs = readers[format](text)
    except (JaxdagError, MemoryError):
        raise
    except Exception as error:  # the libraries raise many types for a faulty file
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise InputError(
            f"this is no valid {format.upper().replace('RAPH', 'raph')}: {cause}"
        ) from None
    texts = tuple(map(str, arcs.labels))
    if len(set(texts)) < len(texts):
        raise InputError("two labels are the same as text")
    return arcs._replace(labels=texts)


def _gml(text: str) -> Arcs:
    import networkx as nx

    return _arcs(nx.parse_gml(text, label=None))


def _graphml(text: str) -> Arcs:
    import networkx as nx

    if len(re.findall(r"<graph[\s>]", text)) > 1:
        raise InputError("the file has several graphs, or nested ones; save one by itself")
    with warnings.catch_warnings(action="ignore"):  # about attributes, which are not used
        graph = nx.read_graphml(io.StringIO(text.lstrip()))
    if declared := len(re.findall(r"<node\s", text)):
        _refuse_undeclared(graph, declared)
    return _arcs(graph)


def _json(text: str) -> Arcs:
    data = json.loads(text)
    # `sample --json` prints a DAG as pairs. Two pairs of numbers could be a matrix.
    are_pairs = isinstance(data, list) and all(type(row) is list and len(row) == 2 for row in data)
    if are_pairs and (len(data) != 2 or isinstance(data[0][0], str)):
        return Arcs.from_edges(data)
    keys = set(data) if isinstance(data, dict) else set()
    if {"directed", "undirected", "labels"} <= keys:  # from `mec essential`
        both = [*data["undirected"], *(edge[::-1] for edge in data["undirected"])]
        arcs = Arcs.from_edges([*data["directed"], *both], data["labels"])
        return arcs._replace(is_partially_directed=data.get("partially_directed") is True)
    if {"score", "edges", "labels"} <= keys:  # from `dags best`
        return Arcs.from_edges(data["edges"], data["labels"])
    if "nodes" not in keys or len(keys & {"links", "edges"}) != 1:
        raise InputError(
            "this JSON is no node-link graph, with `nodes` and `edges` or `links`; save it with "
            "networkx.node_link_data, or as an edge list"
        )
    import networkx as nx

    graph = nx.node_link_graph(data, directed=True, edges=(keys & {"links", "edges"}).pop())
    _refuse_undeclared(graph, len(data["nodes"]))
    return _arcs(graph)


def _refuse_undeclared(graph: Any, declared: int) -> None:
    """networkx adds the nodes that only an edge names, after the others."""
    if len(graph) > declared:
        raise InputError(f"an edge names the node {list(graph)[-1]!r}, which is not declared")
    if len(graph) < declared:
        raise InputError("two nodes have the same id")


def _arcs(graph: Any) -> Arcs:
    """Numbered nodes take their names, which igraph and networkx keep in attributes."""
    is_partial = str(graph.graph.get("partially_directed")).lower() in ("true", "1")
    arcs = marks.from_attributes(graph)._replace(is_partially_directed=is_partial)
    if all(re.fullmatch(r"n?[0-9]+", str(node)) for node in graph):
        for key in "label", "name":  # the last one that all nodes have wins
            arcs = arcs.named([name for _, name in graph.nodes(data=key)])
    return arcs
