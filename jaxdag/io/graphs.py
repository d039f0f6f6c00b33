"""Tells the formats of a graph apart."""

import re
from typing import Any, Literal

from jaxdag._checks import require_choice
from jaxdag._errors import InputError
from jaxdag._graphs.arcs import Arcs
from jaxdag.io import (
    arrows,
    bif,
    dot,
    edge_list,
    headers,
    matrix,
    model_string,
    networkx_files,
    tetrad,
)
from jaxdag.io.other_formats import refuse_other_text
from jaxdag.io.tables import delimited
from jaxdag.io.tables.frames import Frame
from jaxdag.io.tables.sheet import Sheet
from jaxdag.io.tables.sources import opened
from jaxdag.io.text import sample_lines

Format = Literal["edges", "matrix", "tetrad", "dot", "bif", "modelstring", "gml", "graphml", "json"]

Notation = Literal["pairs", "bits", "marks"]
"""Rows of pairs, a matrix of 0 and 1, or anything that shows how each edge is directed."""

_LANGUAGES = {"dot": dot, "bif": bif, "tetrad": tetrad, "modelstring": model_string}
_TUPLE = re.compile(r"(?m)^[ \t]*\[?[(\[]([^][(),\n]+),([^][(),\n]+)[])][],]?[ \t]*$")
_WITH_DICT = re.compile(r"(?m)^(\S+ \S+) \{(?:'.*)?\}[ \t]*$")


def parse(
    content: Any,
    format: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    ignore_case: bool | None = None,
) -> tuple[Arcs, Notation]:
    """Takes the content of a file, or a data frame."""
    if format is not None:
        require_choice("format", format, Format)
    source, is_guess = opened(content), format is None and separator is None
    if isinstance(source, Frame):
        return _from_sheet(source.to_sheet(), format, True, ignore_case, False)
    if isinstance(source, Sheet):
        return _from_sheet(source, format, header, ignore_case, is_guess)
    arcs, notation = _from_text(source, format, header, separator, ignore_case)
    if "#" in source and re.search(rf"(?m)^{edge_list.PARTIALLY_DIRECTED}\W*$", source[:1000]):
        arcs = arcs._replace(is_partially_directed=True)
    return arcs, notation


def _from_text(
    text: str,
    format: str | None,
    header: bool | None,
    separator: str | None,
    ignore_case: bool | None,
) -> tuple[Arcs, Notation]:
    is_guess = format is None and separator is None
    if is_guess:
        format = _format_of(text)
    if format in ("gml", "graphml", "json"):
        return networkx_files.read(text, format), "marks"
    if format == "tetrad" and not tetrad.suits(text):
        return arrows.read(text, header, ignore_case), "marks"
    if format in _LANGUAGES:
        return _LANGUAGES[format].read(text), "marks"
    if separator is None:
        text = _without_python(text)
        if format == "edges" and arrows.suits(text):
            separator = "->" if "->" in text else None
    sheet = delimited.split(text, separator, _is_telling)
    if is_guess and sheet.separator == "<" and sheet.width > 2 and '"' not in text:
        return arrows.read(text.replace("<", "≺"), header, ignore_case), "marks"  # chains
    return _from_sheet(sheet, format, header, ignore_case, is_guess)


def _format_of(text: str) -> str | None:
    """Returns None for a table."""
    if format := networkx_files.format_of(text):
        return format
    if format := next((name for name, reader in _LANGUAGES.items() if reader.suits(text)), None):
        return format
    refuse_other_text(text)
    return "tetrad" if arrows.suits(text) else None


def _without_python(text: str) -> str:
    """Unwraps lines such as `(1, 2)`, and `1 2 {}` as networkx writes an edge list."""
    lines = sample_lines(text)
    if lines and all(map(_TUPLE.fullmatch, lines)):
        return _TUPLE.sub(lambda found: ",".join(map(_unquoted, found.groups())), text)
    return _WITH_DICT.sub(r"\1", text) if lines and all(map(_WITH_DICT.fullmatch, lines)) else text


def _unquoted(literal: str) -> str:
    return re.sub(r"^'(.*)'$", r'"\1"', literal.strip())


def _from_sheet(
    sheet: Sheet, format: str | None, header: bool | None, ignore_case: bool | None, is_guess: bool
) -> tuple[Arcs, Notation]:
    if format not in (None, "edges", "matrix"):
        raise InputError(f"a table cannot have the format {format}")
    if format == "matrix" or (format is None and _is_matrix(sheet)):
        arcs, has_only_bits = matrix.read(sheet, header)
        return arcs, "bits" if has_only_bits else "marks"
    return edge_list.read(sheet, header, ignore_case, is_guess), "pairs"


def _is_telling(cells: list[str]) -> bool:
    return matrix.is_row(cells) or headers.is_header(cells)


def _is_matrix(sheet: Sheet) -> bool:
    head = sheet.head(matrix.HEAD)
    names = next((row.cells for row in head[:5] if headers.is_header(row.cells)), None)
    if names is not None:  # the nodes of a matrix may be named parent and child
        has_own_names = len(names) > 2 and names[1:] == sheet[1 - len(names) :].texts(0)
        is_square = 2 < len(names) == len(sheet) - 1 and matrix.is_all_bits(head)
        return has_own_names or (is_square and matrix.has_zero_diagonal(sheet))
    return (
        matrix.is_all_bits(head) or matrix.looks_like_one(head) or matrix.has_zero_diagonal(sheet)
    )
