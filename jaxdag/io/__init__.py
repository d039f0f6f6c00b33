"""Reads and writes files; docs/formats.md describes them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxdag.io.readers import (
        parse_graph,
        parse_indicators,
        parse_knowledge,
        parse_poset,
        parse_strengths,
        parse_table,
        read_graph,
        read_indicators,
        read_knowledge,
        read_poset,
        read_strengths,
        read_table,
    )
    from jaxdag.io.score_files import parse_scores, read_scores, write_scores

__all__ = [
    "parse_graph",
    "parse_indicators",
    "parse_knowledge",
    "parse_poset",
    "parse_scores",
    "parse_strengths",
    "parse_table",
    "read_graph",
    "read_indicators",
    "read_knowledge",
    "read_poset",
    "read_scores",
    "read_strengths",
    "read_table",
    "write_scores",
]


def __getattr__(name: str) -> Any:
    """The families import the parsers, so what returns their types loads on first use."""
    if name not in __all__:
        raise AttributeError(f"module 'jaxdag.io' has no attribute {name!r}")
    module = "score_files" if name.endswith("_scores") else "readers"
    return getattr(importlib.import_module(f"jaxdag.io.{module}"), name)


def __dir__() -> list[str]:
    return __all__
