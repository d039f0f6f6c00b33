"""What `effects` returns."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from jaxdag.dags.results import Diagnostics

if TYPE_CHECKING:
    import pandas as pd


class Effect(NamedTuple):
    """The posterior of a slope, or of P(effect = effect_state | do(cause = cause_state))."""

    cause: Hashable
    effect: Hashable
    mean: float
    lower: float
    upper: float
    nonzero: float
    """The probability that a directed path leads from the cause to the effect."""
    cause_state: Hashable = None
    effect_state: Hashable = None


@dataclass(frozen=True, repr=False)
class Effects:
    """A list of `Effect`s, one for each effect or for each pair of states."""

    rows: tuple[Effect, ...]
    has_states: bool
    level: float
    """The posterior probability that each interval is meant to hold."""
    error: float
    """With probability 1 - `delta`, this bounds the sampling error of every `nonzero`, of the
    probability in each tail of every interval, and for states of every mean."""
    delta: float
    samples: int
    """The number of DAGs that the intervals rest on."""
    method: str
    seed: int
    proven: bool
    """It is false for a chain, whose `error` is an estimate, and for pruned lists."""
    diagnostics: Diagnostics | None

    def records(self) -> list[dict[str, Any]]:
        keys = Effect._fields[: None if self.has_states else -2]
        return [dict(zip(keys, row, strict=False)) for row in self.rows]

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.records())

    def __iter__(self) -> Iterator[Effect]:
        return iter(self.rows)

    def __getitem__(self, index: int) -> Effect:
        return self.rows[index]

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        proven = "" if self.proven else ", proven=False"
        return f"Effects({len(self)} rows, level={self.level}, seed={self.seed}{proven})"
