"""Tells the formats of a graph apart."""

import os
from typing import Any, Literal

from jaxdag import mec
from jaxdag._core.checks import require_choice
from jaxdag._core.errors import InputError
from jaxdag._graphs.arcs import Arcs
from jaxdag._graphs.headers import named_columns
from jaxdag._graphs.rows import Rows, as_text
from jaxdag._runtime.files import read_file
from jaxdag.io import bif, dot, edge_list, matrix, model_string, tetrad
from jaxdag.orders import Poset, as_poset

Format = Literal["edges", "matrix", "tetrad", "dot", "bif", "modelstring"]

_LANGUAGES = {"dot": dot, "bif": bif, "tetrad": tetrad, "modelstring": model_string}


def read_poset(
    path: str | os.PathLike[str],
    *,
    format: Format | None = None,
    header: bool | None = None,
    separator: str | None = None,
    ignore_case: bool | None = None,
    transposed: bool = False,
) -> Poset:
    """Reads a DAG in any format. Labels stay the text that was typed.

    What is not given is found from the content. An `InputError` names the line of a fault, or
    the option that settles an ambiguity. `transposed` reverses every edge.
    """
    options: dict[str, Any] = {"format": format, "header": header, "separator": separator}
    content = read_file(path)
    return parse_poset(content, ignore_case=ignore_case, transposed=transposed, **options)


def parse_poset(content: str | bytes, *, transposed: bool = False, **options: Any) -> Poset:
    """Like `read_poset`, for the content of a file."""
    arcs, format = _parse(content, **options)
    if format in _LANGUAGES:
        for first, second in mec.Graph.from_arcs(arcs).undirected[:1]:
            raise InputError(f"{first} - {second} is undirected, and orders nothing")
    return as_poset(arcs.reversed() if transposed else arcs)


def read_graph(
    path: str | os.PathLike[str],
    *,
    undirected: bool = False,
    transposed: bool | None = None,
    **options: Any,
) -> mec.Graph:
    """Reads a partially directed graph in any format, with the options of `read_poset`.

    A pair listed in both directions is an undirected edge, and with `undirected` every pair is.
    pcalg's matrices are `transposed`. One that looks so is refused unless that is given.
    """
    content = read_file(path)
    return parse_graph(content, undirected=undirected, transposed=transposed, **options)


def parse_graph(
    content: str | bytes,
    *,
    undirected: bool = False,
    transposed: bool | None = None,
    **options: Any,
) -> mec.Graph:
    """Like `read_graph`, for the content of a file."""
    arcs, format = _parse(content, **options)
    if undirected:
        return mec.Graph.from_arcs(arcs.both_ways())
    graph = mec.Graph.from_arcs(arcs.reversed() if transposed else arcs)
    if format == "matrix" and transposed is None and not mec.is_cpdag(graph):  # noqa: SIM102
        if mec.is_cpdag(arcs.reversed()):
            raise InputError(
                "this matrix is a CPDAG only once transposed, as pcalg writes them. If it is one "
                "of those, use --transposed, and else --no-transposed (transposed=True or False)"
            )
    return graph


def _parse(
    content: str | bytes,
    format: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    ignore_case: bool | None = None,
) -> tuple[Arcs, str]:
    text = as_text(content)
    if format is not None:
        require_choice("format", format, Format)
    elif separator is None:
        format = next((name for name, reader in _LANGUAGES.items() if reader.suits(text)), None)
    if format in _LANGUAGES:
        return _LANGUAGES[format].read(text), format
    rows = Rows.of(text, separator, _is_telling)
    if format == "matrix" or (format is None and _is_matrix(rows)):
        arcs, has_marks = matrix.read(rows, header)
        return arcs, "marks" if has_marks else "matrix"
    return edge_list.read(list(rows), header, ignore_case), "edges"


def _is_telling(cells: list[str]) -> bool:
    return matrix.is_bit_row(cells) or named_columns(cells) is not None


def _is_matrix(rows: Rows) -> bool:
    head = rows.head()
    names_edges = any(named_columns(row.cells) and len(row.cells) < 4 for row in head)
    has_own_names = len(head) == 3 and head[0].cells[1:] == [row.cells[0] for row in head[1:]]
    if names_edges and not has_own_names and not matrix.is_all_bits(head):
        return False
    return matrix.is_all_bits(head) or matrix.looks_like_one(head)
