"""The option `--strengths`, which the verbs of `jaxdag orders` share."""

import argparse
from collections.abc import Hashable

from jaxdag import InputError, io
from jaxdag.cli import reading
from jaxdag.orders import Poset


def add_strengths(parser: argparse.ArgumentParser, required: bool = False) -> None:
    summary = "Plackett-Luce strengths: a label and a positive number in each row; - is stdin"
    parser.add_argument("--strengths", required=required, metavar="TABLE", help=summary)


@reading.notes_unless_refused()
def read_strengths(arguments: argparse.Namespace, poset: Poset) -> dict[Hashable, float] | None:
    """Returns the strengths by the poset's own labels, which need not be text."""
    if arguments.strengths is None:
        return None
    if arguments.strengths == arguments.file == "-":
        raise InputError("the poset and the strengths cannot both come from stdin")
    spelling = str.casefold if arguments.ignore_case else str
    by_text = {spelling(str(label)): label for label in poset.labels}
    strengths: dict[Hashable, float] = {}
    with reading.naming_file(arguments.strengths):
        for name, value in io.parse_strengths(reading.read_bytes(arguments.strengths)).items():
            if (label := by_text.get(spelling(str(name)), name)) in strengths:
                raise InputError(f"two strengths are given for {label!r}")
            strengths[label] = value
    return strengths
