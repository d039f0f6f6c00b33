"""The public readers, which hand what was parsed to the families' own types.

Each imports its family when it is called, so that a command loads no other.
"""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from jaxdag._errors import InputError
from jaxdag.io import graphs, knowledge
from jaxdag.io.tables import data, indicators, strengths
from jaxdag.io.tables.selection import Selection
from jaxdag.io.tables.sources import content_of, opened

if TYPE_CHECKING:
    from jaxdag import dags, mec, orders


def read_poset(
    path: str | os.PathLike[str] | Any,
    *,
    format: graphs.Format | None = None,
    header: bool | None = None,
    separator: str | None = None,
    ignore_case: bool | None = None,
    transposed: bool = False,
) -> orders.Poset:
    """Reads a DAG from a file in any format, or a data frame. Labels stay the text that was typed.

    What is not given is found from the content. An `InputError` names the line of a fault, or
    the option that settles an ambiguity. `transposed` reverses every edge.
    """
    options: dict[str, Any] = {"format": format, "header": header, "separator": separator}
    return parse_poset(content_of(path), ignore_case=ignore_case, transposed=transposed, **options)


def parse_poset(content: str | bytes, *, transposed: bool = False, **options: Any) -> orders.Poset:
    """Like `read_poset`, for the content of a file.

    >>> parse_poset("a < b < c").labels
    ('a', 'b', 'c')
    """
    from jaxdag import orders

    arcs, notation = graphs.parse(content, **options)
    if notation == "marks":
        from jaxdag import mec

        is_strict = arcs.tails != arcs.heads
        strict = arcs._replace(tails=arcs.tails[is_strict], heads=arcs.heads[is_strict])
        for first, second in mec.Graph.from_arcs(strict).undirected[:1]:
            raise InputError(f"{first} - {second} is undirected, and orders nothing")
    return orders.as_poset(arcs.reversed() if transposed else arcs)


def read_graph(
    path: str | os.PathLike[str] | Any,
    *,
    undirected: bool = False,
    transposed: bool | None = None,
    **options: Any,
) -> mec.Graph:
    """Reads a partially directed graph in any format, with the options of `read_poset`.

    A pair listed in both directions is an undirected edge, and with `undirected` every pair is.
    pcalg's matrices are `transposed`. One that looks so is refused unless that is given.
    """
    return parse_graph(content_of(path), undirected=undirected, transposed=transposed, **options)


def parse_graph(
    content: str | bytes,
    *,
    undirected: bool = False,
    transposed: bool | None = None,
    **options: Any,
) -> mec.Graph:
    """Like `read_graph`, for the content of a file.

    >>> parse_graph("a -> b -- c")
    Graph(3 nodes, 1 directed and 1 undirected edges)
    """
    from jaxdag import mec

    arcs, notation = graphs.parse(content, **options)
    if undirected:
        return mec.Graph.from_arcs(arcs.both_ways())
    graph = mec.Graph.from_arcs(arcs.reversed() if transposed else arcs)
    if notation == "bits" and transposed is None and not mec.is_cpdag(graph):  # noqa: SIM102
        if mec.is_cpdag(arcs.reversed()):
            raise InputError(
                "this matrix is a CPDAG only once transposed, as pcalg writes them. If it is one "
                "of those, use --transposed, and else --no-transposed (transposed=True or False)"
            )
    return graph


def read_knowledge(
    path: str | os.PathLike[str] | Any, labels: Sequence[Hashable], *, kind: str | None = None
) -> knowledge.Knowledge:
    """Reads background knowledge about the nodes `labels`, for use as `**knowledge` in a verb.

    The file is in Tetrad's format, or a table of edges. Those are all of one `kind`, "required" or
    "forbidden", or a column says which.
    """
    return parse_knowledge(content_of(path), labels, kind=kind)


def parse_knowledge(
    content: str | bytes, labels: Sequence[Hashable], *, kind: str | None = None
) -> knowledge.Knowledge:
    """Like `read_knowledge`, for the content of a file.

    >>> parse_knowledge("from,to,kind\\na,b,forbidden", "ab")
    Knowledge(required=[], forbidden=[('a', 'b')], tiers=[])
    """
    if kind not in (None, "required", "forbidden"):
        raise InputError(f"kind must be required or forbidden, got {kind!r}")
    return knowledge.parse(content, labels, kind)


def read_indicators(
    path: str | os.PathLike[str] | Any,
    *,
    minimize: Iterable[Hashable] = (),
    row_names: bool | None = None,
    separator: str | None = None,
) -> orders.Dominance:
    """Reads a table for `orders.dominance`.

    `row_names` says whether the first column names the rows. If not, they are numbered from 1.
    """
    content = content_of(path)
    return parse_indicators(content, minimize=minimize, row_names=row_names, separator=separator)


def parse_indicators(
    content: str | bytes,
    *,
    minimize: Iterable[Hashable] = (),
    row_names: bool | None = None,
    separator: str | None = None,
) -> orders.Dominance:
    """Like `read_indicators`, for the content of a file."""
    from jaxdag.orders.indicators import dominance_of

    return dominance_of(indicators.find_frame(opened(content), separator), minimize, row_names)


def read_strengths(
    path: str | os.PathLike[str] | Any, *, separator: str | None = None
) -> dict[Hashable, float]:
    """Reads Plackett-Luce strengths from a file or a data frame, for `orders.probability`.

    Each row has a label and a positive number, and a header is optional.
    """
    return parse_strengths(content_of(path), separator=separator)


def parse_strengths(content: str | bytes, *, separator: str | None = None) -> dict[Hashable, float]:
    """Like `read_strengths`, for the content of a file.

    >>> parse_strengths("team,strength\\nAjax,2.5\\nPSV,2")
    {'Ajax': 2.5, 'PSV': 2.0}
    """
    return strengths.read(opened(content), separator)


def read_table(
    path: str | os.PathLike[str] | Any,
    *,
    format: data.Format | None = None,
    header: bool | None = None,
    separator: str | None = None,
    row_names: bool | None = None,
    **selection: Any,
) -> dags.Table:
    """Reads data for `dags.score`, from a file or a data frame.

    What is not given is found from the content. `row_names` says whether the first column names
    the rows; with False, every column is a variable. It also takes `exclude`, `states`, `measured`,
    `missing`, `counts` and `interventions`, which `dags.score` describes.
    """
    options: dict[str, Any] = {"format": format, "header": header, "separator": separator}
    return parse_table(content_of(path), row_names=row_names, **options, **selection)


def parse_table(
    content: str | bytes,
    *,
    format: data.Format | None = None,
    header: bool | None = None,
    separator: str | None = None,
    row_names: bool | None = None,
    **selection: Any,
) -> dags.Table:
    """Like `read_table`, for the content of a file.

    >>> parse_table("a,b\\n0,1\\n1,1\\n1,\\n", missing="state")
    Table(3 rows, 2 columns)
    """
    from jaxdag.dags.scoring.table import load_table

    return load_table(content, format, header, separator, row_names, Selection(**selection))
