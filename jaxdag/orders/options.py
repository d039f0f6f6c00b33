"""The options of `count`, checked once."""

from dataclasses import dataclass
from typing import Literal

from jaxdag._checks import require_choice, require_fraction, require_positive
from jaxdag._errors import InputError
from jaxdag._runtime.run import CheckpointPath

Method = Literal[
    "auto", "exact", "anneal", "tpa", "tpa-basic", "armc", "telescope", "telescope-basic"
]
Sampler = Literal["sweep", "gibbs", "bounding", "swap"]
Pivot = Literal["random", "median"]

EXACT_BYTES, _ARMC_BYTES = 4e9, 1e9


@dataclass(frozen=True)
class Options:
    method: Method = "auto"
    epsilon: float = 0.1
    delta: float = 0.05
    integer: bool = False
    max_memory: float | None = None
    time_limit: float | None = None
    sampler: Sampler = "sweep"
    pivot: Pivot = "random"
    progress: bool | None = None
    checkpoint: CheckpointPath = None

    def __post_init__(self) -> None:
        for name, choices in (("method", Method), ("sampler", Sampler), ("pivot", Pivot)):
            require_choice(name, getattr(self, name), choices)
        require_positive("epsilon", self.epsilon)
        require_fraction("delta", self.delta)
        for name, limit in (("memory", self.max_memory), ("time", self.time_limit)):
            if limit is not None:
                require_positive(f"the {name} limit", limit)
        if self.integer and self.method not in ("auto", "exact"):
            raise InputError(f"method {self.method!r} gives no exact integer: use method 'exact'")
        if (self.sampler, self.pivot) != ("sweep", "random") and "telescope" not in self.method:
            raise InputError("sampler and pivot apply only to the methods telescope(-basic)")

    @property
    def identity(self) -> tuple:
        """What an estimate depends on."""
        accuracy = (float(self.epsilon), float(self.delta))
        return (self.method, *accuracy, self.sampler, self.pivot, float(self.memory))

    @property
    def must_be_exact(self) -> bool:
        return self.method == "exact" or self.integer

    @property
    def memory(self) -> float:
        return self.max_memory or (_ARMC_BYTES if self.method == "armc" else EXACT_BYTES)
