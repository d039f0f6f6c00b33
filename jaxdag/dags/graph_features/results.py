"""What `features` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from jaxdag.dags.results import Diagnostics

if TYPE_CHECKING:
    import pandas as pd

Feature = Literal["adjacent", "cpdag", "ancestor", "blanket"]

Pairs = list[tuple[Hashable, Hashable, float]]


@dataclass(frozen=True, repr=False, eq=False)
class Features:
    """The probability of one feature, for every pair of nodes."""

    feature: Feature
    labels: tuple[Hashable, ...]
    probability: NDArray[np.float64]
    """The matrix `[a, b]`. For "cpdag", it holds the probability of a compelled a -> b."""
    undirected: NDArray[np.float64] | None
    """For "cpdag", the probability of an undirected a - b."""
    error: float
    """With probability 1 - `delta`, all entries at once are this close to the truth."""
    method: str
    delta: float = 0.0
    samples: int = 0
    """This is 0 if the probabilities are sums over all DAGs."""
    proven: bool = True
    """It is false for a chain, whose `error` is an estimate, and for pruned lists."""
    standard_error: NDArray[np.float64] | None = None
    """That of each `probability`, if it was sampled."""
    diagnostics: Diagnostics | None = None
    seed: int | None = None

    @property
    def is_symmetric(self) -> bool:
        return self.feature in ("adjacent", "blanket")

    def edges(self, above: float = 0.0) -> Pairs:
        """Lists `(a, b, probability)` above a threshold, for a feature that has a direction."""
        return [] if self.is_symmetric else self._likeliest_first(self.probability, above)

    def undirected_edges(self, above: float = 0.0) -> Pairs:
        """Lists each pair once, for a symmetric feature or the undirected edges of "cpdag"."""
        table = self.probability if self.is_symmetric else self.undirected
        return [] if table is None else self._likeliest_first(np.triu(table), above)

    def to_pandas(self) -> "pd.DataFrame":
        """Returns `probability` with a row for each a and a column for each b."""
        import pandas as pd

        index = pd.Index(self.labels, tupleize_cols=False)
        return pd.DataFrame(self.probability, index, index, copy=True)

    def __repr__(self) -> str:
        proven = "" if self.proven else ", proven=False"
        return (
            f"Features({self.feature!r}, {len(self.labels)} nodes, error={self.error:.1e}{proven})"
        )

    def _likeliest_first(self, table: NDArray, above: float) -> Pairs:
        label = self.labels
        found = [(label[a], label[b], float(table[a, b])) for a, b in np.argwhere(table > above)]
        return sorted(found, key=lambda pair: -pair[2])
