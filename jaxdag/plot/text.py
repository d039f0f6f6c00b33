"""Puts users' labels into figures as plain text."""

from collections.abc import Hashable, Iterable
from typing import Any

from jaxdag._text import printable

MOST_LABELS, _LONGEST_LABEL = 400, 24
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
NODE_BOX = {"boxstyle": "round", "facecolor": "#e8f0fa", "edgecolor": "C0"}


def short_names(labels: Iterable[Hashable]) -> list[str]:
    names = (printable(" ".join(str(label).split())) for label in labels)
    return [
        name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…" for name in names
    ]
