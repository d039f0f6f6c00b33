"""`marginals`: which element comes before which, and where each one ranks."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from jaxdag._checks import require_choice, require_fraction, require_positive
from jaxdag._errors import TooLargeError
from jaxdag._numerics.stopping import hoeffding_error
from jaxdag._runtime import placement
from jaxdag._runtime.hardware import Cost
from jaxdag._runtime.progress import advance, watched
from jaxdag._runtime.run import Run
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag.orders.chain_costs import coupling_seconds
from jaxdag.orders.composition import Rounded, compose
from jaxdag.orders.decomposition import Decomposition
from jaxdag.orders.exact import marginals as exact
from jaxdag.orders.methods.base import EXACT_BYTES
from jaxdag.orders.poset import Poset, PosetLike, as_poset
from jaxdag.orders.sampling import Sampler

if TYPE_CHECKING:
    import pandas as pd

Method = Literal["auto", "exact", "sample"]
Tables = tuple[NDArray[np.float64], NDArray[np.float64]]  # precedence, and rank probabilities

DEFAULT_ERROR, DEFAULT_DELTA = 0.02, 0.05
_MOST_ELEMENTS = 5000
_WORTH_FOR_EXACTNESS = 3.0  # seconds


@dataclass(frozen=True, repr=False, eq=False)
class Marginals:
    labels: tuple[Hashable, ...]
    precedence: NDArray[np.float64]
    """`[a, b]`: the probability that a comes before b."""
    rank_probability: NDArray[np.float64]
    """`[a, k]`: the probability that a has rank k + 1."""
    error: float
    """Bounds all probabilities at once, except with probability `delta`.

    Each expected rank is then within `error * (n - 1)`.
    """
    delta: float
    method: str
    samples: int
    seed: int

    @property
    def expected_rank(self) -> NDArray[np.float64]:
        """The first position is 1."""
        return self.rank_probability @ np.arange(1.0, len(self.labels) + 1)

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each element, with its expected rank and the probability of each rank."""
        import pandas as pd

        index = pd.Index(self.labels, name="element", tupleize_cols=False)
        frame = pd.DataFrame(self.rank_probability, index, range(1, len(index) + 1))
        frame.insert(0, "expected_rank", self.expected_rank)
        return frame

    def __repr__(self) -> str:
        size = len(self.labels)
        return f"Marginals({size} elements, method={self.method!r}, error={self.error:.2g})"


def marginals(
    poset: PosetLike,
    *,
    method: Method = "auto",
    error: float = DEFAULT_ERROR,
    delta: float = DEFAULT_DELTA,
    key: Key = None,
    max_memory: float | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Marginals:
    """Precedence and rank probabilities under a uniformly random linear extension.

    >>> marginals({"a": ["b"], "b": [], "c": []}).expected_rank.round(3).tolist()
    [1.333, 2.667, 2.0]

    Args:
        method: "exact", "sample", or "auto" for exact unless that would take much longer.
        error: When sampling, the largest error in any probability, except with chance `delta`.
    """
    require_choice("method", method, Method)
    require_fraction("error", error)
    require_fraction("delta", delta)
    require_positive(
        "the memory limit", max_memory := EXACT_BYTES if max_memory is None else max_memory
    )
    checked, seed = as_poset(poset), seed_of(key)
    size = len(checked)
    if size > _MOST_ELEMENTS:
        raise TooLargeError(f"marginals take at most {_MOST_ELEMENTS} elements: use sample")

    # The two matrices and the expected ranks, with a share of the error left for the sampler.
    entries = math.comb(size, 2) + size**2 + size
    samples = (hoeffding_error(1, max(entries, 1), delta) / max(0.99 * error, 1e-100)) ** 2
    with watched("marginals", progress, time_limit):
        if method != "sample":
            try:
                tables, rounding = _exact(
                    checked, samples if method == "auto" else math.inf, max_memory
                )
                return Marginals(checked.labels, *tables, rounding, 0.0, "exact", 0, seed)
            except TooLargeError:
                if method == "exact":
                    raise
        if samples > 1e11:
            raise TooLargeError("error is too small to reach by sampling: raise it")
        samples = math.ceil(samples)
        sampler = Sampler(checked, expected_samples=samples, max_memory=max_memory)
        with Run(("orders.marginals", checked.order, checked.dag, samples), seed) as run:
            tables = _sampled(sampler, samples, run)
    return Marginals(checked.labels, *tables, float(error), float(delta), "sample", samples, seed)


def _sampled(sampler: Sampler, samples: int, run: Run) -> Tables:
    from jaxdag._numerics.pair_counts import positions_of, precedence_counts  # imports JAX

    size = len(sampler.labels)
    before, ranks = np.zeros((size, size)), np.zeros(size**2)
    device = placement.choose(Cost(3e-11 * samples * size**2, tasks=1))
    for orders in sampler.chunks(samples, run):
        with placement.placed(device):
            before += precedence_counts(positions_of(orders))
        ranks += np.bincount((orders * size + np.arange(size)).ravel(), minlength=size**2)
    return before / samples, ranks.reshape(size, size) / samples


def _exact(poset: Poset, samples: float, max_memory: float) -> tuple[Tables, float]:
    """Refuses a part that does not fit, or for which `samples` would be much faster."""
    tree, plans = Decomposition(poset.dag), {}
    for part in tree.parts:
        advance()
        budget = _WORTH_FOR_EXACTNESS + 2 * coupling_seconds(part, samples)
        if (plan := exact.plan_for(part, budget, max_memory)) is None:
            raise TooLargeError(
                f"exact marginals of a part with {len(part)} elements do not fit in the memory "
                "limit: use method 'auto', or raise the limit (max_memory, --max-memory)"
            )
        plans[part] = plan
    known = {part: Rounded(*exact.exact_marginals(plan)) for part, plan in plans.items()}
    precedence, ranks, error = compose(tree, known)

    # What the relations settle should read 0 and 1, not nearly so.
    is_below = poset.dag.closure()
    precedence[is_below], precedence[is_below.T] = 1, 0
    nodes = poset.nodes
    tables = precedence[np.ix_(nodes, nodes)].clip(0, 1), ranks[nodes].clip(0, 1)
    return tables, 2.02 * error
