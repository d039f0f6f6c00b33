"""The options of `count`, checked once."""

import math
from dataclasses import dataclass
from typing import Any, Self

from jaxdag._checks import require_fraction, require_positive
from jaxdag._errors import InputError
from jaxdag._runtime.run import CheckpointPath
from jaxdag.orders.methods import Auto, Exact, Method, method_with
from jaxdag.orders.methods.base import Accuracy, Estimator


@dataclass(frozen=True)
class Options:
    method: Method = Auto()
    epsilon: float = 0.1
    delta: float = 0.05
    integer: bool = False
    max_memory: float | None = None
    time_limit: float | None = None
    progress: bool | None = None
    checkpoint: CheckpointPath = None

    @classmethod
    def of(
        cls,
        method: str | Method = "auto",
        sampler: str | None = None,
        pivot: str | None = None,
        runs: int | None = None,
        **others: Any,
    ) -> Self:
        """Builds the options from the keyword arguments of `count`."""
        return cls(method_with(method, sampler=sampler, pivot=pivot, runs=runs), **others)

    def __post_init__(self) -> None:
        require_positive("epsilon", self.epsilon)
        require_fraction("delta", self.delta)
        for name, limit in (("memory", self.max_memory), ("time", self.time_limit)):
            if limit is not None:
                require_positive(f"the {name} limit", limit)
        if self.integer and isinstance(self.method, Estimator):
            raise InputError(
                f"method {self.method.name!r} gives no exact integer: use method 'exact'"
            )

    @property
    def counter(self) -> Method:
        """The method that runs. An exact integer leaves no part to estimate."""
        return Exact(for_integer=True) if self.integer else self.method

    @property
    def accuracy(self) -> Accuracy:
        return Accuracy(math.log1p(self.epsilon), self.delta)

    @property
    def memory(self) -> float:
        return self.max_memory or self.method.default_memory

    @property
    def identity(self) -> tuple:
        """The values on which an estimate depends, as checkpoints hold them."""
        accuracy = (float(self.epsilon), float(self.delta))
        return (self.method.name, *accuracy, *self.method.settings, float(self.memory))
