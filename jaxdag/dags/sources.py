"""What the verbs accept as weights."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, TypeAlias

from jaxdag._errors import InputError
from jaxdag.dags.limits import Verb, require_feasible
from jaxdag.dags.scores import Scores
from jaxdag.dags.symmetric.weights import Symmetric

Source: TypeAlias = Scores | Symmetric | Mapping[Any, Mapping[Any, float]] | int


def checked(source: Source, verb: Verb, max_memory: float | None) -> Scores | Symmetric:
    """Weights under which some DAG exists, and that are within the verb's limits."""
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
    require_feasible(verb, len(source), sum(map(len, source.parent_sets)), max_memory)
    source.require_some_dag()
    return source if len(source) else Symmetric(0)
