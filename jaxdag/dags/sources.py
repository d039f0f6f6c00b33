"""Checks what the verbs accept as weights."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, TypeAlias

from jaxdag._errors import InputError
from jaxdag.dags.scores import Scores
from jaxdag.dags.symmetric.weights import Symmetric

Weights: TypeAlias = Scores | Symmetric
Source: TypeAlias = Weights | Mapping[Any, Mapping[Any, float]] | int


def checked(source: Source) -> Weights:
    """Returns weights under which some DAG exists."""
    if isinstance(source, Integral):
        source = Symmetric(int(source))
    elif isinstance(source, Mapping):
        source = Scores.from_log_weights(source)
    if isinstance(source, Symmetric):
        return source
    if not isinstance(source, Scores):
        raise InputError(
            f"expected scores, symmetric weights or a number of nodes, got {source!r:.80}; "
            "for data, use dags.score, and for a score file, jaxdag.io.read_scores"
        )
    source.feasible_order()
    return source if len(source) else Symmetric(0)
