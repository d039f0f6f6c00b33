"""Reads and writes files; docs/formats.md describes them."""

from jaxdag.dags.scoring.table_file import parse_table, read_table
from jaxdag.io.graphs import parse_graph, parse_poset, read_graph, read_poset
from jaxdag.io.indicators import parse_indicators, read_indicators
from jaxdag.io.score_files import parse_scores, read_scores, write_scores

__all__ = [
    "parse_graph",
    "parse_indicators",
    "parse_poset",
    "parse_scores",
    "parse_table",
    "read_graph",
    "read_indicators",
    "read_poset",
    "read_scores",
    "read_table",
    "write_scores",
]
