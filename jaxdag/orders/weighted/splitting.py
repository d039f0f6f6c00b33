"""Splitting with strengths: the probabilities of the components that remain multiply."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jaxdag._numerics.extended import ROUNDING
from jaxdag._results import Work
from jaxdag._runtime import progress
from jaxdag.orders.exact.core import Core
from jaxdag.orders.exact.splitting.plan import SplittingPlan
from jaxdag.orders.exact.splitting.skeleton import Leaf, Skeleton
from jaxdag.orders.factor import Factor
from jaxdag.orders.weighted.ideals import leaves_of


@dataclass(frozen=True)
class WeightedSkeleton(Skeleton):
    """The core of the dual with its low leaves. Pendant trees stay, as they give no polynomials."""

    strengths: NDArray[np.float64]
    """For the kept elements, and then for the leaves."""

    @classmethod
    def of_core(cls, core: Core, strengths: NDArray[np.float64]) -> Self:
        leaves, size = leaves_of(core), len(core.kept)
        low = [Leaf(list(covers), 1) for _, covers in leaves]
        own = strengths[::-1][[*core.kept, *(leaf for leaf, _ in leaves)]]
        return cls(
            core.source, core.kept, core.dag, low, [], [0] * size, [0] * size, [1] * size, own
        )

    @cached_property
    def exponents(self) -> NDArray[np.float64]:
        """A set's total strength stands where its power of t does without strengths."""
        return np.array([self.strengths, np.zeros_like(self.strengths)])


class WeightedSplitting(SplittingPlan):
    """Its `log_count` is the logarithm of the probability of obeying the poset."""

    skeleton: WeightedSkeleton

    @property
    def has_floats(self) -> bool:
        return True

    def log_count(self) -> Factor:
        logs = np.zeros(self.states + 1)  # each set's probability, over its elements' strengths
        progress.expect(self.states)
        for chunk in reversed(self.chunks):
            terms, largest = logs[chunk.remainders], np.full(len(chunk.connected), -np.inf)
            np.maximum.at(largest, chunk.owners, terms)
            sums = np.bincount(chunk.owners, np.exp(terms - largest[chunk.owners]), len(largest))
            logs[chunk.connected] = largest + np.log(sums / chunk.powers)
            logs[chunk.split] = logs[chunk.halves].reshape(2, -1).sum(axis=0)
            progress.advance(len(chunk.connected) + len(chunk.split))
        size, of_strengths = len(self.skeleton.source), np.log(self.skeleton.strengths)
        bound = np.abs(logs).max() + np.abs(of_strengths).max() + np.log(size)
        rounding = 2 * size * (2 * size + 8 * float(bound) + 8) * ROUNDING
        terms = [logs[0], *of_strengths[: len(self.skeleton)].tolist()]
        return Factor.around(terms, rounding, Work(states=self.states))
