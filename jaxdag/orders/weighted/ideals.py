"""The sweep over ideals with strengths, in which the sets that remain are the dual's ideals.

The next element is v with probability s_v over the strength that remains. So the sweep divides by
that strength where it otherwise divides by a size. Maximal elements are stripped as leaves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._graphs.dag import Dag
from jaxdag._numerics.extended import ROUNDING
from jaxdag.orders.exact.core import Core, low_leaf_cores
from jaxdag.orders.exact.ideals import IdealPlan, best_plan
from jaxdag.orders.exact.numbers import Extended


@dataclass(frozen=True)
class WeightedPlan(IdealPlan):
    """Its `log_count` is the logarithm of the probability of obeying the poset."""

    strengths: NDArray[np.float64]
    """For the elements of `core.source`, which is the dual of the poset."""

    @classmethod
    def within(
        cls,
        core: Core,
        strengths: NDArray[np.float64],
        limits: tuple[float, float],
        seconds: Callable[[IdealPlan], float] = lambda plan: plan.seconds,
    ) -> Self | None:
        """Returns the plan if it is forecast to keep within the `limits` on seconds and bytes."""
        if (plan := best_plan([core], *limits, seconds)) is None:
            return None
        strengths, masks = strengths[::-1], plan.masks
        sums = np.zeros(len(masks.number))
        for first, chain in zip(masks.first_slot, plan.chains, strict=False):
            sums[first + 1 : first + 1 + len(chain)] = strengths[core.kept][chain].cumsum()
        kinds = {covers: kind for kind, covers in enumerate(core.low_leaves)}
        of_leaves = np.zeros(len(masks.low_count))
        for leaf, covers in leaves_of(core):
            of_leaves[kinds[covers]] += strengths[leaf]
        masks = masks._replace(low_count=of_leaves, strength_sums=sums)
        return cls(core, plan.chains, masks, plan.max_memory, plan.ideals, plan.widest, strengths)

    @property
    def floats(self) -> Extended:
        return Extended()

    @property
    def log_factors(self) -> list[float]:
        return np.log(self.strengths[self.core.kept]).tolist()

    @property
    def value_error(self) -> float:
        """Each divisor is a sum of up to n strengths."""
        size = self.core.whole_size
        return 1.01 * size * (size + len(self.chains) + 2) * ROUNDING


def core_of(dag: Dag) -> Core:
    """Returns the dual without the elements that come last."""
    return low_leaf_cores(dag)[1]


def leaves_of(core: Core) -> list[tuple[int, tuple[int, ...]]]:
    """Returns each stripped element with its covers, which are numbered as in the core."""
    index_of = {node: index for index, node in enumerate(core.kept)}
    leaves = (node for node in range(core.whole_size) if node not in index_of)
    return [(leaf, tuple(index_of[cover] for cover in core.source[leaf])) for leaf in leaves]
