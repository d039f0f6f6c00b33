"""A table together with the score that was chosen for it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_choice, require_positive, require_whole
from jaxdag._errors import InputError
from jaxdag._graphs.labels import listed
from jaxdag._notes import note
from jaxdag.dags.scoring import gaussian
from jaxdag.dags.scoring.gaussian_scores import GaussianScore
from jaxdag.dags.scoring.interface import LocalScore
from jaxdag.dags.scoring.interventional import InterventionalScore
from jaxdag.dags.scoring.mixed_scores import MixedScore
from jaxdag.dags.scoring.observations import Kind, Observations
from jaxdag.dags.scoring.state_scores import StateScore
from jaxdag.dags.scoring.table import Table

ScoreName = Literal["bdeu", "k2", "bic", "bge", "bic-g", "bic-cg"]

_KINDS: dict[str | None, Kind] = {
    **dict.fromkeys(["bdeu", "k2", "bic"], "states"),
    **dict.fromkeys(["bge", "bic-g"], "measurements"),
    **dict.fromkeys(["bic-cg", None], "either"),
}
_MOST_NAMED = 100


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    data: Observations
    prior: gaussian.NormalWishartPrior
    """It holds `ess` for every score."""

    @classmethod
    def of(
        cls,
        table: Table,
        score: ScoreName | None,
        ess: float,
        prior_mean: Any,
        standardize: bool,
        max_states: int | None,
        ignore_case: bool | None,
    ) -> Self:
        """Takes the arguments of `dags.score`."""
        if score is not None:
            require_choice("score", score, ScoreName)
        require_positive("ess", ess)
        if max_states is not None:
            require_whole("max_states", max_states, 1)
        data = Observations.of(table, _KINDS[score], max_states, ignore_case)
        name = score or {0: "bdeu", len(table.labels): "bge"}.get(data.is_measured.sum(), "bic-cg")
        chosen = "" if score else f", and this table gets the score {name}"
        if ess != 1 and name not in ("bdeu", "bge"):
            raise InputError(f"ess applies only to the scores bdeu and bge{chosen}")
        if prior_mean is not None and name != "bge":
            raise InputError(f"prior_mean applies only to the score bge{chosen}")
        if _KINDS[score] == "either":
            note(_how_it_was_read(data, name))
        _note_nodes_without_rows(data)
        prior = gaussian.NormalWishartPrior(ess, gaussian.prior_means(prior_mean, data.labels))
        if data.is_measured.all():
            # Nodes that have other rows must still share one prior.
            prior = prior.fitted(data.numbers, data.weights, standardize, bool(data.targets))
        return cls(name, data, prior)

    def local_score(self) -> LocalScore:
        if self.data.targets:
            return InterventionalScore(self.data, self._score_of)
        return self._score_of(self.data)

    def _score_of(self, data: Observations) -> LocalScore:
        if data.is_measured.all():
            name = "bge" if self.name == "bge" else "bic-g"
            return GaussianScore(name, data.numbers, data.weights, data.labels, self.prior)
        of_states = StateScore("bic" if self.name == "bic-cg" else self.name, data, self.prior.ess)
        return MixedScore(data, of_states) if data.is_measured.any() else of_states


def _how_it_was_read(data: Observations, name: str) -> str:
    kinds = {"states": ~data.is_measured, "measurements": data.is_measured}
    readings = [
        f"every column as {kind}" if is_own.all() else f"{_names(data.labels, is_own)} as {kind}"
        for kind, is_own in kinds.items()
        if is_own.any()
    ]
    return (
        f"read {', and '.join(readings)}, for the score {name}; --states and --measured "
        "(states=, measured=) change that"
    )


def _names(labels: Sequence[Hashable], is_named: NDArray[np.bool_]) -> str:
    names = [repr(labels[column]) for column in np.flatnonzero(is_named).tolist()]
    hidden = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {hidden} more" * (hidden > 0)


def _note_nodes_without_rows(data: Observations) -> None:
    if data.experiments and (always := set.intersection(*map(set, data.experiments.targets))):
        names = listed([data.labels[column] for column in sorted(always)])
        note(f"only the prior chooses the parents of the columns that every row sets: {names}")
