"""The options for background knowledge, which `dags` and `mec` share."""

import argparse
from collections.abc import Hashable, Sequence
from typing import Any

from jaxdag import InputError
from jaxdag.cli import arguments as shared
from jaxdag.cli.reading import naming_file, read_bytes
from jaxdag.io import knowledge

FILE_OPTIONS = {"knowledge": None, "require_file": "required", "forbid_file": "forbidden"}


def add_knowledge(group: Any) -> None:
    shared.add_edges(group, "--require", "only the DAGs with A -> B")
    shared.add_edges(group, "--forbid", "only the DAGs without A -> B")
    summary = "no edge points to an earlier tier; repeat it, the earliest first"
    group.add_argument("--tier", action="append", default=[], metavar="A[,B...]", help=summary)
    for flag, summary in (
        ("--knowledge", "in Tetrad's format, or a table from,to,kind"),
        ("--require-file", "a table from,to or any graph, whose edges are required"),
        ("--forbid-file", "the same for forbidden edges"),
    ):
        group.add_argument(flag, action="append", default=[], metavar="FILE", help=summary)


def read_knowledge(arguments: argparse.Namespace, labels: Sequence[Hashable]) -> dict[str, Any]:
    """Returns the arguments `required`, `forbidden` and `tiers`."""
    found: dict[str, Any] = {
        "required": shared.edges_in(arguments.require, labels),
        "forbidden": shared.edges_in(arguments.forbid, labels),
        "tiers": [shared.labels_in(text, labels) for text in arguments.tier],
    }
    for option, kind in FILE_OPTIONS.items():
        for name in getattr(arguments, option):
            with naming_file(name):
                known = knowledge.parse(read_bytes(name), labels, kind)
                if known.tiers and found["tiers"]:
                    raise InputError("tiers are also given elsewhere; give them all in one place")
            found = {key: own + known[key] for key, own in found.items()}
    return found
