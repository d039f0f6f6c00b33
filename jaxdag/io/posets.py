"""Tells the formats of a poset apart."""

import os
from pathlib import Path
from typing import Literal

from jaxdag._core.checks import require_choice
from jaxdag._core.rows import Rows
from jaxdag.io import edge_list, matrix
from jaxdag.orders import Poset

Format = Literal["edges", "matrix"]


def read_poset(
    path: str | os.PathLike[str],
    *,
    format: Format | None = None,
    header: bool | None = None,
    separator: str | None = None,
    ignore_case: bool | None = None,
) -> Poset:
    """Reads an edge list or a 0/1 matrix. Labels stay the text that was typed.

    What is not given is found from the content. An `InputError` names the line of a fault, or
    the option that settles an ambiguity.
    """
    return parse_poset(
        Path(path).read_bytes(),
        format=format,
        header=header,
        separator=separator,
        ignore_case=ignore_case,
    )


def parse_poset(
    content: str | bytes,
    *,
    format: Format | None = None,
    header: bool | None = None,
    separator: str | None = None,
    ignore_case: bool | None = None,
) -> Poset:
    """Like `read_poset`, for the content of a file."""
    if format is not None:
        require_choice("format", format, Format)
    rows = Rows.of(content, separator, _is_telling)
    if format == "matrix" or (format is None and _is_matrix(rows)):
        return matrix.read(rows, header)
    return edge_list.read(list(rows), header, ignore_case)


def _is_telling(cells: list[str]) -> bool:
    return matrix.is_bit_row(cells) or edge_list.named_columns(cells) is not None


def _is_matrix(rows: Rows) -> bool:
    head = rows.head()
    names_edges = any(edge_list.named_columns(row.cells) and len(row.cells) < 4 for row in head)
    has_own_names = len(head) == 3 and head[0].cells[1:] == [row.cells[0] for row in head[1:]]
    if names_edges and not has_own_names and not matrix.is_all_bits(head):
        return False
    return matrix.is_all_bits(head) or matrix.looks_like_one(head)
