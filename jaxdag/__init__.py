"""Count and sample linear extensions, DAGs and Markov equivalence classes."""

import importlib
from types import ModuleType

from jaxdag import dags, io, mec, orders
from jaxdag._errors import (
    CycleError,
    InputError,
    Interrupted,
    JaxdagError,
    TimeLimitError,
    TooLargeError,
)
from jaxdag._notes import InputNote
from jaxdag._results import Count, TpaRuns, Work
from jaxdag._runtime.hosts import distributed
from jaxdag._runtime.placement import use_device

__all__ = [
    "Count",
    "CycleError",
    "InputError",
    "InputNote",
    "Interrupted",
    "JaxdagError",
    "TimeLimitError",
    "TooLargeError",
    "TpaRuns",
    "Work",
    "dags",
    "distributed",
    "io",
    "mec",
    "orders",
    "use_device",
]


def __getattr__(name: str) -> ModuleType:
    """`mixing` imports JAX, and `plot` matplotlib, so they load on first use."""
    if name in ("mixing", "plot"):
        return importlib.import_module(f"jaxdag.{name}")
    raise AttributeError(f"module 'jaxdag' has no attribute {name!r}")
